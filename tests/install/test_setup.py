import asyncio
import html
import json
import os
import re
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from yarl import URL

from bot.install import credentials
from bot.install.manifest import load_app_manifest
from bot.install.registration import Answers
from bot.settings import SettingsError
from bot.web.setup import run_setup


class Operator:
    """Someone with a browser and the link from the console."""

    def __init__(self, session, link):
        self.session, self.link, self.origin = session, URL(link), str(URL(link).origin())

    async def visit(self, url, form=None, **options):
        async with self.session.request("POST" if form else "GET", url, data=form, **options) as response:
            return SimpleNamespace(
                status=response.status, text=await response.text(), headers=response.headers
            )

    async def fill_in(self, **fields):
        form = {"token": self.link.query["token"], "account": "acme", "address": self.origin} | fields
        return await self.visit(self.link.with_query(None), form, headers={"Origin": self.origin})

    async def confirm_on_github(self, **fields):
        """Returns the link back to us."""
        review = (await self.fill_in(**fields)).text
        action = html.unescape(re.search(r'action="(.*?)"', review)[1])
        manifest = html.unescape(re.search(r'name="manifest" value="(.*?)"', review)[1])
        self.manifest = json.loads(manifest)
        created = await self.visit(action, {"manifest": manifest}, allow_redirects=False)
        return URL(created.headers["Location"])


@pytest.fixture
async def operator(sandbox):
    link = asyncio.get_running_loop().create_future()
    environ = {**os.environ, "PORT": "0", "HEADBOUND_HOST": "127.0.0.1"}
    serving = asyncio.create_task(run_setup(environ, link.set_result))
    async with aiohttp.ClientSession() as session:
        operator = Operator(session, await link)
        operator.serving = serving
        yield operator
    serving.cancel()
    await asyncio.gather(serving, return_exceptions=True)


async def test_an_organisation_gets_an_app_with_the_least_that_works(operator, sandbox):
    done = await operator.visit(await operator.confirm_on_github(kind="organisation"))
    settings, app = await operator.serving, sandbox.world.apps["headbound-acme"]
    assert (app.owner.login, app.permissions) == ("acme", load_app_manifest().default_permissions)
    assert {name for name, level in app.permissions.items() if level != "read"} == {
        "statuses",
        "pull_requests",
    }
    assert (app.webhook_url, app.callback_urls) == (
        f"{operator.origin}/webhook",
        [f"{operator.origin}/auth/callback"],
    )
    assert operator.manifest["public"] is False
    for each in (settings, credentials.load_settings({"HEADBOUND_DATA_DIR": str(settings.data_dir)})):
        assert (each.app_id, each.webhook_secret, each.client_secret) == (
            app.id,
            app.webhook_secret,
            app.client_secret,
        )
        assert (each.api_url, each.public_url, each.train) == (sandbox.api_url, operator.origin, False)
    assert f"GITHUB_WEBHOOK_SECRET={app.webhook_secret}" in done.text
    assert done.headers["Cache-Control"] == "no-store"
    with socket.create_server((settings.host, settings.port)) as freed:
        assert freed.getsockname()[1] == operator.link.port


async def test_a_person_can_opt_into_the_extras_behind_a_relay(operator, sandbox):
    sandbox.browser.signed_in = "dev"
    relay = f"{sandbox.url}/relay"
    extras = {"train": "on", "dispatch": "on", "workflow": "seam.yml", "plans": "dev/api:plans"}
    back = await operator.confirm_on_github(kind="personal", account=" @dev ", relay=relay, **extras)
    assert "solo: true" in (await operator.visit(back)).text
    settings, app = await operator.serving, sandbox.world.apps["headbound-dev"]
    assert (app.owner.login, app.webhook_url) == ("dev", relay)
    assert (app.permissions["contents"], app.permissions["actions"]) == ("write", "write")
    assert (settings.train, settings.dispatch_workflow, settings.plans) == (True, "seam.yml", "dev/api:plans")


async def test_the_browser_returns_to_where_it_was(operator):
    back = await operator.confirm_on_github(address="https://headbound.example.com/")
    assert str(back.with_query(None)) == f"{operator.origin}/setup/done"
    assert operator.manifest["hook_attributes"]["url"] == "https://headbound.example.com/webhook"


@pytest.mark.parametrize("token", ["", "wrong", "é"])
async def test_nothing_is_offered_without_the_token(operator, token):
    pages = [await operator.visit(operator.link.with_query(token=token)), await operator.fill_in(token=token)]
    assert [(page.status, "<form" in page.text) for page in pages] == [(403, False)] * 2


async def test_a_code_with_another_state_is_not_redeemed(operator, sandbox):
    back = await operator.confirm_on_github()
    assert (await operator.visit(back.update_query(state="guess"))).status == 403
    assert sandbox.requests == []
    assert (await operator.visit(back)).status == 200


