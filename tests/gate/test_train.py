"""The train never merges twice, out of order, or without a green for that very commit."""

import pytest

from tests.gate.support import at_once, wait

MERGE = "PUT .*/merge$"
LAND = "comment: {pr: web_pr, by: cora, text: /land}"


@pytest.fixture
async def rig(begin):
    return await begin("_both.yml", settings={"train": True})


def merges(rig):
    return [
        (each.path.split("/")[3], each.body["sha"]) for each in rig.sandbox.requests if each.method == "PUT"
    ]


def in_order(rig):
    return [("api", rig.sha("a1")), ("web", rig.sha("w1"))]


async def test_a_head_that_moves_between_judgement_and_merge_is_not_merged(rig):
    rig.sandbox.faults.before(
        MERGE, lambda: rig.world.commit(rig.repo("api"), "work", by="api-agent", write={"stray": "x"})
    )
    await rig.play(f"[{LAND}, expect: {{pr: api_pr, merged: false, mentions: [api-compatible moved]}}]")
    assert merges(rig) == in_order(rig)[:1]


async def test_a_refused_merge_stops_it_with_githubs_reason(rig):
    await rig.play("repository: {repo: api, requires: [legal]}")
    await rig.play(
        f"[{LAND}, clock: 1h, expect: {{pr: web_pr, merged: false, mentions: [refused to merge, legal]}}]"
    )
    assert merges(rig) == in_order(rig)[:1]


async def test_a_failed_deployment_stops_it_until_the_next_land(rig):
    await rig.play(f"""
        - deploy: api0
        - {LAND}
        - deploy: {{at: api_pr, result: failure}}
        - expect: {{pr: web_pr, merged: false, mentions: [to production failed]}}
        - deploy: api_pr
        - expect: {{pr: web_pr, verdict: merge_ready, merged: false}}
        - comment: {{pr: api_pr, by: cora, text: /land}}
    """)
    assert merges(rig) == in_order(rig)


async def test_two_lands_at_once_are_one_train(rig):
    async with at_once(rig):
        for label in ("api_pr", "web_pr"):
            rig.world.comment(rig.pull(label), "/land", by="cora")
    assert merges(rig) == in_order(rig)


async def test_a_merge_whose_reply_was_lost_is_not_repeated(rig):
    rig.sandbox.faults.inject("lost_reply", MERGE)
    await rig.play(LAND)
    await wait(rig, 10, steps=2)
    assert merges(rig) == in_order(rig)


async def test_it_waits_for_evidence_and_stops_at_a_failure(rig):
    await rig.play(f"""
        - check: {{at: a1, name: unit, result: in_progress}}
        - {LAND}
        - expect: {{pr: api_pr, merged: false, mentions: [Waiting for api-compatible]}}
        - check: {{at: a1, name: unit, result: failure, finish: true}}
        - check: {{at: a1, name: unit}}
        - expect: {{pr: api_pr, verdict: merge_ready, merged: false, mentions: [Stopped, checks_failed]}}
    """)


async def test_a_land_that_is_read_late_does_not_cover_a_later_head(rig):
    await rig.play(f"""
        - webhooks: hold
        - {LAND}
        - commit: {{repo: api, branch: work, as: a2, by: api-agent}}
        - check: {{at: a2, name: [build, unit, provider-contract]}}
        - review: {{pr: api_pr, by: rita}}
        - webhooks: deliver
        - expect: {{pr: api_pr, verdict: merge_ready, merged: false, mentions: [api-compatible moved]}}
    """)


async def test_a_land_that_was_stopped_or_answered_is_not_obeyed_after_a_lost_database(rig):
    await rig.play(f"""
        - check: {{at: a1, name: unit, result: in_progress}}
        - {LAND}
        - comment: {{pr: api_pr, by: cora, text: /land stop}}
        - restart: wipe
        - check: {{at: a1, name: unit, finish: true}}
        - expect: {{pr: api_pr, verdict: merge_ready, merged: false}}
    """)


async def test_stopping_it_takes_its_pull_request_out_of_the_queue(rig):
    await rig.play(f"""
        - repository: {{repo: api, merge_queue: true}}
        - {LAND}
        - expect: {{pr: api_pr, queued: true}}
        - comment: {{pr: web_pr, by: cora, text: /land stop}}
        - expect: {{pr: api_pr, queued: false, merged: false}}
        - {LAND}
        - dequeue: api_pr
        - expect: {{pr: api_pr, queued: false, mentions: [left the merge queue]}}
    """)
