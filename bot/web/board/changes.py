"""A change as one viewer sees it: its record, brought up to date by its open pull requests."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from bot.gate.records import ChangeRecord, TrainRecord, VerdictRecord
from bot.judge.progress import has_landed
from bot.judge.verdict import StepProgress
from bot.plan.model import Manifest, Step
from bot.render.actions import CI, OPERATOR, actor, pull_link, shell
from bot.render.debt import open_debt
from bot.render.explanation import Action, Item
from bot.render.text import Text, code, listed, say, short
from bot.web.board.sight import Sight


class StepView(Struct, frozen=True):
    number: int  # its place in the sequence, from 1
    plan: Step
    progress: StepProgress
    commit: str | None  # what a receipt must name
    pulls: tuple[VerdictRecord, ...] = ()  # open ones, the holder first
    hidden: bool = False  # then nothing but its place may be shown

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def state(self) -> str:
        return "withheld" if self.hidden else self.progress.state

    @property
    def holder(self) -> VerdictRecord | None:
        return self.pulls[0] if self.pulls and self.pulls[0].state else None


class Change(Struct, frozen=True):
    id: str
    record: ChangeRecord
    sight: Sight
    steps: tuple[StepView, ...]
    other_pulls: tuple[VerdictRecord, ...]  # pinned to it, but to none of its steps
    train: TrainRecord | None

    @property
    def manifest(self) -> Manifest | None:
        return self.record.manifest

    @property
    def shown(self) -> list[StepView]:
        return [step for step in self.steps if not step.hidden]

    @property
    def pulls(self) -> list[VerdictRecord]:
        return [*(pull for step in self.steps for pull in step.pulls), *self.other_pulls]

    @property
    def status(self) -> str:
        if self.record.problems:
            return "invalid"
        if self.manifest and self.manifest.closed:
            return "closed"
        return "finished" if self.record.finished else "open"

    @property
    def is_over(self) -> bool:
        return self.status in ("closed", "finished")

    @property
    def landed(self) -> int:
        return sum(has_landed(step.progress) for step in self.shown)

    @property
    def current(self) -> StepView | None:
        """The first step that has yet to land."""
        return next((step for step in self.shown if not has_landed(step.progress)), None)

    @property
    def debt(self) -> tuple[Text, ...]:
        manifest = self.manifest
        return open_debt(manifest, self.record.steps) if manifest and not manifest.closed else ()

    @property
    def moved_at(self) -> float:
        times = [revision.at for revision in self.record.revisions[:1]]
        times += [pull.since for pull in self.pulls]
        times += [step.progress.deployed_at or step.progress.merged_at or 0 for step in self.shown]
        return max(times, default=0)

    def pinning(self, commit: str) -> list[str]:
        """The steps whose open pull requests pin this commit of the plan."""
        pins = ((step.name, step.holder.explanation.pin) for step in self.shown if step.holder)
        return [name for name, pin in pins if pin and commit.startswith(pin)]

    def matches(self, query: str) -> bool:
        names = [self.id, self.manifest.coordinator if self.manifest else ""]
        names += [f"{step.name} {step.plan.repo} {step.plan.agent or ''}" for step in self.shown]
        text = " ".join(names).lower()
        return all(word in text for word in query.lower().split())

    def obstacle(self, step: StepView) -> Item | None:
        """What keeps a step where it is, when no pull request's verdict says so."""
        if self.manifest is None or self.manifest.closed:
            return None
        plan, progress = step.plan, step.progress
        lead = actor("coordinator", self.manifest.coordinator)
        if plan.repo not in self.record.repo_ids:
            advice = say("Install the App there, or have the name corrected in the plan.")
            return _item(say("Headbound cannot see repository {}", plan.repo), Action(OPERATOR, advice))
        if failed := progress.failed_deployment:
            fact = say(
                "The deployment of {} to {} failed",
                code(short(failed.commit), failed.url),
                failed.environment,
            )
            return _item(fact, Action(lead, say("Have it deployed again, fixed or reverted.")))
        if progress.merged and not has_landed(progress):
            where = plan.environment or ""
            fact = say("It has merged, but is not live in {}", where)
            return _item(fact, Action(CI, say("Deploy it to {}.", where)))
        if progress.merged and plan.observe and progress.state != "observed":
            advice = say("Record that receipt with `headbound attest`.")
            return _item(say("It has no passing receipt {}", plan.observe), Action(CI, advice))
        if progress.merged or step.pulls:
            return None
        brief = shell("headbound", "brief", self.id, plan.name)
        action = Action(lead, say("Have this step started. This prints its brief:"), brief)
        if progress.taken_back == "reverted":
            by = say(" by {}", short(progress.taken_back_by)) if progress.taken_back_by else ()
            advice = say("Have this step landed again, or revert the revert.")
            return _item(say("Its merge was taken back{}", by), Action(lead, advice, brief))
        if progress.taken_back:
            advice = say(
                "Have it redone, or list that revision under its `carried` if the merge still holds."
            )
            return _item(say("It merged under another contract revision"), Action(lead, advice, brief))
        before = {after.step for after in plan.after}
        unmet = [each.name for each in self.shown if each.name in before and not has_landed(each.progress)]
        order = say(", and comes after {}", listed(unmet)) if unmet else ()
        return _item(say("It has no pull request yet{}", order), action)


