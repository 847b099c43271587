import re

from msgspec.structs import replace

from bot.server import Server
from tests.board.support import fill, viewer
from tests.replay.support import story

CHANGE = "/board/acme/changes/currency"


async def states(browser):
    page = await browser.get(CHANGE)
    drawn = re.findall(r'href="#step-\d+" class="(\w+)" aria-label="[\w-]+: ([\w ]+)"', page.html)
    assert all(label.lower() == state.replace("_", " ") for state, label in drawn)
    return [state for state, _ in drawn[: len(drawn) // 2]]


async def calls(browser, query=""):
    return re.findall(
        r'<span><span class="pill marked \w+">([^<]+)', (await browser.get(f"/board/acme{query}")).html
    )


async def test_a_step_is_drawn_in_each_of_the_eight_states(database_url):
    async with story(database_url=database_url) as rig, viewer(rig, "olga") as browser:
        await rig.play("""
        - deploy: api0
        - commit: {repo: plans, as: plan2, message: Observe it, replace: {changes/currency.yml: ["agent: api-agent[bot]", "observe: calm"]}}
        """)
        assert await states(browser) == ["planned", "planned"]
        assert "headbound brief currency api-compatible" in (await browser.get(CHANGE)).part("step-1")
        assert "comes after api-compatible" in (await browser.get(CHANGE)).part("step-2")
        await rig.play(
            "commit: {repo: api, branch: work, as: a1, by: api-agent, write: {openapi/b: x}, trailers: {Change: currency@$plan2}}"
        )
        for event, state, needed in [
            ("open: {repo: api, branch: work, as: pr, by: api-agent}", "in_progress", []),
            ("close: pr", "planned", []),
            ("reopen: pr", "in_progress", []),
            ("check: {at: a1, name: [build, unit]}", "locally_verified", ["Review"]),
            ("check: {at: a1, name: provider-contract, workflow: proof}", "integration_verified", ["Review"]),
            ("review: {pr: pr, by: rita}", "merge_ready", ["Ready"]),
            ("merge: pr", "merged", []),
            ("deploy: {at: pr, result: failure}", "merged", ["Deployment failed"]),
            ("deploy: pr", "deployed", []),
            (
                "attest: {change: currency, proof: calm, contract_revision: rev-7, commits: {api-compatible: a1}}",
                "observed",
                [],
            ),
        ]:
            await rig.play(event)
            assert (await states(browser), await calls(browser)) == ([state, "planned"], needed), event
        page = await browser.get(CHANGE)
        cells = page.part("proofs").replace("\N{EN DASH}", "-")
        assert "provider-contract passed - consumer-contract - pending calm passed -" in cells
        assert f"Observe it {rig.sha('plan2')[:7]} · just now · current" in page.text
        assert f"rita approved on {rig.sha('a1')[:7]}" in page.part("timeline")


async def test_the_matrix_follows_receipts_and_the_words_are_the_comment_s(database_url):
    async with story("_seam.yml", database_url=database_url) as rig, viewer(rig, "cora") as browser:
        attest = "attest: {change: currency, proof: flow, contract_revision: rev-7, result: %s, commits: {api-compatible: a1, web-producer: w2}}"
        assert "flow pending pending" in (await browser.get(CHANGE)).part("proofs")
        await rig.play(attest % "failure")
        assert "flow failed failed" in (await browser.get(CHANGE)).part("proofs")
        await rig.play(attest % "success")
        assert "flow passed passed" in (await browser.get(CHANGE)).part("proofs")
        await rig.play("commit: {repo: api, branch: work, as: a2, by: api-agent, write: {openapi/b: x}}")

        # From the database alone, in a process that runs no jobs.
        async with Server(replace(rig.settings, role="web"), rig.clock) as web:
            page = await browser.get(CHANGE, web.url)
        assert f"flow stale ran on {rig.sha('a1')[:7]} stale" in page.part("proofs")
        [comment] = rig.seen("web_pr").comments
        opening = re.sub(r"\]\(.*?\)|[`*\\\[]|^- |^### \S+ ", "", comment.split("```")[0], flags=re.MULTILINE)
        headline, _subject, *sentences = filter(None, opening.splitlines()[1:])
        assert len(sentences) == 3
        assert [line for line in (headline, *sentences) if line not in page.part("step-2")] == []


async def test_what_needs_a_person_comes_first_in_order_of_urgency(database_url):
    async with story("_both.yml", database_url=database_url, settings={"train": True}) as rig:
        await rig.play("""
        - commit: {repo: api, branch: work, by: api-agent, write: {src/auth/session.py: x}}
        - comment: {pr: web_pr, by: web-agent, text: "/wait @dana 1h which format?"}
        - comment: {pr: web_pr, by: cora, text: /land}
        - commit: {repo: web, branch: stray, by: hugo, write: {client/other.ts: x}}
        - open: {repo: web, branch: stray, by: hugo}
        - commit: {repo: plans, write: {"changes/broken.yml": "change_id: broken\\nsequense: []\\n"}}
        - commit: {repo: plans, branch: edit, by: rita, replace: {changes/currency.yml: [rev-7, rev-8]}}
        - open: {repo: plans, branch: edit, by: rita}
        """)
        async with viewer(rig, "cora") as browser:
            urgent = ["Invalid plan", "Train stopped", "Drift"]
            assert await calls(browser) == [*urgent, "Unplanned", "Question", "Plan edit"]
            await rig.play("clock: 61m")
            assert await calls(browser) == [*urgent, "Wait expired", "Unplanned", "Plan edit"]
            assert "changes/broken.yml:2" in (await browser.get("/board/acme/changes/broken")).text
            assert "Stopped: api-compatible is not ready" in (await browser.get(CHANGE)).text

            await rig.play("merge: api_pr")
            assert "Gate bypassed" in await calls(browser)
            await rig.play(
                'commit: {repo: plans, replace: {changes/currency.yml: ["sequence:", "sequense:"]}}'
            )
            page = await browser.get(CHANGE)
            assert "this page shows its last valid revision" in page.text
            assert "web#1" in page.part("step-2")

            assert "broken" not in (await browser.get("/board/acme?q=WEB+leads")).text
            assert "No change matches" in (await browser.get("/board/acme?q=nothing")).text
            for name in ("unknown", "%00", "%7Bx%7D"):
                assert "There is no such page" in (await browser.get(f"/board/acme/changes/{name}")).text


async def test_cleanup_is_overdue_two_weeks_after_the_rest_has_landed(database_url):
    async with story("_ready.yml", database_url=database_url) as rig:
        await rig.play("""
        - merge: api_pr
        - commit:
            repo: plans
            replace:
              changes/currency.yml:
                - "proof: [consumer-contract]"
                - "cleanup: true\\nremove_after: quiet\\nflags: [{name: v2, owner: dana, remove_after: quiet}]"
        - clock: 13d
        """)
        async with viewer(rig, "cora") as browser:
            assert await calls(browser) == []
            assert "Flag v2: dana removes it after quiet" in (await browser.get(CHANGE)).text
        await rig.play("clock: 1d")
        async with viewer(rig, "cora") as browser:
            assert await calls(browser) == ["Cleanup overdue"]

            await fill(rig.server.store, rig.stage.installation.id, "currency", 200)
            requests = len(rig.sandbox.requests)
            assert await calls(browser) == ["Cleanup overdue"] * 12
            assert await calls(browser, "?needs=Cleanup+overdue") == ["Cleanup overdue"] * 200
            assert "Nothing of this kind is left" in (await browser.get("/board/acme?needs=Drift")).text
            assert len(rig.sandbox.requests) == requests
