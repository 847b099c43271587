"""POST /webhook: verify, store, and only then answer. Nothing here calls GitHub or runs a job."""

import hmac
import logging
from collections.abc import Callable
from urllib.parse import parse_qs

import msgspec
import sqlalchemy as sa
from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot import metrics
from bot.clock import Clock
from bot.store.database import cause_of
from bot.store.inbox import Delivery, Inbox

log = logging.getLogger(__name__)

Route = Callable[[str, str, bytes, float], Delivery]

LARGEST_BODY = 25 * 1024 * 1024  # GitHub's own cap
_LONGEST_LABEL = 100
_FORM = "application/x-www-form-urlencoded"
_TOO_LARGE = "the body is over 25 MB"


class Receiver:
    def __init__(self, secret: str, route: Route, inbox: Inbox, clock: Clock) -> None:
        if not secret:
            raise ValueError("webhooks are never accepted without a secret")
        self._keyed = hmac.new(secret.encode(errors="surrogateescape"), digestmod="sha256")
        self._route = route
        self._inbox = inbox
        self._clock = clock
        self._accepted = metrics.WEBHOOKS.labels(202)

    async def receive(self, request: web.Request) -> web.Response:
        headers = request.headers
        if (request.content_length or 0) > LARGEST_BODY:
            return _refuse(request, 413, _TOO_LARGE)
        signature = headers.get("X-Hub-Signature-256")
        if signature is None:
            return _refuse(request, 401, "X-Hub-Signature-256 is missing; give the App a webhook secret")
        try:
            body = await request.read()
        except web.HTTPRequestEntityTooLarge:
            return _refuse(request, 413, _TOO_LARGE)
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
            return _refuse(request, 400, "the body was cut short")
        if not self._is_signed(body, signature):
            return _refuse(request, 401, "the signature does not match; check the webhook secret")

        event = headers.get("X-GitHub-Event")
        if not event:
            return _refuse(request, 400, "X-GitHub-Event is missing")
        try:
            if headers.get("Content-Type", "").lower().startswith(_FORM):
                body = _form_payload(body)
            delivery = self._route(event, _label(request, "X-GitHub-Delivery"), body, self._clock())
            await self._inbox.submit(delivery)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            return _refuse(request, 400, f"the body is malformed: {str(error)[:200]}")
        except sa.exc.DBAPIError as error:
            log.error("cannot store a webhook: %s", cause_of(error))
            return _refuse(request, 503, "the database is unavailable")
        self._accepted.inc()
        return web.Response(status=202)

    def _is_signed(self, body: bytes, signature: str) -> bool:
        digest = self._keyed.copy()
        digest.update(body)
        return signature.isascii() and hmac.compare_digest(f"sha256={digest.hexdigest()}", signature)


def _form_payload(body: bytes) -> bytes:
    payloads = parse_qs(body.decode(), errors="strict", max_num_fields=10).get("payload", [])
    if len(payloads) != 1:
        raise ValueError("a form needs one payload field; send JSON as application/json")
    return payloads[0].encode()


def _label(request: web.Request, header: str) -> str:
    return request.headers.get(header, "")[:_LONGEST_LABEL].encode(errors="replace").decode()


def _refuse(request: web.Request, status: int, reason: str) -> web.Response:
    metrics.WEBHOOKS.labels(status).inc()
    delivery, event = _label(request, "X-GitHub-Delivery"), _label(request, "X-GitHub-Event")
    log.warning(
        "webhook refused: %s", reason, extra={"status": status, "deliveries": [delivery], "event": event}
    )
    return web.Response(status=status, text=f"{reason}\n")
