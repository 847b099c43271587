import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web

from bot.install import credentials
from tests.install.conftest import MANIFEST


@pytest.fixture
async def healthy(acme, sandbox, shell, aiohttp_server):
    """Installed, protected and receiving webhooks."""
    receiver = SimpleNamespace(status=202)

    async def receive(request):
        return web.Response(status=receiver.status)

    application = web.Application()
    application.router.add_post("/webhook", receive)
    app, world = acme.app, acme.world
    app.webhook_url, app.webhook_secret = (
        str((await aiohttp_server(application)).make_url("/webhook")),
        "hush",
    )

    async def deliver(status):
        receiver.status = status
        world.comment(acme.pull, "Hello", by="dev")
        await sandbox.webhooks.flush()
        receiver.status = 202

    await deliver(202)
    for repo in (acme.plans, acme.api):
        world.require_checks(repo, "headbound", app_id=app.id, strict=True)
    world.add_ruleset(acme.plans, {"rules": [{"type": "non_fast_forward"}]})
    data_dir = Path(os.environ["HEADBOUND_DATA_DIR"])
    credentials.prepare(data_dir)
    variables = {
        "GITHUB_APP_ID": str(app.id),
        "GITHUB_PRIVATE_KEY": world.private_key(app),
        "GITHUB_WEBHOOK_SECRET": "hush",
        "GITHUB_CLIENT_ID": app.client_id,
        "GITHUB_CLIENT_SECRET": app.client_secret,
    }
    stored = credentials.store(data_dir, variables)
    return SimpleNamespace(**vars(acme), deliver=deliver, stored=stored, shell=shell, faults=sandbox.faults)


@pytest.fixture
def troubles(headbound):
    async def run(*arguments):
        result = await headbound("doctor", "--json", *arguments)
        found = [each for each in result.json()["findings"] if each["level"] in ("fault", "warning")]
        faulty = any(each["level"] == "fault" for each in found)
        assert (result.code, result.json()["ok"]) == (int(faulty), not faulty)
        assert all(each["fix"] for each in found)
        return ["{level} {subject} {check}: {message} {fix}".format(**each) for each in found]

    return run


def plan(it, path, text):
    it.world.commit(it.plans, "main", by="olga", write={path: text})


def reprotect(it, **rule):
    it.api.rulesets.clear()
    it.world.require_checks(it.api, "headbound", **rule)


def classic(it, app_id):
    it.api.rulesets.clear()
    checks = [{"context": "headbound", "app_id": app_id}]
    it.api.protections["main"] = {"required_status_checks": {"strict": True, "checks": checks}}


async def test_a_healthy_installation_is_only_read_and_shows_no_secret(healthy, headbound, sandbox):
    healthy.world.add_user("reader", "acme", "read")
    result = await headbound("doctor")
    assert result.code == 0
    assert result.out.endswith("Faults: 0. Warnings: 0.\n")
    assert "Whoever can push a workflow to acme/plans can write receipts: dev, olga;" in result.out
    assert "main requires headbound, from this App only." in result.out
    assert not any(secret in result.out for secret in ("hush", "PRIVATE", healthy.app.client_secret))
    assert "write" not in {each.kind for each in sandbox.requests}


