"""Spans as GitHub-flavoured Markdown."""

import re
from itertools import groupby
from urllib.parse import quote

from bot.render.text import Span, Text, visible

# A backslash stops markup, but not GitHub's mentions, references, emoji or autolinks; a code span stops them
# all. So in prose, every word but the plainest goes into one.
_PLAIN_WORD = re.compile(r"""[("']?[^\W_]+(?:['\u2019-][^\W\d_]+)*[)"',.;:?!]*""")
_CODE_WORD = re.compile(r"\(?`[^`]+`[),.;:?!]*")
_WORD = re.compile(rf"{_CODE_WORD.pattern}(?!\S)|\S+")
_COMMIT_OR_TICKET = re.compile(r"[0-9a-f]{7}|[a-z]{3}\d{3}", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d+)([.)])")


def inline(text: Text) -> str:
    return "".join(map(_span, text))


def cell(text: Text) -> str:
    return inline(text).replace("|", "\\|")


def _backticks(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def code_span(text: str) -> str:
    ticks = _backticks(text, 1)
    padding = " " if text.strip("` ") != text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(text: str, language: str = "text") -> str:
    text = "\n".join(map(visible, text.split("\n")))
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _is_plain(word: str) -> bool:
    if _CODE_WORD.fullmatch(word):
        return True
    return bool(_PLAIN_WORD.fullmatch(word)) and not _COMMIT_OR_TICKET.search(word)


def _as_code(words: str) -> str:
    """The sentence's own full stop or comma stays outside."""
    ends_clause = re.search(r"\w[.,]$", words)
    return code_span(words[:-1]) + words[-1] if ends_clause else code_span(words)


def _prose(text: str) -> str:
    runs = ((plain, " ".join(words)) for plain, words in groupby(_WORD.findall(text), _is_plain))
    return _LIST_MARKER.sub(r"\1\\\2", " ".join(run if plain else _as_code(run) for plain, run in runs))


def _span(span: Span) -> str:
    shown = (
        code_span(span.text)
        if span.kind == "code"
        else _prose(span.text)
        if span.kind == "quote"
        else span.text
    )
    return f"[{shown}]({quote(span.url, safe=':/?#&=%+,;')})" if span.url else shown
