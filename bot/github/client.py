"""GitHub's REST and GraphQL APIs, as one identity sees them."""

import asyncio
import os
import re
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from bot.github.budget import Allowance, MemoryBudgets, Priority, Resource
from bot.github.errors import GitHubError, NoToken
from bot.github.replies import GraphReply, read_bytes, read_graph, read_page
from bot.github.transport import Request, Site, Transport, follow
from bot.github.urls import API_URL, expand, graphql_url_for, web_url_for

__all__ = ["GitHub", "GraphReply", "token_client", "user_client"]

MUTATION = re.compile(r"(?:^|\})\s*mutation\b", re.MULTILINE)
LARGEST_PAGE = 100


class GitHub:
    """Paths are URI templates and values go in keywords. Every failure is a GitHubError."""

    def __init__(self, transport: Transport, priority: Priority = "normal") -> None:
        self._transport = transport
        self.priority: Priority = priority

    @property
    def site(self) -> Site:
        return self._transport.site

    def at(self, priority: Priority) -> "GitHub":
        """The same identity. Urgent calls may spend the reserve; background calls stop earliest."""
        return GitHub(self._transport, priority)

    def allowance(self, resource: Resource) -> Allowance | None:
        """What is left of the hourly budget, if GitHub has said."""
        return self._transport.budget.allowance(resource)

    async def get(self, template: str, /, **values: Any) -> Any:
        return (await self._transport.call(self._request("GET", template, values), read_page)).data

    async def raw(self, template: str, /, **values: Any) -> bytes:
        """The bytes of a blob or a file, with no 1 MB cap."""
        request = self._request("GET", template, values, accept="application/vnd.github.raw+json")
        return await self._transport.call(request, read_bytes)

    async def pages(self, template: str, /, key: str | None = None, **values: Any) -> AsyncIterator[Any]:
        """Every item of a list, 100 a request. `key` names the list where GitHub wraps it in an object."""
        request = self._request("GET", template, values)
        url = request.url
        if "per_page" not in url.query:
            url = url.extend_query(per_page=LARGEST_PAGE)
        seen = set()
        while url not in seen:
            seen.add(url)
            page = await self._transport.call(msgspec.structs.replace(request, url=url), read_page)
            items = page.data.get(key) if isinstance(page.data, dict) else page.data
            if not isinstance(items, list):
                raise GitHubError(f"GitHub's answer to {request.endpoint} holds no list under {key!r}")
            for item in items:
                yield item
            if page.next_url is None:
                return
            url = follow(url, page.next_url)
        raise GitHubError(f"the pages of {request.endpoint} lead in a circle")

    async def post(
        self, template: str, body: Any = None, /, *, repeatable: bool = False, **values: Any
    ) -> Any:
        return await self._write("POST", template, body, repeatable, values)

    async def patch(self, template: str, body: Any, /, *, repeatable: bool = True, **values: Any) -> Any:
        return await self._write("PATCH", template, body, repeatable, values)

    async def put(self, template: str, body: Any = None, /, *, repeatable: bool = True, **values: Any) -> Any:
        return await self._write("PUT", template, body, repeatable, values)

    async def delete(self, template: str, body: Any = None, /, **values: Any) -> Any:
        return await self._write("DELETE", template, body, True, values)

    async def graphql(self, query: str, variables: dict[str, Any] | None = None) -> GraphReply:
        """Errors that answer for one field (NOT_FOUND, FORBIDDEN) come back with the data; others raise."""
        mutates = bool(MUTATION.search(query))
        request = Request(
            method="POST",
            url=URL(self.site.graphql_url),
            endpoint="POST /graphql",
            priority=self.priority,
            resource="graphql",
            body=msgspec.json.encode({"query": query, "variables": variables or {}}),
            writes=mutates,
            repeatable=not mutates,
        )
        return await self._transport.call(request, read_graph)

    async def _write(self, method: str, template: str, body: Any, repeatable: bool, values: Any) -> Any:
        encoded = None if body is None else msgspec.json.encode(body)
        request = self._request(method, template, values, body=encoded, writes=True, repeatable=repeatable)
        return (await self._transport.call(request, read_page)).data

    def _request(self, method: str, template: str, values: dict[str, Any], **details: Any) -> Request:
        url = expand(self.site.api_url, template, values)
        endpoint = f"{method} {template.partition('?')[0].removesuffix('{')}"
        return Request(method=method, url=url, endpoint=endpoint, priority=self.priority, **details)


class _FixedToken:
    def __init__(self, token: str | None) -> None:
        self._token = token

    async def token(self) -> str | None:
        return self._token

    def discard(self, token: str | None) -> bool:
        return False


def token_client(site: Site, token: str | None) -> GitHub:
    """A person, or nobody. Their budget is theirs to spend, so no reserve is kept."""
    return GitHub(Transport(site, _FixedToken(token), MemoryBudgets()), "urgent")


@asynccontextmanager
async def user_client(token: str | None = None, api_url: str | None = None) -> AsyncIterator[GitHub]:
    """The user of a command, on the GitHub that the environment names. Raises NoToken."""
    api_url = api_url or os.environ.get("GITHUB_API_URL", "").strip() or API_URL
    graphql_url = os.environ.get("GITHUB_GRAPHQL_URL", "").strip() or graphql_url_for(api_url)
    for name, url in (("GITHUB_API_URL", api_url), ("GITHUB_GRAPHQL_URL", graphql_url)):
        if not re.match(r"https?://[^/\s]", url):
            raise GitHubError(f"{name} is {url!r}; it must be a URL such as https://HOST/api/v3")
    token = token or await asyncio.to_thread(find_token, api_url)
    async with aiohttp.ClientSession() as session:
        yield token_client(Site(session, api_url, graphql_url, time.time), token)


def find_token(api_url: str) -> str:
    for name in ("GH_TOKEN", "GITHUB_TOKEN"):
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise NoToken(f"{name} holds characters that no token has; copy the token again")
            return token
    command = ["gh", "auth", "token", "--hostname", URL(web_url_for(api_url)).raw_authority]
    try:
        token = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        token = ""
    if not token:
        raise NoToken("no GitHub token found; set GH_TOKEN, or run `gh auth login`")
    return token
