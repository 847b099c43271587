"""All use of DBOS. Each run of a subject is one workflow, named by the run's id.

On PostgreSQL a workflow goes through a queue, from which any worker with a free slot takes it. On SQLite
it starts where it was claimed. A workflow holds nothing but that id, and the inbox's leases decide
whether it still counts, so a dead worker's workflows are not recovered: their subjects get new ones.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from dbos import DBOS, DBOSClient, DBOSConfig, SetWorkflowID

from bot.clock import to_iso
from bot.store.database import IDLE_TRANSACTION_SECONDS, Database, notify, open_sqlite

QUEUE_CHANGED = "queue"

_APPLICATION = "headbound"
_QUEUE = "subjects"
# Pinned: DBOS gives a queued workflow only to workers of the version that enqueued it.
_VERSION = "1"
_QUEUE_POLL_SECONDS = 0.25
_PRUNE_PAGE = 500


@DBOS.workflow(name="run")
async def _workflow(run: str) -> None:
    if Workflows.launched is not None:
        await Workflows.launched.execute(run)


class Workflows:
    launched: ClassVar["Workflows | None"] = None

    def __init__(
        self, database: Database, worker: str, slots: int, execute: Callable[[str], Awaitable[None]]
    ) -> None:
        self._database = database
        self._worker = worker
        self._slots = slots
        self.execute = execute
        self._started_here: set[asyncio.Task[None]] = set()
        self._own_file = None
        if path := database.path:
            # Its own file, so that its commits never hold up a webhook's. Each of DBOS's threads
            # has a connection, whose cache the others' commits keep emptying.
            self._own_file = open_sqlite(path.with_stem(f"{path.stem}-engine"), durable=False, cache_kib=200)
        url = database.url if self._own_file is None else self._own_file.url
        self._url = url.render_as_string(hide_password=False)

    async def launch(self) -> None:
        if Workflows.launched is not None:
            raise RuntimeError("DBOS allows one running engine in a process")
        Workflows.launched = self
        # With a handler in place, DBOS leaves its logs to the root logger.
        logging.getLogger("dbos").handlers = [logging.NullHandler()]
        config: DBOSConfig = {
            "name": _APPLICATION,
            "application_version": _VERSION,
            "executor_id": self._worker,
            "system_database_url": self._url,
            "system_database_engine": self._own_file,
            "sys_db_pool_size": 5,
            "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
            "log_level": "WARNING",
            "use_listen_notify": False,
            # Shutting down waits for one such interval.
            "notification_listener_polling_interval_sec": 0.02,
        }
        try:
            if not self._database.is_sqlite:
                await asyncio.to_thread(self._register_queue)
            DBOS(config=config)
            DBOS.launch()  # On this thread, so that workflows run on this event loop.
        except BaseException:
            await self.destroy()
            raise

    def _register_queue(self) -> None:
        """Before the launch, or DBOS would take a second to notice the queue."""
        DBOS.migrate(self._url)
        client = DBOSClient(system_database_url=self._url, application_name=_APPLICATION)
        try:
            client.register_queue(
                _QUEUE, worker_concurrency=self._slots, polling_interval_sec=_QUEUE_POLL_SECONDS
            )
        finally:
            client.destroy()

    async def start(self, runs: Sequence[str]) -> None:
        for run in runs:
            with SetWorkflowID(run):
                if self._database.is_sqlite:
                    handle = await DBOS.start_workflow_async(_workflow, run)
                    self._started_here.add(ending := asyncio.create_task(handle.get_result()))
                    ending.add_done_callback(self._started_here.discard)
                else:
                    await DBOS.enqueue_workflow_async(_QUEUE, _workflow, run)
        if runs and not self._database.is_sqlite:
            await self._database.write(notify, QUEUE_CHANGED, durable=False)

    def wake_queue(self) -> None:
        DBOS.wake_queue(_QUEUE)

    async def prune(self, *, finished_for: float, abandoned_for: float) -> None:
        """Delete history. DBOS stamps it with the real time."""
        for status, age in ((["SUCCESS", "ERROR"], finished_for), (None, abandoned_for)):
            before = to_iso(time.time() - age)
            while old := await DBOS.list_workflows_async(
                status=status, end_time=before, limit=_PRUNE_PAGE, load_input=False, load_output=False
            ):
                await DBOS.delete_workflows_async([workflow.workflow_id for workflow in old])

    async def destroy(self, patience: int = 0) -> None:
        """Leave the queue to other workers at once, and wait that many seconds for workflows to end."""
        if self._started_here:
            await asyncio.wait(self._started_here, timeout=patience)
        # DBOS made its own threads the loop's default, and is about to end them.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
        # Only DBOS knows what it took from the queue. Its wait lasts a second or more, so SQLite skips it.
        for_queued = 0 if self._database.is_sqlite else patience
        await asyncio.to_thread(DBOS.destroy, workflow_completion_timeout_sec=for_queued)
        Workflows.launched = None
        if self._own_file is not None:
            self._own_file.dispose()
