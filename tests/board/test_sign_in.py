import logging

import pytest
from msgspec.structs import replace
from yarl import URL

from bot.server import Server
from tests.board.support import viewer
from tests.replay.support import story

PAGES = ["/board", "/board/acme", "/board/acme/changes/currency", "/board/acme/report", "/board/nobody/x"]


@pytest.fixture
async def rig(database_url):
    """With a web-only process, which has run no job."""
    async with (
        story(serve=False, database_url=database_url, settings={"role": "web"}) as rig,
        Server(rig.settings, rig.clock) as server,
    ):
        rig.url = server.url
        rig.stage.app.callback_urls = [f"{server.url}/auth/callback"]
        yield rig


async def callback_for(browser, query=""):
    """Goes as far as GitHub's answer, and gives the address that it sends the browser back to."""
    async with browser.session.get(f"{browser.url}/auth/login{query}", allow_redirects=False) as reply:
        authorize = URL(reply.headers["Location"]).update_query(login="cora")
    async with browser.session.get(authorize, allow_redirects=False) as reply:
        return URL(reply.headers["Location"])


async def test_every_page_asks_for_sign_in_whether_or_not_it_exists(rig):
    async with viewer(rig, url=rig.url) as browser:
        pages = [await browser.get(path) for path in PAGES]
        browser.session.cookie_jar.update_cookies({"headbound_session": "0" * 64})
        pages.append(await browser.get("/board/acme"))
    assert {(page.status, page.text) for page in pages} == {(401, pages[0].text)}
    assert "Sign in with GitHub" in pages[0].text


async def test_sign_in_returns_to_the_page_asked_for_and_never_to_another_site(rig):
    async with viewer(rig, url=rig.url) as browser:
        for asked, given in {
            "/board/acme/report?days=7": "/board/acme/report?days=7",
            "https://example.invalid/": "/",
            "//example.invalid": "/",
            "/\\example.invalid": "/",
            "/board/..//example.invalid": "/",
            "/board/a\r\nSet-Cookie: a=b": "/",
        }.items():
            callback = await callback_for(browser, str(URL.build(query={"next": asked})))
            async with browser.session.get(callback, allow_redirects=False) as reply:
                assert reply.headers["Location"] == given
                cookie = reply.cookies["headbound_session"]
                assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")


async def test_a_callback_counts_once_and_only_in_the_browser_that_began_it(rig):
    async with viewer(rig, url=rig.url) as browser, viewer(rig, url=rig.url) as other:
        callback = await callback_for(browser)
        assert (await other.get(callback.path_qs)).status == 400
        # The other's own state does not help it to this code, which is bound to the first one's verifier.
        theirs = await callback_for(other)
        assert (
            "expired or been used"
            in (await other.get(callback.update_query(state=theirs.query["state"]).path_qs)).text
        )
        assert (await other.get("/board/acme")).status == 401

        callback = await callback_for(browser)
        for state in ("wrong", "", "é"):
            assert (await browser.get(callback.update_query(state=state).path_qs)).status == 400
        assert "cancelled" in (await browser.get(callback.without_query_params("code").path_qs)).text
        assert (await browser.get(callback.path_qs)).url == "/board/acme"
        assert (await browser.get(callback.path_qs)).status == 400


async def test_a_session_works_in_every_process_until_sign_out(rig):
    async with viewer(rig, "cora", rig.url) as browser, Server(rig.settings, rig.clock) as second:
        assert "Sign out" in (await browser.get("/board/acme", second.url)).text
        cookies = {cookie.key: cookie.value for cookie in browser.session.cookie_jar}

        await browser.session.post(f"{second.url}/auth/logout", headers={"Sec-Fetch-Site": "same-site"})
        assert (await browser.get("/board/acme")).status == 200
        await browser.session.post(f"{second.url}/auth/logout")
        assert not list(browser.session.cookie_jar)
        browser.session.cookie_jar.update_cookies(cookies)
        assert (await browser.get("/board/acme")).status == 401


async def test_a_session_ends_after_eight_hours_or_with_its_token(rig):
    async with viewer(rig, "cora", rig.url) as browser:
        rig.clock.advance(8 * 3600 - 1)
        assert (await browser.get("/board/acme")).status == 200
        rig.clock.advance(1)
        assert (await browser.get("/board/acme")).status == 401
    async with viewer(rig, "rita", rig.url) as browser:
        rig.world.tokens.clear()
        rig.clock.advance(300)
        assert (await browser.get("/board/acme")).status == 401


async def test_neither_the_database_nor_the_log_holds_a_secret(rig, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    async with viewer(rig, "cora", rig.url) as browser, Server(rig.settings, rig.clock) as server:
        [key] = [cookie.value for cookie in browser.session.cookie_jar]
        [token] = [each for each in rig.world.tokens if each.startswith("ghu_")]
        stored = await server.store.database.read(
            lambda db: db.exec_driver_sql("SELECT * FROM records").all()
        )
    assert [row.kind for row in stored] == ["session"]
    written = repr([tuple(row) for row in stored]) + caplog.text
    assert [secret for secret in (key, token, rig.settings.client_secret) if secret in written] == []


async def test_while_github_is_down_old_access_lapses(rig):
    async with viewer(rig, "cora", rig.url) as browser:
        rig.sandbox.faults.inject("secondary_limit", match="GET .*/user/installations", times=100)
        rig.clock.advance(300)
        page = await browser.get("/board/acme")
    assert page.status == 503
    assert "GitHub did not answer" in page.text


async def test_behind_https_cookies_are_secure_and_links_keep_the_public_path(rig):
    settings = replace(rig.settings, public_url="https://example.invalid/gate")
    async with Server(settings, rig.clock) as server, viewer(rig, url=server.url) as browser:
        page = await browser.get("/")
        async with browser.session.get(f"{server.url}/auth/login", allow_redirects=False) as reply:
            assert reply.cookies["__Host-headbound_sign_in"]["secure"]
            query = URL(reply.headers["Location"]).query
    assert query["redirect_uri"] == "https://example.invalid/gate/auth/callback"
    assert 'href="/gate/static/board.css' in page.html


async def test_faults_in_the_settings_are_named(rig):
    async with (
        Server(replace(rig.settings, client_id=None), rig.clock) as server,
        viewer(rig, url=server.url) as browser,
    ):
        for path in ("/", "/auth/login", "/board/acme"):
            assert "Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET" in (await browser.get(path)).text
    rig.stage.app.client_secret = "rotated"
    async with viewer(rig, url=rig.url) as browser:
        page = await browser.get((await callback_for(browser)).path_qs)
    assert "GitHub refused GITHUB_CLIENT_SECRET" in page.text
