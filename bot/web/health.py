"""GET /healthz, which is public and says little, and GET /metrics, which needs a token."""

import asyncio
import hmac

import prometheus_client
import sqlalchemy as sa
from aiohttp import web

from bot import metrics
from bot.clock import Clock
from bot.store import budgets, workers
from bot.store.database import Database

DATABASE_TIMEOUT = 3


class Health:
    def __init__(self, database: Database, metrics_token: str | None, clock: Clock) -> None:
        self._database = database
        self._metrics_token = metrics_token
        self._clock = clock

    async def healthz(self, _request: web.Request) -> web.Response:
        """Healthy while webhooks can be stored. Workers may be away: their jobs wait."""
        try:
            async with asyncio.timeout(DATABASE_TIMEOUT):
                alive = await self._database.read(workers.count)
        except (sa.exc.SQLAlchemyError, TimeoutError):
            return web.json_response({"status": "database unavailable"}, status=503)
        return web.json_response({"status": "ok", "workers": alive})

    async def metrics(self, request: web.Request) -> web.Response:
        if not self._metrics_token:
            raise web.HTTPNotFound(text="set HEADBOUND_METRICS_TOKEN to serve metrics\n")
        given, wanted = request.headers.get("Authorization", ""), f"Bearer {self._metrics_token}"
        if not hmac.compare_digest(given.encode(errors="replace"), wanted.encode()):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})

        census = await self._database.read(workers.census, self._clock())
        metrics.SUBJECTS.labels("due").set(census.due)
        metrics.SUBJECTS.labels("running").set(census.running)
        metrics.SUBJECTS.labels("retrying").set(census.retrying)
        metrics.LONGEST_WAIT.set(census.longest_wait)
        metrics.WORKERS.set(census.workers)
        metrics.GITHUB_BUDGET.set(await self._database.read(budgets.lowest_share, self._clock()))
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)
