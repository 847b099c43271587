"""The one YAML reader. Scalars stay text, every value knows its line, and size is bounded."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from typing import Any, NoReturn

import yaml
from msgspec import Struct

from bot.plan.model import Problem

MAX_BYTES = 512 * 1024
MAX_DEPTH = 40
MAX_VALUES = 50_000  # with aliases expanded
MAX_TEXT = 4 * MAX_BYTES  # likewise
MAX_PROBLEMS = 100

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_SYNTAX_HINTS = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^(<{7}|={7}|>{7})", "resolve the merge conflict"),
    (r"^```", "remove the Markdown code fence"),
    (r"\u00a0", "replace the no-break spaces on this line with plain ones"),
    (r"(^|[\s\[,])[*@`%]", 'put a value that starts with *, @, % or a backtick in quotes, as in "*.md"'),
    (r"[\w/]\[", 'put a value that has brackets in quotes, as in "api-agent[bot]"'),
    (r": .*: ", "put a value that has a colon in quotes"),
)


class Invalid(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(f"{p.file}:{p.line}: {p.message}" for p in self.problems))


class Problems:
    """Collects one file's errors, so that one edit can fix them all."""

    def __init__(self, file: str) -> None:
        self.file = file
        self._found: list[Problem] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, line: int, message: str) -> None:
        if len(self._found) == MAX_PROBLEMS:
            self.stop(line, f"stopped after {MAX_PROBLEMS} errors")
        self._found.append(Problem(self.file, line, message))

    def stop(self, line: int, message: str) -> NoReturn:
        """Reports an error past which nothing can be read."""
        raise Invalid([*self._sorted(), Problem(self.file, line, message)])

    def raise_if_any(self) -> None:
        if self._found:
            raise Invalid(self._sorted())

    def _sorted(self) -> list[Problem]:
        return sorted(dict.fromkeys(self._found), key=lambda problem: problem.line)


class Node(Struct, frozen=True):
    value: "str | list[Node] | dict[str, Node]"
    line: int  # of its key, where it has one
    bare: bool = False  # a scalar written without quotes

    @property
    def is_null(self) -> bool:
        return self.bare and self.value in ("", "~", "null", "Null", "NULL")

    def plain(self, *, typed: bool = False) -> Any:
        """Lists, dicts and text. With `typed`, bare scalars that spell JSON's other values become those."""
        if isinstance(self.value, list):
            return [item.plain(typed=typed) for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.plain(typed=typed) for key, item in self.value.items()}
        if not (typed and self.bare):
            return self.value
        if self.is_null:
            return None
        if number := _JSON_NUMBER.fullmatch(self.value):
            return float(self.value) if number[2] or number[3] else int(self.value)
        return {"true": True, "false": False}.get(self.value.lower(), self.value)


def quote(text: str) -> str:
    """A user's text, fit for a one-line message."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text[:80])
    return "`" + shown.replace("`", "'") + ("..." if len(text) > 80 else "") + "`"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    word = word[:100].lower()
    # difflib is quadratic in a word's length, so it sees only the choices with the most similar letters.
    letters = Counter(word)
    likely = nsmallest(5, by_lower, key=lambda each: len(each) - 2 * (letters & Counter(each)).total())
    close = get_close_matches(word, likely, n=1)
    return by_lower[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: "; did you mean `x`?", or what there is to choose from."""
    known = list(choices)
    if close := nearest(word, known):
        return f"; did you mean {quote(close)}?"
    more = ", ..." if len(known) > 20 else ""
    return f"; expected one of {', '.join(map(quote, known[:20]))}{more}" if known else ""


def read_document(data: bytes, problems: Problems) -> Node | None:
    """A file's only document, or None if it is empty."""
    documents = read_documents(data, problems)
    if len(documents) > 1:
        problems.stop(documents[1].line, "a second YAML document starts here; remove the `---` above it")
    return documents[0] if documents else None


def read_documents(data: bytes, problems: Problems) -> list[Node]:
    """Raises Invalid if the file cannot be parsed. Lesser errors, such as a repeated key, are only added."""
    if len(data) > MAX_BYTES:
        problems.stop(1, f"the file is larger than the limit of {MAX_BYTES // 1024} KiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        problems.stop(data.count(b"\n", 0, error.start) + 1, "the file is not UTF-8; save it as UTF-8")
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]", text):
        line = text.count("\n", 0, control.start()) + 1
        problems.stop(line, f"remove the control character {quote(control[0])}, and save the file as UTF-8")
    try:
        return list(_Composer(yaml.parse(text, _LOADER), problems).documents())
    except yaml.MarkedYAMLError as error:
        problems.stop(*_explain(error, text.splitlines()))


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    message = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != index:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    # The parser notices this one only on the next line.
    for number, line in enumerate(lines[: index + 1], 1):
        if re.match(r"[ -]*\w+:\u00a0", line):
            return number, "not valid YAML: replace the no-break space after the colon with a plain one"
    hints = (hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, lines[index][:500]))
    return index + 1, f"{message}; {next(hints, 'check the indentation, brackets and quotes')}"


class _Composer:
    """Builds nodes from the parser's events, so that a limit stops the work as soon as it is passed."""

    def __init__(self, events: Iterator[Any], problems: Problems) -> None:
        self._events = events
        self._problems = problems
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}  # with its values, text and height
        self._values = self._text = self._deepest = 0

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                node = self._node(next(self._events), 0)
                if not node.is_null:
                    yield node

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            self._problems.add(line, f"YAML reads {quote(event.tag)} as a tag; put the value in quotes")
        values, text, deepest = self._values, self._text, self._deepest
        self._deepest = depth
        if isinstance(event, yaml.ScalarEvent):
            self._spend(line, 1, len(event.value), depth)
            node = Node(event.value, line, bare=not event.style and not event.tag)
        else:
            self._spend(line, 1, 0, depth)
            children = self._children(depth + 1)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(list(children) if is_list else self._mapping(children), line)
        if event.anchor:
            cost = (self._values - values, self._text - text, self._deepest - depth)
            self._anchors[event.anchor] = (node, *cost)
        self._deepest = max(deepest, self._deepest)
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth)

    def _mapping(self, children: Iterator[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(children, children, strict=True):
            if not isinstance(key.value, str):
                self._problems.add(key.line, "a key must be text; put it in quotes")
            elif key.value in own:
                first = own[key.value].line
                self._problems.add(key.line, f"repeated key {quote(key.value)}; it is also on line {first}")
            else:
                own[key.value] = Node(value.value, key.line, value.bare)
        if merge := own.pop("<<", None):
            for source in merge.value if isinstance(merge.value, list) else [merge]:
                if isinstance(source.value, dict):
                    merged = source.value | merged
                else:
                    self._problems.add(merge.line, "`<<` merges mappings only, as in `<<: *defaults`")
        return merged | own

    def _alias(self, name: str, line: int, depth: int) -> Node:
        if name not in self._anchors:
            self._problems.stop(
                line,
                f"{quote('*' + name)} refers to no finished anchor; if it is a pattern, put it in quotes",
            )
        node, values, text, height = self._anchors[name]
        self._spend(line, values, text, depth + height)
        return Node(node.value, line, node.bare)

    def _spend(self, line: int, values: int, text: int, depth: int) -> None:
        self._values += values
        self._text += text
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self._problems.stop(line, f"values are nested deeper than the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES or self._text > MAX_TEXT:
            self._problems.stop(
                line,
                f"the file is too large with its aliases expanded: the limit is {MAX_VALUES:,} values "
                f"and {MAX_TEXT // 1024**2} MiB of text",
            )
