import asyncio
import hmac
import io
import json
import logging
from urllib.parse import urlencode

import aiohttp
import pytest

from bot.server import Server
from bot.settings import Settings, SettingsError
from bot.store import tables
from bot.web.webhook import LARGEST_BODY
from tests.server import toy

BODY = b'{"key": "a"}'
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def jobs():
    return []


@pytest.fixture
async def server(database_url, jobs):
    async def handle(job):
        jobs.append(job)

    settings = Settings.from_env(toy.environment(database_url, HEADBOUND_METRICS_TOKEN="scraper"))
    async with Server(settings, jobs=toy.Jobs(toy=handle), route=toy.route) as server:
        yield server


@pytest.fixture
async def http(server):
    async with aiohttp.ClientSession(server.url) as session:
        yield session


async def post(http, body, headers=None, **signing):
    """A header of None is left out."""
    headers = toy.signed(body, **signing) | (headers or {})
    sent = {name: value for name, value in headers.items() if value is not None}
    async with http.post("/webhook", data=io.BytesIO(body), headers=sent) as response:
        return response.status


async def test_json_forms_and_redeliveries_each_run_a_job(server, http, jobs):
    form = urlencode({"payload": json.dumps({"key": "é +&"}, ensure_ascii=False)}).encode()
    for body, headers in [(BODY, {}), (BODY, {}), (form, FORM), (BODY.ljust(LARGEST_BODY), {})]:
        assert await post(http, body, headers, delivery="same") == 202
        await server.settle()
    assert [job.subject.key for job in jobs] == ["a", "a", "é +&", "a"]
    assert {job.deliveries for job in jobs} == {("same",)}


async def test_bad_requests_get_their_status_and_no_job_and_no_crash(server, http, jobs, caplog):
    sha1 = "sha1=" + hmac.new(toy.SECRET.encode(), BODY, "sha1").hexdigest()
    assert await post(http, BODY, secret="wrong") == 401
    assert await post(http, BODY, secret="") == 401
    assert await post(http, BODY, {"X-Hub-Signature-256": "sha256=é"}) == 401
    assert await post(http, BODY, {"X-Hub-Signature-256": None, "X-Hub-Signature": sha1}) == 401

    deep = b'{"x": ' + b"[" * 100_000
    huge_id = b'{"key": "a", "installation": 18446744073709551615}'
    for body in (b"", b"{", b"[]", b'{"key": 1}', b'{"key": "\xff"}', b'{"key": "\\u0000"}', deep, huge_id):
        assert await post(http, body) == 400
    for body in (BODY, b"payload=%ff", b"payload=1&payload=2"):
        assert await post(http, body, FORM) == 400
    assert await post(http, BODY, {"X-GitHub-Event": None}) == 400

    too_large = BODY.ljust(LARGEST_BODY + 1)
    assert await post(http, too_large) == 413
    async with http.post("/webhook", data=_unsized(too_large), headers=toy.signed(too_large)) as response:
        assert response.status == 413

    assert await post(http, b"{}", event="something_new") == 202
    await server.settle()
    assert jobs == []
    assert not [record for record in caplog.records if record.exc_info or record.levelno >= logging.ERROR]


async def _unsized(body):
    yield body


async def test_a_sender_that_hangs_up_is_no_crash(server, caplog):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(server.url.rpartition(":")[2]))
    writer.write(b"POST /webhook HTTP/1.1\r\nHost: x\r\nX-Hub-Signature-256: x\r\nContent-Length: 9\r\n")
    writer.write(b"Expect: 100-continue\r\n\r\n")
    await reader.readline()
    writer.close()
    while not caplog.records:
        await asyncio.sleep(0.01)
    assert caplog.messages == ["webhook refused: the body was cut short"]


async def test_what_cannot_be_stored_is_not_acknowledged(server, http):
    async with server.paused():
        await server.store.database.write(tables.signals.drop)
        assert await post(http, BODY, event="signal") == 503
        await server.store.database.write(tables.signals.create)
    assert await post(http, BODY, event="signal") == 202


async def test_health_is_public_and_metrics_are_not(server, http):
    assert await (await http.get("/healthz")).json() == {"status": "ok", "workers": 1}
    assert (await http.get("/metrics")).status == 401
    assert (await http.get("/metrics", headers={"Authorization": "Bearer wrong"})).status == 401
    async with server.paused():
        await post(http, BODY)
        text = await (await http.get("/metrics", headers={"Authorization": "Bearer scraper"})).text()
    assert 'headbound_subjects{state="due"} 1.0' in text

    await server.store.database.write(tables.workers.drop)
    assert (await http.get("/healthz")).status == 503
    await server.store.database.write(tables.workers.create)


async def test_a_worker_takes_no_webhooks_and_metrics_are_off_without_a_token(database_url):
    settings = Settings(
        app_id=1,
        private_key=toy.private_key(),
        webhook_secret=toy.SECRET,
        database_url=database_url,
        port=0,
        role="worker",
    )
    async with (
        Server(settings, jobs=toy.Jobs(), route=toy.route) as server,
        aiohttp.ClientSession(server.url) as http,
    ):
        assert await post(http, BODY) == 404
        assert (await http.get("/metrics")).status == 404


def test_there_is_no_server_without_a_webhook_secret():
    with pytest.raises(SettingsError, match="GITHUB_WEBHOOK_SECRET"):
        Server(Settings(app_id=1, private_key=toy.private_key()))
