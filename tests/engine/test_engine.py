import asyncio
import logging
import random
from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager

import pytest
import sqlalchemy as sa
from dbos import DBOS, DBOSClient

from bot.engine import Again
from bot.engine.engine import Engine
from bot.engine.runner import Runner
from bot.github.errors import Unavailable
from bot.settings import Settings
from bot.store import runs, tables
from bot.store.inbox import Delivery, Signal, Subject, Wake
from bot.store.store import Store


class Bench:
    """An engine on a manual clock. `act` is the handler, and `jobs` lists what it was given."""

    def __init__(self):
        self.now = 1000.0
        self.jobs = []
        self.act = None

    @asynccontextmanager
    async def running(self, url, **settings):
        async with (
            Store(url, lambda: self.now) as self.store,
            Engine(self.store, {"toy": self._handle}, Settings(**settings), lambda: self.now) as self.engine,
        ):
            yield self

    async def _handle(self, job):
        self.jobs.append(job)
        return await self.act(job) if self.act else None

    async def wake(self, key="a", *, delivery="d", kind="toy", **details):
        await self.store.inbox.submit(Delivery(delivery, wakes=(Wake(Subject(1, kind, key), **details),)))

    async def signal(self, topic, note=None, installation=1):
        await self.store.inbox.submit(Delivery("s", signals=(Signal(installation, topic, note),)))

    async def ran(self, after=0):
        """Move the clock, settle, and return the jobs since the last call."""
        self.now += after
        await self.engine.settle()
        jobs, self.jobs = self.jobs, []
        return jobs

    async def rows(self, table):
        return await self.store.database.read(lambda connection: connection.execute(sa.select(table)).all())

    def first_run_only(self, act):
        async def once(job):
            self.act = None
            return await act(job)

        self.act = once


@pytest.fixture
async def bench(database_url):
    async with Bench().running(database_url) as bench:
        yield bench


@contextmanager
def closing_client(url):
    client = DBOSClient(system_database_url=url, application_name="headbound")
    try:
        yield client
    finally:
        client.destroy()


def keys(jobs):
    return [job.subject.key for job in jobs]


async def test_a_burst_is_one_job_with_every_note(bench):
    async with bench.engine.dispatching:
        await asyncio.gather(*(bench.wake(note=f"n{n % 3}", delivery=f"d{n}") for n in range(30)))
    [job] = await bench.ran()
    assert sorted(job.notes) == ["n0", "n1", "n2"]
    assert set(job.deliveries) == {f"d{n}" for n in range(30)}
    assert await bench.rows(tables.inbox) == []


async def test_an_event_during_a_run_supersedes_it_and_gets_the_next(bench):
    answers = []

    async def act(job):
        answers.append(await job.superseded())
        await bench.wake(at=bench.now + 50)
        answers.append(await job.superseded())
        await bench.wake(note="second")
        answers.extend([await job.superseded(), await job.owned()])

    bench.first_run_only(act)
    await bench.wake(note="first")
    assert [job.notes for job in await bench.ran()] == [("first",), ("second",)]
    assert answers == [False, False, True, True]


async def test_signals_wake_only_the_watchers_in_their_installation(bench):
    bench.act = lambda job: job.watch([f"own:{job.subject.key}", "shared"], urgent=job.subject.key == "a")
    await bench.wake("a")
    await bench.wake("b")
    await bench.ran()

    await bench.signal("nobody's")
    await bench.signal("shared", installation=2)
    assert await bench.ran() == []

    await bench.signal("shared", "moved")
    seen = {(job.subject.key, job.priority, job.notes, job.deliveries) for job in await bench.ran()}
    assert seen == {("a", "urgent", ("moved",), ("s",)), ("b", "normal", ("moved",), ("s",))}

    bench.act = lambda job: job.watch([], urgent=False)
    await bench.signal("own:b")
    assert keys(await bench.ran()) == ["b"]
    await bench.signal("shared", "moved")
    assert keys(await bench.ran()) == ["a"]
    assert await bench.rows(tables.inbox) == await bench.rows(tables.watches) == []


async def test_a_signal_between_a_read_and_its_watch_is_not_lost(bench):
    async def act(job):
        for topic in ("head", "other", "another"):
            await bench.signal(topic, topic)
            while any(row.pending for row in await bench.rows(tables.signals)):
                await asyncio.sleep(0)
        await bench.engine.prune()
        await job.watch(["head"], urgent=False)

    bench.first_run_only(act)
    await bench.wake()
    assert [job.notes for job in await bench.ran()] == [(), ("head",)]


async def test_a_signal_supersedes_a_run_before_the_pump_has_passed_it_on(bench):
    answers = []

    async def act(job):
        await job.watch(["head"], urgent=False)
        async with bench.engine.dispatching:
            for topic in ("other", "head"):
                await bench.signal(topic)
                answers.append(await job.superseded())

    bench.first_run_only(act)
    await bench.wake()
    assert len(await bench.ran()) == 2
    assert answers == [False, True]


