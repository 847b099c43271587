"""The sandbox as a running server on loopback."""

import os
import shutil
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from bot.clock import Clock
from bot.sandbox.api import Api
from bot.sandbox.browser import Browser
from bot.sandbox.exchange import Exchange
from bot.sandbox.model import Repo
from bot.sandbox.smart_http import SmartHttp
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import World

HOST = "127.0.0.1"
MEMORY_DISK = "/dev/shm"
MAX_REQUEST = 100 * 1024 * 1024


class Sandbox:
    """`async with Sandbox(clock) as sandbox`. Act on `world` from the same event loop.

    Repositories live under `root`, or in a temporary folder. A bug in the sandbox would look like one more
    500 for its client to retry, so the first one is raised again on the way out.
    """

    def __init__(self, clock: Clock = time.time, root: Path | None = None, *, port: int = 0) -> None:
        self.clock = clock
        self.requests: list[Exchange] = []
        self._root = root
        self._port = port
        self._crashes: list[Exception] = []

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            root = self._root or Path(stack.enter_context(_temporary_folder()))
            self.world = World(self.clock, root)
            self.webhooks = Webhooks(self.world, await stack.enter_async_context(aiohttp.ClientSession()))
            self.browser = Browser(self.world)
            api = Api(self.world, self.webhooks)
            self.limits, self.faults, self.observers = api.limits, api.faults, api.observers
            self.observers.append(self.requests.append)

            app = web.Application(client_max_size=MAX_REQUEST, middlewares=[self._keep_crashes])
            app.add_routes([*self.browser.routes(), *SmartHttp(self.world).routes()])
            app.router.add_route("*", "/{path:.*}", api.handle)
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            stack.push_async_callback(self.webhooks.close)
            await web.TCPSite(runner, HOST, self._port, backlog=1024).start()

            self.url = self.world.url = f"http://{HOST}:{runner.addresses[0][1]}"
            self.api_url, self.graphql_url = self.world.api_url, f"{self.url}/api/graphql"
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()
        if self._crashes:
            raise self._crashes[0]

    def clone_url(self, repo: Repo, token: str | None = None) -> str:
        credentials = f"x-access-token:{token}@" if token else ""
        return f"{self.url.replace('://', f'://{credentials}')}/{repo.full_name}.git"

    @web.middleware
    async def _keep_crashes(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except ConnectionError:  # the client went away in the middle of its request
            return web.Response(status=400)
        except Exception as error:
            self._crashes.append(error)
            raise


def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """In memory where there is room: on a disk, git's many small files take most of a short run."""
    has_room = os.access(MEMORY_DISK, os.W_OK) and shutil.disk_usage(MEMORY_DISK).free > 2**30
    return tempfile.TemporaryDirectory(prefix="sandbox-", dir=MEMORY_DISK if has_room else None)
