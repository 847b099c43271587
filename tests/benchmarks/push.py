"""A push to the target of 500 open pull requests, all pinned: a fifth green, two fifths already stale."""

from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate, verdict_on
from tests.benchmarks.figures import Figure, scaled

DELAY = 0.05


async def run(scale):
    async with bench() as it:
        estate = Estate(it.rig, repositories=1)

        def push():
            it.world.commit(estate.repos[0], by=estate.lead, write={"README.md": str(it.clock())})

        stale = estate.pinned(scaled(67, scale), chained=False)
        push()
        fresh = estate.pinned(scaled(100, scale), chained=False)
        green = fresh[2::3]
        estate.review(green)
        bot = await it.start()
        await it.drain()
        assert {verdict_on(pull) for pull in green} == {"merge_ready"}
        it.clock.advance(3600)
        await it.drain()
        it.clock.advance(60)

        it.sandbox.faults.latency = DELAY
        first, start, cpu = len(it.sandbox.requests), it.clock(), bot.cpu_seconds
        push()
        await it.drain()
        assert {verdict_on(pull) for pull in stale + fresh} == {"stale_base"}
        spent, cpu = it.sandbox.requests[first:], bot.cpu_seconds - cpu

    statuses = {each.path[-40:]: each.at - start for each in reversed(spent) if "/statuses/" in each.path}
    last_green = max(statuses[pull.head_sha] for pull in green)
    overtook = sum(at <= last_green for at in statuses.values()) - len(green)
    edited = {each.path.rpartition("/")[2] for each in spent if each.kind == "write"}
    touched = [pull for pull in stale if {pull.head_sha, str(pull.comments[0].id)} & edited]
    return [
        Figure("open pull requests", len(stale + fresh)),
        Figure(f"until all {len(green)} greens are withdrawn", last_green, "s"),
        Figure("other statuses written by then", overtook, at_most=it.rig.settings.concurrency),
        Figure(f"until all {len(fresh)} statuses are written", max(statuses.values()), "s"),
        Figure(
            "requests refused by a rate limit", sum(each.status in (403, 429) for each in spent), at_most=0
        ),
        Figure(f"written to, of the {len(stale)} already stale", len(touched), at_most=0),
        Figure("reads", sum(each.kind == "read" for each in spent)),
        Figure("writes", sum(each.kind == "write" for each in spent)),
        Figure("the bot's CPU", cpu, "s"),
    ]
