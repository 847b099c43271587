"""Finds the wording of a finding or a note by its class, and gathers like ones."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from bot.judge.verdict import Verdict
from bot.render.explanation import MOST_DETAILS, Item, Remark
from bot.render.text import Text

Value = TypeVar("Value")
Words = TypeVar("Words")
One = Callable[[Value, Verdict], Words]
Several = Callable[[list[Value], Verdict], Words]


class Phrasebook(Generic[Words]):
    def __init__(self) -> None:
        self._wordings: dict[type, tuple[Callable[[Any], Hashable], Several[Any, Words]]] = {}

    def __contains__(self, kind: type) -> bool:
        return kind in self._wordings

    def each(self, kind: type[Value]) -> Callable[[One[Value, Words]], None]:
        def enter(wording: One[Value, Words]) -> None:
            self._wordings[kind] = (id, lambda values, verdict: wording(values[0], verdict))

        return enter

    def together(
        self, kind: type[Value], by: Callable[[Value], Hashable] = lambda _: None
    ) -> Callable[[Several[Value, Words]], None]:
        """The wording is given all values of the class for which `by` is equal."""

        def enter(wording: Several[Value, Words]) -> None:
            self._wordings[kind] = (by, wording)

        return enter

    def gather(self, values: Iterable[Value]) -> list[list[Value]]:
        """Each group stands where its first member stood."""
        groups: dict[tuple[type, Hashable], list[Value]] = {}
        for value in values:
            by, _ = self._wordings[type(value)]
            groups.setdefault((type(value), by(value)), []).append(value)
        return list(groups.values())

    def word(self, group: list[Any], verdict: Verdict) -> Words:
        _, wording = self._wordings[type(group[0])]
        return wording(group, verdict)


FINDINGS = Phrasebook[Item]()
NOTES = Phrasebook[Remark]()


def details(values: Sequence[Value], word: Callable[[Value], Text]) -> dict[str, Any]:
    """The `details` and `more_details` of an item or a remark."""
    shown = tuple(word(value) for value in values[:MOST_DETAILS])
    return {"details": shown, "more_details": len(values) - len(shown)}
