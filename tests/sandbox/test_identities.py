import json

import pytest
from yarl import URL

from bot.sandbox.clock import ManualClock
from bot.sandbox.server import Sandbox


async def test_a_jwt_names_its_app(hub):
    assert (await hub.get("/app", token=hub.jwt()))["slug"] == "gate"


@pytest.mark.parametrize("claims", [{"issued": 5}, {"expires": 0}, {"expires": 601}, {"key": "another"}])
async def test_a_jwt_needs_the_apps_key_and_times_that_fit_the_clock(hub, claims):
    assert await hub.status_of("GET", "/app", token=hub.jwt(**claims)) == 401


async def test_jwts_and_tokens_do_not_stand_in_for_each_other(hub):
    assert await hub.status_of("GET", "/app") == 401
    assert await hub.status_of("GET", "~", token=hub.jwt()) == 401
    assert await hub.status_of("GET", "~", token="ghs_made_up") == 401


async def test_an_installation_token_is_long_and_lasts_an_hour(hub):
    token = (await hub.mint()).body["token"]
    assert len(token) > 255
    hub.clock.advance(3599)
    assert await hub.status_of("GET", "~", token=token) == 200
    hub.clock.advance(1)
    assert await hub.status_of("GET", "~", token=token) == 401


async def test_a_token_can_be_narrowed_but_not_widened(hub):
    hub.world.create_repo("acme/web")
    token = (await hub.mint({"repositories": ["api"], "permissions": {"contents": "read"}})).body["token"]
    assert await hub.status_of("GET", "~/commits/main", token=token) == 200
    assert await hub.status_of("GET", "~/pulls", token=token) == 403
    assert await hub.status_of("GET", "/repos/acme/web", token=token) == 404
    assert (await hub.mint({"permissions": {"contents": "write"}})).status == 422
    assert (await hub.mint({"repositories": ["missing"]})).status == 422


async def test_a_call_beyond_the_apps_permissions_is_refused_until_they_are_accepted(hub):
    refused = await hub.call("PUT", "~/pulls/1/merge")
    assert (refused.status, refused.headers["x-accepted-github-permissions"]) == (403, "contents=write")
    assert await hub.status_of("GET", "~/branches/main/protection") == 403
    hub.app.permissions["contents"] = "write"
    assert await hub.status_of("PUT", "~/pulls/1/merge", token=(await hub.mint()).body["token"]) == 403
    hub.world.accept_permissions(hub.installation)
    assert await hub.status_of("PUT", "~/pulls/1/merge", token=(await hub.mint()).body["token"]) == 200


async def test_installations_see_only_their_own_repositories(hub):
    world = hub.world
    chosen, _ = world.create_repo("stranger/chosen"), world.create_repo("stranger/other")
    token = (await hub.mint(installation=world.install(hub.app, "stranger", [chosen]))).body["token"]
    listed = await hub.get("/installation/repositories", token=token)
    assert [repo["full_name"] for repo in listed["repositories"]] == ["stranger/chosen"]
    assert await hub.status_of("GET", "~", token=token) == 404
    assert await hub.status_of("GET", "/repos/stranger/other/installation", token=hub.jwt()) == 404
    assert [len(page) for page in await hub.pages("/app/installations?per_page=1", token=hub.jwt())] == [1, 1]


async def test_suspended_and_deleted_installations(hub):
    await hub.get("~")
    hub.world.suspend(hub.installation)
    hub.commit()
    assert (await hub.status_of("GET", "~"), (await hub.mint()).status) == (403, 403)
    hub.world.unsuspend(hub.installation)
    await hub.get("~")
    hub.world.uninstall(hub.installation)
    assert (await hub.status_of("GET", "~"), (await hub.mint()).status) == (401, 404)
    assert await hub.kinds() == ["installation.suspend", "installation.unsuspend", "installation.deleted"]


