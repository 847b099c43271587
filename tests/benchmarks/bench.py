"""The sandbox in this process and the bot in processes of its own, so that each is measured alone."""

import asyncio
import gc
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import sqlalchemy as sa

from bot.replay.rig import Rig
from bot.store import kinds
from bot.store.database import Database
from bot.store.tables import inbox, signals
from tests.benchmarks.serve import SharedClock

ROOT = Path(__file__).parents[2]

_BUSY = sa.select(
    sa.exists().where(signals.c.pending)
    | sa.exists().where(inbox.c.run.is_not(None))
    | sa.exists().where(inbox.c.due_at <= sa.bindparam("now"))
)
_PUT_OFF = sa.select(sa.func.min(inbox.c.due_at)).where(inbox.c.kind != kinds.APP)


class Program:
    """A server that logs JSON lines, one of which is "ready" and has its URL."""

    def __init__(self, command, environment, log):
        self.log = log
        with log.open("w") as file:
            self.process = psutil.Popen(
                command, env=os.environ | environment, stderr=file, stdout=subprocess.DEVNULL, cwd=ROOT
            )

    def lines(self, holding):
        with self.log.open() as file:
            return [line for line in file if holding in line and line.endswith("\n")]

    async def ready(self):
        while not (found := self.lines('"ready"')):
            assert self.process.poll() is None, self.log.read_text()
            await asyncio.sleep(0.05)
        self.url = json.loads(found[0])["url"]
        return self

    @property
    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    @property
    def megabytes(self):
        return self.process.memory_info().rss / 1e6

    async def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            await asyncio.to_thread(self.process.wait)


class Bench:
    def __init__(self, rig, folder, database):
        self.rig, self.folder, self.database = rig, folder, database
        self.sandbox, self.world, self.clock = rig.sandbox, rig.world, rig.clock
        self.programs = []

    async def launch(self, command, **variables):
        log = self.folder / f"{len(self.programs)}.log"
        self.programs.append(program := Program(command, self.rig.server_environment() | variables, log))
        return await program.ready()

    async def start(self, role="all", **variables):
        command = [sys.executable, "-m", "tests.benchmarks.serve", role, self.folder / "clock"]
        # Where a benchmark has turned GitHub's limits off, the bot does not keep to them either.
        unpaced = "" if self.sandbox.limits.enabled else "yes"
        bot = await self.launch(command, HEADBOUND_HOST="127.0.0.1", UNPACED=unpaced, **variables)
        gc.freeze()  # or the sandbox's own pauses would be counted
        if role != "worker":
            self.rig.stage.app.webhook_url = f"{bot.url}/webhook"
        return bot

    async def scalar(self, query, **values):
        return await self.database.read(sa.Connection.scalar, query, values)

    async def settle(self, poll=0.1):
        """Returns once every webhook is delivered and no job is due or running."""
        while True:
            await self.sandbox.webhooks.flush()
            requests = len(self.sandbox.requests)
            busy = await self.scalar(_BUSY, now=self.clock())
            if not busy and self.sandbox.webhooks.idle and requests == len(self.sandbox.requests):
                break
            await asyncio.sleep(poll)

    async def drain(self):
        """Settles, and skips ahead to whatever a rate limit has put off."""
        await self.settle()
        while due_at := await self.scalar(_PUT_OFF):
            self.require_no_errors()
            self.clock.advance(max(due_at - self.clock(), 0))
            await self.settle()
        self.require_no_errors()

    def require_no_errors(self):
        errors = [line for program in self.programs for line in program.lines('"level": "error"')]
        assert not errors, errors[0]


@asynccontextmanager
async def bench(database_url=None):
    with TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name)
        async with Rig(clock=SharedClock(folder / "clock"), serve=False, database_url=database_url) as rig:
            with closing(Database(rig.settings.database)) as database:
                it = Bench(rig, folder, database)
                try:
                    yield it
                    it.require_no_errors()
                finally:
                    await asyncio.gather(*(program.stop() for program in it.programs))
