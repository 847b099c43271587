"""What will not move until a person acts, most urgent first."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from bot.gate.records import VerdictRecord
from bot.judge.progress import has_landed
from bot.render.actions import actor
from bot.render.explanation import Actor
from bot.render.text import Text, quote, say
from bot.web.board.changes import Change, StepView, bypass_line

DAY = 86400
CLEANUP_DUE_AFTER = 14 * DAY  # since the other steps landed
BYPASS_SHOWN_FOR = 7 * DAY
LONGEST_REASON = 100

# In order of urgency, each with its tone.
KINDS = {
    "Invalid plan": "failed",
    "Deployment failed": "failed",
    "Train stopped": "failed",
    "Gate bypassed": "failed",
    "Drift": "failed",
    "Wait expired": "failed",
    "Not isolated": "failed",
    "Unplanned": "failed",
    "No verdict": "pending",
    "Taken back": "stale",
    "Question": "pending",
    "Review": "pending",
    "Plan edit": "pending",
    "Cleanup overdue": "stale",
    "Ready": "passed",
}
_RANK = {kind: rank for rank, kind in enumerate(KINDS)}
_VERDICTS = {
    "invalid_plan": "Invalid plan",
    "scope_drift": "Drift",
    "wait_expired": "Wait expired",
    "isolation_failed": "Not isolated",
    "unplanned": "Unplanned",
    "undecided": "No verdict",
}


class Call(Struct, frozen=True):
    """A call for a person."""

    kind: str
    title: Text
    actor: Actor
    since: float
    change: str | None = None
    step: StepView | None = None
    pull: VerdictRecord | None = None

    @property
    def tone(self) -> str:
        return KINDS[self.kind]


def calls(changes: Iterable[Change], loose: Iterable[VerdictRecord], now: float) -> list[Call]:
    found = [call for change in changes for call in _of_change(change, now)]
    found += [call for pull in loose if (call := _of_pull(pull))]
    return sorted(found, key=lambda call: (_RANK[call.kind], call.since))


def _of_pull(pull: VerdictRecord, change: str | None = None, step: StepView | None = None) -> Call | None:
    explanation = pull.explanation
    options = [(_VERDICTS[item.verdict], item) for item in explanation.findings if item.verdict in _VERDICTS]
    for place, item in enumerate(explanation.findings):
        if item.verdict == "waiting" and item.action.actor.kind == "reviewer":
            options.append(("Question", item))
        # A reviewer is not called while the commit may still have to change.
        elif place == 0 and item.action.actor.kind == "reviewer":
            options.append(("Plan edit" if explanation.kind == "plan" else "Review", item))
    if options:
        kind, item = min(options, key=lambda option: _RANK[option[0]])
        return Call(kind, item.title, item.action.actor, pull.since, change, step, pull)
    if explanation.kind == "plan":
        who = explanation.findings[0].action.actor if explanation.findings else actor("agent", pull.author)
        return Call("Plan edit", explanation.headline, who, pull.since, pull=pull)
    return None


def _of_change(change: Change, now: float) -> Iterator[Call]:
    record, manifest, train = change.record, change.manifest, change.train
    lead = actor("coordinator", manifest.coordinator if manifest else "")
    revised_at = record.revisions[0].at if record.revisions else now
    if record.problems:
        first = record.problems[0]
        title = say("{}: {}", f"{first.file}:{first.line}", quote(first.message, LONGEST_REASON))
        yield Call("Invalid plan", title, lead, revised_at, change.id)
    pulls = [(step, pull) for step in change.steps for pull in step.pulls]
    for step, pull in [*pulls, *((None, pull) for pull in change.other_pulls)]:
        call = _of_pull(pull, change.id, step)
        if call and not (record.problems and call.kind == "Invalid plan"):
            yield call
        elif pull.explanation.verdict == "merge_ready" and not (train and train.state == "running"):
            yield Call("Ready", pull.explanation.headline, lead, pull.since, change.id, step, pull)
    if manifest is None or manifest.closed:
        return
    if train and train.state == "stopped" and not record.finished:
        reason = quote(train.message) if train.message else say("The train has stopped")
        yield Call("Train stopped", reason, lead, train.started_at, change.id)
    for step in change.shown:
        yield from _of_step(change, step, lead, revised_at, now)
    yield from _overdue(change, lead, now)


def _of_step(change: Change, step: StepView, lead: Actor, revised_at: float, now: float) -> Iterator[Call]:
    progress = step.progress
    if progress.bypassed and progress.merged_at and now < progress.merged_at + BYPASS_SHOWN_FOR:
        yield Call("Gate bypassed", bypass_line(step), lead, progress.merged_at, change.id, step)
    if step.plan.repo not in change.record.repo_ids:
        kind, since = "Invalid plan", revised_at
    elif progress.failed_deployment:
        kind, since = "Deployment failed", progress.failed_deployment.at
    elif progress.taken_back:
        kind, since = "Taken back", change.moved_at
    else:
        return
    if item := change.obstacle(step):
        yield Call(kind, item.title, item.action.actor, since, change.id, step)


def _overdue(change: Change, lead: Actor, now: float) -> Iterator[Call]:
    work = [step for step in change.steps if not step.plan.cleanup]
    if not work or any(step.hidden or not has_landed(step.progress) for step in work):
        return
    landed_at = max(step.progress.deployed_at or step.progress.merged_at or 0 for step in work)
    if now < landed_at + CLEANUP_DUE_AFTER:
        return
    cleanup = next((step for step in change.shown if step.plan.cleanup and not step.progress.merged), None)
    flags = change.manifest.flags if change.manifest and change.debt else ()

    if cleanup:
        title = say("The other steps have landed, and {} has not", cleanup.name)
        yield Call("Cleanup overdue", title, lead, landed_at, change.id, cleanup)
    elif flags and len(work) == len(change.steps):
        title = say("Flag {} remains, and the plan has no cleanup step", flags[0].name)
        yield Call("Cleanup overdue", title, lead, landed_at, change.id)
