"""The all-in-one process with 10,000 open pull requests in one installation, and then under a soak."""

import random
import sqlite3
import time
from contextlib import closing

import sqlalchemy as sa

from bot.engine.engine import PRUNE_INTERVAL
from bot.gate.upkeep import KEEP
from bot.store import kinds
from bot.store.tables import inbox, records, signals, watches
from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate, verdict_on
from tests.benchmarks.figures import Figure, scaled

ROUNDS = 6
SWEEP_INTERVAL = 3600  # so that each round has just one


async def run(scale):
    async with bench() as it:
        it.sandbox.limits.enabled = False
        it.sandbox.observers.clear()
        estate = Estate(it.rig, scaled(200, scale))
        pinned, ordinary = estate.fill(scaled(10_000, scale))
        pulls = len(pinned + ordinary)
        bot = await it.start(HEADBOUND_SWEEP_INTERVAL=str(SWEEP_INTERVAL))
        empty = bot.megabytes
        await it.drain()
        assert all(map(verdict_on, pinned + ordinary))
        loaded, before, chance = bot.megabytes, await _rows(it), random.Random(1)

        sizes = []
        for _ in range(ROUNDS):
            it.clock.advance(SWEEP_INTERVAL)
            await it.drain()
            _work(it, estate, pinned, ordinary, chance, scaled(100, scale))
            await it.drain()
            sizes.append(bot.megabytes)
        it.clock.advance(KEEP[kinds.PUSH] + 1)
        await it.drain()
        after, jobs = await _rows(it), len(bot.lines('"job ended"'))
        overdue = _workflows_before(it, time.time() - 2.5 * PRUNE_INTERVAL)
        disk = sum(file.stat().st_size for file in it.database.path.parent.iterdir())
        cpu = bot.cpu_seconds

    return [
        Figure("at start", empty, "MB"),
        Figure(f"with {pulls:,} open pull requests", loaded, "MB", at_most=200),
        Figure(f"the most in {ROUNDS} rounds of a sweep and new work", max(sizes), "MB", at_most=200),
        Figure(
            f"  growth in the last {ROUNDS // 2}",
            100 * (sizes[-1] / sizes[ROUNDS // 2 - 1] - 1),
            "%",
            at_most=2,
        ),
        *(
            Figure(f"rows in {name} a month later, from {before[name]:,}", count, at_most=1.1 * before[name])
            for name, count in after.items()
            if name != "signals"
        ),
        Figure("rows in signals, which hold the last minute or two", after["signals"]),
        Figure(f"workflows overdue for pruning, of {jobs:,}", overdue, at_most=0),
        Figure("the bot's CPU for each job", 1000 * cpu / jobs, "ms"),
        Figure("on disk", disk / 1e6, "MB"),
    ]


def _work(it, estate, pinned, ordinary, chance, size):
    """Pinned pull requests get a new head, checks and a review. Ordinary ones close and others open."""
    chosen = chance.sample(pinned, size)
    for pull in chosen:
        estate.push(pull)
        estate.check(pull)
    estate.review(chosen)
    for pull in ordinary[:size]:
        it.world.close_pull(pull, by=estate.author)
    ordinary[:] = ordinary[size:] + estate.ordinary(size)


async def _rows(it):
    count = sa.select(sa.func.count())
    return {
        each.name: await it.scalar(count.select_from(each)) for each in (inbox, watches, records, signals)
    }


def _workflows_before(it, moment):
    path = it.database.path
    with closing(sqlite3.connect(path.with_stem(f"{path.stem}-engine"))) as connection:
        query = "SELECT count(*) FROM workflow_status WHERE created_at < ?"
        return connection.execute(query, [1000 * moment]).fetchone()[0]