async def test_a_failed_exchange_can_be_tried_again(operator, sandbox):
    back = await operator.confirm_on_github()
    sandbox.faults.inject(502)
    failed = await operator.visit(back)
    assert (failed.status, "Reload" in failed.text, back.query["code"] in failed.text) == (502, True, False)
    assert (await operator.visit(back.update_query(code="spent"))).status == 400
    assert (await operator.visit(back)).status == 200


async def test_an_app_that_came_without_a_secret_is_given_one(operator, sandbox):
    back = await operator.confirm_on_github()
    app = sandbox.world.apps["headbound-acme"]
    app.webhook_secret = None
    await operator.visit(back)
    assert app.webhook_secret == (await operator.serving).webhook_secret != ""


async def test_credentials_that_cannot_be_saved_are_not_lost(operator):
    back = await operator.confirm_on_github()
    Path(os.environ["HEADBOUND_DATA_DIR"]).rmdir()
    done = await operator.visit(back)
    assert "could not be saved" in done.text
    assert "BEGIN RSA PRIVATE KEY" in done.text
    assert (await operator.serving).has_credentials


async def test_a_data_directory_that_cannot_be_written_stops_it_early(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SettingsError, match="set HEADBOUND_DATA_DIR"):
        await run_setup({"HEADBOUND_DATA_DIR": str(tmp_path / "file" / "data")})


async def test_meanwhile_it_is_healthy_and_takes_no_webhook(operator):
    assert (await operator.visit(f"{operator.origin}/healthz")).status == 200
    assert (await operator.visit(f"{operator.origin}/webhook", {"payload": "{}"})).status == 503


async def test_a_mistake_is_shown_beside_its_field_as_text(operator):
    page = await operator.fill_in(account='"><b>x', plans="acme/plans")
    assert (page.status, page.text.count('aria-invalid="true"')) == (400, 1)
    assert "<b>" not in page.text
    assert 'value="acme/plans"' in page.text
    assert (await operator.fill_in(account="x" * 20_000)).status == 413


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"account": "https://github.com/acme/"}, set()),
        ({"address": "http://localhost:8080"}, {"address"}),
        ({"address": "http://[::1]:8080"}, {"address"}),
        ({"address": "http://localhost:8080", "relay": "https://relay.example.com/abc"}, set()),
        ({"address": "headbound.example.com"}, {"address"}),
        ({"address": "https://example.com:99999"}, {"address"}),
        ({"relay": "javascript:alert(1)"}, {"relay"}),
        ({"plans": "acme/plans\nHEADBOUND_TRAIN=true"}, {"plans"}),
        ({"plans": "other/plans"}, {"plans"}),
        ({"dispatch": "on", "workflow": ""}, {"workflow"}),
    ],
)
def test_answers_are_checked_before_github_sees_them(fields, wrong):
    answers = Answers.from_form({"account": "acme", "address": "https://example.com"} | fields)
    assert answers.problems("https://github.com").keys() == wrong


async def test_from_nothing_to_a_protected_repository(sandbox, shell, headbound, tmp_path):
    """docs/install.md, then docs/protection.md, with the real server in a process of its own."""
    world = sandbox.world
    environ = {**os.environ, "PORT": "0", "HEADBOUND_HOST": "127.0.0.1"}
    command = [sys.executable, "-c", "import sys, bot.cli.main as m; sys.exit(m.main())", "serve"]
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    server = await asyncio.create_subprocess_exec(*command, env=environ, **pipes)
    console = []

    async def printed(pattern):
        async for line in server.stdout:
            console.append(line.decode())
            if found := re.search(pattern, console[-1]):
                return found[0]
        raise AssertionError("".join(console))

    try:
        async with aiohttp.ClientSession() as session, asyncio.timeout(120):
            operator = Operator(session, await printed(r"http\S+token=\S+"))
            await operator.visit(await operator.confirm_on_github())
            await printed(r"\bready\b")
            assert (await operator.visit(operator.link)).status != 200

            plans, api = world.create_repo("acme/plans"), world.create_repo("acme/api")
            for repo in (plans, api):
                world.commit(repo, "main", by="olga", write={"README.md": "Hello"})
            app = world.apps["headbound-acme"]
            world.install(app, "acme")
            head = world.commit(api, "work", by="dev", start="main", write={"a": "1"})
            pull = world.open_pull(api, "work", by="dev")
            while not api.statuses.get(head):
                await asyncio.sleep(0.02)

        shell.setenv("GH_TOKEN", world.user_token("olga"))
        assert (await headbound("protect", "acme/api", "--yes")).code == 0
        examined = await headbound("doctor")
        assert examined.code == 0, examined.out
        assert world.merge(pull, by="dev", enforce=True)
    finally:
        server.terminate()
        console.append((await server.communicate())[0].decode())
    assert app.webhook_secret not in "".join(console)
