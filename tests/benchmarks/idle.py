"""An idle hour with 1,000 open pull requests in 100 repositories, at the default sweep interval."""

from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate, verdict_on
from tests.benchmarks.figures import Figure, scaled

HOUR = 3600
SMALLEST_BUDGET = 5000  # GitHub gives an installation on 100 repositories twice that


async def run(scale):
    async with bench() as it:
        pinned, ordinary = Estate(it.rig, scaled(100, scale)).fill(scaled(1000, scale))
        bot = await it.start()
        await it.drain()
        assert all(map(verdict_on, pinned + ordinary))
        first_sight = [each for each in it.sandbox.requests if each.identity.startswith("installation")]

        # In a new hour, so that the budgets start from nothing.
        interval = it.rig.settings.sweep_interval
        await _pass(it, HOUR)
        start, cpu = len(it.sandbox.requests), bot.cpu_seconds
        await _pass(it, HOUR)
        for _ in range(round(HOUR / interval) - 1):
            await _pass(it, interval + 1)
        spent = [each for each in it.sandbox.requests[start:] if each.identity.startswith("installation")]
        cpu = bot.cpu_seconds - cpu

    graph = [each for each in spent if each.is_graphql]
    points, budget = (int(graph[-1].reply_headers[f"x-ratelimit-{name}"]) for name in ("used", "limit"))
    return [
        Figure("GraphQL points", points),
        Figure(f"  of this installation's {budget:,}", 100 * points / budget, "%", at_most=5),
        Figure(f"  of the smallest budget, {SMALLEST_BUDGET:,}", 100 * points / SMALLEST_BUDGET, "%"),
        Figure("GraphQL requests", len(graph)),
        Figure("REST requests", len(spent) - len(graph), at_most=0.05 * budget),
        Figure("writes", sum(each.kind == "write" for each in spent), at_most=0),
        Figure("the bot's CPU", cpu, "s"),
        Figure("requests for each pull request at first sight", len(first_sight) / len(pinned + ordinary)),
    ]


async def _pass(it, seconds):
    it.clock.advance(seconds)
    await it.drain()
