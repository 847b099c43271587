"""A worker: the pump that turns due subjects into workflows, and the upkeep around it."""

import asyncio
import logging
import os
import socket
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

import msgspec

from bot import metrics
from bot.clock import Clock
from bot.engine.chores import cancel, repeat, surviving
from bot.engine.fairness import Chooser
from bot.engine.job import Handler
from bot.engine.runner import JOB_TIMEOUT, Runner
from bot.engine.workflows import QUEUE_CHANGED, Workflows
from bot.settings import Settings
from bot.store import runs, signals, workers
from bot.store.store import Store

log = logging.getLogger(__name__)

# In seconds. The poll is for what no notification announces, such as a second process on SQLite.
POLL = 0.5
PRUNE_INTERVAL = 60
WINDING_UP = 5  # What workflows get, beyond the drain, to store their ends.
BEATS_PER_LEASE = 5


class Engine:
    """An async context manager. Leaving it drains the running jobs."""

    def __init__(
        self, store: Store, handlers: Mapping[str, Handler], settings: Settings, clock: Clock
    ) -> None:
        self._store = store
        self._database = store.database
        self._clock = clock
        self._lease = settings.worker_timeout
        self._drain_timeout = settings.drain_timeout
        self._me = workers.Worker(uuid.uuid4().hex, socket.gethostname(), os.getpid(), settings.concurrency)
        self._stirred = asyncio.Event()
        self._stopping = False
        self.dispatching = asyncio.Lock()  # Whoever holds it keeps this worker from starting jobs.
        self._settlers: list[asyncio.Future[None]] = []
        self._choose = Chooser()
        self._runner = Runner(store.database, handlers, clock, self._me.id, self._lease, self._stirred.set)
        self._workflows = Workflows(store.database, self._me.id, self._me.slots, self._runner.execute)

    async def __aenter__(self) -> Self:
        await self._workflows.launch()
        try:
            for worker in await self._database.read(workers.on_host, self._me.host):
                if _has_ended(worker.pid):
                    await self._database.write(workers.remove, worker.id, self._clock())
            await self._beat()
        except BaseException:
            await self._workflows.destroy()
            raise
        self._store.inbox.on_commit = self._stirred.set
        self._pumping = asyncio.create_task(self._pump())
        self._beating = repeat(self._beat, self._lease / BEATS_PER_LEASE)
        self._upkeep = [repeat(self.prune, PRUNE_INTERVAL)]
        if not self._database.is_sqlite:
            self._upkeep.append(repeat(self._listen, POLL, at_once=True))
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._stopping = True
        self._stirred.set()
        self._me = msgspec.structs.replace(self._me, slots=0)
        draining = asyncio.create_task(self._runner.drain(self._drain_timeout))
        try:
            await cancel(*self._upkeep)
            await self._pumping
        finally:
            await self._workflows.destroy(patience=self._drain_timeout + WINDING_UP)
            await draining
            await cancel(self._beating)
        with surviving("leaving"):
            await self._database.write(workers.remove, self._me.id, self._clock())

    async def settle(self) -> None:
        """Return once nothing is due by the clock or running, in any process."""
        settled = asyncio.get_running_loop().create_future()
        self._settlers.append(settled)
        self._stirred.set()
        await settled

    async def prune(self, history_age: float = PRUNE_INTERVAL) -> None:
        await self._database.write(signals.prune, durable=False)
        await self._workflows.prune(finished_for=history_age, abandoned_for=2 * JOB_TIMEOUT)

    async def _pump(self) -> None:
        while not self._stopping:
            pause = POLL
            with surviving("starting jobs"):
                async with self.dispatching:
                    pause = await self._dispatch()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._stirred.wait()

    async def _dispatch(self) -> float:
        """Start what is due and has room. Returns how long there is nothing more to do."""
        self._stirred.clear()
        claims = await self._database.write(
            runs.claim, self._choose, self._me.id, self._lease, self._clock(), durable=False
        )
        await self._workflows.start(claims.runs)
        # Whatever stirred the pump during this pass may have come too late for it.
        if claims.idle and not (self._stirred.is_set() or self._store.inbox.busy or self._runner.running):
            while self._settlers:
                if not (settled := self._settlers.pop()).done():
                    settled.set_result(None)
        return POLL if claims.next_due is None else min(max(claims.next_due - self._clock(), 0.005), POLL)

    async def _beat(self) -> None:
        running = list(self._runner.running)
        if lapsed := await self._database.write(workers.beat, self._me, running, self._lease, self._clock()):
            log.warning("took back jobs from a worker that stopped answering", extra={"jobs": lapsed})
            metrics.JOBS_TAKEN_BACK.inc(lapsed)
            self._stirred.set()

    async def _listen(self) -> None:
        async for message in self._database.listen():
            if message == QUEUE_CHANGED:
                self._workflows.wake_queue()
            else:
                self._stirred.set()


def _has_ended(pid: int) -> bool:
    """Whether a worker on this host is surely gone. A restarted container gets the same pid again."""
    if pid == os.getpid():
        return True
    try:
        if os.name == "posix":
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
