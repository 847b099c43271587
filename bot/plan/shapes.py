"""Describes a file format once, for both reading it and publishing its JSON Schema.

`read` reports what is wrong and returns None for it, so that the rest of the file is still checked.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from bot.plan.document import Node, Problems, nearest, quote, suggest

Schema = dict[str, Any]


class Shape(Struct, frozen=True):
    def read(self, node: Node, key: str, problems: Problems) -> Any:
        if node.is_null:
            as_text = f", or put {node.value} in quotes if it is text" if node.value else ""
            problems.add(node.line, f"{quote(key)} has an empty value; fill it in or remove it{as_text}")
            return None
        try:
            return self._read(node, key, problems)
        except ValueError as error:
            problems.add(node.line, f"{quote(key)} {error}")
            return None

    def _read(self, node: Node, key: str, problems: Problems) -> Any:
        raise NotImplementedError

    def schema(self) -> Schema:
        raise NotImplementedError


def _scalar(node: Node, expected: str) -> str:
    if isinstance(node.value, list):
        raise ValueError(f"must be {expected}, not a list")
    if isinstance(node.value, dict):
        raise ValueError(f"must be {expected}, not a mapping; put text that has a colon in quotes")
    return node.value.strip()


class Text(Shape, frozen=True):
    expected: str = "text"
    pattern: str | None = None
    clean: Callable[[str], str] | None = None  # may raise ValueError, with the end of a sentence
    limit: int = 4000

    def _read(self, node: Node, key: str, problems: Problems) -> str:
        text = _scalar(node, self.expected)
        if len(text) > self.limit:
            raise ValueError(f"is longer than the limit of {self.limit} characters")
        if not text or (self.pattern and not re.fullmatch(self.pattern, text)):
            raise ValueError(f"must be {self.expected}, not {quote(text) if text else 'empty'}")
        return self.clean(text) if self.clean else text

    def schema(self) -> Schema:
        # An editor's YAML parser takes 0412345 for a number; ours does not.
        schema: Schema = {"type": ["string", "number"], "minLength": 1, "maxLength": self.limit}
        return schema | ({"pattern": f"^(?:{self.pattern})$"} if self.pattern else {})


class Choice(Shape, frozen=True):
    options: tuple[str, ...]

    def _read(self, node: Node, key: str, problems: Problems) -> str:
        text = _scalar(node, " or ".join(map(quote, self.options)))
        if text.lower() not in self.options:
            raise ValueError(f"cannot be {quote(text)}{suggest(text, self.options)}")
        return text.lower()

    def schema(self) -> Schema:
        return {"enum": list(self.options)}


class Number(Shape, frozen=True):
    least: int = 0
    most: int = 1000

    def _read(self, node: Node, key: str, problems: Problems) -> int:
        expected = f"a whole number from {self.least} to {self.most}"
        text = _scalar(node, expected)
        if not re.fullmatch(r"[0-9]{1,18}", text) or not self.least <= int(text) <= self.most:
            raise ValueError(f"must be {expected}, not {quote(text)}")
        return int(text)

    def schema(self) -> Schema:
        return {"type": "integer", "minimum": self.least, "maximum": self.most}


class Boolean(Shape, frozen=True):
    def _read(self, node: Node, key: str, problems: Problems) -> bool:
        text = _scalar(node, "`true` or `false`")
        if text.lower() not in ("true", "yes", "on", "false", "no", "off"):
            raise ValueError(f"must be `true` or `false`, not {quote(text)}")
        return text.lower() in ("true", "yes", "on")

    def schema(self) -> Schema:
        return {"type": "boolean"}


class ListOf(Shape, frozen=True):
    """Reads as a tuple. A single value stands for a list of one."""

    item: Shape
    if_empty: str | None = None  # the advice with which `[]` is refused
    limit: int = 5000

    def _read(self, node: Node, key: str, problems: Problems) -> tuple[Any, ...] | None:
        nodes = node.value if isinstance(node.value, list) else [node]
        if not nodes and self.if_empty:
            raise ValueError(f"is empty; {self.if_empty}")
        if len(nodes) > self.limit:
            raise ValueError(f"has more than the limit of {self.limit} entries")
        items = (self.item.read(each, key, problems) for each in nodes)
        valid = tuple(item for item in items if item is not None)
        return valid if valid or not nodes else None

    def schema(self) -> Schema:
        array = {"type": "array", "items": self.item.schema(), "maxItems": self.limit}
        return {"anyOf": [array | ({"minItems": 1} if self.if_empty else {}), self.item.schema()]}


class Fields(dict[str, Any]):
    """The valid values of a mapping, and where they were written."""

    def __init__(self, node: Node) -> None:
        self.line = node.line
        self.written: Mapping[str, Node] = node.value if isinstance(node.value, dict) else {}

    def line_of(self, key: str, entry: str | None = None) -> int:
        """The line of a key, or of one entry in its list."""
        node = self.written.get(key)
        if node is None:
            return self.line
        entries = node.value if isinstance(node.value, list) else []
        return next((each.line for each in entries if each.value == entry), node.line)


class MapOf(Shape, frozen=True):
    """A mapping whose keys the user chooses. Reads as Fields."""

    keys: Text
    values: Shape

    def _read(self, node: Node, key: str, problems: Problems) -> Fields:
        if not isinstance(node.value, dict):
            raise ValueError(f"must be a mapping in which each key is {self.keys.expected}")
        fields = Fields(node)
        written: dict[str, Node] = {}
        for text, child in node.value.items():
            name = self.keys.read(Node(text, child.line), key, problems)
            value = self.values.read(child, text, problems)
            if name in written:
                problems.add(
                    child.line, f"repeated key {quote(text)}; it is also on line {written[name].line}"
                )
            elif name is not None:
                written[name] = child
                if value is not None:
                    fields[name] = value
        fields.written = written
        return fields

    def schema(self) -> Schema:
        return {
            "type": "object",
            "propertyNames": self.keys.schema(),
            "additionalProperties": self.values.schema(),
        }


class Key(Struct, frozen=True):
    shape: Shape
    doc: str
    required: bool = False


class Record(Shape, frozen=True):
    """A mapping with fixed keys. Reads as Fields, from which an invalid value is left out."""

    keys: Mapping[str, Key]
    short: str | None = None  # the key that a lone scalar stands for

    def _read(self, node: Node, key: str, problems: Problems) -> Fields | None:
        if self.short and isinstance(node.value, str):
            value = self.keys[self.short].shape.read(node, key, problems)
            fields = Fields(node)
            fields[self.short] = value
            return None if value is None else fields
        required = [name for name, each in self.keys.items() if each.required]
        if not isinstance(node.value, dict):
            raise ValueError(f"must be a mapping with keys such as {quote((required or [*self.keys])[0])}")
        fields = Fields(node)
        misspelt = set()
        for name, child in node.value.items():
            if name not in self.keys:
                problems.add(
                    child.line, f"unknown key {quote(name)} in {quote(key)}{suggest(name, self.keys)}"
                )
                misspelt.add(nearest(name, self.keys))
            elif (value := self.keys[name].shape.read(child, name, problems)) is not None:
                fields[name] = value
        for name in required:
            if name not in node.value and name not in misspelt:
                problems.add(node.line, f"{quote(key)} lacks the key {quote(name)}. {self.keys[name].doc}")
        return fields

    def schema(self) -> Schema:
        schema = {
            "type": "object",
            "properties": {
                name: {"description": each.doc} | each.shape.schema() for name, each in self.keys.items()
            },
            "required": [name for name, each in self.keys.items() if each.required],
            "additionalProperties": False,
        }
        return {"anyOf": [schema, self.keys[self.short].shape.schema()]} if self.short else schema


def without_repeats(schema: Schema) -> Schema:
    """Replaces each large part that has appeared before with a reference to it."""
    seen: dict[str, str] = {}

    def visit(part: Schema, pointer: str) -> Schema:
        text = repr(part)
        if len(text) > 100 and seen.setdefault(text, pointer) != pointer:
            return {"$ref": seen[text]}
        part = dict(part)
        if "items" in part:
            part["items"] = visit(part["items"], f"{pointer}/items")
        if "anyOf" in part:
            part["anyOf"] = [visit(each, f"{pointer}/anyOf/{i}") for i, each in enumerate(part["anyOf"])]
        if "properties" in part:
            inner = part["properties"].items()
            part["properties"] = {name: visit(each, f"{pointer}/properties/{name}") for name, each in inner}
        return part

    return visit(schema, "#")
