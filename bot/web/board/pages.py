"""Templates, static files, and the headers that every answer carries."""

import hashlib
import time
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
from aiohttp import web
from markupsafe import Markup, escape
from yarl import URL

from bot.clock import Clock
from bot.ledger.words import duration
from bot.render.explain import standing
from bot.render.text import Text, clip, moment, plain, short, visible, web_address
from bot.render.words.plan import problem_line
from bot.settings import Settings

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
STATIC_TYPES = {"board.css": "text/css", "icon.svg": "image/svg+xml"}


def sentence(text: Text) -> Markup:
    parts = []
    for span in text:
        html = str(escape(span.text))
        if span.kind == "code":
            html = f"<code>{html}</code>"
        elif span.kind != "words":
            html = f"<bdi>{html}</bdi>"
        parts.append(f'<a href="{escape(span.url)}">{html}</a>' if web_address(span.url) else html)
    return Markup("".join(parts))


def _printable(value: object) -> object:
    """No name can reorder or hide the text around it."""
    return visible(value) if type(value) is str else value


@cache
def _static(name: str) -> bytes:
    return (files(__package__) / "static" / name).read_bytes()


@cache
def _static_path(name: str) -> str:
    return f"/static/{name}?{hashlib.sha256(_static(name)).hexdigest()[:12]}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    sentence=sentence,
    short=short,
    clip=clip,
    duration=duration,
    standing=standing,
    address=web_address,
    problem_line=problem_line,
    segment=lambda text: quote(text, safe=""),
    label=lambda name: name.replace("_", " ").capitalize(),
    moment=lambda at: plain(moment(at)),
    iso=lambda at: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at)),
)
_TEMPLATES.globals["static"] = _static_path


class Pages:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._clock = clock
        # Where a proxy serves the board under a path, and strips that path.
        self.root = URL(settings.public_url or "").raw_path.rstrip("/")

    def render(self, template: str, status: int = 200, /, **values: Any) -> web.Response:
        context = {"root": self.root, "now": self._clock(), "login": None, "account": None} | values
        html = _TEMPLATES.get_template(template).render(context)
        return web.Response(status=status, text=html, content_type="text/html", headers=HEADERS)

    def message(
        self, status: int, title: str, text: str, link: tuple[str, str], **values: Any
    ) -> web.Response:
        return self.render("message.html", status, title=title, text=text, link=link, **values)

    def redirect(self, location: str | URL) -> web.Response:
        return web.Response(status=303, headers=HEADERS | {"Location": str(location)})

    async def static(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if name not in STATIC_TYPES:
            raise web.HTTPNotFound
        # During an upgrade, an old process must not have its file kept under the new address.
        current = request.path_qs == _static_path(name)
        headers = HEADERS | ({"Cache-Control": "public, max-age=31536000, immutable"} if current else {})
        return web.Response(body=_static(name), content_type=STATIC_TYPES[name], headers=headers)