@pytest.mark.parametrize(("senders", "runs_of_a"), [("a", 1), ("ab", 2)])
async def test_a_signal_does_not_wake_its_sender(bench, senders, runs_of_a):
    async def act(job):
        sent = tuple(Signal(1, "change", sender=Subject(1, "toy", key)) for key in senders)
        await job.watch([], urgent=False)
        await bench.store.inbox.submit(Delivery("d", signals=sent))
        while any(row.pending for row in await bench.rows(tables.signals)):
            await asyncio.sleep(0)
        await job.watch(["change"], urgent=False)
        await bench.store.inbox.submit(Delivery("d", signals=sent[:1]))

    bench.first_run_only(lambda job: job.watch(["change"], urgent=False))
    await bench.wake("b")
    await bench.ran()
    bench.first_run_only(act)
    await bench.wake("a")
    woken = keys(await bench.ran())
    assert (woken.count("a"), "b" in woken) == (runs_of_a, True)


async def test_a_signal_from_before_the_run_does_not_wake_it_again(bench):
    bench.act = lambda job: job.watch(["head"], urgent=False)
    await bench.signal("head")
    await bench.wake()
    assert len(await bench.ran()) == 1


async def test_watching_the_same_topics_runs_no_sql(bench):
    statements = []

    async def act(job):
        await job.watch(["b", "a"], urgent=True)

    def record(_connection, _cursor, statement, *_):
        statements.append(statement)

    bench.act = act
    sa.event.listen(bench.store.database.engine, "before_cursor_execute", record)
    for expected in (True, False):
        statements.clear()
        await bench.wake()
        await bench.ran()
        assert any("watches" in statement for statement in statements) is expected


async def test_timers_follow_the_clock_and_give_way_to_events(bench):
    async def deadline(job):
        return Again(bench.now + 100)

    bench.first_run_only(deadline)
    await bench.wake(note="once")
    assert len(await bench.ran()) == 1
    assert await bench.ran(after=99) == []
    [job] = await bench.ran(after=1)
    assert (job.notes, job.attempt, job.priority) == ((), 0, "normal")

    bench.first_run_only(deadline)
    for _ in range(2):
        await bench.wake()
        assert len(await bench.ran()) == 1
    assert await bench.ran(after=1000) == [], "the second run asked for no timer"

    await bench.wake(at=bench.now + 10)
    assert await bench.ran() == []
    await bench.wake()
    assert len(await bench.ran()) == 1
    assert len(await bench.ran(after=10)) == 1, "a timed wake outlives an earlier run"


async def test_a_failing_job_backs_off_and_keeps_its_notes(bench, caplog):
    async def fail(job):
        raise KeyError("bug")

    bench.act = fail
    await bench.wake(note="keep", priority="background")
    await bench.ran()
    for attempt, delay in enumerate([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300], 1):
        assert await bench.ran(after=delay - 0.5) == []
        [job] = await bench.ran(after=0.5)
        assert (job.attempt, job.notes, job.priority) == (attempt, ("keep",), "background")
    assert "KeyError" in caplog.text

    bench.act = None
    await bench.wake(note="new")
    assert [job.notes for job in await bench.ran()] == [("keep", "new")]
    await bench.wake()
    assert [(job.attempt, job.notes) for job in await bench.ran()] == [(0, ())]


async def test_github_says_when_to_retry(bench, caplog):
    async def limited(job):
        raise Unavailable("rate limited", bench.now + 1800)

    bench.first_run_only(limited)
    await bench.wake()
    await bench.ran()
    assert await bench.ran(after=1799) == []
    assert [job.attempt for job in await bench.ran(after=1)] == [1]
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


async def test_a_kind_from_a_newer_release_is_kept(bench):
    await bench.wake(kind="future", note="keep")
    assert await bench.ran() == []
    [row] = await bench.rows(tables.inbox)
    assert row.due_at == bench.now + 1
    assert "keep" in row.taken_notes


async def test_greens_go_first_and_background_last(database_url):
    async with Bench().running(database_url, concurrency=1) as bench:
        bench.first_run_only(lambda job: job.watch(["topic"], urgent=True))
        await bench.wake("green")
        await bench.ran()
        async with bench.engine.dispatching:
            for key, priority in [("sweep", "background"), ("old", "normal"), ("new", "normal")]:
                await bench.wake(key, priority=priority)
                bench.now += 1
            await bench.signal("topic")
        assert keys(await bench.ran()) == ["green", "old", "new", "sweep"]


