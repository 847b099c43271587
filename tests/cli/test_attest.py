import json

from bot.judge.receipts import CHECK_NAME


def in_workflow(machine, rig, repo, *, reader=True, **permissions):
    token = rig.world.workflow_token(rig.repo(repo), {"checks": "write", "contents": "read"} | permissions)
    read_token = rig.world.user_token("olga") if reader else None
    machine.set(GH_TOKEN=token, GITHUB_REPOSITORY=f"acme/{repo}", HEADBOUND_READ_TOKEN=read_token)


def written(rig):
    return [each.body for each in rig.sandbox.requests if each.status == 201 and CHECK_NAME in str(each.body)]


async def verdict(machine, rig):
    machine.set(GH_TOKEN=rig.world.user_token("hugo"))
    return (await machine.ask("status", "acme/web#1", "--json")).json["verdict"]


async def test_a_receipt_is_for_what_was_built_not_for_what_is_current(machine):
    async with machine.github("_seam.yml", serve=False) as rig:
        built = await machine.ask("combination", "currency", "--proof", "flow", "--json")
        assert built.json["commits"] == {"api-compatible": rig.sha("a1"), "web-producer": rig.sha("w2")}
        await rig.play("commit: {repo: plans, write: {README.md: unrelated}}")

        async def attest(result):
            in_workflow(machine, rig, "plans")
            return await machine.ask(
                "attest", "currency", "flow", "--from", "-", "--result", result, stdin=built.out
            )

        assert (await attest("failed")).code == 0
        assert await verdict(machine, rig) == "outcome_failed"
        assert "web-producer: failed" in (await machine.ask("combination", "currency")).out
        await rig.play("commit: {repo: api, branch: work, by: api-agent}")
        late = await attest("success")
        assert late.code == 0 and "does not count while step api-compatible" in late.err
        assert await verdict(machine, rig) == "stale_evidence"
        assert {each["head_sha"] for each in written(rig)} == {rig.sha("plan2")}


async def test_what_cannot_count_or_be_verified_is_refused_with_the_cause(machine):
    async with machine.github("_seam.yml", serve=False) as rig:
        api, web = f"api-compatible={rig.sha('a1')[:7]}", f"web-producer={rig.sha('w2')}"

        async def refusal(*arguments, revision="rev-7"):
            options = ["--result", "passed", *(["--contract-revision", revision] if revision else [])]
            return (await machine.ask("attest", "currency", *arguments, *options)).refusal()

        assert "no workflow run" in await refusal("flow", api, web)
        in_workflow(machine, rig, "plans")
        assert "did you mean `flow`" in await refusal("flaw", api, web)
        assert "has no step `app`" in await refusal("flow", api, web, "app=1234567")
        assert "must also name api-compatible" in await refusal("flow", web)
        assert "the plan's is `rev-7`" in await refusal("flow", api, web, revision="rev-6")
        assert "give --contract-revision" in await refusal("flow", api, web, revision=None)
        assert "does not exist in acme/api" in await refusal("flow", f"api-compatible={rig.sha('w2')}", web)
        assert "never a branch" in await refusal("flow", "api-compatible=work", web)
        assert "cannot use none.json" in await refusal("flow", "--from", "none.json")
        (machine.root / "cut.json").write_text('{"change": ')
        assert "is no combination" in await refusal("flow", "--from", "cut.json")
        in_workflow(machine, rig, "plans", reader=False)
        assert "set HEADBOUND_READ_TOKEN" in await refusal("flow", api, web)
        in_workflow(machine, rig, "plans", checks="read")
        assert "checks: write" in await refusal("flow", api, web)
        in_workflow(machine, rig, "web")
        assert "`receipts_from`" in await refusal("flow", api, web)
        assert written(rig) == []

        await rig.play('commit: {repo: plans, write: {headbound.yml: "receipts_from: [web]"}}')
        options = ("--contract-revision", "rev-7", "--result", "passed", "--json")
        assert (await machine.ask("attest", "currency", "flow", api, web, *options)).json[
            "anchor"
        ] == rig.sha("w2")
        assert await verdict(machine, rig) == "out_of_sequence"


async def test_a_receipt_carries_the_role_version_of_each_commit(machine):
    async with machine.github("_role.yml", serve=False) as rig:
        await rig.play("""
            - commit: {repo: api, branch: work, trailers: {Change: currency@$plan2, Role: implementer@2}}
            - commit: {repo: api, branch: work, as: head}
        """)
        built = await machine.ask("combination", "currency", "--proof", "provider-contract", "--json")
        assert (await machine.ask("combination", "currency", "--proof", "consumer-contract")).code == 3
        in_workflow(machine, rig, "plans")
        options = ("--from", "-", "--result", "passed", "--environment", "staging")
        await machine.ask("attest", "currency", "provider-contract", *options, stdin=built.out)
        [body] = written(rig)
        statement = json.loads(body["output"]["text"])
        assert (statement["roles"], statement["environment"]) == (
            {"api-compatible": "implementer@2"},
            "staging",
        )
        assert statement["commits"] == {"api-compatible": rig.sha("head")}
