"""Nothing is cut short at one of GitHub's pages or caps."""

from tests.gate.support import at_once, verdict, wait, written


async def test_the_last_of_150_reviews_and_of_400_comments_count(begin):
    rig = await begin("_ready.yml")
    world, pull = rig.world, rig.pull("api_pr")
    async with at_once(rig):
        for _ in range(149):
            world.review(pull, by="dana")
        world.review(pull, by="hugo", state="changes_requested")
    assert rig.seen("api_pr").verdict == "review_blocked"

    async with at_once(rig):
        world.comment(pull, "/wait @dana 4h buried", by="hugo")
        for number in range(400):
            world.comment(pull, f"chatter {number}", by="rita")
    await rig.play("""
        - expect: {pr: api_pr, verdict: waiting, comments: 1, mentions: [buried]}
        - restart: wipe
        - expect: {pr: api_pr, verdict: waiting, comments: 1, writes: 0}
        - comment: {pr: api_pr, by: dana, text: /resume}
        - expect: {pr: api_pr, verdict: review_blocked, comments: 1}
    """)


async def test_a_failure_behind_300_check_runs_and_40_suites(begin):
    rig = await begin("_ready.yml")
    world, api, head = rig.world, rig.repo("api"), rig.sha("a1")
    async with at_once(rig):
        for number in range(40):
            world.check(api, head, "lint", workflow=f"lint-{number}")
        suite = world.check(api, head, [f"shard-{number}" for number in range(300)])
        world.add_jobs(suite, "unit", result="failure")
    assert rig.seen("api_pr").verdict == "checks_failed"


async def test_a_pin_under_300_commits(begin):
    rig = await begin("_both.yml")
    async with at_once(rig):
        for number in range(300):
            rig.world.commit(rig.repo("api"), "work", by="api-agent", write={"openapi/count": str(number)})
    await rig.play("""
        - check: {at: api_pr, name: [build, unit, provider-contract]}
        - review: {pr: api_pr, by: rita}
        - expect: {pr: api_pr, verdict: merge_ready}
        - clock: 1h
        - expect: {pr: api_pr, verdict: merge_ready}
        - clock: 1h
        - expect: {pr: api_pr, verdict: merge_ready, writes: 0, max_reads: 7}
        - merge: api_pr
        - restart: wipe
        - expect: {pr: web_pr, verdict: merge_ready}
    """)


async def test_a_diff_is_whole_when_trees_are_truncated(begin):
    rig = await begin("_opened.yml")
    rig.sandbox.limits.tree_entries = 250
    await rig.play("""
        - commit: {repo: api, branch: work, by: api-agent, generate: {openapi/a/m: 200, openapi/b/m: 200}}
        - expect: {pr: api_pr, verdict: checks_pending}
        - commit: {repo: api, branch: work, by: api-agent, delete: [src/auth/session.py], write: {zz/deep/er.py: x}}
        - expect: {pr: api_pr, verdict: scope_drift, mentions: [src/auth/session.py, zz/deep/er.py], omits: [openapi/a/m1]}
    """)


async def test_a_folder_that_github_cannot_list_is_undecided(begin):
    rig = await begin("_opened.yml", allow_errors=True)
    rig.sandbox.limits.tree_entries = 250
    await rig.play("commit: {repo: api, branch: work, by: api-agent, generate: {openapi/m: 400}}")
    await wait(rig, 10, steps=3)
    await rig.play("expect: {pr: api_pr, verdict: undecided, mentions: [openapi/]}")


async def test_the_holder_of_a_step_is_found_among_1000_open_pull_requests(begin):
    rig = await begin("_ready.yml")
    world, api = rig.world, rig.repo("api")
    rig.sandbox.webhooks.mode = "drop"
    commit = world.commit(api, "noise", by="hugo", write={"notes": "x"})
    for number in range(1000):
        rig.clock.advance(0.1)
        world.push(api, f"noise-{number}", commit, by="hugo")
        world.open_pull(api, f"noise-{number}", by="hugo")
    rig.sandbox.webhooks.mode = "send"
    await rig.play("""
        - commit: {repo: api, branch: second, by: api-agent, trailers: {Change: currency@$plan1}}
        - open: {repo: api, branch: second, as: second, by: api-agent}
        - expect: {pr: second, verdict: isolation_failed}
        - close: api_pr
        - expect: {pr: second, verdict: checks_pending}
        - check: {at: second, name: unit}
        - expect: {pr: second, max_reads: 1}
    """)


async def test_near_the_cap_of_statuses_the_last_write_blocks(begin):
    rig = await begin("_ready.yml")
    world, api, head = rig.world, rig.repo("api"), rig.sha("a1")
    async with at_once(rig):
        for _ in range(990):
            world.set_status(api, head, "Headbound", "pending", by="hugo")
    assert rig.seen("api_pr").verdict == "undecided"
    count = len(written(rig, head))
    await rig.play("[check: {at: a1, name: unit, result: failure}, check: {at: a1, name: unit}]")
    assert len(written(rig, head)) == count
    await rig.play("commit: {repo: api, branch: work, by: api-agent}")
    assert verdict(rig, rig.pull("api_pr")) == "stale_evidence"
