"""Real processes, killed, paused and replaced. Their jobs are tests.server.toy's."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from bot.store.database import Database
from tests.server import toy

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def read_lines(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class Process(subprocess.Popen):
    def __init__(self, role, log, environment):
        self.log = log
        with log.open("w") as file:
            command = [sys.executable, "-m", "tests.server.toy", role]
            super().__init__(command, env=environment, stderr=file, cwd=Path(__file__).parents[2])

    def logged(self, message):
        return [line for line in read_lines(self.log) if line["message"] == message]

    @property
    def url(self):
        return until(lambda: self.logged("ready"))[0]["url"]

    def post(self, key, note=None):
        body = json.dumps({"key": key, "note": note}).encode()
        request = urllib.request.Request(f"{self.url}/webhook", body, toy.signed(body, delivery=note))
        with OPENER.open(request) as response:
            assert response.status == 202

    def end(self, number):
        self.send_signal(number)
        return self.wait()


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        self.processes = {}

    def start(self, database_url, *roles, **variables):
        environment = os.environ | toy.environment(database_url, TOY_FOLDER=str(self.folder), **variables)
        started = []
        for role in roles:
            started.append(Process(role, self.folder / f"{len(self.processes)}.log", environment))
            self.processes[started[-1].pid] = started[-1]
        assert all(process.url for process in started)
        return started

    def journal(self, step, key=None):
        lines = read_lines(self.folder / "journal")
        return [line for line in lines if line["step"] == step and key in (None, line["key"])]

    def finished_notes(self):
        return {note for line in self.journal("ended") for note in line["notes"]}

    def hold(self, web, key):
        """Start a job that does not end until it is let go. Returns the process that runs it."""
        (self.folder / f"hold-{key}").touch()
        web.post(key, key)
        return self.processes[until(lambda: self.journal("began", key))[0]["pid"]]

    def let_go(self, key):
        (self.folder / f"hold-{key}").unlink()


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    yield fleet
    for process in fleet.processes.values():
        process.end(signal.SIGKILL)


def test_one_process_resumes_at_once_after_kill_9_and_drains_on_sigterm(database_url, fleet):
    # A lease that outlasts the test shows that the restart does not wait for it.
    [first] = fleet.start(database_url, "all", HEADBOUND_WORKER_TIMEOUT="3600")
    fleet.hold(first, "a")
    first.post("a", "during")
    first.end(signal.SIGKILL)

    [second] = fleet.start(database_url, "all")
    until(lambda: len(fleet.journal("began")) == 2)
    with socket.create_connection(("127.0.0.1", int(second.url.rpartition(":")[2]))) as connection:
        connection.sendall(b"GET /callback?code=hunter2 NOT HTTP\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    second.terminate()
    until(lambda: second.logged("draining"))
    fleet.let_go("a")
    assert second.wait() == 0
    assert [line["notes"] for line in fleet.journal("ended")] == [["a", "during"]]

    [ended] = second.logged("job ended")
    assert (ended["key"], ended["deliveries"]) == ("a", ["a", "during"])
    assert {line["level"] for line in read_lines(second.log)} == {"info"}


def test_a_paused_worker_learns_that_it_lost_its_job(database_url, fleet):
    web, *_ = fleet.start(database_url, "all", "worker", HEADBOUND_WORKER_TIMEOUT="2")
    paused = fleet.hold(web, "a")
    # Paused within a transaction, a process would lock SQLite for all. PostgreSQL ends the transaction.
    with Database(database_url).transaction() if database_url.startswith("sqlite") else nullcontext():
        paused.send_signal(signal.SIGSTOP)
        os.waitpid(paused.pid, os.WUNTRACED)
    fleet.let_go("a")
    [taken_over] = until(lambda: fleet.journal("ended"))
    assert (taken_over["owned"], taken_over["notes"]) == (True, ["a"])

    paused.send_signal(signal.SIGCONT)
    until(lambda: len(fleet.journal("ended")) == 3)
    _, late, mended = fleet.journal("ended")
    assert (late["pid"], late["owned"]) == (paused.pid, False)
    assert (mended["priority"], mended["owned"]) == ("urgent", True)


def test_two_web_processes_and_three_workers_survive_a_kill_and_a_rolling_upgrade(postgres_url, fleet):
    settings = {"HEADBOUND_WORKER_TIMEOUT": "3", "HEADBOUND_CONCURRENCY": "4"}
    everyone = fleet.start(postgres_url, "web", "web", "worker", "worker", "worker", **settings)
    webs, workers = everyone[:2], everyone[2:]

    def send(numbers):
        with ThreadPoolExecutor(4) as senders:
            list(senders.map(lambda n: webs[n % 2].post(f"k{n % 15}", f"n{n}"), numbers))
        return {f"n{n}" for n in numbers}

    sent = send(range(120))
    until(lambda: sent <= fleet.finished_notes())
    for key in {line["key"] for line in fleet.journal("began")}:
        steps = [line["step"] for line in read_lines(fleet.folder / "journal") if line["key"] == key]
        assert steps == ["began", "ended"] * (len(steps) // 2), "two runs of one subject overlapped"
    assert len({line["pid"] for line in fleet.journal("ended")}) > 1

    killed = fleet.hold(webs[0], "held")
    killed.end(signal.SIGKILL)
    workers.remove(killed)
    fleet.let_go("held")
    until(lambda: "held" in fleet.finished_notes())

    for turn, old in enumerate(workers, 1):
        sent |= send(range(turn * 200, turn * 200 + 30))
        assert old.end(signal.SIGTERM) == 0
        sent |= send(range(turn * 200 + 30, turn * 200 + 60))
    fleet.start(postgres_url, "worker", **settings)
    until(lambda: sent <= fleet.finished_notes())
    lines = [line for process in fleet.processes.values() for line in read_lines(process.log)]
    assert [line for line in lines if line["level"] == "error"] == []
