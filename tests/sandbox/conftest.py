import aiohttp
import pytest
from aiohttp import web

from bot.sandbox.clock import ManualClock
from bot.sandbox.server import Sandbox
from tests.sandbox.support import Hub


@pytest.fixture
async def hub(aiohttp_server):
    async with Sandbox(ManualClock()) as sandbox, aiohttp.ClientSession() as session:
        hub = Hub(sandbox, session)
        receiver = web.Application()
        receiver.router.add_post("/", hub.receive)
        hub.app.webhook_url = str((await aiohttp_server(receiver)).make_url("/"))
        yield hub
