"""Every route and every webhook of the sandbox, including those that the bot has no use for."""

import ast
import inspect
import re
from pathlib import Path

import aiohttp
import jwt
import pytest

from bot.sandbox import world as world_package
from bot.sandbox.clock import ManualClock
from bot.sandbox.git import File
from bot.sandbox.rest.call import ROUTES
from bot.sandbox.server import Sandbox
from bot.sandbox.webhooks import NEEDS
from tests.conformance import openapi
from tests.conformance.observer import Observer, request_faults

FILES = {
    "src/a.py": "a\n",
    "old.py": "moved\n",
    "dangling": File("nowhere", 0o120000),
    "vendor": File("1" * 40, 0o160000),
    ".github/workflows/seam.yml": "on: workflow_dispatch\n",
}


@pytest.fixture
async def sandbox():
    async with Sandbox(ManualClock()) as sandbox:
        sandbox.webhooks.mode = "fail"  # logged, and sent nowhere
        yield sandbox


def furnish(sandbox, owner="acme"):
    """An App that may do anything and hears of everything, and a pull request with some history."""
    world = sandbox.world
    if owner == "acme":
        world.add_org(owner)
    else:
        world.add_user(owner)
    app = world.add_app(
        "gate",
        permissions=dict.fromkeys([*NEEDS.values(), "administration"], "write") | {"metadata": "read"},
        events=NEEDS,
        webhook_url=f"{sandbox.url}/webhook",
        webhook_secret="secret",
    )
    world.install(app, owner)
    world.add_user("alice", owner, "admin", teams=["leads"] if owner == "acme" else [])
    world.add_user("bob", owner)
    repo = world.create_repo(f"{owner}/api")
    world.commit(repo, by="alice", write=FILES)
    world.commit(repo, "work", by="gate", write={"src/a.py": "b\n"}, rename={"old.py": "new.py"})
    pull = world.open_pull(repo, "work", by="gate")
    world.check(repo, "work", "unit")
    world.set_status(repo, "work", "lint")
    world.deploy(repo, "main")
    world.review(pull, by="bob")
    world.react(world.comment(pull, "hello", by="bob"), "eyes", by="gate")
    return world, app, repo, pull


async def test_every_route_answers_as_published(sandbox):
    observer = Observer(sandbox)
    world, app, repo, pull = furnish(sandbox)
    head, [installation] = pull.head_sha, app.installations
    [suite] = repo.suites[head]
    world.commit(repo, "other", by="bob", write={"b": "b"})
    world.manifest_codes["code"] = (app, world.now() + 60)
    ruleset = world.require_checks(repo, "lint", app_id=world.apps["github-actions"].id)
    rules = {key: ruleset[key] for key in ("enforcement", "conditions", "rules")}
    rules["bypass_actors"] = [{"actor_id": 5, "actor_type": "RepositoryRole", "bypass_mode": "always"}]
    values = {
        "owner": "acme",
        "org": "acme",
        "repo": "api",
        "username": "alice",
        "team_slug": "leads",
        **dict.fromkeys(("ref", "sha", "commit_sha", "tree_sha"), head),
        "app_slug": "gate",
        "code": "code",
        "installation_id": installation.id,
        "delivery_id": sandbox.webhooks.log[-1].id,
        "basehead": "main...work",
        "path": "src/a.py",
        "file_sha": repo.git.entry(head, "src/a.py").id,
        "branch": "main",
        "ruleset_id": ruleset["id"],
        "pull_number": 1,
        "issue_number": 1,
        "comment_id": pull.comments[0].id,
        "check_run_id": world.create_check_run(repo, head, "own", by=app.bot, result="queued").id,
        "check_suite_id": suite.id,
        "job_id": suite.runs[0].id,
        "run_id": suite.workflow_run.id,
        "workflow_id": "seam.yml",
        "deployment_id": repo.deployments[0].id,
    }
    bodies = {
        "update_hook_config": {"content_type": "json"},
        "create_status": {"state": "success", "context": "other", "target_url": sandbox.url},
        "create_check_run": {"name": "n", "head_sha": head, "status": "completed", "conclusion": "neutral"},
        "update_check_run": {"conclusion": "success", "output": {"title": "t", "summary": "s"}},
        "dispatch_workflow": {"ref": "main", "inputs": {"change": "c"}},
        "create_deployment": {"ref": "main"},
        "create_deployment_status": {"state": "failure"},
        "create_ruleset": {"name": "second", **rules},
        "update_ruleset": rules,
        "set_protection": {
            "required_status_checks": {"strict": True, "contexts": ["lint"]},
            "required_pull_request_reviews": {"required_approving_review_count": 1},
            "enforce_admins": True,
            "restrictions": None,
        },
        "create_pull": {"head": "other", "base": "main", "title": "Other"},
        "create_review": {"event": "APPROVE"},
        "merge_pull": {"sha": head, "merge_method": "squash"},
        "create_comment": {"body": "text"},
        "update_comment": {"body": "edited"},
        "create_reaction": {"content": "rocket"},
    }
    claims = {"iss": str(app.id), "iat": int(world.now()) - 60, "exp": int(world.now()) + 540}
    as_app = jwt.encode(claims, jwt.Key.load(world.private_key(app), "RS256"))
    as_person = world.user_token("alice")
    signed_in = world.user_token("alice")
    world.tokens[signed_in].app = app

    async with aiohttp.ClientSession() as session:

        async def call(method, path, token, body=None):
            headers = {"Authorization": f"Bearer {token}"}
            async with session.request(
                method, sandbox.api_url + path, json=body, headers=headers
            ) as response:
                assert response.ok, (method, path, await response.text())
            return sandbox.requests[-1].reply

        installed = (await call("POST", f"/app/installations/{installation.id}/access_tokens", as_app))[
            "token"
        ]
        for variant in ("contents/src", "contents/dangling", "contents/vendor", "git/trees/main?recursive=1"):
            await call("GET", f"/repos/acme/api/{variant}", installed)
        # Make things, read them, and only then merge and delete.
        order = ("POST", "PATCH", "PUT", "GET", "DELETE")
        for route in sorted(ROUTES, key=lambda it: (it.template.endswith("/merge"), order.index(it.method))):
            path = route.template.format_map(
                values | ({"ref": "heads/main"} if "/git/" in route.template else {})
            )
            token = (
                as_app if route.identity == "jwt" else signed_in if re.match(r"/user\b", path) else installed
            )
            token = as_person if route.handler.__name__ in ("create_review", "convert_manifest") else token
            await call(route.method, path, token, bodies.get(route.handler.__name__))

    for route in ROUTES:
        assert route.method.lower() in openapi.rest().parts.paths[route.template]
    assert {(it.method, it.route) for it in observer.exchanges} == {(it.method, it.template) for it in ROUTES}
    assert [fault for exchange in observer.exchanges for fault in request_faults(exchange)] == []
    assert observer.faults() == []


