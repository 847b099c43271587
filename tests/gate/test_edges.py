"""Rare states of GitHub that a scenario cannot describe."""

import hashlib

import pygit2

from tests.gate.support import at_once, wait, written


def asks(field, *values):
    """Matches a GraphQL request by a field that it selects and the values of its variables."""
    return lambda sent: (
        sent.is_graphql
        and field in sent.body["query"]
        and all(value in sent.body["variables"].values() for value in values)
    )


async def test_reverting_any_commit_of_a_rebase_merge_takes_the_step_back(begin):
    rig = await begin("_both.yml")
    await rig.play("""
        - commit: {repo: api, as: unrelated, by: hugo, write: {README.md: newer}}
        - commit: {repo: api, branch: work, by: api-agent, message: Explain, write: {openapi/notes.md: x}}
        - merge: {pr: api_pr, method: rebase, as: api1}
        - commit: {repo: api, by: hugo, revert: unrelated}
        - expect: {pr: web_pr, verdict: merge_ready}
    """)
    api = rig.repo("api")
    async with at_once(rig):
        rig.world.commit(api, "main", by="hugo", revert=str(api.git.commit(rig.sha("api1")).parent_ids[0]))
    assert rig.seen("web_pr").verdict == "out_of_sequence"


async def test_a_reviewer_whose_team_loses_the_repository_loses_the_vote(begin):
    rig = await begin("_world.yml")
    world, api = rig.world, rig.repo("api")
    team = world.team("acme", "contractors")
    world.join_team(team, "olga")
    world.set_team_access(api, team, "write")
    await rig.play("""
        - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: [leads, "other-ci[bot]"]}}
        - commit: {repo: api, branch: work, as: a1, by: api-agent, trailers: {Change: currency@$plan2}}
        - open: {repo: api, branch: work, as: api_pr, by: api-agent}
        - check: {at: a1, name: [build, unit, provider-contract]}
        - review: {pr: api_pr, by: olga}
        - expect: {pr: api_pr, verdict: merge_ready}
    """)
    async with at_once(rig):
        world.set_team_access(api, team, "none")
    assert rig.seen("api_pr").verdict == "review_pending"


async def test_a_merge_with_no_merge_commit_holds_nothing_up_for_good(begin):
    rig = await begin("_both.yml", allow_errors=True)
    async with at_once(rig):
        rig.world.merge(rig.pull("api_pr"), by="cora", method="merge")
        rig.pull("api_pr").merge_commit_sha = None
    await wait(rig, 300, steps=3)
    assert rig.seen("web_pr").verdict == "merge_ready"


async def test_a_repository_that_cannot_be_listed_does_not_stop_the_sweep(begin):
    rig = await begin("_green.yml", allow_errors=True)
    rig.sandbox.faults.inject(502, asks("mergeQueueEntry", "api"), times=float("inf"))
    await rig.play("""
        - webhooks: drop
        - check: {at: w1, name: bundle, result: failure}
    """)
    await wait(rig, 300, steps=6)
    assert rig.seen("web_pr").verdict == "checks_failed"


SECOND = """
    - commit: {repo: api, branch: again, by: api-agent, trailers: {Change: currency@$plan1}}
    - open: {repo: api, branch: again, as: second, by: api-agent}
    - expect: {pr: second, verdict: isolation_failed}
"""


async def test_one_that_reads_from_before_its_rival_closed_reads_again(begin):
    rig = await begin("_opened.yml")
    await rig.play(SECOND)
    async with at_once(rig):
        with rig.sandbox.faults.lagging(match=asks("changedFiles", "refs/pull/2/head")) as lag:
            rig.world.close_pull(rig.pull("api_pr"), by="cora")
    assert lag.fired
    await wait(rig, 2, steps=2)
    assert rig.seen("second").verdict == "checks_pending"


async def test_a_holder_that_vanishes_frees_its_step(begin):
    rig = await begin("_opened.yml")
    await rig.play(SECOND)
    del rig.repo("api").pulls[rig.pull("api_pr").number]  # as GitHub hides a flagged account's
    await wait(rig, 200, steps=14)
    assert rig.seen("second").verdict == "checks_pending"


async def test_a_merge_that_cannot_be_compared_yet_is_not_taken_for_undone(begin):
    rig = await begin("_green.yml", allow_errors=True)
    fault = rig.sandbox.faults.inject(404, "GET .*/api/compare/", times=2)
    await rig.play("commit: {repo: api, by: hugo, write: {README.md: newer}}")
    assert fault.fired
    await wait(rig, 2, steps=3)
    assert rig.seen("web_pr").verdict == "merge_ready"


