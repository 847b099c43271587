"""What every API request goes through: identity, faults, limits, the answer, and the log."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from typing import Any

import msgspec
from aiohttp import web

from bot.sandbox import graphql, rest
from bot.sandbox.auth import authenticate
from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal, not_found
from bot.sandbox.exchange import Exchange
from bot.sandbox.faults import Faults
from bot.sandbox.limits import Budget, Limits
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import World

API_VERSIONS = ("2022-11-28", "2026-03-10")
DOCUMENTATION = "https://docs.github.com/rest"
_MALFORMED = object()
_GRAPHQL_FAILURE = "Something went wrong while executing your query. This may be the result of a timeout."


class Api:
    def __init__(self, world: World, webhooks: Webhooks) -> None:
        self.world = world
        self.webhooks = webhooks
        self.limits = Limits(world)
        self.faults = Faults(world)
        self.observers: list[Callable[[Exchange], None]] = []

    async def handle(self, request: web.Request) -> web.Response:
        exchange = self._open(request, await request.read())
        try:
            await self._run(request, exchange)
        except Refusal as refusal:
            _refuse(exchange, refusal)
        if exchange.fault in ("disconnect", "lost_reply"):
            exchange.status, exchange.reply = 0, None
        response = _response(exchange)  # now, for the reply may share lists with the world
        for observer in self.observers:
            observer(exchange)
        await self.faults.interpose("after", exchange)
        await self._travel()
        if not exchange.status and request.transport:
            request.transport.abort()
        return response

    def _open(self, request: web.Request, data: bytes) -> Exchange:
        path = re.sub(r"^/api(/v3|(?=/graphql$))", "", request.rel_url.raw_path)
        by_id = re.match(r"/repositories/([0-9]{1,18})", path)
        if by_id and (repo := self.world.repos.get(int(by_id[1]))):
            path = f"/repos/{repo.full_name}{path[by_id.end() :]}"
        headers = {name.lower(): value for name, value in request.headers.items()}
        headers.pop("authorization", None)
        try:
            body = msgspec.json.decode(data) if data else None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            body = _MALFORMED
        exchange = Exchange(request.method, path, dict(request.query), headers, body, self.world.clock())
        if path.endswith("/access_tokens"):
            exchange.kind = "token"
        elif _is_mutation(body) if exchange.is_graphql else request.method != "GET":
            exchange.kind = "write"
        return exchange

    async def _run(self, request: web.Request, exchange: Exchange) -> None:
        self.world.catch_up()
        matched = rest.find_route(exchange.method, exchange.path)
        is_graphql = exchange.is_graphql and exchange.method == "POST"
        exchange.route = matched[0].template if matched else "/graphql" if is_graphql else ""
        credentials = request.headers.get("Authorization")
        caller = authenticate(self.world, credentials)
        exchange.identity = caller.name
        self.limits.in_flight[caller.name] += 1
        try:
            await self._admit(exchange)
        finally:
            self.limits.in_flight[caller.name] -= 1
        budget = self.limits.budget(caller, "graphql" if is_graphql else "core")
        try:
            if is_graphql:
                self._answer_graphql(exchange, caller, budget)
            elif exchange.route != "/rate_limit" and not budget.spend(1):
                raise self.limits.exhausted(caller)
            elif matched is None:
                raise not_found()
            else:
                world, viewer = self.faults.view(exchange, caller)
                call = rest.Call(world, viewer, exchange, matched[1], request.url, self.limits, self.webhooks)
                exchange.reply = rest.serve(matched[0], call)
                _apply_version(exchange)
                _apply_etag(exchange, credentials, budget)
        finally:
            if self.limits.enabled:
                exchange.reply_headers |= budget.headers()

    async def _admit(self, exchange: Exchange) -> None:
        if exchange.body is _MALFORMED:
            exchange.body = None
            raise Refusal(400, "Problems parsing JSON")
        if exchange.headers.get("x-github-api-version", API_VERSIONS[0]) not in API_VERSIONS:
            raise Refusal(400, "The version in the X-GitHub-Api-Version header is not supported.")
        self.limits.pace(exchange)
        await self._travel()
        await self.faults.interpose("before", exchange)
        fault = exchange.fault = self.faults.fault_for(exchange)
        if fault == "timeout":
            await asyncio.sleep(self.faults.hang)
            raise Refusal(504, "We couldn't respond to your request in time.")
        if fault == "secondary_limit":
            raise self.limits.secondary(60)
        if fault == "disconnect" or isinstance(fault, int):
            raise Refusal(fault if isinstance(fault, int) else 0, "Server Error")

    def _answer_graphql(self, exchange: Exchange, caller: Caller, budget: Budget) -> None:
        if caller.kind in ("anonymous", "app"):
            raise Refusal(401, "This endpoint requires you to be authenticated.")
        if not isinstance(exchange.body, dict):
            raise Refusal(400, "Problems parsing JSON")
        exchange.status = 200
        if exchange.fault == "graphql_error":
            exchange.reply = {"data": None, "errors": [{"message": _GRAPHQL_FAILURE}]}
        else:
            exchange.reply = graphql.execute(*self.faults.view(exchange, caller), exchange.body, budget)

    async def _travel(self) -> None:
        if self.faults.latency:
            await asyncio.sleep(self.faults.latency / 2)


def _is_mutation(body: object) -> bool:
    return isinstance(body, dict) and bool(re.search(r"(?m)^\s*mutation\b", str(body.get("query"))))


def _refuse(exchange: Exchange, refusal: Refusal) -> None:
    exchange.status = refusal.status
    exchange.reply = {
        "message": refusal.message,
        "documentation_url": DOCUMENTATION,
        "status": str(refusal.status),
    }
    if refusal.errors:
        exchange.reply["errors"] = refusal.errors
    exchange.reply_headers |= refusal.headers


def _apply_version(exchange: Exchange) -> None:
    if exchange.headers.get("x-github-api-version") == API_VERSIONS[1]:
        shapes: list[Any] = exchange.reply if isinstance(exchange.reply, list) else [exchange.reply]
        for shape in shapes:
            if isinstance(shape, dict):
                shape.pop("merge_commit_sha", None)


def _apply_etag(exchange: Exchange, credentials: str | None, budget: Budget) -> None:
    """A tag holds for one token only, and a 304 is free."""
    if exchange.method != "GET" or exchange.route == "/rate_limit":
        return
    tag = f'W/"{hashlib.sha256(msgspec.json.encode([credentials, exchange.reply])).hexdigest()}"'
    exchange.reply_headers["etag"] = tag
    if exchange.headers.get("if-none-match") == tag:
        exchange.status, exchange.reply = 304, None
        budget.used -= 1


def _response(exchange: Exchange) -> web.Response:
    status, reply, headers = exchange.status or 500, exchange.reply, exchange.reply_headers
    if reply is None:
        return web.Response(status=status, headers=headers)
    if isinstance(reply, bytes):
        return web.Response(
            status=status, body=reply, headers=headers, content_type="application/vnd.github.raw"
        )
    body = msgspec.json.encode(reply)
    return web.Response(
        status=status, body=body, headers=headers, content_type="application/json", charset="utf-8"
    )
