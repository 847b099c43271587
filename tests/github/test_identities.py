import asyncio

import jwt
import pytest
from aiohttp import web

from bot.github.client import user_client
from bot.github.errors import GitHubError, InstallationGone, NoToken, Refused, Unavailable


def bearers(requests):
    return [each.headers["Authorization"].split()[1] for each in requests]


async def test_the_jwt_is_backdated_short_lived_and_reused(hub, key, pem):
    app = hub.new_app(pem)
    for wait in (0, 400, 30):
        hub.now += wait
        await app.jwt.get("/app")
    first, second, third = bearers(hub.requests)
    assert first == second != third
    claims = jwt.decode(
        third, jwt.Key.load(key.public_key(), "RS256"), options={"verify_iat": False, "verify_exp": False}
    )
    assert claims == {"iss": "7", "iat": hub.now - 60, "exp": hub.now + 540}


async def test_a_bad_key_is_refused_without_being_quoted(hub, pem):
    with pytest.raises(ValueError, match="not an RSA private key") as raised:
        hub.new_app(pem[:-200])
    assert pem[40:60] not in str(raised.value)


async def test_one_token_serves_everyone_until_it_nears_its_end(hub, github):
    await asyncio.gather(*(github.get("/things") for _ in range(20)))
    hub.now += 3400
    await github.at("background").get("/things")
    assert len(hub.mints) == 1
    hub.now += 100
    await github.get("/things")
    assert bearers(hub.requests)[-2:] == ["ghs_secret1", "ghs_secret2"]


async def test_installations_share_no_token(hub, github):
    await github.get("/things")
    await hub.app.installation(2).get("/things")
    assert [each.path.split("/")[-2] for each in hub.mints] == ["1", "2"]
    assert bearers(hub.requests) == ["ghs_secret1", "ghs_secret2"]


async def test_a_revoked_token_is_replaced_once_for_all_calls(hub, github):
    async def revoked(request):
        return web.json_response({}, status=401 if request.headers["Authorization"].endswith("1") else 201)

    hub.answers.extend([revoked] * 20)
    assert await asyncio.gather(*(github.post("/things", {}) for _ in range(10))) == [{}] * 10
    assert len(hub.mints) == 2


async def test_a_second_rejection_is_final(hub, github):
    hub.answer(401, {"message": "Bad credentials"}, times=9)
    with pytest.raises(Refused) as raised:
        await github.get("/things")
    assert len(hub.requests) == 2
    assert "ghs_" not in repr([raised.value, hub.app, vars(hub.app), vars(github), hub.exchanges])


async def test_new_permissions_need_a_new_token(hub, github):
    await github.get("/things")
    hub.app.forget_token(1)
    await github.get("/things")
    assert bearers(hub.requests) == ["ghs_secret1", "ghs_secret2"]


@pytest.mark.parametrize(
    ("status", "message"), [(404, "Not Found"), (403, "This installation has been suspended")]
)
async def test_an_installation_that_is_gone_can_come_back(hub, github, status, message):
    hub.mint_answers.append(web.json_response({"message": message}, status=status))
    with pytest.raises(InstallationGone):
        await github.get("/things")
    assert await github.get("/things")


async def test_calls_behind_a_failed_mint_do_not_each_try_again(hub, github):
    hub.mint_answers.extend(web.Response(status=500) for _ in range(30))
    results = await asyncio.gather(*(github.get("/things") for _ in range(10)), return_exceptions=True)
    assert ({type(each) for each in results}, len(hub.mints)) == ({Unavailable}, 3)


async def test_the_login_is_read_once(hub):
    hub.answer(200, {"slug": "headbound-acme"})
    assert [await hub.app.login(), await hub.app.login()] == ["headbound-acme[bot]"] * 2
    assert len(hub.requests) == 1


@pytest.fixture
def shell(hub, monkeypatch, tmp_path):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GITHUB_GRAPHQL_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GITHUB_API_URL", f"{hub.url}/v3")
    monkeypatch.setenv("PATH", str(tmp_path))
    return monkeypatch


async def ask():
    async with user_client() as github:
        await github.graphql("{ viewer { login } }")


async def test_a_users_token_comes_from_the_environment_before_gh(hub, shell, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    await ask()
    shell.setenv("GITHUB_TOKEN", "second")
    await ask()
    shell.setenv("GH_TOKEN", " first\n")
    await ask()
    assert bearers(hub.requests) == [f"for-127.0.0.1:{hub.server.port}", "second", "first"]
    assert hub.requests[0].path == "/api/graphql"


async def test_a_missing_or_mangled_setting_is_named(shell):
    with pytest.raises(NoToken, match="gh auth login"):
        await ask()
    shell.setenv("GH_TOKEN", "ghp_one\ntwo")
    with pytest.raises(NoToken, match="GH_TOKEN holds"):
        await ask()
    shell.setenv("GITHUB_API_URL", "/api/v3")
    with pytest.raises(GitHubError, match="GITHUB_API_URL"):
        await ask()
