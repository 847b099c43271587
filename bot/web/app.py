"""What a process serves over HTTP."""

from aiohttp import web

from bot.clock import Clock
from bot.github.app import App
from bot.settings import Settings
from bot.store.store import Store
from bot.web.board.routes import Board
from bot.web.health import Health
from bot.web.webhook import LARGEST_BODY, Receiver, Route


def build_app(settings: Settings, github: App, store: Store, route: Route, clock: Clock) -> web.Application:
    """A worker serves only its health and its metrics."""
    app = web.Application(client_max_size=LARGEST_BODY)
    health = Health(store.database, settings.metrics_token, clock)
    app.router.add_get("/healthz", health.healthz)
    app.router.add_get("/metrics", health.metrics)
    if settings.role != "worker":
        app.router.add_post("/webhook", Receiver(settings.webhook_secret, route, store.inbox, clock).receive)
        Board(settings, github, store, clock).mount(app)
    return app
