"""GitHub's hourly budgets, and the pauses that it orders. Nothing here waits: it raises RateLimited."""

from collections.abc import Mapping
from typing import Literal, Protocol

import msgspec
from gidgethub import sansio

from bot.clock import Clock, to_iso
from bot.github.errors import RateLimited

Priority = Literal["urgent", "normal", "background"]
Resource = Literal["core", "graphql"]

# The share of an hourly budget that each priority leaves untouched. Urgent work withdraws greens.
RESERVE: Mapping[Priority, float] = {"urgent": 0.0, "normal": 0.1, "background": 0.4}
FIRST_PAUSE = 60.0
LONGEST_PAUSE = 960.0
# A secondary limit met this soon after a pause ended doubles the pause.
PROBATION = 300.0


class Allowance(msgspec.Struct, frozen=True):
    """What GitHub last said of a budget. A pause is an allowance of nothing, until `reset`."""

    limit: int
    remaining: int
    reset: float
    seen_at: float


class Budgets(Protocol):
    """Where allowances are kept, by installation and "core", "graphql" or "pause".

    Both methods run on every request and must not block. To share budgets between processes, exchange
    entries in the background; of two entries, the one with the later `seen_at` holds.
    """

    @property
    def processes(self) -> int:
        """How many processes call GitHub. Each keeps to its share of the secondary limits."""

    def get(self, installation: int, name: str) -> Allowance | None: ...

    def put(self, installation: int, name: str, allowance: Allowance) -> None: ...


class MemoryBudgets:
    def __init__(self) -> None:
        self.processes = 1
        self.allowances: dict[tuple[int, str], Allowance] = {}

    def get(self, installation: int, name: str) -> Allowance | None:
        return self.allowances.get((installation, name))

    def put(self, installation: int, name: str, allowance: Allowance) -> None:
        known = self.get(installation, name)
        if known is None or allowance.seen_at >= known.seen_at:
            self.allowances[installation, name] = allowance


class Budget:
    """One identity's view of `Budgets`."""

    def __init__(self, budgets: Budgets, installation: int, clock: Clock) -> None:
        self._budgets = budgets
        self._installation = installation
        self._clock = clock
        self._last_pause = 0.0

    def allowance(self, name: str) -> Allowance | None:
        """None once it has been reset, or where limits are off, as on Enterprise Server by default."""
        known = self._budgets.get(self._installation, name)
        return known if known and known.reset > self._clock() else None

    def check(self, resource: Resource, priority: Priority) -> None:
        if pause := self.allowance("pause"):
            raise _limited("GitHub asked for a pause", pause.reset)
        known = self.allowance(resource)
        if known and known.remaining <= known.limit * RESERVE[priority]:
            state = "is kept for more urgent work" if known.remaining else "is spent"
            raise _limited(f"GitHub's hourly {resource} budget {state}", known.reset)

    def record(self, resource: Resource, headers: Mapping[str, str]) -> None:
        said = sansio.RateLimit.from_http(headers)
        if said is not None and headers.get("x-ratelimit-resource", resource) == resource:
            allowance = Allowance(said.limit, said.remaining, said.reset_datetime.timestamp(), self._clock())
            self._budgets.put(self._installation, resource, allowance)

    def back_off(self, resource: Resource, headers: Mapping[str, str]) -> RateLimited:
        """Take note of a reply that reported a limit, and return the error to raise for it."""
        now = self._clock()
        asked = retry_after(headers)
        known = self.allowance(resource)
        if asked is None and known and not known.remaining:
            return _limited(f"GitHub's hourly {resource} budget is spent", known.reset)

        previous = self._budgets.get(self._installation, "pause")
        ended = previous.reset if previous else float("-inf")
        if asked is not None:
            until = max(now + max(asked, 1.0), ended)
        elif ended > now:
            until = ended  # Calls that were in flight together are one offence.
        else:
            doubled = self._last_pause * 2 if now - ended < PROBATION else 0.0
            self._last_pause = min(max(doubled, FIRST_PAUSE), LONGEST_PAUSE)
            until = now + self._last_pause
        self._budgets.put(self._installation, "pause", Allowance(0, 0, until, now))
        return _limited("GitHub asked for a pause", until)


def retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None


def _limited(reason: str, until: float) -> RateLimited:
    return RateLimited(f"{reason} until {to_iso(until)}", until)
