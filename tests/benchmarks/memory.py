"""The all-in-one process with 10,000 open pull requests in one installation, and then under a soak."""

import random
import sqlite3
from contextlib import closing

import sqlalchemy as sa

from bot.engine.engine import PRUNE_INTERVAL
from bot.store.tables import inbox, records, signals, watches
from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate, verdict_on
from tests.benchmarks.figures import Figure, scaled

ROUNDS = 6
DAYS_A_ROUND = 16  # so that the later rounds reach past every retention but the ledger's


async def run(scale):
    async with bench() as it:
        it.sandbox.limits.enabled = False
        estate = Estate(it.rig, scaled(200, scale))
        pinned, ordinary = estate.fill(scaled(10_000, scale))
        bot = await it.start()
        empty = bot.megabytes
        await it.drain()
        assert all(map(verdict_on, pinned + ordinary))
        loaded, cpu = bot.megabytes, bot.cpu_seconds

        sizes, rows, chance = [], [], random.Random(1)
        for _ in range(ROUNDS):
            it.sandbox.requests.clear()
            await _work(it, estate, pinned, ordinary, chance, scaled(100, scale))
            sizes.append(bot.megabytes)
        # Only now: a process that has been idle for hours empties its caches.
        for _ in range(3):
            it.clock.advance(DAYS_A_ROUND * 86400)
            await it.drain()
            rows.append(await _rows(it))
        jobs = len(bot.lines('"job ended"'))
        history = _workflows(it)

    return [
        Figure("at start", empty, "MB"),
        Figure(f"with {len(pinned + ordinary):,} open pull requests", loaded, "MB", at_most=200),
        *(Figure(f"after round {number}", size, "MB") for number, size in enumerate(sizes, 1)),
        Figure(
            "the bot's CPU for each pull request at first sight", 1000 * cpu / len(pinned + ordinary), "ms"
        ),
        *(Figure(f"{name} {[each[name] for each in rows]}", count) for name, count in rows[-1].items()),
        Figure(f"workflows in DBOS's history, of {jobs:,} jobs {PRUNE_INTERVAL}", history),
    ]


async def _work(it, estate, pinned, ordinary, chance, size):
    """Pinned pull requests get a new head, checks and a review. Ordinary ones close and others open."""
    chosen = chance.sample(pinned, size)
    for pull in chosen:
        estate.push(pull)
        estate.check(pull)
    estate.review(chosen)
    for pull in ordinary[:size]:
        it.world.close_pull(pull, by=estate.author)
    ordinary[:] = ordinary[size:] + estate.ordinary(size)
    await it.drain()


async def _rows(it):
    tables = {"inbox": inbox, "watches": watches, "signals": signals, "records": records}
    return {
        name: await it.scalar(sa.select(sa.func.count()).select_from(each)) for name, each in tables.items()
    }


def _workflows(it):
    path = it.database.path
    with closing(sqlite3.connect(path.with_stem(f"{path.stem}-engine"))) as connection:
        return connection.execute("SELECT count(*) FROM workflow_status").fetchone()[0]