async def test_a_workflow_token_is_github_actions_in_one_repository(hub):
    hub.world.create_repo("acme/web")
    token = hub.world.workflow_token(hub.repo)
    status = await hub.call("POST", f"~/statuses/{hub.head}", {"state": "success"}, token=token)
    assert (status.body["creator"]["login"], status.body["creator"]["type"]) == ("github-actions[bot]", "Bot")
    assert await hub.status_of("GET", "/repos/acme/web", token=token) == 404
    assert await hub.status_of("GET", "/user", token=token) == 403


async def test_people_can_do_what_their_role_allows(hub):
    async def can_post_status(login):
        token = hub.world.user_token(login)
        return await hub.status_of("POST", f"~/statuses/{hub.head}", {"state": "success"}, token=token) == 201

    assert [await can_post_status(login) for login in ("rita", "olga", "stranger")] == [True, False, False]
    assert await hub.status_of("GET", "~", token="") == 404
    hub.world.set_private(hub.repo, False)
    assert await hub.status_of("GET", "~/commits/main", token="") == 200
    assert await hub.status_of("POST", "~/issues/1/comments", {"body": "hi"}, token="") == 401
    stranger = hub.world.user_token("stranger")
    assert await hub.status_of("POST", "~/issues/1/comments", {"body": "hi"}, token=stranger) == 201
    assert await hub.status_of("GET", "~/collaborators", token=stranger) == 403


@pytest.mark.parametrize(("role", "legacy"), [("maintain", "write"), ("triage", "read"), ("none", "none")])
async def test_permission_folds_the_newer_roles(hub, role, legacy):
    hub.world.set_access(hub.repo, "stranger", role)
    reply = await hub.get("~/collaborators/stranger/permission")
    assert (reply["permission"], reply["role_name"]) == (legacy, role)


async def test_teams_include_child_teams_and_grant_access(hub):
    world, path = hub.world, "/orgs/acme/teams/leads/memberships"
    leads = world.team("acme", "leads")
    world.join_team(world.team("acme", "juniors", parent=leads), "olga")
    world.join_team(leads, "stranger", "pending")
    assert (await hub.get(f"{path}/olga"))["state"] == "active"
    assert (await hub.get(f"{path}/stranger"))["state"] == "pending"
    assert await hub.status_of("GET", f"{path}/rita") == 404
    world.set_team_access(hub.repo, leads, "write")
    writers = await hub.get("~/collaborators?permission=push")
    assert [person["login"] for person in writers] == ["cora", "rita", "olga"]
    world.delete_team(leads)
    assert (await hub.get("~/collaborators/olga/permission"))["permission"] == "read"


async def test_a_deleted_user_is_the_ghost(hub):
    hub.world.delete_user("rita")
    assert (await hub.get("~/pulls/1"))["user"]["login"] == "ghost"
    assert (await hub.get("~/activity"))[0]["actor"] is None
    assert await hub.status_of("GET", "~/collaborators/rita/permission") == 404


async def test_old_names_redirect_until_they_are_taken(hub):
    hub.world.rename_repo(hub.repo, "core")
    moved = await hub.call("GET", "~/pulls?state=all", allow_redirects=False)
    assert moved.status == 301
    assert moved.headers["location"].endswith(f"/api/v3/repositories/{hub.repo.id}/pulls?state=all")
    assert await hub.status_of("POST", "~/issues/1/comments", {"body": "hi"}) == 201
    assert (await hub.get("~"))["full_name"] == "acme/core"
    hub.world.create_repo("acme/api")
    assert (await hub.get("~"))["id"] != hub.repo.id


async def test_archived_transferred_and_deleted_repositories(hub):
    hub.world.archive_repo(hub.repo)
    assert await hub.status_of("POST", f"~/statuses/{hub.head}", {"state": "success"}) == 403
    hub.world.transfer_repo(hub.repo, "stranger")
    assert await hub.status_of("GET", "~") == 404
    assert await hub.kinds() == ["repository.archived", "installation_repositories.removed"]
    token = hub.world.user_token("stranger")
    assert (await hub.get("~", token=token))["full_name"] == "stranger/api"
    hub.world.delete_repo(hub.repo)
    assert await hub.status_of("GET", "/repos/stranger/api", token=token) == 404


