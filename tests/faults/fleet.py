"""Real server processes around a rig's sandbox, seen through their logs and their database."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import sqlalchemy as sa

from bot.store import kinds
from bot.store.database import Database
from bot.store.inbox import Subject, Wake, write_wakes
from bot.store.tables import inbox, records, signals, workers

ROOT = Path(__file__).parents[2]
FAR_OFF = 600  # seconds, beyond which a timer is a deadline and not a retry


async def until(condition, patience=90, state=str):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it never happened: {state()}"
        await asyncio.sleep(0.05)
    return result


class Process(subprocess.Popen):
    def __init__(self, role, command, environment, log):
        self.role, self.url, self._log, self._lines, self._read = role, None, log, [], 0
        with log.open("w") as file:
            super().__init__([sys.executable, "-m", *command], env=environment, stderr=file, cwd=ROOT)

    @property
    def lines(self):
        with self._log.open("rb") as file:
            file.seek(self._read)
            whole = file.read().rpartition(b"\n")[0]
        self._read += len(whole) + bool(whole)
        for line in whole.decode().splitlines():
            is_json = line.startswith("{")
            self._lines.append(json.loads(line) if is_json else {"level": "error", "message": line})
        return self._lines

    def logged(self, message, **fields):
        return [it for it in self.lines if it["message"] == message and fields.items() <= it.items()]

    async def ready(self):
        await until(lambda: self.logged("ready") or self.poll() is not None)
        assert self.poll() is None, self._log.read_text()
        self.url = self.logged("ready")[0]["url"]

    def kill_9(self):
        self.kill()
        self.wait()

    def pause(self):
        self.send_signal(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def resume(self):
        self.send_signal(signal.SIGCONT)

    async def ended(self):
        await until(lambda: self.poll() is not None)
        return self.returncode


class Fleet:
    """A context manager, which kills what it started. Webhooks go to the web processes in turn."""

    def __init__(self, rig, folder, pace=1, **variables):
        self.rig, self.folder, self.processes, self.balanced = rig, folder, [], []
        self.environment = os.environ | rig.server_environment() | variables
        self.environment |= {"PORT": "0", "HEADBOUND_HOST": "127.0.0.1"}
        self.database = Database(rig.settings.database)
        rig.clock.start(pace)
        rig.sandbox.webhooks.observers.append(self._balance)

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        for process in self.processes:
            process.kill_9()
        self.database.close()

    def move_to(self, database_url):
        self.database.close()
        self.database, self.environment["DATABASE_URL"] = Database(database_url), database_url

    def launch(self, role):
        clock, command = self.rig.clock, ["bot", "serve", "--role", role]
        if clock.pace != 1:
            command = ["tests.faults.hasty", role, str(clock.pace), str(clock.epoch)]
        self.processes.append(
            Process(role, command, self.environment, self.folder / f"{len(self.processes)}.log")
        )
        return self.processes[-1]

    async def start(self, *roles):
        started = [self.launch(role) for role in roles]
        for process in started:
            await process.ready()
        # As at a load balancer, a dead process still gets its share until another has started.
        if webs := [it for it in started if it.role != "worker"]:
            self.balanced = [it for it in self.balanced if it.poll() is None] + webs
        self._balance()
        return started

    def _balance(self, _delivery=None):
        if self.balanced:
            self.balanced.append(self.balanced.pop(0))
            self.rig.stage.app.webhook_url = f"{self.balanced[0].url}/webhook"

    def alive(self, role=None):
        return [it for it in self.processes if it.url and it.poll() is None and role in (None, it.role)]

    def logged(self, message, **fields):
        return [line for process in self.processes for line in process.logged(message, **fields)]

    def errors(self):
        return [line for process in self.processes for line in process.lines if line["level"] == "error"]

    def query(self, statement):
        with self.database.engine.connect() as connection:
            return connection.execute(statement).all()

    def record(self, kind, key):
        found = self.query(sa.select(records.c.value).where(records.c.kind == kind, records.c.key == key))
        return json.loads(found[0].value) if found else None

    def runner_of(self, kind, key):
        """The process that runs this subject now."""
        held = sa.select(workers.c.pid).join(inbox, inbox.c.worker == workers.c.id)
        [(pid,)] = self.query(held.where(inbox.c.kind == kind, inbox.c.key == key))
        return next(it for it in self.processes if it.pid == pid)

    def work_left(self):
        """Subjects that run, are due or will be retried. The sweep's own timer is always set."""
        soon = inbox.c.due_at < self.rig.clock() + FAR_OFF
        waiting = sa.select(inbox.c.kind, inbox.c.key).where(
            inbox.c.run.is_not(None) | soon, inbox.c.kind != kinds.APP
        )
        return self.query(waiting.union(sa.select(signals.c.topic, signals.c.note).where(signals.c.pending)))

    async def settle(self, patience=90):
        await until(lambda: self.rig.sandbox.webhooks.idle and not self.work_left(), patience, self.work_left)

    def resend_unacknowledged(self):
        """What GitHub would do when asked. Returns how many."""
        webhooks = self.rig.sandbox.webhooks
        acknowledged = {it.guid for it in webhooks.log if it.status_code == 202}
        failed = {it.guid: it for it in webhooks.log if it.guid not in acknowledged}
        for delivery in failed.values():
            webhooks.send(delivery)
        return len(failed)

    async def sweep_now(self):
        await self.database.write(write_wakes, [(Wake(Subject(0, kinds.APP, "")), "")], self.rig.clock())

    def blind_the_sweep(self):
        """Neither a sweep nor the recovery of deliveries can start while the installations cannot be listed."""
        return self.rig.sandbox.faults.inject(503, "GET /app/installations$", times=float("inf"))
