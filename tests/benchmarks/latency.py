"""Webhook to status, warm, one event at a time, with 50 ms added to each API call."""

import asyncio
from statistics import median

import aiohttp

from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate, verdict_on
from tests.benchmarks.figures import Figure, percentile, scaled

DELAY = 0.05


async def run(scale):
    async with bench() as it:
        estate = Estate(it.rig, repositories=3)
        pulls = estate.pinned(scaled(7, scale), chained=False)
        estate.ordinary(scaled(40, scale))
        estate.review(pulls)
        bot = await it.start()
        await it.drain()
        it.sandbox.faults.latency = DELAY

        rounds, samples = scaled(5, scale), []
        cpu = bot.cpu_seconds
        # The first round is not counted.
        for turn in range(1 + 2 * rounds):
            green = turn % 2 == 1
            for number, pull in enumerate(pulls):
                it.clock.advance(2)
                if number % 2:
                    estate.review([pull], "approved" if green else "changes_requested")
                else:
                    it.world.finish(estate.suites[pull].runs[0], "success" if green else "failure")
                samples.append(await _time_to_status(it, pull))
                await it.settle(poll=0.06)
                assert (verdict_on(pull) == "merge_ready") == green, verdict_on(pull)
        cpu = (bot.cpu_seconds - cpu) / len(samples)
        trip = await _round_trip(it)

    totals, in_sandbox = zip(*samples[len(pulls) :], strict=True)
    return [
        Figure("events", len(totals)),
        Figure("a round trip that does no work", trip * 1000, "ms"),
        Figure("median", median(totals) / trip, "round trips", at_most=2.6),
        Figure("99th percentile", percentile(totals, 0.99) / trip, "round trips", at_most=4),
        Figure("the sandbox's own work within it, median", median(in_sandbox) / trip, "round trips"),
        Figure("the bot's CPU for an event, comment included", cpu * 1000, "ms"),
    ]


async def _time_to_status(it, pull):
    """From just before the webhook is sent until GitHub's reply to the status would arrive."""
    start, in_sandbox, written = it.clock(), 0, asyncio.get_running_loop().create_future()

    def observe(exchange):
        nonlocal in_sandbox
        in_sandbox += it.clock() - exchange.at - DELAY / 2
        if exchange.path.endswith(f"/statuses/{pull.head_sha}") and not written.done():
            written.set_result((it.clock() + DELAY / 2 - start, in_sandbox))

    it.sandbox.observers.append(observe)
    try:
        return await asyncio.wait_for(written, 30)
    finally:
        it.sandbox.observers.remove(observe)


async def _round_trip(it):
    times = []
    async with aiohttp.ClientSession() as session:
        for _ in range(11):
            start = it.clock()
            async with session.get(f"{it.sandbox.api_url}/rate_limit") as reply:
                await reply.read()
            times.append(it.clock() - start)
    return median(times)
