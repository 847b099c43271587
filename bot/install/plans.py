"""The coordinating repository as it stands now, for the operator's commands."""

from collections import defaultdict

import msgspec

from bot.github.client import GitHub
from bot.judge.snapshot import Plan
from bot.plan.location import Location
from bot.plan.model import Problem
from bot.read import plans as reading
from bot.read.memory import Memory
from bot.read.session import Session


class Plans(msgspec.Struct, frozen=True):
    """Repositories go by their full names, in lower case."""

    owner: str
    plan: Plan
    setting: str | None  # HEADBOUND_PLANS

    @property
    def home(self) -> str:
        return f"{self.owner}/{self.plan.repo}"

    @property
    def strict(self) -> bool:
        return self.plan.policy.freshness == "strict"

    def problems(self) -> list[Problem]:
        return [*self.plan.policy_problems, *(each for found in self.plan.broken.values() for each in found)]

    def targets(self) -> dict[str, set[str | None]]:
        """The branches that changes target, unless closed, by repository. None is the default branch."""
        branches: defaultdict[str, set[str | None]] = defaultdict(set)
        for manifest in self.plan.manifests.values():
            for step in () if manifest.closed else manifest.steps:
                branches[f"{self.owner}/{step.repo}"].add(step.branch)
        return dict(branches)

    def receipt_sources(self) -> list[str]:
        named = self.plan.policy.receipts_from
        return [self.home] if named is None else [f"{self.owner}/{name}" for name in named]


def plans_home(owner: str, setting: str | None) -> str:
    location = Location.parse(setting)
    return f"{location.owner or owner.lower()}/{location.repo}"


async def read_plans(github: GitHub, owner: str, setting: str | None) -> Plans | None:
    """As the gate reads them. None if the repository is empty, out of sight or another account's."""
    session = Session(github, Memory(), github.site.clock())
    found = await reading.read_plans(session, Location.parse(setting), owner.lower())
    return Plans(owner.lower(), found.plan, setting) if found else None
