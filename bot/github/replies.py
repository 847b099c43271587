"""What a reply from GitHub means. No I/O."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from gidgethub import sansio

from bot.github.errors import InstallationGone, NotFound, Refused

RATE_LIMIT = re.compile(r"rate limit|abuse detection|submitted too quickly", re.IGNORECASE)
# GraphQL errors that are an answer about one field. Any other may hide data that exists.
ANSWERS = {"NOT_FOUND", "FORBIDDEN", "UNPROCESSABLE"}
BAD_QUERIES = {
    "EXCESSIVE_PAGINATION",
    "FORBIDDEN",
    "INSUFFICIENT_SCOPES",
    "MAX_NODE_LIMIT_EXCEEDED",
    "MISSING_PAGINATION_BOUNDARIES",
}


class Reply(msgspec.Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Page(msgspec.Struct, frozen=True):
    data: Any
    next_url: str | None


class GraphReply(msgspec.Struct, frozen=True):
    data: dict[str, Any]
    errors: list[dict[str, Any]]


class Glitch(Exception):
    """A failure that the same request may not meet again."""


class OverLimit(Exception):
    """GitHub turned the request away because of a primary or secondary limit."""


class _GraphBody(msgspec.Struct, frozen=True):
    data: dict[str, Any] | msgspec.UnsetType | None = msgspec.UNSET
    errors: list[dict[str, Any]] = []


class _ErrorBody(msgspec.Struct, frozen=True):
    message: str
    errors: list[str | dict[str, Any]] | str | None = None


def read_bytes(reply: Reply, request: str) -> bytes:
    """The body of a successful reply. `request` names the call in messages."""
    if 200 <= reply.status < 300:
        return reply.body
    explanation = _explanation(reply.body)
    message = f"GitHub answered {reply.status} to {request}" + (f": {explanation}" if explanation else "")
    if reply.status >= 500 or reply.status == 408:
        raise Glitch(message)
    if _reports_limit(reply, explanation):
        raise OverLimit
    if reply.status == 404:
        raise NotFound(message)
    if reply.status == 403 and re.search(r"installation.*suspended", explanation, re.IGNORECASE):
        raise InstallationGone(message)
    raise Refused(reply.status, message)


def read_page(reply: Reply, request: str) -> Page:
    body = read_bytes(reply, request)
    try:
        data, _, next_url = sansio.decipher_response(200, reply.headers, body)
    except ValueError:
        raise Glitch(f"GitHub's answer to {request} was cut short or garbled") from None
    # A proxy's error page, or nothing at all, must not be taken for an empty list.
    if isinstance(data, str) or (data is None and reply.status == 200):
        raise Glitch(f"GitHub's answer to {request} was not JSON")
    return Page(data, next_url)


def read_graph(reply: Reply, request: str) -> GraphReply:
    try:
        body = msgspec.json.decode(read_bytes(reply, request), type=_GraphBody)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Glitch(f"GitHub's answer to {request} was cut short or garbled") from None
    for error in body.errors:
        kind, text = str(error.get("type")), str(error.get("message"))
        if kind in ANSWERS and error.get("path"):
            continue
        if kind.startswith("RATE_LIMIT") or RATE_LIMIT.search(text):
            raise OverLimit
        if kind in BAD_QUERIES or (body.data is msgspec.UNSET and "locations" in error):
            raise Refused(400, f"GitHub refused {request}: {text}")
        raise Glitch(f"GitHub could not finish {request}: {text}")
    if not body.data and not body.errors:
        raise Glitch(f"GitHub's answer to {request} held no data")
    return GraphReply(body.data or {}, body.errors)


def _reports_limit(reply: Reply, explanation: str) -> bool:
    if reply.status == 403:
        spent = reply.headers.get("x-ratelimit-remaining") == "0"
        return spent or "retry-after" in reply.headers or bool(RATE_LIMIT.search(explanation))
    # Creating comments too fast is reported as a failed validation.
    return reply.status == 429 or (reply.status == 422 and "submitted too quickly" in explanation)


def _explanation(body: bytes) -> str:
    try:
        error = msgspec.json.decode(body, type=_ErrorBody)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ""
    listed = [error.errors] if isinstance(error.errors, str) else error.errors or []
    details = [
        each if isinstance(each, str) else each.get("message") or f"{each.get('field')} {each.get('code')}"
        for each in listed
    ]
    return f"{error.message} ({'; '.join(details)})" if details else error.message
