"""`$label` and `$label.short` in an event's texts."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from msgspec.structs import replace

from bot.replay.events import Event
from bot.replay.fields import describe

AnyEvent = TypeVar("AnyEvent", bound=Event)

_REFERENCE = re.compile(r"\$(?P<escaped>\$?)(?P<words>[A-Za-z_][\w-]{0,99})(?P<short>\.short\b)?")


def expand(text: str, known: Collection[str], sha: Callable[[str], str]) -> str:
    """Raises KeyError for an unknown label. Capitals, as in `$HOME`, are text unless they are a label."""

    def substitute(match: re.Match[str]) -> str:
        if match["escaped"]:
            return match[0][1:]
        label = match["words"]
        if label in known:
            return sha(label)[: 7 if match["short"] else None]
        while "-" in label:  # `$a1-fix` is the label `a1`, then text
            label = label.rpartition("-")[0]
            if label in known:
                return sha(label) + match[0][1 + len(label) :]
        if label.isupper():
            return match[0]
        raise KeyError(match["words"])

    return _REFERENCE.sub(substitute, text)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple):
        return tuple(map_texts(item, change) for item in value)
    if isinstance(value, dict):
        return {change(key): map_texts(item, change) for key, item in value.items()}
    return value


def expand_event(event: AnyEvent, known: Collection[str], sha: Callable[[str], str]) -> AnyEvent:
    expanded = {
        field.attribute: map_texts(getattr(event, field.attribute), lambda text: expand(text, known, sha))
        for field in describe(type(event))
    }
    return replace(event, **expanded)
