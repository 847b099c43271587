"""Sending one request as one identity: its token, its limits, redirects and quick retries."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Protocol, TypeVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from gidgethub import sansio
from yarl import URL

from bot.clock import Clock
from bot.github.budget import Budget, Budgets, Priority, Resource, retry_after
from bot.github.errors import GitHubError, Unavailable
from bot.github.pacing import Pacer
from bot.github.replies import Glitch, OverLimit, Reply

T = TypeVar("T")

# Supported until March 2028. Its successor drops merge_commit_sha.
API_VERSION = "2022-11-28"
JSON = "application/vnd.github+json"
# GitHub gives up on a request after 10 s; the rest is for large bodies.
TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=5, sock_read=15)
RETRY_DELAYS = (0.05, 0.2)
RETRY_LATER = 5.0
REDIRECTS = {301, 302, 307, 308}
MOST_REDIRECTS = 5

# Awaited at the last moment before each try of an installation's write, which it may stop by raising.
write_guard: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("write_guard", default=None)


class Tokens(Protocol):
    async def token(self) -> str | None: ...

    def discard(self, token: str | None) -> bool:
        """GitHub rejected this token. Return whether another can be had."""


class Exchange(msgspec.Struct, frozen=True):
    """One request that was sent, for metrics. `status` is 0 when no reply came."""

    installation: int
    resource: Resource
    endpoint: str  # "GET /repos/{owner}/{repo}": few enough to be a label
    status: int
    seconds: float
    remaining: int | None


Observer = Callable[[Exchange], None]


class Site(msgspec.Struct, frozen=True):
    """One GitHub, and what all identities that call it have in common."""

    session: aiohttp.ClientSession
    api_url: str
    graphql_url: str
    clock: Clock
    observer: Observer | None = None


class Request(msgspec.Struct, frozen=True, kw_only=True):
    method: str
    url: URL
    endpoint: str
    priority: Priority
    resource: Resource = "core"
    body: bytes | None = None
    accept: str = JSON
    writes: bool = False
    repeatable: bool = True


class Transport:
    def __init__(self, site: Site, tokens: Tokens, budgets: Budgets, installation: int = 0) -> None:
        self.site = site
        self.budget = Budget(budgets, installation, site.clock)
        self._tokens = tokens
        self._installation = installation
        self._pacer = Pacer(budgets, site.clock)
        self._proxy = https_proxy_for(site.api_url)

    async def call(self, request: Request, read: Callable[[Reply, str], T]) -> T:
        """Raises only GitHubError. A request that may have been applied is resent only if repeatable."""
        # The code in a manifest conversion's path is a secret, so that call goes by its template.
        secret = "{code}" in request.endpoint
        name = request.endpoint if secret else f"{request.method} {request.url.path}"
        delays = iter(RETRY_DELAYS)
        while True:
            may_resend, wait = request.repeatable, None
            try:
                reply = await self._authenticated(request)
                wait = retry_after(reply.headers)
                return read(reply, name)
            except OverLimit:
                raise self.budget.back_off(request.resource, reply.headers) from None
            except Glitch as glitch:
                problem = str(glitch)
            except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
                may_resend = True  # Nothing was sent.
                problem = (
                    f"cannot reach {request.url.origin()}: {getattr(error, 'strerror', None) or 'timeout'}"
                )
            except (aiohttp.ClientError, TimeoutError) as error:
                problem = f"no answer from GitHub to {name} ({type(error).__name__})"
            delay = next(delays, None)
            if delay is None or wait or not may_resend:
                raise Unavailable(problem, self.site.clock() + (wait or RETRY_LATER))
            await asyncio.sleep(delay * random.uniform(0.5, 1.5))

    async def _authenticated(self, request: Request) -> Reply:
        self.budget.check(request.resource, request.priority)  # Before a token is minted for nothing.
        token = await self._tokens.token()
        reply = await self._redirected(request, token)
        if reply.status == 401 and self._tokens.discard(token):
            return await self._redirected(request, await self._tokens.token())
        return reply

    async def _redirected(self, request: Request, token: str | None) -> Reply:
        # aiohttp would turn a redirected POST into a GET, whose success would pass for the write's.
        url = request.url
        for _ in range(MOST_REDIRECTS):
            reply = await self._send(request, url, token)
            if reply.status not in REDIRECTS or "location" not in reply.headers:
                return reply
            url = follow(url, reply.headers["location"])
        raise GitHubError(f"GitHub keeps redirecting {request.endpoint}")

    async def _send(self, request: Request, url: URL, token: str | None) -> Reply:
        # GitHub takes every kind of token as a bearer token.
        headers = sansio.create_headers("headbound", accept=request.accept, jwt=token)
        headers["x-github-api-version"] = API_VERSION
        if request.body is not None:
            headers["content-type"] = "application/json"
        async with self._pacer.slot(request.priority):
            if request.writes and self._installation and (guard := write_guard.get()):
                await guard()
            self.budget.check(request.resource, request.priority)
            self._pacer.spend(
                request.resource, request.endpoint, writes=request.writes, priority=request.priority
            )
            status, started = 0, time.perf_counter()
            try:
                async with self.site.session.request(
                    request.method,
                    url,
                    data=request.body,
                    headers=headers,
                    allow_redirects=False,
                    timeout=TIMEOUT,
                    proxy=self._proxy,
                    middlewares=None if request.repeatable else (_send_once,),
                ) as response:
                    self.budget.record(request.resource, response.headers)
                    body = await response.read()
                    status = response.status
                    return Reply(status, response.headers, body)
            finally:
                self._observe(request, status, time.perf_counter() - started)

    def _observe(self, request: Request, status: int, seconds: float) -> None:
        if self.site.observer:
            allowance = self.budget.allowance(request.resource)
            remaining = allowance.remaining if allowance else None
            self.site.observer(
                Exchange(self._installation, request.resource, request.endpoint, status, seconds, remaining)
            )


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp itself resends a PUT, such as a merge, when it sees one of these errors."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise aiohttp.ClientConnectionError from None


def follow(url: URL, link: str) -> URL:
    """Where a redirect or a next page leads. The token goes with it, so it must stay on the same host."""
    target = url.join(URL(link, encoded=True))
    if (target.scheme, target.host, target.port) != (url.scheme, url.host, url.port):
        raise GitHubError(f"{url.origin()} pointed to another host, {target.host}; check GITHUB_API_URL")
    return target


def https_proxy_for(url: str) -> str | None:
    # Not aiohttp's trust_env, which would also sign requests from ~/.netrc.
    parsed = URL(url)
    if parsed.scheme != "https" or proxy_bypass(parsed.host or ""):
        return None
    return getproxies().get("https")