async def test_a_long_line_hides_neither_urgent_work_nor_another_installation(bench):
    crowd = [Wake(Subject(1, "toy", str(number))) for number in range(1000)]
    late = [Wake(Subject(2, "toy", "other")), Wake(Subject(1, "toy", "urgent"), priority="urgent")]
    offered = []

    def look(backlog):
        offered.extend(candidate.subject.key for candidate in backlog.candidates)
        return []

    async with bench.engine.dispatching:
        for wakes in (crowd, late):
            await bench.store.inbox.submit(Delivery("d", tuple(wakes)))
            bench.now += 1
        await bench.store.database.write(runs.claim, look, "worker", 10, bench.now)
        await bench.store.records.forget(1)
    assert {"other", "urgent"} < set(offered)
    assert len(offered) == 16 + 2


async def test_forgetting_an_installation_from_its_own_job_ends_its_work(bench):
    async def forget(job):
        await job.watch(["topic"], urgent=False)
        await bench.wake("other", at=bench.now + 5)
        await bench.store.records.forget(1)

    bench.act = forget
    await bench.wake()
    assert len(await bench.ran()) == 1
    assert await bench.rows(tables.inbox) == await bench.rows(tables.watches) == []


async def test_a_job_that_outlasts_the_drain_runs_again_at_the_next_start(database_url):
    bench, began = Bench(), asyncio.Event()

    async def hang(job):
        began.set()
        await asyncio.Event().wait()

    bench.first_run_only(hang)
    async with bench.running(database_url, drain_timeout=0):
        await bench.wake(note="keep")
        await began.wait()
    async with bench.running(database_url):
        assert [job.notes for job in await bench.ran()] == [("keep",), ("keep",)]
    assert await asyncio.to_thread(lambda: "the loop's threads still work")


async def test_stopping_amid_work_leaves_no_workflow_unfinished(database_url, caplog, monkeypatch):
    bench, execute = Bench(), Runner.execute

    async def slowly(runner, run):
        await asyncio.sleep(0.1)
        await execute(runner, run)

    async def for_ever(job):
        return Again(bench.now)

    monkeypatch.setattr(Runner, "execute", slowly)
    bench.act = for_ever
    for jobs in (1, 10, 25):
        async with bench.running(database_url):
            await asyncio.gather(*(bench.wake(str(number)) for number in range(16)))
            while len(bench.jobs) < jobs:
                await asyncio.sleep(0)
            url = bench.engine._workflows._url
        await asyncio.sleep(0.2)
        with closing_client(url) as client:
            assert await client.list_workflows_async(status=["PENDING", "ERROR"]) == []
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []


async def test_a_draining_worker_leaves_the_queue_to_the_others(postgres_url):
    bench, began, let_go = Bench(), asyncio.Event(), asyncio.Event()

    async def hold(job):
        began.set()
        await let_go.wait()

    async def work():
        async with bench.running(postgres_url, drain_timeout=60):
            await bench.wake()
            await began.wait()

    async def is_left_alone(client):
        handle = await client.enqueue_async({"queue_name": "subjects", "workflow_name": "run"}, "another's")
        await asyncio.sleep(0.6)  # Two polls of the queue.
        return (await handle.get_status()).status == "ENQUEUED"

    bench.act = hold
    working = asyncio.create_task(work())
    await began.wait()
    try:
        with closing_client(postgres_url) as client:
            async with asyncio.timeout(10):
                while not await is_left_alone(client):
                    pass
        assert not working.done()
    finally:
        let_go.set()
        await working


async def test_history_and_signals_are_pruned(bench):
    for number in range(3):
        await bench.wake()
        await bench.signal(f"topic {number}")
        await bench.ran()
    while len(await DBOS.list_workflows_async(status="SUCCESS")) < 3:
        await asyncio.sleep(0.01)
    await bench.engine.prune(history_age=-2)
    assert await DBOS.list_workflows_async() == []
    assert [row.topic for row in await bench.rows(tables.signals)] == ["topic 2"]


async def test_under_random_events_every_subject_ends_up_having_read_the_last_state(database_url):
    """Each job reads a moving pointer and what it points at, and watches both only afterwards."""
    chance = random.Random(7)
    pointers, values, read = dict.fromkeys("abcdefgh", 0), defaultdict(int), {}
    running, overlaps, most = set(), [], 0

    async def act(job):
        nonlocal most
        key = job.subject.key
        overlaps.extend(running & {key})
        running.add(key)
        most = max(most, len(running))
        topic = pointers[key]
        read[key] = (topic, values[topic])
        await asyncio.sleep(chance.random() / 100)
        await job.watch([str(topic)], urgent=chance.random() < 0.5)
        running.discard(key)

    async with Bench().running(database_url, concurrency=4) as bench:
        bench.act = act
        for _ in range(8):
            for key in chance.sample(list(pointers), len(pointers)):
                pointers[key] = chance.randrange(20)
                await bench.wake(key)
                await asyncio.sleep(chance.random() / 100)
                values[pointers[key]] += 1
                await bench.signal(str(pointers[key]))
            await bench.ran()
            assert read == {key: (topic, values[topic]) for key, topic in pointers.items()}
    assert overlaps == []
    assert 1 < most <= 4
