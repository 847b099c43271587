"""The kinds of text that plans are made of: names, logins, commits, paths and patterns."""

import re

from bot.plan import pin
from bot.plan.document import quote
from bot.plan.globs import parse_rule
from bot.plan.shapes import Text

MAX_PATTERN_PARTS = 32
MAX_WILDCARDS = 16

_LOGIN = r"[A-Za-z0-9][A-Za-z0-9_-]*"
# Each of these is a valid gitignore line that would quietly match nothing of what was meant.
_MISTAKES = (
    (r"(?<!\\)\{[^{}]*,[^{}]*\}", "gitignore has no `{a,b}`; write one pattern for each"),
    (r"(?<!\\)[,;] | - ", "it looks like several patterns; write them as a list, or escape with `\\`"),
    (r"^!?[\u2018\u201c]", "use straight quotes"),
    (r"^! ", "remove the space after `!`"),
    (r"(^|/)\[+[A-Za-z_.]{2,}\]+(/|$)", "`[...]` matches one character; for the name itself write `\\[`"),
)


def _one_line(text: str) -> str:
    if not text.replace("\u200d", "").isprintable():  # the joiner is part of many emoji
        raise ValueError(f"must be one line with no invisible characters, not {quote(text)}")
    return text


def _pattern(text: str) -> str:
    _one_line(text)
    try:
        for mistake, advice in _MISTAKES:
            if re.search(mistake, text):
                raise ValueError(advice)
        if text.count("/") >= MAX_PATTERN_PARTS:
            raise ValueError(f"it has more than the limit of {MAX_PATTERN_PARTS} parts")
        if sum(map(text.count, "*?[")) > MAX_WILDCARDS:
            raise ValueError(f"it has more than the limit of {MAX_WILDCARDS} wildcards")
        parse_rule(text, grant=False)
    except ValueError as error:
        raise ValueError(f"has the bad pattern {quote(text)}: {error}") from None
    return text


def _path(text: str) -> str:
    if "*" in text or {"", ".", ".."} & set(_one_line(text).split("/")):
        raise ValueError(f"must be one file's path from the repository's root, not {quote(text)}")
    return text


def _branch(text: str) -> str:
    if re.search(r"^[-/]|^refs/|[ ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|([./]|\.lock)$", _one_line(text)):
        raise ValueError(f"must be a branch's name, such as `release/2.x`, not {quote(text)}")
    return text


def _account(text: str) -> str:
    return text.removeprefix("@").lower()


PROSE = Text(clean=lambda text: text.replace("\u00a0", " "))
LABEL = Text(clean=_one_line, limit=255)
NAME = Text("a name of letters, digits, `.`, `-` and `_` that starts with a letter or digit", pin.NAME)
COMMIT = Text("a commit id of 7 to 40 hex digits", pin.COMMIT, str.lower)
BRANCH = Text("a branch's name", clean=_branch, limit=255)
PATTERN = Text("a path pattern", clean=_pattern, limit=500)
PATH = Text("a file's path", clean=_path)
REPO = Text("a repository's name without its owner", r"(?!\.+$)[A-Za-z0-9_.-]+", str.lower, limit=100)
LOGIN = Text(
    "a login, such as `octocat` or `api-agent[bot]`", rf"@?{_LOGIN}(\[[Bb][Oo][Tt]\])?", _account, 100
)
OWNER = Text(
    "a team's slug (`leads` or `acme/leads`) or a login",
    rf"@?{_LOGIN}(/[A-Za-z0-9_.-]+|\[[Bb][Oo][Tt]\])?",
    _account,
    limit=200,
)
APP = Text("an App's slug", LOGIN.pattern, lambda text: _account(text).removesuffix("[bot]"), limit=100)
