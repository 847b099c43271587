"""Assembles the store, the engine and the web app into one process, for any role."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager
from typing import TYPE_CHECKING, Protocol, Self

import aiohttp
from aiohttp import web
from yarl import URL

from bot import metrics
from bot.clock import Clock
from bot.engine import Handler
from bot.engine.chores import cancel, repeat
from bot.github.app import App
from bot.settings import Settings, SettingsError
from bot.store.budgets import SharedBudgets
from bot.store.store import Store
from bot.web import routing
from bot.web.app import build_app
from bot.web.webhook import Route

if TYPE_CHECKING:
    from bot.engine.engine import Engine

# In seconds.
BUDGET_EXCHANGE = 0.5
REQUEST_DRAIN = 5


class Jobs(Protocol):
    @property
    def handlers(self) -> Mapping[str, Handler]: ...

    async def start(self) -> None: ...


class Server:
    """An async context manager. Leaving it stops the intake, and then drains the running jobs.

    `jobs` and `route` are the gate's unless others are given.
    """

    url: str
    store: Store
    app: App

    def __init__(
        self,
        settings: Settings,
        clock: Clock = time.time,
        *,
        jobs: Callable[[Settings, App, Store, Clock], Jobs] | None = None,
        route: Route = routing.route,
    ) -> None:
        if not settings.has_credentials:
            raise SettingsError("set GITHUB_APP_ID, GITHUB_PRIVATE_KEY and GITHUB_WEBHOOK_SECRET")
        self.settings = settings
        self._clock = clock
        self._jobs = jobs
        self._route = route
        self._engine: Engine | None = None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.store = await stack.enter_async_context(Store(self.settings.database, self._clock))
            self.app = await self._connect_to_github(stack)
            if self.settings.role != "web":
                self._engine = await self._start_engine(stack)
            self.url = await self._listen(stack)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self._stack.aclose()

    async def settle(self) -> None:
        """Return once no work is due by the clock or running."""
        await self.engine.settle()

    def paused(self) -> AbstractAsyncContextManager[None]:
        """Within it, webhooks are stored but no new job starts."""
        return self.engine.dispatching

    @property
    def engine(self) -> "Engine":
        if self._engine is None:
            raise RuntimeError("this process runs no jobs")
        return self._engine

    async def _connect_to_github(self, stack: AsyncExitStack) -> App:
        budgets = SharedBudgets(self.store.database, self._clock)
        await budgets.exchange()
        stack.push_async_callback(cancel, repeat(budgets.exchange, BUDGET_EXCHANGE))
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )
        await stack.enter_async_context(session)
        settings = self.settings
        return App(
            session,
            settings.app_id,
            settings.private_key,
            settings.api_url,
            settings.graphql_url,
            self._clock,
            budgets,
            metrics.observe_github,
        )

    async def _start_engine(self, stack: AsyncExitStack) -> "Engine":
        # Imported here because a web process needs neither, and DBOS is slow to load.
        from bot.engine.engine import Engine

        if self._jobs is None:
            from bot.gate.jobs import Gate

            self._jobs = Gate
        jobs = self._jobs(self.settings, self.app, self.store, self._clock)
        engine = await stack.enter_async_context(
            Engine(self.store, jobs.handlers, self.settings, self._clock)
        )
        await jobs.start()
        return engine

    async def _listen(self, stack: AsyncExitStack) -> str:
        app = build_app(self.settings, self.app, self.store, self._route, self._clock)
        # No access log: it would hold sign-in codes, and cost as much as the intake itself.
        runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=REQUEST_DRAIN)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        with listening(self.settings):
            await web.TCPSite(runner, self.settings.host, self.settings.port, backlog=1024).start()
        return str(URL.build(scheme="http", host=self.settings.host, port=runner.addresses[0][1]))


@contextmanager
def listening(settings: Settings) -> Iterator[None]:
    """Explains an address that cannot be bound."""
    try:
        yield
    except OSError as error:
        fault = f"cannot listen on {settings.host}:{settings.port} ({error.strerror})"
        raise SettingsError(f"{fault}; change PORT or HEADBOUND_HOST") from None
