"""Where a pull request or a change stands, judged afresh under the user's token."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.progress import is_finished, progress_of, refine, verified_state
from bot.judge.verdict import StepProgress, Verdict
from bot.local.git import LocalError
from bot.local.online import change_reader, require_plans, whole_change
from bot.plan.location import Location
from bot.plan.model import Manifest
from bot.read.evidence import Posted
from bot.read.judging import judge_pull
from bot.read.pull import Context
from bot.read.session import Incomplete, Session, every
from bot.render.explain import explain
from bot.render.explanation import Explanation


class PullName(Struct, frozen=True):
    owner: str
    repo: str
    number: int

    def __str__(self) -> str:
        return f"{self.owner}/{self.repo}#{self.number}"


class PullStanding(Struct, frozen=True):
    name: PullName
    url: str
    head: str
    state: Literal["open", "merged", "closed"]
    verdict: Verdict | None = None  # while it is open
    posted: Posted | None = None

    @property
    def explanation(self) -> Explanation | None:
        # Whoever could read the plan needs no protection from it.
        return explain(replace(self.verdict, discreet=False)) if self.verdict else None

    @property
    def has_open_wait(self) -> bool:
        findings = self.verdict.findings if self.verdict else ()
        return any(isinstance(each, f.Waiting | f.WaitExpired) for each in findings)


class StepStanding(Struct, frozen=True):
    progress: StepProgress
    pull: PullStanding | None = None  # its open one
    unread: str | None = None  # why that could not be judged


class ChangeStanding(Struct, frozen=True):
    manifest: Manifest
    plan_commit: str
    state: Literal["open", "finished", "closed"]
    steps: tuple[StepStanding, ...]


async def pull_standing(session: Session, location: Location, name: PullName) -> PullStanding:
    """Raises LocalError or GitHubError where this token cannot read all that the App would."""
    judged = await judge_pull(Context(session, location), name.owner, name.repo, name.number)
    if judged is None:
        raise LocalError(f"there is no pull request {name}, or the token cannot read it; check the name")
    reading, verdict = judged.reading, judged.own
    pull, posted = reading.pull, reading.checks.posted
    if reading.node["state"] != "OPEN":
        return PullStanding(name, pull.url, pull.head, reading.node["state"].lower())
    if verdict is None or reading.plans is None:
        await require_plans(session, location)
        raise LocalError(
            f"the plans of {location.owner} do not govern {name}; correct --plans or HEADBOUND_PLANS"
        )
    # To a token without access, a team or a repository does not exist. Only the App can tell the difference.
    unseen = [each for each in verdict.findings if isinstance(each, f.Unresolved) and each.what != "base"]
    if unseen and not (posted and posted.description.startswith(unseen[0].verdict)):
        raise LocalError(
            f"the plan's {unseen[0].what} {unseen[0].name} does not exist, or the token cannot see it; "
            "use a token that can read the change's repositories and the organisation's teams"
        )
    return PullStanding(name, pull.url, pull.head, "open", verdict, posted)


async def change_standing(session: Session, location: Location, change: str) -> ChangeStanding:
    plans = await require_plans(session, location)
    reader = change_reader(session, plans, change)
    progress = progress_of(reader.manifest, await whole_change(reader))

    async def standing(step: StepProgress) -> StepStanding:
        if step.holder is None:
            return StepStanding(step)
        repo = reader.repos[step.repo]
        try:
            pull = await pull_standing(session, location, PullName(repo.owner, repo.name, step.holder.number))
        except (Incomplete, LocalError) as error:
            return StepStanding(step, unread=str(error))
        return StepStanding(refine(step, verified_state(pull.verdict) if pull.verdict else None), pull)

    return ChangeStanding(
        reader.manifest,
        plans.plan.commit,
        "closed" if reader.manifest.closed else "finished" if is_finished(progress) else "open",
        tuple(await every(map(standing, progress.values()))),
    )
