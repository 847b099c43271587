import asyncio

from tests.cli.support import git


async def verdict(machine, *arguments, **options):
    result = await machine.ask("status", *arguments, "--json", **options)
    return result.code, result.json["verdict"]


async def test_a_pull_request_is_judged_afresh_however_it_is_named(machine):
    async with machine.github("_both.yml", serve=False) as rig:
        await machine.shell(machine.root, f"git clone -q {rig.sandbox.url}/acme/api.git --branch work")
        api = machine.root / "api"
        for name in ("acme/api#1", f"{rig.sandbox.url}/acme/api/pull/1/files?w=1"):
            assert await verdict(machine, name) == (0, "merge_ready")
        for name in ([], ["1"], ["#1"]):
            assert await verdict(machine, *name, folder=api) == (0, "merge_ready")
        assert await verdict(machine, "web#1", folder=api) == (3, "out_of_sequence")
        assert "no pull request acme/api#9" in (await machine.ask("status", "acme/api#9")).refusal()
        git(api, "commit", "--allow-empty", "-m", "Unpushed")
        assert "Your own is" in (await machine.ask("status", folder=api)).out
        git(api, "update-ref", "refs/remotes/origin/work", "HEAD")  # pushed, and GitHub does not show it yet
        assert (await verdict(machine, folder=api))[0] == 3
        git(api, "switch", "-c", "other")
        assert "push it and open one" in (await machine.ask("status", folder=api)).refusal()

        await rig.play("comment: {pr: api_pr, by: hugo, text: /wait @dana 4h which currency}")
        assert await verdict(machine, "acme/api#1") == (3, "waiting")  # the token's own comment
        await rig.play("check: {at: a1, name: unit, result: failure}")
        assert (await verdict(machine, "acme/api#1"))[0] == 1
        await rig.play("[merge: api_pr, close: web_pr]")
        assert await verdict(machine, "acme/api#1") == (0, None)
        assert await verdict(machine, "acme/web#1") == (4, None)


async def test_what_the_token_cannot_read_is_never_green(machine):
    async with machine.github("_ready.yml", serve=False) as rig:
        await rig.play("comment: {pr: api_pr, by: rita, text: /wait @dana 4h which currency}")
        machine.set(GH_TOKEN=rig.world.user_token("olga"))
        assert "may push" in (await machine.ask("status", "acme/api#1")).refusal()
        table = await machine.ask("status", "currency")
        assert table.code == 2 and "undecided" in table.out and "merge_ready" not in table.out
        machine.set(GH_TOKEN=rig.world.workflow_token(rig.repo("api")))
        assert "the token cannot read them" in (await machine.ask("status", "acme/api#1")).refusal()
        machine.set(GH_TOKEN=rig.world.workflow_token(rig.repo("plans")))
        assert "cannot read acme/api, acme/web" in (await machine.ask("status", "currency")).refusal()
        machine.set(GH_TOKEN="expired")
        assert "gh auth login" in (await machine.ask("status", "currency")).refusal()


async def test_wait_returns_when_there_is_something_to_do(machine):
    async def waited(rig, events):
        waiting = asyncio.create_task(
            machine.ask("status", "acme/api#1", "--wait", "--interval", "0.02", "--timeout", "30", "--json")
        )
        start = len(rig.sandbox.requests)
        # Each reading asks once for the pull request, so by the second one it is waiting.
        while sum("changedFiles" in str(each.body) for each in rig.sandbox.requests[start:]) < 2:
            assert not waiting.done(), waiting.result()
            await asyncio.sleep(0.02)
        await rig.play(events)
        result = await waiting
        return result.code, result.json["verdict"], result.json["caveats"]

    async with machine.github("_opened.yml", serve=False) as rig:
        assert await verdict(machine, "acme/api#1", "--wait", "--timeout", "0.01") == (3, "checks_pending")
        await rig.play("comment: {pr: api_pr, by: hugo, text: /wait @dana 4h which currency}")
        code, name, [note] = await waited(rig, "comment: {pr: api_pr, by: dana, text: /resume}")
        assert (code, name) == (1, "checks_pending") and "wait has ended" in note
        assert await waited(rig, "check: {at: a1, name: unit, result: failure}") == (1, "checks_failed", [])
        await rig.play("check: {at: a1, name: [build, unit, provider-contract]}")
        assert await waited(rig, "review: {pr: api_pr, by: rita}") == (0, "merge_ready", [])


async def test_a_change_is_a_table_with_its_debt(machine):
    flag = r'"flags: [{name: v2, owner: dana, remove_after: quiet}]\nsequence:"'
    async with machine.github("_both.yml", serve=False) as rig:
        await rig.play(f'commit: {{repo: plans, replace: {{changes/currency.yml: ["sequence:", {flag}]}}}}')
        result = await machine.ask("status", "currency", "--json")
        assert (result.code, result.json["schema"]) == (1, "headbound.change/1")
        rows = [(step["state"], step["open"]["verdict"]) for step in result.json["steps"]]
        assert rows == [("merge_ready", "merge_ready"), ("integration_verified", "out_of_sequence")]
        await rig.play("[merge: api_pr, merge: web_pr]")
        result = await machine.ask("status", "currency")
        assert result.code == 0 and "Open debt\n  - Flag v2: dana removes it after quiet" in result.out
        assert "did you mean `currency`" in (await machine.ask("status", "curency")).refusal()