def places_that_emit():
    return {
        (str(file), node.lineno)
        for file in Path(world_package.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "emit"
    }


def work_on(world, repo, pull):
    """All that can happen in one repository."""
    world.edit_pull(pull, by="bob", title="New", body="Text", draft=True)
    world.edit_pull(pull, by="bob", draft=False)
    world.push(repo, "next", "main", by="bob")
    world.edit_pull(pull, by="bob", into="next")
    world.edit_pull(pull, by="bob", into="main")
    world.close_pull(pull, by="bob")
    world.reopen_pull(pull, by="bob")
    world.edit_review(pull.reviews[0], "Fine", by="bob")
    world.dismiss(pull.reviews[0], by="alice")
    world.edit_comment(pull.comments[0], "edited", by="bob")
    world.delete_comment(pull.comments[0], by="bob")
    world.finish(world.create_check_run(repo, "work", "own", by="gate", result="queued"), "failure")
    world.commit(repo, "work", by="bob", start="main", write={"forced": "1"})
    world.merge(pull, by="alice")
    world.delete_branch(repo, "work", by="alice")

    fork = world.fork(repo, "bob")
    direct = world.commit(fork, "fix", by="bob", write={"fix": "1"})
    world.open_pull(repo, "fix", by="bob", head_repo=fork)
    world.check(repo, direct, "unit", result="cancelled")
    world.push(repo, "main", direct, by="alice")

    world.require_checks(repo, "unit", queue=True)
    world.commit(repo, "queued", by="bob", write={"queued": "1"})
    queued = world.open_pull(repo, "queued", by="bob")
    world.enqueue(queued, by="alice")
    world.dequeue(queued, by="alice")
    world.check(repo, world.enqueue(queued, by="alice").head_sha, "unit", event="merge_group")

    for level in ("read", "write", "none"):
        world.set_access(repo, "bob", level)
    for flag in (False, True):
        world.set_private(repo, flag)
        world.archive_repo(repo, not flag)
    world.set_default_branch(repo, "next")
    world.rename_repo(repo, "core")


async def test_every_webhook_is_as_published(sandbox):
    observer, emitted = Observer(sandbox), set()

    def note_place(event):
        caller = inspect.currentframe().f_back.f_back
        emitted.add((caller.f_code.co_filename, caller.f_lineno))

    sandbox.world.listeners.append(note_place)
    world, app, repo, pull = furnish(sandbox)
    work_on(world, repo, pull)
    team, [installation] = world.team("acme", "leads"), app.installations
    for level in ("read", "write", "none"):
        world.set_team_access(repo, team, level)
    world.leave_team(team, "alice")
    world.delete_team(team)
    world.delete_user("bob")
    world.select_repos(installation, [])
    world.select_repos(installation, None)
    world.accept_permissions(installation)
    world.suspend(installation)
    world.unsuspend(installation)
    world.install(app, "alice")
    world.transfer_repo(repo, "alice")
    world.transfer_repo(repo, "acme")
    world.delete_repo(repo)
    world.uninstall(installation)

    assert places_that_emit() - emitted == set()
    assert {it.event for it in observer.deliveries} == {*NEEDS, "installation", "installation_repositories"}
    assert observer.faults() == []


async def test_a_personal_account_s_webhooks_are_as_published(sandbox):
    observer = Observer(sandbox)
    world, _, repo, pull = furnish(sandbox, "solo")
    work_on(world, repo, pull)
    assert len(observer.deliveries) > 50
    assert observer.faults() == []
