"""Events that land in the middle of an evaluation, and reads that lag behind their webhooks."""

import pytest

from tests.gate.support import GRAPHQL, at_once, wait, written


async def test_a_push_during_an_evaluation_never_gets_its_verdict(begin):
    rig = await begin("_opened.yml")
    world, api, heads = rig.world, rig.repo("api"), []
    await rig.play("check: {at: a1, name: [build, unit, provider-contract]}")
    rig.sandbox.faults.after(
        GRAPHQL, lambda: heads.append(world.commit(api, "work", by="api-agent", write={"stray": "x"}))
    )
    await rig.play("review: {pr: api_pr, by: rita}")
    assert written(rig, heads[0]) == ["scope_drift"]


async def test_a_green_is_not_written_once_a_later_event_is_known(begin):
    rig = await begin("_opened.yml")
    await rig.play("check: {at: a1, name: [build, unit, provider-contract]}")

    async def fail():
        rig.world.check(rig.repo("api"), rig.sha("a1"), "unit", result="failure")
        await rig.sandbox.webhooks.flush()

    rig.sandbox.faults.after(GRAPHQL, fail)
    await rig.play("review: {pr: api_pr, by: rita}")
    assert "merge_ready" not in written(rig, rig.sha("a1"))
    assert rig.seen("api_pr").verdict == "checks_failed"


async def test_an_event_during_a_first_evaluation_is_not_missed(begin):
    rig = await begin("_world.yml")
    await rig.play(
        "commit: {repo: api, branch: work, as: a1, by: api-agent, trailers: {Change: currency@$plan1}}"
    )

    async def fail():
        rig.world.check(rig.repo("api"), rig.sha("a1"), "unit", result="failure")
        await rig.sandbox.webhooks.flush()

    rig.sandbox.faults.after("GET .*/compare/", fail)
    await rig.play(
        "[open: {repo: api, branch: work, as: pr, by: api-agent}, expect: {pr: pr, verdict: checks_failed}]"
    )


LATE = {
    "a check": (
        lambda rig: rig.world.check(rig.repo("api"), rig.sha("a1"), "unit", result="failure"),
        "checks_failed",
    ),
    "a review": (
        lambda rig: rig.world.review(rig.pull("api_pr"), by="hugo", state="changes_requested"),
        "review_blocked",
    ),
    "a push": (lambda rig: rig.world.commit(rig.repo("api"), "work", by="api-agent"), "stale_evidence"),
    "the target": (lambda rig: rig.world.commit(rig.repo("api"), "main", by="hugo"), "stale_base"),
    "a command": (
        lambda rig: rig.world.comment(rig.pull("api_pr"), "/wait @dana 1h why", by="hugo"),
        "waiting",
    ),
    "a draft": (lambda rig: rig.world.edit_pull(rig.pull("api_pr"), by="api-agent", draft=True), "waiting"),
    "the plan": (
        lambda rig: rig.world.commit(rig.repo("plans"), "main", by="cora", delete=["changes/currency.yml"]),
        "stale_plan",
    ),
}


@pytest.mark.parametrize("event", LATE)
async def test_a_read_that_lags_behind_its_webhook_is_retried(begin, event):
    rig = await begin("_ready.yml")
    happen, expected = LATE[event]
    async with at_once(rig):
        with rig.sandbox.faults.lagging(reads=2, match=GRAPHQL) as lag:
            happen(rig)
    assert lag.fired
    await wait(rig, 2, steps=2)
    assert rig.seen("api_pr").verdict == expected


async def test_a_green_does_not_outlast_a_long_lag(begin):
    rig = await begin("_ready.yml")
    async with at_once(rig):
        with rig.sandbox.faults.lagging(reads=4, match=GRAPHQL):
            LATE["a check"][0](rig)
    await wait(rig, 10, steps=4)
    assert list(dict.fromkeys(written(rig, rig.sha("a1"))))[-3:] == [
        "merge_ready",
        "undecided",
        "checks_failed",
    ]


async def test_a_write_that_lands_late_is_put_right(begin):
    rig = await begin("_ready.yml")
    await rig.play("check: {at: a1, name: unit, result: failure}")
    async with at_once(rig):
        rig.world.set_status(
            rig.repo("api"),
            rig.sha("a1"),
            "headbound",
            "success",
            by="headbound",
            description="merge_ready: late",
        )
    assert rig.seen("api_pr").verdict == "checks_failed"
