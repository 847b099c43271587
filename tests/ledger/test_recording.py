"""What the real server records while a story plays."""

from bot.judge.sharing import judge_group
from bot.judge.snapshot import ChangeFacts, Evidence
from bot.ledger.recording import change_rows, rows_for
from bot.ledger.report import report
from bot.ledger.runs import verification
from bot.store.ledger import installations
from bot.store.store import Store
from tests.judge import scene
from tests.ledger.support import row
from tests.replay.support import story


async def recorded(rig):
    store = rig.server.store
    [installation] = await store.database.read(installations)
    return await store.ledger.of_runs(installation)


async def test_a_step_from_first_push_to_deployment(database_url):
    async with story("_opened.yml", database_url=database_url) as rig:
        await rig.play("""
        - check: {at: a1, name: unit, result: failure}
        - comment: {pr: api_pr, by: api-agent, text: "/wait @cora 4h the contract has no rounding rule"}
        - comment: {pr: api_pr, by: cora, text: /resume}
        - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {src/invoice/total.py: "3"}}
        - check: {at: a2, name: [build, unit, provider-contract, unrelated], took: 2m}
        - review: {pr: api_pr, by: rita}
        - merge: {pr: api_pr, as: api1}
        - deploy: {at: api1}
        """)
        rows = await recorded(rig)
        first, second = rig.sha("a1"), rig.sha("a2")
    assert sorted((each.stage, each.name, each.status) for each in rows if each.stage != "verdict") == [
        ("check", "build", "ok"),
        ("check", "unit", "failed"),
        ("check", "unit", "ok"),
        ("command", "resume", "ok"),
        ("deployment", "production", "ok"),
        ("merge", "#1", "ok"),
        ("proof", "provider-contract", "ok"),
        ("push", "", "ok"),
        ("push", "", "ok"),
        ("review", "", "ok"),
        ("verified", "", "ok"),
        ("wait", "cora", "ok"),
    ]
    verdicts = [(each.outcome, each.input_artifact) for each in rows if each.stage == "verdict"]
    assert verdicts[:4] == [
        (name, first) for name in ("checks_pending", "checks_failed", "waiting", "checks_failed")
    ]
    assert verdicts[-1] == ("merge_ready", second)
    found = report(rows)
    assert (found.contract_stops, found.first_review_acceptance.rate, found.recovery.recovered) == (1, 1, 1)
    assert 0 < found.time_to_passing.median_seconds < found.time_to_merge_ready.median_seconds


async def test_seeing_it_all_again_adds_no_rows(database_url):
    async with story("_opened.yml", database_url=database_url) as rig:
        await rig.play(
            "[{check: {at: a1, name: [build, unit, provider-contract]}}, {review: {pr: api_pr, by: rita}}]"
        )
        before = await recorded(rig)
        webhooks = rig.sandbox.webhooks
        webhooks.mode = "hold"
        await rig.play("- check: {at: a1, name: unit, rerun: true, took: 1m}")
        webhooks.release("reverse")
        await rig.settle()
        assert [(each.stage, each.name) for each in await recorded(rig) if each not in before] == [
            ("check", "unit")
        ]
        before = await recorded(rig)
        for delivery in webhooks.attempts(rig.stage.app):
            webhooks.redeliver(delivery)
        await rig.settle()
        await rig.restart()
        await rig.play("- comment: {pr: api_pr, by: rita, text: /recheck}")
        assert [each for each in await recorded(rig) if each.name != "recheck"] == before


async def test_retention_drops_whole_idle_runs(database_url):
    async with Store(database_url) as store:
        await store.ledger.append(1, [row("push", 1, run="idle"), row("push", 1), row("push", 9)])
        await store.ledger.append(2, [row("push", 1)])
        await store.ledger.prune(5)
        assert [(each.run_id, each.finished_at) for each in await store.ledger.of_runs(1)] == [
            ("run", 1),
            ("run", 9),
        ]
        assert await store.ledger.of_runs(2) == []


def test_a_merge_group_gives_only_its_required_runs_and_they_are_never_waste():
    ready, group = scene.ready(), scene.sha("group")
    results = [("build", "success"), ("build", "success"), ("unit", "failure"), ("unrelated", "success")]
    runs = [scene.run(*each, commit=group, started_at=scene.START) for each in results]
    evidence = Evidence(group, (*runs, scene.run("provider-contract", "pending", commit=group)))
    verdict = judge_group(ready.plan, [(ready.snapshot, evidence)])
    rows = rows_for(ready.plan, ready.set(evidence=evidence).snapshot, verdict)
    assert [(each.name, each.status) for each in rows] == [
        ("build", "ok"),
        ("build", "ok"),
        ("unit", "failed"),
    ]
    assert {(each.stage, each.step, each.input_artifact) for each in rows} == {
        ("gate", "api-compatible", group)
    }
    found = report(rows)
    assert (found.rows, found.duplicate_verification.share) == (3, 0)


def test_a_receipt_gives_a_row_for_each_step_that_it_names():
    api, web = scene.API.name, scene.WEB.name
    commits = {api: scene.API_HEAD, web: scene.WEB_HEAD}
    receipts = (
        scene.receipt("flow", commits, passed=False, roles={api: "implementer@3"}),
        scene.receipt("flow", commits | {web: scene.HEAD}),
        scene.receipt("flow", commits, change="another"),
    )
    rows = change_rows(scene.MANIFEST, ChangeFacts(receipts=receipts))
    assert [(each.step, each.status, each.input_artifact, each.role_version) for each in rows] == [
        (api, "failed", scene.API_HEAD, "implementer@3"),
        (api, "ok", scene.API_HEAD, ""),
        (web, "failed", scene.WEB_HEAD, ""),
        (web, "ok", scene.HEAD, ""),
    ]
    assert {(each.stage, each.name) for each in rows} == {("proof", "flow")}
    assert report(rows + change_rows(scene.MANIFEST, ChangeFacts(receipts=receipts[::-1]))).rows == 4
    # The same commit against another partner is no repeat.
    assert verification(rows)[1] == []
