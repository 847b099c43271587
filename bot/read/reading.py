"""A pull request as it is being read, and how it is read."""

from msgspec import Struct

from bot.judge.command_rights import Standing
from bot.judge.snapshot import Plan, Pull, Snapshot
from bot.plan.location import Location
from bot.plan.model import Manifest
from bot.read.claims import Claim
from bot.read.comments import Comment, admit_commands
from bot.read.evidence import Checks, Wanted
from bot.read.plans import Plans
from bot.read.pulse import Pulse
from bot.read.recorded import CommandLog, Recorded
from bot.read.repos import Repo
from bot.read.session import Node, Session


class Context(Struct, frozen=True):
    """How one session reads pull requests."""

    session: Session
    location: Location = Location()
    recorded: Recorded = Recorded()
    train_enabled: bool = False


class Reading(Struct, frozen=True, kw_only=True):
    repo: Repo
    node: Node
    plans: Plans | None
    pull: Pull
    checks: Checks  # on the head
    claim: Claim | None = None  # None once closed unmerged
    comments: list[Comment]
    log_before: CommandLog | None  # as it was recorded
    log: CommandLog
    snapshot: Snapshot | None = None  # None unless it is open
    wanted: Wanted = Wanted(frozenset())
    pulse: Pulse | None = None

    @property
    def plan(self) -> Plan | None:
        return self.plans.plan if self.plans else None


async def with_new_commands(
    context: Context,
    reading: Reading,
    coordinators: tuple[str, ...],
    manifest: Manifest | None,
    has_trailer: bool,
) -> CommandLog:
    plans = reading.plans
    standing = Standing(
        solo=bool(plans and plans.plan.policy.solo),
        has_change=manifest is not None and not manifest.closed,
        has_trailer=has_trailer,
        train_enabled=context.train_enabled,
        now=context.session.now,
    )
    repos = [plans.repo, reading.repo] if plans else [reading.repo]
    return await admit_commands(
        context.session, repos, reading.pull, reading.comments, reading.log, coordinators, standing
    )