def _item(title: Text, action: Action) -> Item:
    return Item(title=title, fact=say("{}.", title), action=action)


def bypass_line(step: StepView) -> Text:
    assert step.progress.merged
    return say("{} merged without a green, bypassing the gate", pull_link(step.progress.merged))


def assemble(
    sight: Sight,
    records: Mapping[str, ChangeRecord],
    verdicts: Iterable[VerdictRecord],
    trains: Mapping[str, TrainRecord],
) -> tuple[list[Change], list[VerdictRecord]]:
    """The changes, and the open pull requests that belong to none."""
    pinned = defaultdict(list)
    for verdict in verdicts:
        pinned[verdict.explanation.change].append(verdict)
    changes = [
        _change(name, record, sight.within(record), pinned.pop(name, []), trains.get(name))
        for name, record in records.items()
        if record.plans_repo_id in sight.ids
    ]
    # These may speak of the steps of any change.
    wary = replace(
        sight,
        hidden_steps=frozenset().union(*(change.sight.hidden_steps for change in changes)),
        hidden_repos=frozenset().union(*(change.sight.hidden_repos for change in changes)),
    )
    return changes, [pull for group in pinned.values() for pull in wary.pulls(group)]


def _change(
    name: str, record: ChangeRecord, sight: Sight, verdicts: list[VerdictRecord], train: TrainRecord | None
) -> Change:
    others = sorted(verdicts, key=lambda pull: (pull.state is None, pull.created_at))
    steps = []
    plans = record.manifest.steps if record.manifest else ()
    for number, (plan, recorded) in enumerate(zip(plans, record.steps, strict=True), 1):
        pulls = [pull for pull in others if _is_for(pull, recorded, record)]
        others = [pull for pull in others if pull not in pulls]
        progress, commit = _refined(recorded, pulls)
        hidden = plan.name in sight.hidden_steps
        steps.append(StepView(number, plan, progress, commit, () if hidden else sight.pulls(pulls), hidden))
    if train and sight.hidden_steps:
        cars = {step: car for step, car in (train.cars or {}).items() if step not in sight.hidden_steps}
        train = replace(train, cars=cars, message="")
    return Change(name, record, sight, tuple(steps), sight.pulls(others), train)


def _is_for(pull: VerdictRecord, step: StepProgress, record: ChangeRecord) -> bool:
    if pull.explanation.step:
        return pull.explanation.step == step.name
    # A verdict names no step while the plan is invalid.
    held = (record.repo_ids.get(step.repo), step.holder.number) if step.holder else None
    return held == (pull.repo_id, pull.number)


def _refined(step: StepProgress, pulls: list[VerdictRecord]) -> tuple[StepProgress, str | None]:
    """With its commit. The holder in the change's record may have closed since, or another opened."""
    if step.merged:
        return step, step.commit
    for pull in pulls:
        if pull.state or (step.holder and pull.number == step.holder.number):
            return replace(step, state=pull.state or "in_progress"), pull.explanation.commit
    return replace(step, state="planned"), None