CASES = [
    (lambda it: it.stored.unlink(), "fault App credentials", "headbound serve"),
    (lambda it: it.stored.chmod(0o644), "fault App credentials", "chmod 600"),
    (lambda it: it.shell.setenv("PORT", "eighty"), "fault App settings", "PORT"),
    (
        lambda it: it.shell.setenv(
            "GITHUB_PRIVATE_KEY", it.world.private_key(it.world.apps["github-actions"])
        ),
        "fault App credentials",
        "401",
    ),
    (lambda it: it.faults.inject(503, times=9), "fault App credentials", "503"),
    (lambda it: it.shell.setenv("GITHUB_CLIENT_ID", "other"), "warning App sign_in", "GITHUB_CLIENT_ID"),
    (lambda it: it.app.permissions.pop("checks"), "fault App permissions", "lacks checks: read"),
    (
        lambda it: it.shell.setenv("HEADBOUND_TRAIN", "true"),
        "fault App permissions",
        "/organizations/acme/settings/apps/gate/permissions",
    ),
    (lambda it: it.app.permissions.update(contents="write"), "warning App permissions", "contents: write"),
    (lambda it: it.app.events.remove("merge_group"), "fault App events", "merge_group"),
    (lambda it: setattr(it.app, "webhook_url", None), "fault App webhook", "no webhook"),
    (lambda it: setattr(it.app, "webhook_secret", None), "fault App webhook", "not signed"),
    (lambda it: it.world.uninstall(it.installation), "fault App installations", "/installations/new"),
    (lambda it: it.world.suspend(it.installation), "fault acme installation", "suspended"),
    (lambda it: it.installation.permissions.pop("members"), "fault acme permissions", "not accepted"),
    (lambda it: it.installation.events.remove("status"), "fault acme permissions", "request for status"),
    (lambda it: it.world.select_repos(it.installation, [it.api]), "fault acme plans", "no plans for acme"),
    (
        lambda it: (it.world.set_private(it.plans, False), it.world.select_repos(it.installation, [it.api])),
        "fault acme plans",
        "no plans for acme",
    ),
    (
        lambda it: it.world.select_repos(it.installation, [it.plans]),
        "fault acme/plans plans",
        "name acme/api",
    ),
    (lambda it: plan(it, "headbound.yml", "aprovals: 2"), "fault acme/plans plans", "headbound.yml:1"),
    (lambda it: plan(it, "headbound.yml", "receipts_from: [ci]"), "fault acme/plans receipts", "acme/ci"),
    (lambda it: it.plans.rulesets.popitem(), "warning acme/plans plans_history", "force"),
    (
        lambda it: it.plans.rulesets.pop(min(it.plans.rulesets)),
        "warning acme/plans protection",
        "without their coordinator",
    ),
    (lambda it: it.world.set_access("acme", "dev", "read"), "warning acme/plans solo", "solo: true"),
    (
        lambda it: it.api.rulesets.clear(),
        "warning acme/api protection",
        "headbound protect acme/api --app-id",
    ),
    (
        lambda it: plan(
            it, "changes/currency.yml", MANIFEST.replace("owns:", "branch: release/1\n    owns:")
        ),
        "warning acme/api protection",
        "--branch release/1",
    ),
    (lambda it: reprotect(it, strict=True), "fault acme/api protection", "from anyone"),
    (lambda it: reprotect(it, app_id=999), "fault acme/api protection", "App 999"),
    (lambda it: reprotect(it, app_id=it.app.id), "warning acme/api up_to_date", "strict"),
    (lambda it: classic(it, -1), "fault acme/api protection", "from anyone"),
    (lambda it: classic(it, 999), "fault acme/api protection", "classic branch protection"),
    (
        lambda it: it.faults.inject(502, "acme/api/rules", times=9),
        "fault acme/api protection",
        "Could not check",
    ),
]


@pytest.mark.parametrize(
    ("spoil", "kind", "words"), CASES, ids=[f"{kind} {words}" for _, kind, words in CASES]
)
async def test_each_trouble_is_found_alone_with_its_fix(healthy, troubles, spoil, kind, words):
    spoil(healthy)
    [found] = await troubles()
    assert found.startswith(f"{kind}: ")
    assert words in found


@pytest.mark.parametrize(
    "vary",
    [
        lambda it: classic(it, it.app.id),
        lambda it: reprotect(it, app_id=it.app.id, queue=True),
        lambda it: (plan(it, "headbound.yml", "freshness: loose"), reprotect(it, app_id=it.app.id)),
        lambda it: (plan(it, "headbound.yml", "solo: true"), it.world.set_access("acme", "dev", "read")),
        lambda it: it.world.create_repo("acme/unrelated"),
    ],
)
async def test_other_sound_arrangements_raise_nothing(healthy, troubles, vary):
    vary(healthy)
    assert await troubles() == []


async def test_failing_webhooks_are_a_fault_and_past_failures_a_warning(healthy, troubles):
    await healthy.deliver(401)
    [failing] = await troubles()
    assert failing.startswith("fault App deliveries")
    assert "GITHUB_WEBHOOK_SECRET" in failing
    await healthy.deliver(202)
    [recovered] = await troubles()
    assert recovered.startswith("warning App deliveries: Webhooks arrive now, but 1 of the last 3 did not.")


async def test_named_repositories_narrow_the_examination(healthy, troubles):
    reprotect(healthy, app_id=999)
    assert await troubles("acme/plans") == []
    assert ["cannot see acme/typo" in each for each in await troubles("acme/typo")] == [True]


async def test_a_personal_account_needs_no_members_permission(healthy, troubles):
    world = healthy.world
    world.uninstall(healthy.installation)
    repo = world.create_repo("olga/plans")
    world.commit(repo, "main", by="olga", write={"headbound.yml": "solo: true"})
    world.require_checks(repo, "headbound", app_id=healthy.app.id)["rules"].append(
        {"type": "non_fast_forward"}
    )
    del world.install(healthy.app, "olga").permissions["members"]
    assert await troubles() == []
