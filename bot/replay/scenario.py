"""Reads scenario files, and refuses before anything is played all that can be known to be wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from bot.plan.document import MAX_BYTES, Invalid, Node, Problems, quote, read_documents, suggest
from bot.plan.model import Problem
from bot.plan.shapes import Boolean, Fields, Key, ListOf, MapOf, Record, Shape, Text
from bot.replay.events import ACTIONS, EVENTS, Event
from bot.replay.fields import ACCESS, LOGIN, NAME, Described, Names, describe, record
from bot.replay.labels import expand, map_texts

MAX_EXTENDS = 20


class Member(Struct, frozen=True):
    teams: tuple[str, ...] = ()
    access: str = "write"


class Scenario(Struct, frozen=True, kw_only=True):
    name: str = ""
    file: str = ""
    line: int = 1
    org: str = "acme"
    people: dict[str, Member] = {}
    apps: tuple[str, ...] = (ACTIONS,)
    public: tuple[str, ...] = ()
    settings: dict[str, Any] = {}
    events: tuple[Event, ...] = ()
    labels: dict[str, tuple[Names, ...]] = {}  # all that its events define


class _Later(Shape, frozen=True):
    """Left as a node, to be read once the people and the labels before it are known."""

    def _read(self, node: Node, key: str, problems: Problems) -> Node:
        return node


class _Member(Record, frozen=True):
    def read(self, node: Node, key: str, problems: Problems) -> Member:
        return Member(**({} if node.is_null else super().read(node, key, problems) or {}))


_MEMBER = _Member({"teams": Key(ListOf(NAME), ""), "access": Key(ACCESS, "")})
_SETTINGS = {
    "plans": Key(Text("owner/repo or owner/repo:folder", r"[\w.-]+/[\w.-]+(:[^\s:]+)?"), ""),
    "train": Key(Boolean(), ""),
    "dispatch_workflow": Key(Text(), ""),
}
_SCENARIO = {
    "name": Key(Text(), "It says what the scenario shows", required=True),
    "events": Key(ListOf(_Later()), "It lists what happens, in order", required=True),
    "extends": Key(Text("the name of a file"), ""),
    "org": Key(LOGIN, ""),
    "people": Key(MapOf(LOGIN, _MEMBER), ""),
    "apps": Key(ListOf(LOGIN), ""),
    "public": Key(ListOf(NAME), ""),
    "settings": Key(Record(_SETTINGS), ""),
}
_FRAGMENT = {name: Key(key.shape, key.doc) for name, key in _SCENARIO.items()}


def read_file(path: Path) -> list[Scenario]:
    """Raises Invalid, with every problem of the file or of the first bad file that it extends."""
    return _read_file(path, ())


def read_fragment(text: str, before: Scenario, folder: Path) -> Scenario:
    """Continues a scenario with one event, a list of them, or a scenario that needs no name."""
    problems = Problems("<text>")
    for node in read_documents(text.encode(), problems):
        if not (isinstance(node.value, dict) and node.value.keys() & _SCENARIO.keys()):
            node = Node({"events": node}, node.line)
        fields = Record(_FRAGMENT).read(node, "scenario", problems)
        before = _continue(before, fields, folder, (), problems)
    problems.raise_if_any()
    return before


def _read_file(path: Path, extenders: tuple[Path, ...], before: Scenario | None = None) -> list[Scenario]:
    problems = Problems(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Invalid([Problem(str(path), 1, f"cannot be read: {error.strerror}")]) from None
    scenarios = []
    for node in read_documents(data, problems):
        if fields := Record(_SCENARIO).read(node, "scenario", problems):
            scenarios.append(
                _continue(before or Scenario(), fields, path.parent, (*extenders, path), problems)
            )
    problems.raise_if_any()
    if not scenarios:
        problems.stop(1, "holds no scenario; one needs `name` and `events`")
    return scenarios


def _extended(
    before: Scenario, fields: Fields, folder: Path, chain: tuple[Path, ...], problems: Problems
) -> Scenario:
    name, line = fields["extends"], fields.line_of("extends")
    path = folder / name
    if not path.is_file():
        beside = sorted(each.name for each in folder.glob("*.y*ml"))
        problems.stop(line, f"there is no file {quote(name)} beside this one{suggest(name, beside)}")
    if any(path.samefile(each) for each in chain):
        problems.stop(line, f"`extends` makes a cycle: {' -> '.join(each.name for each in (*chain, path))}")
    if len(chain) > MAX_EXTENDS:
        problems.stop(line, f"`extends` is nested deeper than the limit of {MAX_EXTENDS} files")
    scenarios = _read_file(path, chain, before)
    if len(scenarios) > 1:
        problems.stop(line, f"{quote(name)} holds several scenarios; only a file with one can be extended")
    return scenarios[0]


def _continue(
    before: Scenario, fields: Fields, folder: Path, chain: tuple[Path, ...], problems: Problems
) -> Scenario:
    if "extends" in fields:
        before = _extended(before, fields, folder, chain, problems)
    people = before.people | dict(fields.get("people", {}))
    apps = tuple(dict.fromkeys((*before.apps, *fields.get("apps", ()))))
    if both := people.keys() & apps:
        problems.add(fields.line_of("apps"), f"{quote(min(both))} is both a person and an App; rename one")
    reader = _EventReader(people, apps, before.labels, problems)
    events = [event for node in fields.get("events", ()) if (event := reader.read(node))]
    return Scenario(
        name=fields.get("name", before.name),
        file=problems.file,
        line=fields.line,
        org=fields.get("org", before.org),
        people=people,
        apps=apps,
        public=(*before.public, *fields.get("public", ())),
        settings=before.settings | fields.get("settings", {}),
        events=(*before.events, *events),
        labels=reader.labels,
    )


class _EventReader:
    def __init__(
        self,
        people: Mapping[str, Member],
        apps: tuple[str, ...],
        labels: Mapping[str, tuple[Names, ...]],
        problems: Problems,
    ) -> None:
        self.labels = dict(labels)
        self._logins = {Names.PERSON: [*people], Names.ACTOR: [*people, *apps]}
        self._problems = problems

    def read(self, node: Node) -> Event | None:
        problems = self._problems
        if not isinstance(node.value, dict) or len(node.value) != 1:
            problems.add(
                node.line,
                "an event is one key with its fields indented under it, as in `- check: {at: a1, name: unit}`",
            )
            return None
        [(name, body)] = node.value.items()
        kind = EVENTS.get(name)
        if kind is None:
            problems.add(node.line, f"unknown event {quote(name)}{suggest(name, EVENTS)}")
        errors = len(problems)
        fields = record(kind, kind.short).read(body, name, problems) if kind else None
        if kind and fields is not None:
            self._check(kind, fields)
        # Even a bad event defines its label, so that one mistake gives one error.
        if isinstance(body.value, dict) and "as" in body.value:
            self.labels[str(body.value["as"].value)] = kind.labels if kind else tuple(Names)
        if kind is None or fields is None or len(problems) > errors:
            return None
        values = {each.attribute: fields[each.key] for each in describe(kind) if each.key in fields}
        return kind(file=problems.file, line=node.line, **values)

    def _check(self, kind: type[Event], fields: Fields) -> None:
        for field in describe(kind):
            if field.key in fields:
                self._check_field(field, fields[field.key], fields.line_of(field.key))
        written = {*fields, *fields.written}
        if kind.one_of and len(written.intersection(kind.one_of)) != 1:
            self._problems.add(fields.line, f"give exactly one of {', '.join(map(quote, kind.one_of))}")
        for key, needed in kind.only_with:
            if key in written and needed not in written:
                self._problems.add(fields.line_of(key), f"{quote(key)} works only with {quote(needed)}")

    def _check_field(self, field: Described, value: Any, line: int) -> None:
        if field.names is None:
            map_texts(value, lambda text: self._check_text(text, line))
            return
        known = self._known(field.names)
        for name in value.values() if isinstance(value, dict) else [value]:
            if name not in known:
                where = "in this scenario" if field.names in self._logins else "labelled so far"
                self._problems.add(
                    line, f"{quote(name)} is no {field.names.value} {where}{suggest(name, known)}"
                )

    def _check_text(self, text: str, line: int) -> str:
        if "$" in text:
            known = self._known(Names.COMMIT)
            try:
                expand(text, known, str)
            except KeyError as error:
                label = error.args[0]
                advice = suggest(label, known) or "; give one with `as`"
                self._problems.add(
                    line, f"unknown label {quote('$' + label)} (a plain `$` is written `$$`){advice}"
                )
        return text

    def _known(self, names: Names) -> list[str]:
        return self._logins.get(names) or [label for label, uses in self.labels.items() if names in uses]
