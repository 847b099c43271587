"""The kinds of value in a scenario. Each alias carries the shape that reads it and what it must name."""

import re
from enum import Enum
from functools import cache
from typing import Annotated, Any, get_type_hints

from msgspec import Struct
from msgspec.structs import fields

from bot.plan.document import Node, Problems, quote
from bot.plan.shapes import Boolean, Choice, Key, ListOf, MapOf, Number, Record, Shape, Text

MAX_GENERATED = 200_000
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Names(Enum):
    """What a field refers to, which an earlier event or the scenario's settings must have introduced."""

    ACTOR = "person or App"
    PERSON = "person"
    COMMIT = "commit"
    PULL = "pull request"
    COMMENT = "comment"


class Verbatim(Shape, frozen=True):
    """Text in which white space counts, and which may be empty."""

    def read(self, node: Node, key: str, problems: Problems) -> str | None:
        if isinstance(node.value, str):
            return node.value
        problems.add(node.line, f"{quote(key)} must be text; put text that has a colon or brackets in quotes")
        return None


class Replacement(Shape, frozen=True):
    def _read(self, node: Node, key: str, problems: Problems) -> tuple[Any, ...]:
        if not isinstance(node.value, list) or len(node.value) != 2:
            raise ValueError("must be a list of two texts, [old, new]")
        return tuple(Verbatim().read(each, key, problems) for each in node.value)


class Duration(Shape, frozen=True):
    def _read(self, node: Node, key: str, problems: Problems) -> int:
        text = node.value.lower() if isinstance(node.value, str) else ""
        if not re.fullmatch(r"( *[0-9]{1,6} *[smhd]){1,4}", text):
            raise ValueError("must be a duration in s, m, h or d, such as `5h` or `1h30m`")
        return sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"([0-9]+) *([smhd])", text))


def _file_path(path: str) -> str:
    if {"", ".", "..", ".git"} & set(path.split("/")):
        raise ValueError(f"must be a path inside the repository, such as `src/a.py`, not {quote(path)}")
    return path


LOGIN = Text(
    "a login", r"@?[A-Za-z0-9][\w-]*(\[bot\])?", lambda text: text.strip("@").removesuffix("[bot]"), 60
)
NAME = Text("a name of letters, digits, `.`, `_` and `-`", r"(?a)[\w-][\w.-]*", limit=100)
LABEL = Text("a label of letters, digits, `_` and `-`", r"[A-Za-z_][\w-]*", limit=100)
PATH = Text("a path", clean=_file_path)
ACCESS = Choice(("none", "read", "write", "admin"))
_CONCLUSIONS = "success failure neutral cancelled skipped timed_out action_required stale startup_failure"
CONCLUSIONS = tuple(_CONCLUSIONS.split())

Flag = Annotated[bool, Boolean()]
MaybeFlag = Annotated[bool | None, Boolean()]
MaybeCount = Annotated[int | None, Number(0, 10**6)]
Line = Annotated[str, Text()]
Lines = Annotated[tuple[str, ...], ListOf(Text())]
Words = Annotated[str, Verbatim()]
Phrases = Annotated[tuple[str, ...], ListOf(Verbatim())]
Name = Annotated[str, NAME]
Revision = Annotated[str, Text("a branch or a label", r"[^\s~^:?*\[\\]+", limit=250)]
Paths = Annotated[tuple[str, ...], ListOf(PATH)]
Files = Annotated[dict[str, str], MapOf(PATH, Verbatim())]
NewLabel = Annotated[str, LABEL]
Actor = Annotated[str, LOGIN, Names.ACTOR]
Person = Annotated[str, LOGIN, Names.PERSON]
CommitLabel = Annotated[str, LABEL, Names.COMMIT]
PullLabel = Annotated[str, LABEL, Names.PULL]
CommentLabel = Annotated[str, LABEL, Names.COMMENT]


class Described(Struct, frozen=True):
    attribute: str
    key: str
    shape: Shape
    names: Names | None
    required: bool


@cache
def describe(kind: type[Struct]) -> tuple[Described, ...]:
    """The fields of a struct that a scenario can write."""
    hints = get_type_hints(kind, include_extras=True)
    return tuple(
        Described(field.name, field.name.rstrip("_"), notes[0], (*notes, None)[1], field.required)
        for field in fields(kind)
        if (notes := getattr(hints[field.name], "__metadata__", ()))
    )


def record(kind: type[Struct], short: str | None = None) -> Record:
    described = describe(kind)
    keys = f"It takes {', '.join(quote(each.key) for each in described)}"
    return Record({each.key: Key(each.shape, keys, each.required) for each in described}, short)
