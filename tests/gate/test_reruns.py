"""A job with `needs` gets no check run until its turn, so a re-run leaves its old result showing."""

import pytest

from tests.gate.support import Cost, at_once, wait, written

NEEDING = ["build", "unit", "provider-contract"]


async def passed_after_compile(begin, result="success"):
    """The plan's checks and proof ran after `compile`, and `spelling` ran beside them all."""
    rig = await begin("_opened.yml")
    world = rig.world
    async with at_once(rig):
        suite = world.check(rig.repo("api"), rig.sha("a1"), ["compile", "spelling"], result="in_progress")
        rig.clock.advance(60)
        world.finish(suite.runs[0])
        world.add_jobs(suite, NEEDING, result=result)
        rig.clock.advance(60)
        world.finish(suite.runs[1])
        world.review(rig.pull("api_pr"), by="rita")
    return rig, suite


@pytest.mark.parametrize("how", ["re-run", "new run"])
async def test_the_green_goes_when_the_first_job_starts_again(begin, how):
    rig, suite = await passed_after_compile(begin)
    world, head = rig.world, rig.sha("a1")
    assert rig.seen("api_pr").verdict == "merge_ready"
    async with at_once(rig):
        if how == "re-run":
            world.rerun(suite, "compile", result="queued", then=NEEDING)
        else:
            suite = world.check(rig.repo("api"), head, "compile", result="queued", then=NEEDING)
    assert rig.seen("api_pr").verdict == "checks_pending"
    async with at_once(rig):
        world.finish(suite.runs[-1])
    async with at_once(rig):
        world.add_jobs(suite, NEEDING[:2])
    assert written(rig, head)[-3:] == ["merge_ready", "checks_pending", "outcome_unverified"]
    async with at_once(rig):
        world.add_jobs(suite, NEEDING[2:])
    assert rig.seen("api_pr").verdict == "merge_ready"


async def test_a_failure_that_is_being_retried_is_pending(begin):
    rig, suite = await passed_after_compile(begin, "failure")
    assert rig.seen("api_pr").verdict == "checks_failed"
    async with at_once(rig):
        rig.world.rerun(suite, "compile", result="queued", then=NEEDING)
    assert rig.seen("api_pr").verdict == "checks_pending"


async def test_the_green_returns_if_the_workflow_ends_without_repeating_the_job(begin):
    rig, suite = await passed_after_compile(begin)
    async with at_once(rig):
        rig.world.rerun(suite, ["compile", "spelling"], result="in_progress")
    async with at_once(rig):
        rig.world.finish(suite.runs[-2])
    assert rig.seen("api_pr").verdict == "checks_pending"
    async with at_once(rig):
        rig.world.finish(suite.runs[-1])
    assert rig.seen("api_pr").verdict == "merge_ready"


async def test_a_job_that_nothing_required_could_have_waited_for_costs_nothing(begin):
    rig, suite = await passed_after_compile(begin)
    async with at_once(rig) as cost:
        rig.world.rerun(suite, "spelling", result="in_progress")
    assert cost == Cost(0, 0)
    await rig.play("comment: {pr: api_pr, by: hugo, text: /recheck}")
    assert rig.seen("api_pr").verdict == "merge_ready"


async def test_a_run_posted_through_the_api_is_no_re_run(begin):
    rig, _ = await passed_after_compile(begin)
    async with at_once(rig):
        rig.world.create_check_run(rig.repo("api"), rig.sha("a1"), "compile", result="in_progress")
    assert rig.seen("api_pr").verdict == "merge_ready"


async def test_the_sweep_finds_a_re_run(begin):
    rig, suite = await passed_after_compile(begin)
    await rig.play("webhooks: drop")
    rig.world.rerun(suite, "compile", result="queued", then=NEEDING)
    await wait(rig, 1200)
    assert rig.seen("api_pr").verdict == "checks_pending"
