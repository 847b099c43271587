"""GitHub under the user's token. This is slow to import, so nothing on the offline path does."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager

from bot.github.client import GitHub, user_client
from bot.judge.snapshot import ChangeFacts, Pinned, Plan
from bot.local.git import LocalError
from bot.local.plans import OutOfReach, find_change
from bot.plan.location import Location
from bot.plan.model import Contract
from bot.plan.pin import Pin
from bot.read.change import ChangeReader
from bot.read.history import object_at
from bot.read.memory import Memory
from bot.read.plans import Plans, read_pin, read_plans
from bot.read.recorded import Recorded
from bot.read.repos import read_repo
from bot.read.session import Session, every
from bot.read.step import contract_commit


def new_session(github: GitHub, memory: Memory | None = None) -> Session:
    return Session(github, memory or Memory(), time.time(), is_app=False)


async def require_plans(session: Session, location: Location) -> Plans:
    if plans := await read_plans(session, location, location.owner or ""):
        return plans
    raise LocalError(
        f"the plans in {location.owner}/{location.repo} do not exist, or the token cannot read them; "
        "set HEADBOUND_PLANS or --plans, or use a token that can"
    )


def change_reader(session: Session, plans: Plans, change: str) -> ChangeReader:
    plan = plans.plan
    manifest = find_change(plan, plan.manifests, f"{plans.repo.owner}/{plan.repo}", change)
    return ChangeReader(session, Recorded(), plans, manifest)


async def whole_change(reader: ChangeReader) -> ChangeFacts:
    """A repository that cannot be read would make its steps look as if they had not begun."""
    facts = await reader.everything()
    if facts.unreadable:
        names = ", ".join(f"{reader.plans.repo.owner}/{name}" for name in facts.unreadable)
        raise LocalError(
            f"the token cannot read {names}; use one that can read each repository of the change"
        )
    return facts


class GitHubPlans:
    """A PlanSource on the server's own readers."""

    def __init__(self, runner: asyncio.Runner, session: Session, location: Location) -> None:
        self._run, self._session = runner.run, session
        self._plans = runner.run(require_plans(session, location))
        self.label = f"{location.owner}/{location.repo}"
        self.changes: Collection[str] = self._plans.plan.manifests.keys() | self._plans.plan.broken.keys()

    def plan(self, change: str | None = None) -> Plan:
        return self._plans.plan

    def pinned(self, pin: Pin) -> Pinned:
        return self._run(read_pin(self._session, self._plans, pin))

    def originals(self, contract: Contract, revision: str, paths: Sequence[str]) -> list[str | None] | None:
        session, owner = self._session, self._plans.repo.owner
        if self._run(read_repo(session, owner, contract.repo)) is None:
            raise OutOfReach(f"the token cannot read {owner}/{contract.repo}")
        found = self._run(contract_commit(session, owner, contract, revision))
        return self._run(every(object_at(session, *found, path) for path in paths)) if found else None


@contextmanager
def github_plans(location: Location) -> Iterator[GitHubPlans]:
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            github = runner.run(stack.enter_async_context(user_client()))
            yield GitHubPlans(runner, new_session(github), location)
        finally:
            runner.run(stack.aclose())
