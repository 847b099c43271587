"""The order and repetition of webhooks never change the final verdict."""

import os
import random

import pytest

from tests.replay.support import story

PULLS = ("api_pr", "web_pr")
# More seeds make a longer search, at a few seconds each.
SEEDS = int(os.environ.get("HEADBOUND_TEST_SEEDS", "5"))

MEND = """
- check: {at: PULL, name: [build, unit, bundle, provider-contract, consumer-contract]}
- review: {pr: PULL, by: rita}
"""
ON_A_PULL = [
    "commit: {repo: REPO, branch: work, by: REPO-agent, moves_approvals: true, trailers: {Change: currency@$plan}}",
    "commit: {repo: REPO, branch: work, by: rita, write: {client/x: x}}",
    "commit: {repo: REPO, branch: work, by: hugo, merge: main}",
    "commit: {repo: REPO, by: hugo, write: {NEWS: NUMBER}}",
    "check: {at: PULL, name: [unit, bundle], result: failure}",
    "check: {at: PULL, name: [unit, bundle], result: in_progress}",
    "review: {pr: PULL, by: dana, state: changes_requested}",
    "review: {pr: PULL, by: dana}",
    "- review: {pr: PULL, by: rita}\n- dismiss: {pr: PULL, reviewer: rita}",
    "- edit: {pr: PULL, draft: true}\n- edit: {pr: PULL, draft: false}",
    "- edit: {pr: PULL, into: release}\n- edit: {pr: PULL, into: main}",
    "- close: PULL\n- reopen: PULL",
    "comment: {pr: PULL, by: hugo, text: /wait @dana 4h a question}",
    "- comment: {pr: PULL, by: hugo, text: /wait @dana 4h a question}\n- comment: {pr: PULL, by: dana, text: /resume}",
    "comment: {pr: PULL, by: cora, text: /approve-scope $PULL}",
    "- commit: {repo: plans, as: plan, replace: {changes/currency.yml: [rev-, rev-NUMBER]}}\n"
    "- commit: {repo: plans, as: plan, revert: plan}",
    *[MEND] * 5,
]
ENDINGS = [
    [],
    ["commit: {repo: plans, replace: {changes/currency.yml: ['[client]', '[client, e2e]']}}"],
    ["merge: api_pr"],
    ["merge: api_pr", "deploy: api0", "deploy: api_pr"],
    ["merge: api_pr", "deploy: api_pr", "deploy: api0"],
]
OPENING = """
- commit: {repo: plans, as: plan}
- branch: {repo: api, name: release, at: api0}
- branch: {repo: web, name: release, at: web0}
"""


def random_story(chance, ending):
    moves = []
    for number in range(6):
        repo, move = chance.choice(["api", "web"]), chance.choice(ON_A_PULL)
        moves.append(move.replace("PULL", f"{repo}_pr").replace("REPO", repo).replace("NUMBER", str(number)))
    return moves + ending


def outcome(rig):
    seen = {label: rig.seen(label) for label in PULLS if rig.pull(label).state == "open"}
    return {label: (each.state, each.verdict, _verdict_comments(each)) for label, each in seen.items()}


def _verdict_comments(seen):
    return sum("headbound:verdict" in comment for comment in seen.comments)


async def in_order(moves):
    async with story("_both.yml") as rig:
        for move in [OPENING, *moves]:
            await rig.play(move)
        return outcome(rig)


async def disordered(moves, chance):
    """After each move, some of the webhooks so far arrive, shuffled and perhaps to come again."""
    async with story("_both.yml") as rig:
        await rig.play(OPENING)
        webhooks = rig.sandbox.webhooks
        webhooks.mode = "hold"

        async def deliver(count):
            for _ in range(count):
                delivery = chance.choice(webhooks.held)
                if chance.random() > 0.25:
                    webhooks.held.remove(delivery)
                webhooks.send(delivery)
            await rig.settle()

        for move in moves:
            await rig.play(move)
            await deliver(len(webhooks.held) // 3)
        while webhooks.held:
            await deliver(1 + len(webhooks.held) // 4)
        return outcome(rig)


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_order_and_repetition_do_not_change_the_verdict(seed):
    chance = random.Random(seed)
    moves = random_story(chance, ENDINGS[seed % len(ENDINGS)])
    expected = await in_order(moves)
    assert all(state and comments == 1 for state, _, comments in expected.values())
    assert await disordered(moves, chance) == expected, "\n".join(moves)
