"""Staying under GitHub's secondary limits, which no header reports until they are broken."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import msgspec

from bot.clock import Clock, to_iso
from bot.github.budget import Budgets, Priority, Resource
from bot.github.errors import RateLimited


class Limit(msgspec.Struct, frozen=True):
    name: str
    capacity: int
    seconds: float


CONCURRENT_REQUESTS = 100
POINTS_PER_MINUTE: Mapping[Resource, int] = {"core": 900, "graphql": 2000}
READ_POINTS, WRITE_POINTS = 1, 5
NEW_COMMENTS = (Limit("new comments a minute", 80, 60), Limit("new comments an hour", 500, 3600))
# How much of each limit a priority may fill, most urgent first.
SHARE: Mapping[Priority, float] = {"urgent": 1.0, "normal": 0.9, "background": 0.5}
LONGEST_LINE = 120  # of those turned away, in periods of the limit


class Pacer:
    """One identity's recent and running requests in this process."""

    def __init__(self, budgets: Budgets, clock: Clock) -> None:
        self._budgets = budgets
        self._clock = clock
        self._spent: defaultdict[Limit, deque[float]] = defaultdict(deque)  # One time for each point.
        self._invited: defaultdict[tuple[Limit, Priority], deque[float]] = defaultdict(deque)
        self._running = 0
        self._waiting: dict[Priority, deque[asyncio.Future[None]]] = {each: deque() for each in SHARE}

    def spend(self, resource: Resource, endpoint: str, *, writes: bool, priority: Priority) -> None:
        """Count a request to "METHOD /path/{template}", or raise RateLimited and count nothing."""
        per_minute = Limit(f"points a minute for {endpoint}", POINTS_PER_MINUTE[resource], 60)
        costs = {per_minute: WRITE_POINTS if writes else READ_POINTS}
        if endpoint.startswith("POST ") and endpoint.endswith("/comments"):
            costs |= dict.fromkeys(NEW_COMMENTS, 1)
        now = self._clock()
        for limit, points in costs.items():
            self._check(limit, points, priority, now)
        for limit, points in costs.items():
            self._spent[limit].extend([now] * points)

    def _check(self, limit: Limit, points: int, priority: Priority, now: float) -> None:
        spent = self._spent[limit]
        while spent and spent[0] + limit.seconds <= now:
            spent.popleft()
        allowed = max(self._share(limit.capacity, priority), points)
        if len(spent) + points > allowed:
            retry_at = self._invite(limit, points, priority, allowed, now)
            raise RateLimited(
                f"keeping under GitHub's {limit.capacity} {limit.name} until {to_iso(retry_at)}", retry_at
            )

    def _invite(self, limit: Limit, points: int, priority: Priority, allowed: int, now: float) -> float:
        """When to come back: after those turned away before, since each visit repeats a caller's reads."""
        spent, invited = self._spent[limit], self._invited[limit, priority]
        while invited and invited[0] <= now:
            invited.popleft()
        # The point that must leave the window first, with a tenth to spare for newcomers.
        place = len(spent) + len(invited) + points - allowed + allowed // 10 - 1
        place = min(place, len(spent) + len(invited) - 1)
        at = (spent[place] if place < len(spent) else invited[place - len(spent)]) + limit.seconds
        # Some of those ahead never come back, and no green should stand for their sake.
        if priority != "urgent" and at < now + LONGEST_LINE * limit.seconds:
            invited.extend([at] * points)
        return at

    def _share(self, capacity: int, priority: Priority) -> int:
        return max(int(capacity * SHARE[priority] / self._budgets.processes), 1)

    @asynccontextmanager
    async def slot(self, priority: Priority) -> AsyncIterator[None]:
        """Hold one of the concurrent requests. The most urgent waiter gets the next that is free."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting[priority].append(turn)
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._running -= 1
                self._admit()

    def _admit(self) -> None:
        for priority, waiting in self._waiting.items():
            while waiting and self._running < self._share(CONCURRENT_REQUESTS, priority):
                turn = waiting.popleft()
                if not turn.cancelled():
                    self._running += 1
                    turn.set_result(None)
