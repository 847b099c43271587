"""Holds a sandbox's traffic to GitHub's published specifications.

tests/conftest.py imports the `conformance` fixture, which does so for every sandbox that any test starts.
"""

from functools import cache

import pytest

from bot.sandbox.server import Sandbox
from tests.conformance import graph, openapi, published

OUR_AGENT = "headbound"


class Observer:
    """Checks every reply and webhook, and the requests of our own client. Tests send bad ones on purpose."""

    def __init__(self, sandbox):
        self.exchanges, self.deliveries = [], []
        sandbox.observers.append(self.exchanges.append)
        sandbox.webhooks.observers.append(self.deliveries.append)

    def faults(self):
        """Worked out only now, so that observing does not slow the sandbox down."""
        found = set()
        for exchange in self.exchanges:
            if exchange.headers.get("user-agent", "").lower().startswith(OUR_AGENT):
                found.update(request_faults(exchange))
            if exchange.status and not exchange.fault and _is_described(exchange):
                found.update(reply_faults(exchange))
        for delivery in self.deliveries:
            headers = delivery.request()[0] if delivery.app.webhook_secret else None
            found.update(openapi.webhook_faults(delivery.event, delivery.payload, headers))
        return sorted(found)


def _is_described(it):
    return it.headers.get("x-github-api-version", openapi.VERSION) == openapi.VERSION


def request_faults(it):
    if it.is_graphql:
        return graph.query_faults(it.body["query"], it.body.get("variables") or {})
    if not _is_described(it):
        return [f"{it.method} {it.route}: asks for another version of the API than {openapi.VERSION}"]
    by_app = it.identity.startswith(("installation:", "workflow:"))
    return openapi.request_faults(it.method, it.path, it.query, it.body, by_app=by_app)


def reply_faults(it):
    if not it.is_graphql:
        return openapi.reply_faults(it.method, it.path, it.status, it.reply)
    if it.status != 200 or not isinstance(it.body.get("query"), str):
        return ()
    return graph.reply_faults(it.body["query"], it.body.get("variables"), it.reply)


@cache
def _specifications_are_here():
    """Without them other tests go unobserved, and those in this folder say why."""
    try:
        return all(map(published.fetch, (published.GRAPHQL, published.REST, published.WEBHOOKS)))
    except OSError:
        return False


@pytest.fixture(autouse=True)
def conformance(monkeypatch):
    observers, start = [], Sandbox.__aenter__

    async def start_observed(sandbox):
        observers.append(Observer(await start(sandbox)))
        return sandbox

    monkeypatch.setattr(Sandbox, "__aenter__", start_observed)
    yield observers
    if observers and _specifications_are_here():
        faults = sorted({fault for observer in observers for fault in observer.faults()})
        if faults:
            pytest.fail("\n".join(["Not as GitHub's specifications say:", *faults]), pytrace=False)
