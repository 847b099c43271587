"""GitHub fails, refuses or goes quiet, and the gate neither lies nor sticks."""

from math import inf

import pytest

from tests.gate.support import GRAPHQL, STATUS, at_once, make_ready, many_steps, verdict, wait, written

FAIL_UNIT = "check: {at: a1, name: unit, result: failure}"


@pytest.mark.parametrize("fault", [502, "graphql_error", "secondary_limit"])
async def test_a_green_that_cannot_be_read_again_is_withdrawn_until_it_can(begin, fault):
    rig = await begin("_ready.yml")
    rig.sandbox.faults.inject(fault, GRAPHQL, times=inf)
    await rig.play(FAIL_UNIT)
    await wait(rig, 61)
    assert rig.seen("api_pr").verdict == "undecided"
    rig.sandbox.faults.clear()
    await wait(rig, 130, steps=2)
    assert written(rig, rig.sha("a1"))[-3:] == ["merge_ready", "undecided", "checks_failed"]


async def test_a_new_pull_request_that_cannot_be_read_says_so(begin):
    rig = await begin("_world.yml")
    await rig.play("commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan1}}")
    rig.sandbox.faults.inject(502, GRAPHQL, times=inf)
    await rig.play("open: {repo: api, branch: work, as: pr, by: api-agent}")
    await wait(rig, 61, steps=2)
    assert rig.seen("pr").verdict == "undecided"
    rig.sandbox.faults.clear()
    await wait(rig, 61)
    assert rig.seen("pr").verdict == "checks_pending"


@pytest.mark.parametrize("fault", ["lost_reply", 502])
async def test_a_comment_whose_fate_is_unknown_ends_up_there_once(begin, fault):
    rig = await begin("_world.yml")
    await rig.play("commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan1}}")
    rig.sandbox.faults.inject(fault, "POST .*/comments$")
    await rig.play(
        "[open: {repo: api, branch: work, as: pr, by: api-agent}, expect: {pr: pr, verdict: checks_pending}]"
    )
    await wait(rig, 15, steps=3)
    rig.sandbox.faults.inject(fault, "POST .*/comments$")
    await rig.play("[expect: {pr: pr, comments: 1}, comment: {pr: pr, by: hugo, text: /help}]")
    await wait(rig, 15, steps=3)
    await rig.play("expect: {pr: pr, comments: 2, mentions: [/recheck]}")


async def test_a_status_that_could_not_be_written_is_written_later(begin):
    rig = await begin("_ready.yml")
    rig.sandbox.faults.inject(500, STATUS, times=2)
    await rig.play(FAIL_UNIT)
    await wait(rig, 5, steps=3)
    assert rig.seen("api_pr").verdict == "checks_failed"


async def test_the_last_of_the_budget_is_kept_for_withdrawing_greens(begin):
    rig = await begin("_both.yml")
    caller = rig.world.tokens[next(reversed(rig.world.tokens))]
    budget = rig.sandbox.limits.budget(caller, "graphql")
    budget.used = budget.limit - 20
    await rig.play("""
        - review: {pr: web_pr, by: hugo}
        - review: {pr: web_pr, by: hugo, state: changes_requested}
        - expect: {pr: web_pr, verdict: out_of_sequence}
        - check: {at: a1, name: unit, result: failure}
        - expect: {pr: api_pr, verdict: checks_failed}
        - clock: 1h
        - expect: {pr: web_pr, verdict: review_blocked}
    """)


async def test_with_no_budget_to_read_a_green_is_still_withdrawn(begin):
    rig = await begin("_ready.yml")
    budget = rig.sandbox.limits.budget(rig.world.tokens[next(reversed(rig.world.tokens))], "graphql")
    budget.used = budget.limit
    await rig.play(f"[{FAIL_UNIT}, expect: {{pr: api_pr, verdict: undecided}}]")
    await rig.play("[clock: 1h, expect: {pr: api_pr, verdict: checks_failed}]")


async def test_many_withdrawals_stay_within_the_secondary_limits(begin):
    rig = await begin("_world.yml")
    async with at_once(rig):
        pulls = many_steps(rig, 100)
        make_ready(rig, pulls)
    await wait(rig, 61, steps=2)
    assert {verdict(rig, pull) for pull in pulls} == {"merge_ready"}
    await rig.play("commit: {repo: api, by: hugo}")
    assert {verdict(rig, pull) for pull in pulls} == {"stale_base"}
    assert not [each for each in rig.sandbox.requests if each.status in (403, 429)]


async def test_a_delivery_that_failed_is_asked_for_again(begin):
    rig = await begin("_ready.yml")
    rig.sandbox.webhooks.mode = "fail"
    await rig.play(FAIL_UNIT)
    failed = {each.guid for each in rig.sandbox.webhooks.log if each.status_code == 502}
    rig.sandbox.webhooks.mode = "send"
    await wait(rig, 900, steps=2)
    again = [each.guid for each in rig.sandbox.webhooks.log if each.redelivery]
    assert failed and sorted(again) == sorted(failed)


async def test_what_happened_during_an_outage_is_judged_at_start_up(begin):
    rig = await begin("_ready.yml")
    await rig.stop()
    rig.sandbox.webhooks.mode = "drop"
    await rig.play(FAIL_UNIT)
    await rig.start()
    assert rig.seen("api_pr").verdict == "checks_failed"


async def test_a_comment_that_was_tampered_with_or_deleted_comes_back(begin):
    rig = await begin("_opened.yml")
    await rig.play("""
        - edit_comment: {pr: api_pr, by: hugo, text: All is well.}
        - expect: {pr: api_pr, comments: 1, mentions: [build], omits: [All is well]}
        - delete_comment: {pr: api_pr, by: hugo}
        - expect: {pr: api_pr, comments: 1, mentions: [build]}
    """)


SILENT = {
    "access": ("access: {who: rita, level: read}", "review_pending"),
    "a rollback": ("deploy: api0", "out_of_sequence"),
    "a revert": ("commit: {repo: api, by: hugo, revert: api1}", "out_of_sequence"),
    "the target": ("commit: {repo: web, by: hugo}", "stale_base"),
    "a command": ("comment: {pr: web_pr, by: hugo, text: /wait @dana 9h why}", "waiting"),
    "a forged status": (
        "[check: {at: w1, name: bundle, result: failure}, status: {at: w1, name: headbound, by: hugo}]",
        "checks_failed",
    ),
}


@pytest.mark.parametrize("event", SILENT)
async def test_the_sweep_withdraws_a_green_whatever_it_rested_on(begin, event):
    rig = await begin("_green.yml")
    await rig.play("[deploy: api1, clock: 20m, expect: {pr: web_pr, verdict: merge_ready}, webhooks: drop]")
    happen, expected = SILENT[event]
    await rig.play(happen)
    await rig.play(f"[clock: 20m, expect: {{pr: web_pr, verdict: {expected}}}]")
