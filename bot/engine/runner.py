"""One run from beginning to end: take the subject, call its handler, and record what is due next."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextvars import Context

from bot import logs, metrics
from bot.clock import Clock, to_iso
from bot.engine.job import Again, Handler, Job, Lease, Lost
from bot.github.errors import Unavailable
from bot.github.transport import write_guard
from bot.store import runs
from bot.store.database import Database

log = logging.getLogger(__name__)

# In seconds.
JOB_TIMEOUT = 900
LONGEST_BACK_OFF = 300
LONGEST_BACK_OFF_FOR_GITHUB = 60


class Runner:
    def __init__(
        self,
        database: Database,
        handlers: Mapping[str, Handler],
        clock: Clock,
        worker: str,
        lease: float,
        on_finish: Callable[[], None],
    ) -> None:
        self._database = database
        self._handlers = handlers
        self._clock = clock
        self._worker = worker
        self._lease = lease
        self._on_finish = on_finish
        self._draining = False
        self.running: dict[str, asyncio.Task[None]] = {}

    async def execute(self, run_id: str) -> None:
        if self._draining:
            await self._database.write(runs.hand_back, run_id, self._clock())
        elif run_id not in self.running:
            # A task of its own, so that the handler neither sees the workflow nor is cancelled with it.
            task = self.running[run_id] = asyncio.create_task(self._run(run_id), context=Context())
            await asyncio.wait([task])

    async def drain(self, timeout: float) -> None:
        """Take no more runs. Let those under way end, and cancel the ones that do not in time."""
        self._draining = True
        if self.running:
            _, late = await asyncio.wait(self.running.values(), timeout=timeout)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _run(self, run_id: str) -> None:
        write = self._database.write
        write_guard.set(Lease(run_id, self._lease, self._database).require)
        try:
            run = await write(runs.begin, run_id, self._worker, self._lease, self._clock(), durable=False)
            if run is None:
                return
            subject = run.subject
            logs.bind(
                installation=subject.installation,
                kind=subject.kind,
                key=subject.key,
                deliveries=run.deliveries,
            )
            again = await self._handle(run)
            at, retry = (again.at, again.retry) if again else (None, False)
            if not await write(runs.finish, run, at, retry, self._clock(), durable=False):
                log.warning("this job was given to another worker while it ran; its subject runs again")
        except Exception:
            log.exception("the database failed; the job runs again when its lease lapses")
        finally:
            del self.running[run_id]
            self._on_finish()

    async def _handle(self, run: runs.Run) -> Again | None:
        kind = run.subject.kind
        if kind not in self._handlers:
            log.warning("this release has no handler for the job; it is left for a newer one")
            return self._retry(run, LONGEST_BACK_OFF)

        job = Job(run, self._database, self._clock)
        metrics.JOB_WAIT.labels(job.priority).observe(max(self._clock() - run.due_at, 0))
        started = time.perf_counter()
        try:
            async with asyncio.timeout(JOB_TIMEOUT):
                again = await self._handlers[kind](job)
            outcome = "retry" if again and again.retry else "done"
        except Lost:
            outcome, again = "retry", None
        except Unavailable as error:
            outcome, again = "unavailable", self._retry(run, LONGEST_BACK_OFF_FOR_GITHUB, error.retry_at)
            log.warning("GitHub is unavailable: %s", error, extra={"retry_at": to_iso(again.at)})
        except Exception:
            outcome, again = "error", self._retry(run, LONGEST_BACK_OFF)
            log.exception("job failed", extra={"retry_at": to_iso(again.at), "attempt": run.attempt})
        seconds = time.perf_counter() - started
        metrics.JOBS.labels(kind, outcome).inc()
        metrics.JOB_SECONDS.labels(kind).observe(seconds)
        log.info("job ended", extra={"outcome": outcome, "seconds": round(seconds, 3)})
        return again

    def _retry(self, run: runs.Run, longest: float, not_before: float = 0) -> Again:
        delay = min(2 ** min(run.attempt, 16), longest)
        return Again(max(self._clock() + delay, not_before), retry=True)
