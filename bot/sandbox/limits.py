"""GitHub's rate limits and size caps, each adjustable."""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal
from bot.sandbox.exchange import Exchange
from bot.sandbox.world import World

HOUR = 3600
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
_CREATES_CONTENT = ("/comments", "/reactions", "/pulls", "/reviews")


@dataclass
class Budget:
    resource: str
    limit: int
    reset_at: float
    used: int = 0

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    def spend(self, cost: int) -> bool:
        if cost > self.remaining:
            return False
        self.used += cost
        return True

    def figures(self) -> dict[str, int]:
        return {
            "limit": self.limit,
            "remaining": self.remaining,
            "used": self.used,
            "reset": int(self.reset_at),
        }

    def headers(self) -> dict[str, str]:
        values = {**self.figures(), "resource": self.resource}
        return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}


@dataclass
class _Window:
    """Points spent in a sliding period."""

    spent: deque[tuple[float, int]] = field(default_factory=deque)
    total: int = 0

    def wait(self, now: float, period: int, points: int, allowed: int) -> int:
        while self.spent and self.spent[0][0] <= now - period:
            self.total -= self.spent.popleft()[1]
        if self.total + points <= allowed:
            return 0
        return math.ceil(self.spent[0][0] + period - now) if self.spent else period


@dataclass
class Limits:
    world: World
    enabled: bool = True  # GitHub Enterprise Server has no rate limits by default, and sends no headers
    status: int = 403  # GitHub refuses with 403 or 429
    core: int | None = None  # an hour; None: by GitHub's own formula
    graphql: int | None = None
    concurrent: int = 100
    endpoint_points: int = 900  # a minute; a read is 1 point and a write 5
    graphql_points: int = 2000
    content_per_minute: int = 80
    content_per_hour: int = 500
    statuses_are_content: bool = False  # GitHub does not say whether they are

    tree_entries: int = 100_000
    tree_bytes: int = 7 * 1024 * 1024
    compare_files: int = 300
    compare_commits: int = 250
    pull_files: int = 3000
    directory_entries: int = 1000
    inline_bytes: int = 1024 * 1024
    suites_per_commit: int = 1000

    in_flight: Counter[str] = field(default_factory=Counter)
    _budgets: dict[tuple[str, str], Budget] = field(default_factory=dict)
    _windows: dict[tuple[str, str], _Window] = field(default_factory=lambda: defaultdict(_Window))

    def budget(self, caller: Caller, resource: str) -> Budget:
        """The caller's "core" or "graphql" budget for this hour."""
        key, now = (caller.name, resource), self.world.now()
        if key not in self._budgets or self._budgets[key].reset_at <= now or not self.enabled:
            self._budgets[key] = Budget(resource, 0, now + HOUR)
        chosen = self.graphql if resource == "graphql" else self.core
        self._budgets[key].limit = chosen if chosen is not None and self.enabled else self._hourly(caller)
        return self._budgets[key]

    def _hourly(self, caller: Caller) -> int:
        if installation := caller.installation:
            counts = (len(self.world.installed_repos(installation)), len(installation.account.members))
            return min(5000 + 50 * sum(count for count in counts if count > 20), 12_500)
        return {"anonymous": 60, "workflow": 1000}.get(caller.kind, 5000)

    def exhausted(self, caller: Caller) -> Refusal:
        return Refusal(self.status, f"API rate limit exceeded for {caller.name.replace(':', ' ID ')}.")

    def secondary(self, retry_after: int | None) -> Refusal:
        refusal = Refusal(self.status, SECONDARY)
        refusal.headers = {"retry-after": str(retry_after)} if retry_after else {}
        return refusal

    def pace(self, exchange: Exchange) -> None:
        """Count a request against the secondary limits, or refuse it."""
        if not self.enabled:
            return
        if self.in_flight[exchange.identity] > self.concurrent:
            raise self.secondary(60)
        allowed = self.graphql_points if exchange.is_graphql else self.endpoint_points
        charges = [(f"{exchange.method} {exchange.route}", 60, 5 if exchange.kind == "write" else 1, allowed)]
        is_status = self.statuses_are_content and "/statuses/" in exchange.route
        if exchange.method == "POST" and (exchange.route.endswith(_CREATES_CONTENT) or is_status):
            charges += [("minute", 60, 1, self.content_per_minute), ("hour", HOUR, 1, self.content_per_hour)]
        now = self.world.clock()
        if wait := max(self._windows[exchange.identity, name].wait(now, *rest) for name, *rest in charges):
            raise self.secondary(wait)
        for name, _, points, _ in charges:
            window = self._windows[exchange.identity, name]
            window.spent.append((now, points))
            window.total += points
