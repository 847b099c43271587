"""Verdicts a second with one, two and three workers on PostgreSQL, with a second added to each API call."""

import asyncio
import os

from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate, verdict_on
from tests.benchmarks.figures import Figure, Unavailable, scaled
from tests.conftest import empty_postgres

DELAY = 1.0
INSTALLATIONS = 8  # so that no one's secondary limits set the pace


async def run(scale):
    if not (server := os.environ.get("HEADBOUND_TEST_POSTGRES")):
        raise Unavailable("set HEADBOUND_TEST_POSTGRES, as .ci/postgres shows")
    figures, rates = [], []
    with empty_postgres(server) as url:
        async with bench(url) as it:
            estates = [Estate(it.rig, 3, f"org{number}") for number in range(INSTALLATIONS)]
            pulls = {estate: estate.pinned(scaled(12, scale), chained=False) for estate in estates}
            it.sandbox.webhooks.concurrency = 8
            await it.start("web")
            workers = []
            for count in (1, 2, 3):
                workers.append(await it.start("worker"))
                await it.drain()
                # A new worker reads more until its caches are full.
                for _ in range(count):
                    await _flip(it, pulls, 0)
                cpu = sum(worker.cpu_seconds for worker in workers)
                seconds, requests = await _flip(it, pulls, DELAY)
                cpu = sum(worker.cpu_seconds for worker in workers) - cpu
                verdicts = sum(map(len, pulls.values()))
                rates.append(verdicts / seconds)
                figures += [
                    Figure(f"workers: {count}", rates[-1], "a second"),
                    Figure("  against one", rates[-1] / rates[0], "x"),
                    Figure("  requests for each verdict", requests / verdicts),
                    Figure("  the workers' CPU for each verdict", 1000 * cpu / verdicts, "ms"),
                ]
            figures.append(
                Figure(
                    "kill -9 of a busy worker, until its verdicts are written",
                    await _takeover(it, pulls, workers[0]),
                    "s",
                    at_most=15,
                )
            )
    return figures


async def _takeover(it, pulls, victim):
    """With few enough jobs that the others are idle by the time the victim's lease lapses."""
    few = {estate: theirs[:6] for estate, theirs in pulls.items()}
    flipping = asyncio.create_task(_flip(it, few, DELAY))
    await asyncio.sleep(DELAY)
    victim.process.kill()
    it.sandbox.faults.latency, killed_at = 0.05, it.clock()
    await flipping
    assert any(program.lines("took back jobs") for program in it.programs)
    return max(each.at for each in it.sandbox.requests if "/statuses/" in each.path) - killed_at


async def _flip(it, pulls, delay):
    """One review changes each verdict. Returns the seconds until the last write, and the requests."""
    it.sandbox.faults.latency = delay
    it.clock.advance(61)
    wanted = {}
    for estate, theirs in pulls.items():
        green = verdict_on(theirs[0]) != "merge_ready"
        estate.review(theirs, "approved" if green else "changes_requested")
        wanted |= dict.fromkeys(theirs, green)
    first, start = len(it.sandbox.requests), it.clock()
    await it.drain()
    assert all((verdict_on(pull) == "merge_ready") == green for pull, green in wanted.items())
    spent = it.sandbox.requests[first:]
    it.sandbox.faults.latency = 0
    return max(each.at for each in spent if each.kind == "write") + delay - start, len(spent)
