"""The trailers with which a commit joins a plan."""

import re
from collections.abc import Container, Iterator

from msgspec import Struct

# Change ids and step names reach shell commands, branch names and trailers unquoted.
NAME = r"[A-Za-z0-9](?:[A-Za-z0-9_-]|\.(?!\.)){0,99}"
COMMIT = r"[0-9a-fA-F]{7,40}"
MAX_VALUE = 200

_TRAILER = re.compile(r"(change|step|workspace|run|role)[ \t]*:(.*)", re.IGNORECASE | re.ASCII)


class Pin(Struct, frozen=True):
    change: str
    commit: str
    step: str | None = None
    workspace: str | None = None
    run: str | None = None
    role: str | None = None


class NoChange(Struct, frozen=True):
    """`Change: none`."""


class BadPin(Struct, frozen=True):
    line: str
    reason: str


class _Trailer(Struct, frozen=True):
    key: str
    value: str
    line: str
    paragraph: int


def find_pin(
    message: str, known_changes: Container[str], *, has_subject: bool = True
) -> Pin | NoChange | BadPin | None:
    """The last pin in a commit message, or with `has_subject=False` in a description."""
    trailers = list(_trailers(message, has_subject))
    pins = [
        (index, pin)
        for index, trailer in enumerate(trailers)
        if trailer.key == "change" and (pin := _read_change(trailer, known_changes))
    ]
    if not pins:
        return None
    index, pin = pins[-1]
    if not isinstance(pin, Pin):
        return pin
    # A squashed message may hold another change's trailers too. A repeated pin keeps the earlier ones.
    mixed = any(isinstance(other, Pin) and other.change != pin.change for _, other in pins)
    return _complete(pin, trailers[index if mixed else 0 :], trailers[index].paragraph)


def _trailers(message: str, has_subject: bool) -> Iterator[_Trailer]:
    paragraph = 0
    for raw in message.lstrip().split("\n")[has_subject:]:
        line = raw.strip()
        if not line:
            paragraph += 1
        elif match := _TRAILER.fullmatch(line):
            value = re.split(r"\s#(?:\s|$)", match[2], maxsplit=1)[0].strip()
            yield _Trailer(match[1].lower(), value, line[:MAX_VALUE], paragraph)


def _read_change(trailer: _Trailer, known_changes: Container[str]) -> Pin | NoChange | BadPin | None:
    if trailer.value.lower() == "none":
        return NoChange()
    change, at, commit = trailer.value.partition("@")
    if not at:
        words = (word.rstrip(".") for word in re.findall(r"[\w.-]+", change))
        known = next((word for word in words if word in known_changes), None)
        return BadPin(trailer.line, f"it names no commit of the plan after {known}@") if known else None
    if not re.fullmatch(NAME, change):
        return BadPin(trailer.line, "the text before the @ is not a change id")
    if not re.fullmatch(COMMIT, commit):
        return BadPin(trailer.line, "the text after the @ is not a commit id of 7 to 40 hex digits")
    return Pin(change, commit.lower())


def _complete(pin: Pin, trailers: list[_Trailer], paragraph: int) -> Pin | BadPin:
    """Adds the optional trailers. Those beside the pin win; elsewhere, "Run: make test" is prose."""
    chosen = {each.key: each for each in trailers if len(each.value.split()) == 1}
    chosen |= {each.key: each for each in trailers if each.paragraph == paragraph and each.value}
    del chosen["change"]
    for key, trailer in chosen.items():
        if key == "step" and not re.fullmatch(NAME, trailer.value):
            return BadPin(
                trailer.line, "a step's name has only letters, digits, dots, dashes and underscores"
            )
        if len(trailer.value) > MAX_VALUE or not trailer.value.isprintable():
            return BadPin(trailer.line, f"its value must be at most {MAX_VALUE} printable characters")
    return Pin(pin.change, pin.commit, **{key: trailer.value for key, trailer in chosen.items()})