async def register(hub, path="/organizations/acme/settings/apps/new", **fields):
    manifest = {"name": "My Gate", "url": hub.sandbox.url, "redirect_url": f"{hub.sandbox.url}/done"} | fields
    url, form = f"{hub.sandbox.url}{path}?state=s1", {"manifest": json.dumps(manifest)}
    return await hub.call("POST", url, token="", data=form, allow_redirects=False)


async def test_a_manifest_code_converts_once_and_within_the_hour(hub):
    back = URL((await register(hub, name="Another")).headers["location"]).query
    path = f"/app-manifests/{back['code']}/conversions"
    app = (await hub.call("POST", path, token="")).body
    assert (back["state"], app["owner"]["login"], app["webhook_secret"]) == ("s1", "acme", None)
    assert app["pem"].startswith("-----BEGIN RSA PRIVATE KEY")
    assert await hub.status_of("POST", path, token="") == 404

    late = URL((await register(hub, "/settings/apps/new")).headers["location"]).query["code"]
    hub.clock.advance(3600)
    assert await hub.status_of("POST", f"/app-manifests/{late}/conversions", token="") == 404


@pytest.mark.parametrize("fields", [{"name": "gate"}, {"default_events": ["push"]}, {"extras": {}}])
async def test_a_bad_manifest_is_refused(hub, fields):
    assert (await register(hub, **fields)).status == 422


async def test_signing_in_gives_a_token_bound_by_both_person_and_app(hub):
    app, site = hub.app, f"{hub.sandbox.url}/login/oauth"
    app.callback_urls = [f"{hub.sandbox.url}/back"]
    authorize = f"{site}/authorize?client_id={app.client_id}&state=s2"
    assert b">olga</a>" in await hub.get(authorize, token="")
    assert await hub.status_of("GET", f"{authorize}&redirect_uri={site}", token="") == 400
    hub.sandbox.browser.signed_in = "cora"
    code = URL((await hub.call("GET", authorize, token="", allow_redirects=False)).headers["location"]).query[
        "code"
    ]

    async def redeem(secret):
        body = {"client_id": app.client_id, "client_secret": secret, "code": code}
        return (
            await hub.call("POST", f"{site}/access_token", body, token="", headers={"Accept": "json"})
        ).body

    assert (await redeem("wrong"))["error"] == "incorrect_client_credentials"
    token = (await redeem(app.client_secret))["access_token"]
    assert (await redeem(app.client_secret))["error"] == "bad_verification_code"
    assert (await hub.get("/user", token=token))["login"] == "cora"
    repos = await hub.get(f"/user/installations/{hub.installation.id}/repositories", token=token)
    assert [repo["name"] for repo in repos["repositories"]] == ["api"]
    assert await hub.status_of("PUT", "~/pulls/1/merge", token=token) == 403


async def test_both_url_layouts_are_served(hub):
    site, query = hub.sandbox.url, {"query": "{ viewer { login } }"}
    assert await hub.get(f"{site}/repos/acme/api") == await hub.get(f"{site}/api/v3/repos/acme/api")
    for path in ("/graphql", "/api/graphql"):
        reply = await hub.call("POST", site + path, query, token=hub.admin)
        assert reply.body == {"data": {"viewer": {"login": "cora"}}}
    assert await hub.status_of("POST", f"{site}/graphql", query, token="") == 401


async def test_the_newer_api_version_has_no_merge_commit_sha(hub):
    assert "merge_commit_sha" in await hub.get("~/pulls/1")
    assert "merge_commit_sha" not in await hub.get(
        "~/pulls/1", headers={"X-GitHub-Api-Version": "2026-03-10"}
    )
    assert await hub.status_of("GET", "~", headers={"X-GitHub-Api-Version": "1999-01-01"}) == 400


async def test_repositories_go_with_the_sandbox():
    async with Sandbox(ManualClock()) as sandbox:
        path = sandbox.world.create_repo("github/docs").git.path
        assert path.is_dir()
    assert not path.exists()
