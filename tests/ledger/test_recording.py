"""What the real server records while a story plays."""

from bot.ledger.report import report
from bot.store.ledger import installations
from bot.store.store import Store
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
