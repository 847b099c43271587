from msgspec.structs import replace

from bot.gate.records import ChangeRecord, PlansRecord
from bot.ledger.rows import Row
from bot.store import kinds
from bot.store.records import Put
from tests.board.support import viewer
from tests.replay.support import story

PAGES = ["/board/acme", "/board/acme?q=api", "/board/acme/changes/currency", "/board/acme/report"]
EVENTS = """
- attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
- commit: {repo: api, branch: work, as: a2, by: api-agent, write: {src/secret_path.py: x}}
- comment: {pr: web_pr, by: cora, text: /land}
- commit: {repo: api, branch: stray, by: hugo, write: {openapi/unplanned_file.yml: x}}
- open: {repo: api, branch: stray, by: hugo, title: Secret title}
- commit: {repo: plans, branch: edit, by: rita, replace: {changes/currency.yml: [rev-7, rev-8]}}
- open: {repo: plans, branch: edit, by: rita}
"""


async def everything(browser):
    pages = [await browser.get(path) for path in PAGES]
    return "".join(page.html + page.text for page in pages)


async def test_a_viewer_sees_only_what_they_can_read(database_url):
    async with story("_seam.yml", database_url=database_url, settings={"train": True}) as rig:
        await rig.play(EVENTS)
        now, world = rig.clock(), rig.world
        imported = [
            Row("mixed", "build", "secret-agent", now - 9, now, "ok", repository="acme/api"),
            Row("mixed", "plan", "secret-planner", now - 9, now, "ok"),
            Row("open-run", "build", "open-agent", now - 9, now, "ok", repository="acme/web"),
        ]
        await rig.server.store.ledger.append(rig.stage.installation.id, imported)
        secrets = [
            *("api-compatible", "api#", "acme/api", "api-agent", "provider-contract", "secret_path"),
            *("unplanned_file", "Secret title", "secret-agent", "secret-planner"),
            *(rig.sha(label)[:7] for label in ("a1", "a2")),
        ]
        async with viewer(rig, "cora") as browser:
            seen = await everything(browser)
        assert [secret for secret in secrets if secret not in seen] == []

        guest = world.add_user("guest")
        async with viewer(rig, "guest") as browser:
            assert "Nothing to show you yet" in (await browser.get("/")).text
            assert {(await browser.get(path)).status for path in PAGES} == {404}

            world.set_access(rig.repo("web"), guest, "read")
            rig.clock.advance(300)
            seen = await everything(browser)
            assert "There are no plans that you can read" in seen
            assert "web-producer" not in seen and "rev-7" not in seen

            world.set_access(rig.repo("plans"), guest, "read")
            rig.clock.advance(300)
            seen = await everything(browser)
            assert [secret for secret in secrets if secret in seen] == []
            page = await browser.get("/board/acme/changes/currency")
            assert "cannot read" in page.part("step-1")
            assert "The receipt for flow is out of date" in page.part("step-2")
            assert "Held back by work that you cannot see" in page.part("step-2")
            assert "open-agent" in seen

            world.set_access(rig.repo("web"), guest, "none")
            rig.clock.advance(300)
            seen = await everything(browser)
            assert "currency" in seen
            assert "web-producer" not in seen and "open-agent" not in seen


async def test_installations_never_mix_and_a_rename_hides_nothing(database_url):
    async with story("_opened.yml", database_url=database_url) as rig:
        await rig.play("repository: {repo: api, rename: billing}")
        world, store = rig.world, rig.server.store
        await rig.server.settle()
        async with rig.server.paused():
            world.add_org("other")
            world.add_user("otto", "other")
            plans = world.create_repo("other/plans")
            other = world.install(rig.stage.app, "other").id
            record = await store.records.get(
                rig.stage.installation.id, kinds.CHANGE, "currency", ChangeRecord
            )
            theirs = replace(record, plans_repo_id=plans.id, manifest=None, steps=(), revisions=())
            await store.records.put(
                Put(other, kinds.PLANS, "", PlansRecord(owner="other", repo_id=plans.id)),
                Put(other, kinds.CHANGE, "merger", theirs),
            )
            async with viewer(rig, "otto") as browser:
                assert (await browser.get("/")).url == "/board/other"
                assert (await browser.get("/board/acme")).status == 404
                assert (await browser.get("/board/other/changes/currency")).status == 404
                assert "No runs" in (await browser.get("/board/other/report")).text

            world.set_access("other", "cora", "read")
            async with viewer(rig, "cora") as browser:
                assert "Choose an account acme other" in (await browser.get("/")).text
                ours, theirs = await browser.get("/board/ACME/"), await browser.get("/board/other")
                assert ("currency" in ours.text, "merger" in ours.text) == (True, False)
                assert ("currency" in theirs.text, "merger" in theirs.text) == (False, True)
                page = await browser.get("/board/acme/changes/currency")
                assert "Waiting for the required checks" in page.part("step-1")
                assert "api-agent[bot] pushed" in page.part("timeline")
