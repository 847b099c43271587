"""Cursor paging, with GitHub's bounds."""

from base64 import b64decode, b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import msgspec

from bot.sandbox.graphql.errors import Problem

PAGE_LIMIT = 100
Position = tuple[float, ...]


class Connection:
    """Items in their order, of which only the page asked for is passed through `view`.

    With `position`, which must rise along the items, a cursor keeps its place when items before it go.
    """

    def __init__(
        self,
        items: Sequence[Any],
        view: Callable[[Any], object] = lambda item: item,
        *,
        position: Callable[[Any], Position] | None = None,
        edge: Callable[[Any], dict[str, object]] = lambda item: {},
        total: int | None = None,
    ) -> None:
        self._items, self._view, self._position, self._edge = items, view, position, edge
        self.filtered_count = len(items)
        self.total_count = len(items) if total is None else total

    def paged(
        self,
        name: str,
        first: int | None = None,
        last: int | None = None,
        after: str | None = None,
        before: str | None = None,
    ) -> "Connection":
        if first is not None and last is not None:
            raise Problem(
                "INVALID_PAGINATION",
                f"Passing both `first` and `last` to paginate the `{name}` connection is not supported.",
            )
        for argument, size in (("first", first or 0), ("last", last or 0)):
            if size < 0:
                raise Problem(
                    "INVALID_PAGINATION", f"`{argument}` on the `{name}` connection cannot be less than zero."
                )
            if size > PAGE_LIMIT:
                raise Problem(
                    "EXCESSIVE_PAGINATION",
                    f"Requesting {size} records on the `{name}` connection "
                    f"exceeds the `{argument}` limit of {PAGE_LIMIT} records.",
                )
        every = range(len(self._items))
        start = bisect_right(every, _decode(after), key=self._position_of) if after else 0
        stop = bisect_left(every, _decode(before), key=self._position_of) if before else len(every)
        between = every[start:stop]
        self._page = between[:first] if last is None else between[max(len(between) - last, 0) :]
        return self

    def _position_of(self, index: int) -> Position:
        return self._position(self._items[index]) if self._position else (index,)

    def _cursor(self, index: int) -> str:
        return b64encode(msgspec.msgpack.encode(self._position_of(index))).decode()

    @cached_property
    def nodes(self) -> list[object]:
        return [self._view(self._items[index]) for index in self._page]

    @property
    def edges(self) -> list[dict[str, object]]:
        return [
            {"cursor": self._cursor(index), "node": node, **self._edge(self._items[index])}
            for index, node in zip(self._page, self.nodes, strict=True)
        ]

    @property
    def page_info(self) -> dict[str, object]:
        page = self._page
        return {
            "hasPreviousPage": page.start > 0,
            "hasNextPage": page.stop < len(self._items),
            "startCursor": self._cursor(page[0]) if page else None,
            "endCursor": self._cursor(page[-1]) if page else None,
        }


def ordered(items: Iterable[Any], by: Callable[[Any], float], direction: str) -> Connection:
    """Entities in an order, with their ids to break ties."""
    sign = -1 if direction == "DESC" else 1

    def position(item: Any) -> Position:
        return sign * by(item), sign * item.id

    return Connection(sorted(items, key=position), position=position)


def by_id(items: Sequence[Any]) -> Connection:
    """Entities that are oldest first already."""
    return Connection(items, position=lambda item: (item.id,))


def _decode(cursor: str) -> Position:
    try:
        return msgspec.msgpack.decode(b64decode(cursor, validate=True), type=Position)
    except (ValueError, msgspec.DecodeError):
        raise Problem(
            "INVALID_CURSOR_ARGUMENTS", f"`{cursor}` does not appear to be a valid cursor."
        ) from None
