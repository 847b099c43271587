"""Reads roles/<name>.yml. `python -m bot.roles.reading` prints the format's JSON Schema."""

import re
from pathlib import PurePath
from typing import Any, get_args

from bot.plan import pin
from bot.plan.document import Node, Problems, quote
from bot.plan.formats import read_versioned
from bot.plan.inherited import read_patterns
from bot.plan.patterns import Patterns
from bot.plan.shapes import Boolean, Choice, Fields, Key, ListOf, Number, Record, Schema, Shape, Text
from bot.plan.values import LABEL, NAME, OWNER, PATTERN
from bot.roles.model import SIDES, Contract, Permissions, Role, RoleVersion, Samples, Stage
from bot.roles.schemas import BadSchema, checked, rejections


class _JsonSchema(Shape, frozen=True):
    def _read(self, node: Node, key: str, problems: Problems) -> Any:
        try:
            return checked(node.plain(typed=True))
        except BadSchema as error:
            raise ValueError(f"cannot be used: {error}") from None

    def schema(self) -> Schema:
        return {"type": ["object", "boolean"]}


class _Artifact(Shape, frozen=True):
    def _read(self, node: Node, key: str, problems: Problems) -> Node:
        return node

    def schema(self) -> Schema:
        return {}


_CONTRACT = Record({side: Key(_JsonSchema(), f"The JSON Schema of its {side}.", True) for side in SIDES})
_SAMPLES = Record({side: Key(ListOf(_Artifact(), limit=100), f"Real {side}s.") for side in SIDES})
_PERMISSIONS = Record(
    {
        "paths": Key(ListOf(PATTERN), "What it may change, within what its step owns. Default: all of that."),
        "tools": Key(ListOf(LABEL), "The tools that it may call."),
        "network": Key(ListOf(LABEL), "The hosts that it may reach."),
        "secrets": Key(ListOf(LABEL), "The names of the secrets that it may read."),
    }
)
_DIGEST = Text("a digest, such as `sha256:9f86d08`", r"([A-Za-z0-9_-]+:)?[0-9a-fA-F]{7,128}", str.lower)
_SHARE = Text("a whole percentage, such as `10%`", r"(100|[1-9][0-9]?) ?%?", lambda text: text.rstrip(" %"))
_VERSION = Record(
    {
        "version": Key(NAME, "What follows the @ in the `Role` trailer.", True),
        "stage": Key(Choice(get_args(Stage)), "Work is taken from canary, main and deprecated.", True),
        "share": Key(_SHARE, "The percentage of steps that a canary is given."),
        "contract": Key(_CONTRACT, "JSON Schemas for `input` and `output`.", True),
        "implementation": Key(_DIGEST, "A digest of its prompt and code.", True),
        "permissions": Key(_PERMISSIONS, "What it may touch; `{}` for its step's paths alone.", True),
        "model": Key(LABEL, "The exact model.", True),
        "breaking": Key(Boolean(), "Declares that its contract breaks that of the version it replaces."),
        "samples": Key(_SAMPLES, "Artifacts that the next and the previous version must be able to read."),
    }
)
ROLE = Record(
    {
        "schema": Key(Number(1, 1), "The format's version."),
        "permissions_owner": Key(OWNER, "The team or login that approves wider permissions.", True),
        "versions": Key(ListOf(_VERSION, "list at least one version", 200), "Oldest first.", True),
    }
)


def read_role(data: bytes, file: str) -> Role:
    """The role is named by its file. Raises document.Invalid, with every error."""
    problems = Problems(file)
    name = PurePath(file).stem
    if not re.fullmatch(pin.NAME, name):
        problems.add(1, f"the file's name must be {NAME.expected}, since it names the role")
    root = read_versioned(data, problems)
    if root is None:
        problems.stop(1, "the file is empty; a role needs `permissions_owner` and `versions`")
    fields = ROLE.read(root, "role", problems)
    problems.raise_if_any()
    versions = tuple(_version(each, problems) for each in fields["versions"])
    _check_together(versions, fields["versions"], problems)
    problems.raise_if_any()
    return Role(name=name, versions=versions, permissions_owner=fields["permissions_owner"])


def _version(fields: Fields, problems: Problems) -> RoleVersion:
    if fields["stage"] == "canary" and "share" not in fields:
        problems.add(fields.line_of("stage"), "a canary needs its share of steps; add `share: 10%`")
    elif fields["stage"] != "canary" and "share" in fields:
        problems.add(fields.line_of("share"), "only a canary has a `share`; remove it")
    contract = Contract(**fields["contract"])
    return RoleVersion(
        version=fields["version"],
        stage=fields["stage"],
        share=int(fields.get("share", 0)),
        contract=contract,
        implementation=fields["implementation"],
        permissions=_permissions(fields["permissions"], problems),
        model=fields["model"],
        breaking=fields.get("breaking", False),
        samples=_samples(fields.get("samples", {}), contract, problems),
    )


def _permissions(fields: Fields, problems: Problems) -> Permissions:
    paths = (
        Patterns(read_patterns(fields, "paths", problems).lines, grant=True) if "paths" in fields else None
    )
    return Permissions(paths, **{key: frozenset(names) for key, names in fields.items() if key != "paths"})


def _samples(written: dict[str, tuple[Node, ...]], contract: Contract, problems: Problems) -> Samples:
    samples = {side: tuple(node.plain(typed=True) for node in nodes) for side, nodes in written.items()}
    for side, artifacts in samples.items():
        for position, reason in rejections(getattr(contract, side), artifacts):
            line = written[side][position - 1].line
            problems.add(line, f"this sample does not fit the version's own {side} schema: {reason}")
    return Samples(**samples)


def _check_together(
    versions: tuple[RoleVersion, ...], written: tuple[Fields, ...], problems: Problems
) -> None:
    seen: set[str] = set()
    mains = shares = 0
    for version, fields in zip(versions, written, strict=True):
        if version.version in seen:
            problems.add(fields.line_of("version"), f"version {quote(version.version)} is listed twice")
        seen.add(version.version)
        mains += version.stage == "main"
        shares += version.share
        if version.stage == "main" and mains > 1:
            problems.add(
                fields.line_of("stage"), "only one version can be `main`; mark the old one `deprecated`"
            )
        if version.share and shares > 100:
            problems.add(fields.line_of("share"), "the canaries' shares add up to more than 100%")
    if 0 < shares < 100 and not mains:
        problems.add(written[0].line, "no version is `main`, so steps outside the canary's share have none")


def json_schema() -> Schema:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Headbound role", **ROLE.schema()}


if __name__ == "__main__":
    import json

    print(json.dumps(json_schema(), indent=2))
