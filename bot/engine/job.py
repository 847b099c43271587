"""What a handler is given, and what it may answer."""

import time
from collections.abc import Awaitable, Callable, Iterable

import msgspec

from bot.clock import Clock
from bot.store import runs, signals
from bot.store.database import Database
from bot.store.inbox import PRIORITIES


class Again(msgspec.Struct, frozen=True):
    """Run again at that time, unless woken before. `retry` keeps the notes and counts an attempt."""

    at: float
    retry: bool = False


class Lost(Exception):
    """The subject was given to another worker, so this run may write nothing more."""


class Lease:
    """GitHub has no conditional write, so one is sent only while half a lease is left for it to arrive in."""

    def __init__(self, run: str, seconds: float, database: Database) -> None:
        """Made before the run begins."""
        self._run, self._seconds, self._database = run, seconds, database
        self._renewed_at = time.time()  # The monotonic clock stands still in a suspended machine.

    async def require(self) -> None:
        while abs(time.time() - self._renewed_at) > self._seconds / 2:
            asked_at = time.time()
            if not await self._database.write(runs.renew, self._run, self._seconds, durable=False):
                raise Lost
            self._renewed_at = asked_at


class Job:
    """One run of one subject. It may be cut short and run again, so a handler must be safe to repeat."""

    def __init__(self, run: runs.Run, database: Database, clock: Clock) -> None:
        self.id = run.id
        self.subject = run.subject
        self.notes = run.notes
        self.deliveries = run.deliveries
        self.priority = PRIORITIES[run.level]
        self.attempt = run.attempt
        self._run = run
        self._database = database
        self._clock = clock
        self._watching = (run.topics_digest, run.green)

    async def watch(self, topics: Iterable[str], *, urgent: bool) -> None:
        """Replace the subject's topics. A signal on one of them since this run began wakes it again.

        `urgent` says that the subject stands green, which raises each of its wakes by one priority.
        """
        wanted = frozenset(topics)
        watching = (signals.digest(wanted), urgent)
        if watching != self._watching:
            await self._database.write(
                signals.watch, self._run.id, self.subject, wanted, urgent, self._clock()
            )
            self._watching = watching

    async def superseded(self) -> bool:
        """Something has woken the subject since this run began, or it was given to another worker."""
        _, current = await self._database.glance(runs.standing, self._run)
        return not current

    async def owned(self) -> bool:
        """False once the subject was given to another worker."""
        held, _ = await self._database.glance(runs.standing, self._run)
        return held


Handler = Callable[[Job], Awaitable[Again | None]]
