"""Sentences as typed spans, so that every surface can keep users' text from becoming markup."""

import re
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

LONGEST_SPAN = 400
LONGEST_URL = 600
MOST_IN_A_SENTENCE = 8

_HANDLE = re.compile(r"[A-Za-z0-9][\w-]*(/[\w.-]+)?", re.ASCII)


class Span(Struct, frozen=True, omit_defaults=True):
    """`words` are ours. `code` is a path, name or id, and `quote` someone's prose. A `mention` notifies."""

    kind: Literal["words", "code", "quote", "mention"]
    text: str
    url: str = ""  # empty, or http(s)


Text = tuple[Span, ...]
Part = Text | str | int


def visible(text: str) -> str:
    """Spells out line breaks, terminal escapes, direction overrides and whatever else does not print."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or _is_spelling(before, each) else ascii(each)[1:-1]
        for before, each in pairwise(f" {text}")
    )


def _is_spelling(before: str, each: str) -> bool:
    """Persian, Indic scripts and emoji are written with zero-width joiners."""
    return each in "\u200c\u200d" and not before.isascii()


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def web_address(url: str) -> str:
    usable = url.startswith(("https://", "http://")) and len(url) <= LONGEST_URL and url.isprintable()
    return url if usable else ""


def code(text: str, url: str = "") -> Text:
    shown = clip(visible(text[: LONGEST_SPAN + 1]), LONGEST_SPAN)
    return (Span("code", shown if shown.strip() else f'"{shown}"', web_address(url)),)


def quote(text: str, length: int = LONGEST_SPAN) -> Text:
    return (Span("quote", clip(visible(" ".join(text.split())), length)),)


def mention(handle: str) -> Text:
    return (Span("mention", f"@{handle}"),) if _HANDLE.fullmatch(handle[:LONGEST_SPAN]) else code(handle)


def link(words: str, url: str) -> Text:
    return (Span("words", words, web_address(url)),)


def short(commit: str) -> str:
    return commit[:7]


def moment(at: float) -> Text:
    return say(time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at)))


def say(template: str, *parts: Part) -> Text:
    """Fills each `{}` of our own sentence. A bare string is taken for a user's, and becomes code."""
    spans: list[Span] = []
    for words, part in zip(template.split("{}"), (*parts, ()), strict=True):
        pieces = enumerate(words.split("`"))
        spans += [Span("code" if index % 2 else "words", piece) for index, piece in pieces if piece]
        spans += _as_text(part)
    return tuple(spans)


def _as_text(part: Part) -> Text:
    if isinstance(part, int):
        return (Span("words", f"{part:,}"),)
    return code(part) if isinstance(part, str) else part


def joined(parts: Iterable[Part], separator: str) -> Text:
    spans: list[Span] = []
    for part in parts:
        spans += (Span("words", separator), *_as_text(part)) if spans else _as_text(part)
    return tuple(spans)


def listed(parts: Iterable[Part], last: str = "and", most: int = MOST_IN_A_SENTENCE) -> Text:
    """`a`, `b` and `c`; or `a`, `b` and 40 more."""
    each = list(dict.fromkeys(parts))
    if len(each) > most:
        each[most:] = [say("{} more", len(each) - most)]
    if len(each) < 2:
        return joined(each, "")
    return joined([joined(each[:-1], ", "), each[-1]], f" {last} ")


def agree(things: Sequence[object] | int, one: str, many: str) -> Text:
    """The words that agree in number with `things`."""
    return say(one if (things if isinstance(things, int) else len(set(things))) == 1 else many)


def plain(text: Text) -> str:
    return "".join(span.text for span in text)
