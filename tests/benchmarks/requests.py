"""Requests to GitHub for each kind of work. tests/gate/test_requests.py holds the same counts as tests."""

from bot.replay.rig import Rig
from tests.benchmarks.estate import REQUIRED, Estate, verdict_on
from tests.benchmarks.figures import Figure, scaled
from tests.gate.support import at_once

# For each warm evaluation, by its source of October 2024. It was not run here.
POLICY_BOT = 7 + 1


async def run(scale):
    async with Rig() as rig:
        async with at_once(rig):
            estate = Estate(rig, repositories=1)
            pulls = estate.pinned(scaled(9, scale), chained=False)[: scaled(25, scale)]
        return [*await _single_events(rig, estate, pulls[0]), *await _restack(rig, estate, pulls)]


async def _single_events(rig, estate, pull):
    world, build = rig.world, estate.suites[pull].runs[0]
    async with at_once(rig) as irrelevant:
        world.check(pull.repo, pull.head_sha, "spelling", workflow="extras")
        world.commit(pull.repo, "elsewhere", by=estate.author, write={"README.md": "elsewhere"})
    points = _points_used(rig)
    async with at_once(rig) as unchanged:
        world.finish(build)
    points = _points_used(rig) - points
    async with at_once(rig) as review:
        estate.review([pull])
    assert verdict_on(pull) == "merge_ready"
    async with at_once(rig) as head:
        estate.push(pull)
    async with at_once(rig) as burst:
        for _ in range(5):
            world.check(pull.repo, pull.head_sha, REQUIRED)
            estate.review([pull])
    return [
        Figure("a check that no plan requires, and an unrelated push", _total(irrelevant), at_most=0),
        Figure("a required check that changes nothing: reads", unchanged.reads, at_most=1),
        Figure("  GraphQL points", points),
        Figure("  writes", unchanged.writes, at_most=0),
        Figure(f"  of policy-bot's {POLICY_BOT}", _total(unchanged) / POLICY_BOT, "x"),
        Figure("a review that turns it green, and our own echoes: reads", review.reads, at_most=1),
        Figure("  writes", review.writes),
        Figure(f"  of policy-bot's {POLICY_BOT}", _total(review) / POLICY_BOT, "x"),
        Figure("a new head: reads", head.reads, at_most=3),
        Figure("30 events at once: reads", burst.reads, at_most=3),
    ]


async def _restack(rig, estate, pulls):
    """One pull request at a time, and the bot finishes between any two required checks' results."""
    world, start = rig.world, len(rig.sandbox.requests)
    async with at_once(rig):
        world.commit(pulls[0].repo, by=estate.lead, write={"README.md": "newer"})
    for pull in pulls:
        async with at_once(rig):
            world.update_branch(pull, by=estate.author)
        async with at_once(rig):
            names = REQUIRED + [f"job-{number}" for number in range(29)]
            suite = world.check(pull.repo, pull.head_sha, names, result="queued")
        for runs in (suite.runs[3:], *([run] for run in suite.runs[:3])):
            async with at_once(rig):
                for run in runs:
                    world.finish(run)
    spent = len(rig.sandbox.requests) - start
    return [
        Figure(f"restacking {len(pulls)} pull requests of 32 checks", spent, at_most=20 * len(pulls)),
        Figure(f"  of policy-bot's {POLICY_BOT} for each check", spent / (len(pulls) * 32 * POLICY_BOT), "x"),
    ]


def _total(cost):
    return cost.reads + cost.writes


def _points_used(rig):
    last = next(each for each in reversed(rig.sandbox.requests) if each.is_graphql)
    return int(last.reply_headers["x-ratelimit-used"])
