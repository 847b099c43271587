"""The route table, and what a REST handler is given."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar
from urllib.parse import unquote

import msgspec
from yarl import URL

from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal, not_found
from bot.sandbox.exchange import Exchange
from bot.sandbox.limits import Limits
from bot.sandbox.model import Account, App, Json, Pull, Repo
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import World

T = TypeVar("T")
REQUIRED: Any = object()
_MAY_HOLD_SLASHES = ("ref", "branch", "basehead", "path", "tree_sha")


@dataclass
class Call:
    world: World
    caller: Caller
    exchange: Exchange
    params: dict[str, str]
    url: URL
    limits: Limits
    webhooks: Webhooks

    @property
    def query(self) -> dict[str, str]:
        return self.exchange.query

    @property
    def actor(self) -> Account:
        if self.caller.account is None:
            raise Refusal(401, "Requires authentication")
        return self.caller.account

    @property
    def app(self) -> App:
        """The App whose JWT this is."""
        return found(self.caller.app)

    @property
    def repo(self) -> Repo:
        if repo := self.world.find_repo(f"{self.params['owner']}/{self.params['repo']}"):
            return repo
        raise not_found()

    @property
    def pull(self) -> Pull:
        return found(
            self.repo.pulls.get(
                self.number("pull_number" if "pull_number" in self.params else "issue_number")
            )
        )

    def number(self, name: str) -> int:
        return _whole_number(self.params[name]) or 0

    def entity(self, name: str, kind: type[T], home: Callable[[T], Repo]) -> T:
        """What the id in the path names, provided that it belongs to the repository in the path."""
        entity = self.world.by_id.get(self.number(name))
        if isinstance(entity, kind) and home(entity) is self.repo:
            return entity
        raise not_found()

    def field(self, name: str, kind: Any, default: Any = REQUIRED) -> Any:
        body = self.exchange.body or {}
        if not isinstance(body, dict):
            raise Refusal(400, "Body should be a JSON object")
        if name not in body and default is REQUIRED:
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        try:
            return msgspec.convert(body[name], kind) if name in body else default
        except msgspec.ValidationError as error:
            raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}': {error}.") from error

    def wants_raw(self) -> bool:
        return ".raw" in self.exchange.headers.get("accept", "")

    def answer(self, status: int, body: T) -> T:
        self.exchange.status = status
        return body

    def page_size(self, default: int = 30, most: int = 100) -> int:
        return min(_whole_number(self.query.get("per_page", "")) or default, most)

    @property
    def page_number(self) -> int:
        return _whole_number(self.query.get("page", "")) or 1

    def page(self, items: Sequence[T], size: int | None = None) -> Sequence[T]:
        size, number = size or self.page_size(), self.page_number
        last = -(-len(items) // size)
        if number > 1:
            self._link(prev={"page": number - 1}, first={"page": 1})
        if number < last:
            self._link(next={"page": number + 1}, last={"page": last})
        return items[(number - 1) * size : number * size]

    def cursor_page(self, items: Sequence[T], parameter: str, key: Callable[[T], int]) -> Sequence[T]:
        """Paging that goes on from the last item seen, and ignores `page`."""
        start, size = 0, self.page_size()
        if cursor := self.query.get(parameter):
            start = next((index + 1 for index, item in enumerate(items) if f"v1_{key(item)}" == cursor), 0)
            if not start:
                raise Refusal(422, "Invalid cursor")
        if start + size < len(items):
            self._link(next={parameter: f"v1_{key(items[start + size - 1])}"})
        return items[start : start + size]

    def counted(self, key: str, items: Sequence[T], shape: Callable[[T], Json]) -> Json:
        return {"total_count": len(items), key: [shape(item) for item in self.page(items)]}

    def _link(self, **relations: Json) -> None:
        headers = self.exchange.reply_headers
        links = [f'<{self.url.update_query(query)}>; rel="{name}"' for name, query in relations.items()]
        headers["link"] = ", ".join(filter(None, [headers.get("link"), *links]))


def found(value: T | None) -> T:
    if value is None:
        raise not_found()
    return value


def _whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


Handler = Callable[[Call], Any]


@dataclass
class Route:
    method: str
    template: str
    handler: Handler
    needs: tuple[str, ...]  # any one of these permissions: read for a GET, otherwise write
    identity: Literal["token", "jwt", "any"]
    status: int
    pattern: re.Pattern[str] = field(init=False)

    def __post_init__(self) -> None:
        def group(match: re.Match[str]) -> str:
            return f"(?P<{match[1]}>{'.+' if match[1] in _MAY_HOLD_SLASHES else '[^/]+'})"

        self.pattern = re.compile(
            re.sub(r"{(\w+)}", group, self.template).replace("/(?P<path>.+)", "/?(?P<path>.*)")
        )


ROUTES: list[Route] = []


def route(
    line: str, *needs: str, identity: Literal["token", "jwt", "any"] = "token", status: int = 200
) -> Callable[[Handler], Handler]:
    """Register a handler. In `line`, `~` stands for /repos/{owner}/{repo}."""

    def register(handler: Handler) -> Handler:
        method, template = line.replace("~", "/repos/{owner}/{repo}").split()
        ROUTES.append(Route(method, template, handler, needs or ("metadata",), identity, status))
        # Most specific first, so that `commits/{ref}` does not swallow `commits/{ref}/status`.
        ROUTES.sort(key=lambda each: -each.template.count("/"))
        return handler

    return register


def find_route(method: str, path: str) -> tuple[Route, dict[str, str]] | None:
    for each in ROUTES:
        if each.method == method and (match := each.pattern.fullmatch(path)):
            return each, {name: unquote(value) for name, value in match.groupdict().items()}
    return None
