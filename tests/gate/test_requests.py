"""What each kind of work costs in requests to GitHub. The counts are exact, so they are tests."""

from bot.github import pacing
from tests.gate.support import Cost, at_once, make_ready, many_steps, spend, verdict, wait, written


async def test_what_no_verdict_depends_on_costs_nothing(begin):
    rig = await begin("_ready.yml")
    cost = await spend(
        rig,
        """
        - check: {at: a1, name: [lint, spelling], workflow: extras, result: in_progress}
        - check: {at: a1, name: [lint, spelling], workflow: extras, finish: true}
        - status: {at: a1, name: coverage, by: other-ci}
        - commit: {repo: api, branch: elsewhere, by: hugo, write: {src/invoice/total.py: x}}
        - commit: {repo: plans, branch: draft, write: {changes/next.yml: x}}
        - comment: {pr: api_pr, by: hugo, text: Looks good.}
        - review: {pr: api_pr, by: hugo, state: commented}
        - deploy: {at: api0, environment: preview}
        """,
    )
    assert cost == Cost(0, 0)


async def test_a_required_check_or_a_review_is_one_read(begin):
    rig = await begin("_opened.yml")
    # Exact counts also show that our own status and comment, coming back as webhooks, cost nothing.
    assert await spend(rig, "check: {at: a1, name: unit, result: in_progress}") == Cost(1, 0)
    assert await spend(rig, "check: {at: a1, name: unit, finish: true}") == Cost(1, 1)
    assert await spend(rig, "check: {at: a1, name: build, result: failure}") == Cost(1, 2)
    assert await spend(rig, "review: {pr: api_pr, by: rita}") == Cost(1, 1)
    assert await spend(rig, "review: {pr: api_pr, by: olga, state: changes_requested}") == Cost(1, 0)


async def test_a_new_head_is_three_reads_at_most(begin):
    rig = await begin("_both.yml")
    push = "commit: {repo: api, branch: work, as: head, by: api-agent, write: {openapi/more.yml: x}}"
    assert await spend(rig, push) == Cost(2, 3)  # One write withdraws the green of the old head.
    assert (await spend(rig, "check: {at: head, name: unit}")).reads == 1
    await rig.play("commit: {repo: api, by: hugo, write: {README.md: newer}}")
    rebase = "commit: {repo: api, branch: work, from: main, by: api-agent, trailers: {Change: currency@$plan1, Step: api-compatible, Workspace: wt-1}}"
    assert await spend(rig, rebase) == Cost(2, 2)


async def test_a_new_pull_request_is_three_reads_at_most(begin):
    rig = await begin("_ready.yml")
    await rig.play("commit: {repo: api, branch: typo, by: hugo, write: {README.md: API}}")
    assert await spend(rig, "open: {repo: api, branch: typo, by: hugo}") == Cost(2, 1)


async def test_thirty_events_at_once_are_one_read(begin):
    rig = await begin("_opened.yml")
    async with at_once(rig) as cost:
        for _ in range(5):
            rig.world.check(rig.repo("api"), rig.sha("a1"), ["build", "unit", "provider-contract"])
            rig.world.review(rig.pull("api_pr"), by="rita")
    assert cost == Cost(1, 2)
    assert rig.seen("api_pr").verdict == "merge_ready"


async def test_restacking_25_pull_requests_with_32_checks_each(begin):
    rig = await begin("_world.yml")
    world, api = rig.world, rig.repo("api")
    async with at_once(rig):
        pulls = many_steps(rig, 25)
        make_ready(rig, pulls)
    assert {verdict(rig, pull) for pull in pulls} == {"merge_ready"}

    # The worst case: no two required events of one pull request ever merge.
    start = len(rig.sandbox.requests)
    await rig.play("commit: {repo: api, by: hugo, write: {README.md: newer}}")
    async with at_once(rig):
        for pull in pulls:
            world.update_branch(pull, by="api-agent")
    async with at_once(rig):
        names = [*(f"job-{n}" for n in range(29)), "build", "unit", "e2e"]
        suites = [world.check(api, pull.head_sha, names, result="queued") for pull in pulls]
    for ending in (slice(29), slice(29, 30), slice(30, 31), slice(31, 32)):
        async with at_once(rig):
            for run in (run for suite in suites for run in suite.runs[ending]):
                world.finish(run)
    assert {verdict(rig, pull) for pull in pulls} == {"stale_evidence"}
    assert len(rig.sandbox.requests) - start <= 405


async def test_a_push_to_the_target_withdraws_greens_first_and_leaves_the_stale_alone(begin):
    rig = await begin("_world.yml")
    async with at_once(rig):
        pulls = many_steps(rig, 40)
        make_ready(rig, pulls[30:])
    await wait(rig, 60)
    start = len(rig.sandbox.requests)
    await rig.restart(concurrency=4)
    await rig.play("commit: {repo: api, by: hugo, write: {README.md: newer}}")
    order = [each.path[-40:] for each in rig.sandbox.requests[start:] if "/statuses/" in each.path]
    assert {pull.head_sha for pull in pulls[30:]} <= set(order[:14])
    assert {written(rig, pull.head_sha)[-1] for pull in pulls} == {"stale_base"}
    assert await spend(rig, "commit: {repo: api, by: hugo, write: {README.md: newest}}") == Cost(0, 0)


async def test_a_crowd_under_a_secondary_limit_is_not_read_again_and_again(begin, monkeypatch):
    monkeypatch.setitem(pacing.POINTS_PER_MINUTE, "core", 30)  # five statuses a minute
    rig = await begin("_world.yml")
    async with at_once(rig):
        for number in range(25):
            rig.world.commit(rig.repo("api"), f"fix{number}", by="hugo", write={"README.md": str(number)})
        pulls = [rig.world.open_pull(rig.repo("api"), f"fix{number}", by="hugo") for number in range(25)]
    start = len(rig.sandbox.requests)
    await wait(rig, 61, steps=5)
    assert {verdict(rig, pull) for pull in pulls} == {"ordinary"}
    assert sum(each.is_graphql for each in rig.sandbox.requests[start:]) == 20  # once for each that waited


async def test_an_idle_hour_reads_lists_and_no_pull_request(begin):
    rig = await begin("_both.yml")
    await wait(rig, 900)
    start = len(rig.sandbox.requests)
    await wait(rig, 900, steps=4)
    spent = [each for each in rig.sandbox.requests[start:] if each.identity.startswith("installation")]
    assert {each.kind for each in spent} == {"read"}
    assert len(spent) == 4 * 4  # repositories, pull requests, shared facts, the plan