async def test_the_sweep_finds_a_contract_commit_that_was_pushed_after_its_plan(begin):
    rig = await begin("_world.yml")
    api, who = rig.repo("api"), "hugo <hugo@example.com> 1 +0000"
    tree = api.git.commit(rig.sha("api0")).tree_id
    unpushed = f"tree {tree}\nauthor {who}\ncommitter {who}\n\nContract\n".encode()
    sha = hashlib.sha1(b"commit %d\0%s" % (len(unpushed), unpushed)).hexdigest()
    await rig.play(
        """
        - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: [rev-7, "SHA\\ncontract: {repo: api, paths: [openapi]}"]}}
        - commit: {repo: web, branch: work, by: web-agent, trailers: {Change: currency@$plan2}}
        - open: {repo: web, branch: work, as: web_pr, by: web-agent}
        - expect: {pr: web_pr, verdict: invalid_plan, mentions: [cannot be found]}
    """.replace("SHA", sha)
    )
    pygit2.Repository(api.git.path).odb.write(pygit2.enums.ObjectType.COMMIT, unpushed)
    rig.world.push(api, "contract", sha, by="hugo")
    await wait(rig, 900, steps=2)
    assert rig.seen("web_pr").verdict == "checks_pending"


async def test_a_receipt_counts_on_a_revision_that_came_and_went_unseen(begin):
    rig = await begin("_seam.yml")
    await rig.play("""
        - merge: api_pr
        - webhooks: hold
        - commit: {repo: plans, as: slip, replace: {changes/currency.yml: [rev-7, rev-8]}}
        - commit: {repo: plans, revert: slip}
        - webhooks: deliver
        - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
        - expect: {pr: web_pr, verdict: merge_ready}
    """)


async def test_a_workflows_deployment_counts_although_github_credits_the_agent_that_merged(begin):
    rig = await begin("_green.yml")
    await rig.play("[deploy: {at: api1, by: api-agent}, expect: {pr: web_pr, verdict: out_of_sequence}]")
    for label, expected in (("api1", "merge_ready"), ("api0", "out_of_sequence")):
        async with at_once(rig):
            rig.world.deploy(rig.repo("api"), rig.sha(label), by="api-agent", by_job=True)
        assert rig.seen("web_pr").verdict == expected


async def test_a_step_stays_merged_when_the_default_branch_gets_another_name(begin):
    rig = await begin("_green.yml")
    world, api = rig.world, rig.repo("api")
    async with at_once(rig):
        world.push(api, "trunk", rig.sha("api1"), by="cora")
        world.set_default_branch(api, "trunk")
        world.delete_branch(api, "main", by="cora")
    await rig.play("""
        - expect: {pr: web_pr, verdict: merge_ready}
        - commit: {repo: api, branch: trunk, by: hugo, revert: api1}
        - expect: {pr: web_pr, verdict: out_of_sequence}
    """)


async def test_a_diff_that_widens_when_the_target_takes_an_early_commit_is_judged_again(begin):
    rig = await begin("_world.yml")
    await rig.play("""
        - commit: {repo: api, branch: undo, as: first, by: hugo, write: {src/invoice/total.py: x}}
        - commit: {repo: api, branch: undo, by: hugo, revert: first, write: {README.md: y}}
        - open: {repo: api, branch: undo, as: pr, by: hugo}
        - expect: {pr: pr, verdict: ordinary}
        - branch: {repo: api, name: main, at: first}
        - expect: {pr: pr, verdict: unplanned}
    """)


async def test_a_former_head_is_left_to_the_pull_request_that_still_has_it(begin):
    rig = await begin("_ready.yml")
    await rig.play("""
        - branch: {repo: api, name: copy, at: a1, fork: true, by: olga}
        - open: {repo: api, branch: copy, fork: true, as: copy, by: olga}
        - commit: {repo: api, branch: work, by: api-agent, write: {openapi/more.yml: x}}
    """)
    assert written(rig, rig.sha("a1"))[-2:] == ["merge_ready", "isolation_failed"]


async def test_a_former_head_loses_its_green_although_the_first_tries_fail(begin):
    rig = await begin("_ready.yml")
    rig.sandbox.faults.inject(502, f"POST .*/statuses/{rig.sha('a1')}", times=1000)
    await rig.play("""
        - commit: {repo: api, branch: work, by: api-agent, write: {openapi/more.yml: x}}
        - expect: {pr: api_pr, verdict: stale_evidence}
        - expect: {at: a1, verdict: merge_ready}
    """)
    rig.sandbox.faults.clear()
    await wait(rig, 61)
    assert rig.seen("api_pr").verdict == "stale_evidence"
    assert written(rig, rig.sha("a1"))[-1] == "waiting"
