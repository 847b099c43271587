"""A server that gives scripted answers, for replies that a well-behaved GitHub would not give on request."""

import asyncio
from collections import deque
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.clock import to_iso
from bot.github import transport
from bot.github.app import App


class Scripted:
    def __init__(self):
        self.now = 1_800_000_000.0
        self.requests = []
        self.mints = []
        self.answers = deque()
        self.mint_answers = deque()
        self.exchanges = []

    def answer(self, status=200, body=None, *, times=1, **headers):
        named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
        for _ in range(times):
            self.answers.append(web.json_response({} if body is None else body, status=status, headers=named))

    def budget(self, remaining, status=200, body=None):
        reset = int(self.now) + 1800
        self.answer(
            status, body, x_ratelimit_limit=5000, x_ratelimit_remaining=remaining, x_ratelimit_reset=reset
        )

    async def handle(self, request):
        seen = SimpleNamespace(
            method=request.method, path=request.raw_path, headers=request.headers, body=await request.read()
        )
        if request.path.endswith("/access_tokens"):
            self.mints.append(seen)
            await asyncio.sleep(0)
            token = {"token": f"ghs_secret{len(self.mints)}", "expires_at": to_iso(self.now + 3600)}
            return self.mint_answers.popleft() if self.mint_answers else web.json_response(token, status=201)
        self.requests.append(seen)
        answer = self.answers.popleft() if self.answers else web.json_response({"data": {"ok": True}})
        return answer if isinstance(answer, web.Response) else await answer(request)


@pytest.fixture(scope="session")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture(scope="session")
def pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()


@pytest.fixture
async def hub(aiohttp_server, key, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0, 0))
    hub = Scripted()
    application = web.Application()
    application.router.add_route("*", "/{path:.*}", hub.handle)
    hub.server = await aiohttp_server(application)
    hub.url = str(hub.server.make_url("/api"))
    async with aiohttp.ClientSession() as session:
        hub.new_app = lambda private_key=key, **options: App(
            session, 7, private_key, f"{hub.url}/v3", f"{hub.url}/graphql", lambda: hub.now, **options
        )
        hub.app = hub.new_app(observer=hub.exchanges.append)
        yield hub


@pytest.fixture
def github(hub):
    return hub.app.installation(1)
