"""What a contract's JSON Schemas accept, and whether one accepts all that another does."""

import math
from collections.abc import Iterator
from typing import Any

from msgspec import json

from bot.roles.model import Schema

ANNOTATIONS = frozenset(
    {"title", "description", "examples", "default", "deprecated", "readOnly", "writeOnly"}
    | {"$comment", "$id", "$defs", "definitions"}
)
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
# These change which members their neighbours apply to, so no keyword beside them can be compared alone.
ENTANGLING = (
    "patternProperties",
    "prefixItems",
    "unevaluatedProperties",
    "unevaluatedItems",
    "if",
    "contains",
)
MAX_PARTS = 5000


class BadSchema(ValueError):
    pass


def checked(schema: Any) -> Schema:
    """The schema with its references written out, so that an edit in `$defs` shows where it acts."""
    import jsonschema_rs  # only teams with roles pay for the import

    if not isinstance(schema, dict | bool):
        raise BadSchema("expected a JSON Schema, such as {type: object}")
    parts = 0

    def expand(value: Any, through: tuple[str, ...]) -> Any:
        nonlocal parts
        parts += 1
        if parts > MAX_PARTS or len(through) > 10:
            raise BadSchema(f"the schema expands to over {MAX_PARTS:,} parts or 10 references in a row")
        if isinstance(value, list):
            return [expand(each, through) for each in value]
        if not isinstance(value, dict):
            return value
        reference = value.get("$ref", value.get("$dynamicRef"))
        if not isinstance(reference, str):
            return {key: expand(each, through) for key, each in value.items()}
        if reference in through:
            raise BadSchema(f"`$ref: {reference}` is recursive; write the levels out")
        target = expand(_definition(schema, reference), (*through, reference))
        beside = {key: each for key, each in value.items() if key not in ("$ref", "$dynamicRef")}
        if beside.keys() <= ANNOTATIONS:
            return target
        return {"allOf": [target, expand(beside, through)]}

    expanded: Schema = expand(schema, ())
    try:
        _validator(expanded)
    except jsonschema_rs.ValidationError as error:
        raise BadSchema(f"not a valid JSON Schema: {_describe(error)}") from None
    return expanded


def _definition(schema: Any, reference: str) -> Any:
    for section in ("$defs", "definitions"):
        definitions = schema.get(section)
        name = reference.removeprefix(f"#/{section}/")
        if name != reference and isinstance(definitions, dict) and name in definitions:
            return definitions[name]
    raise BadSchema(f"`$ref: {reference}` must name an entry of this schema's `$defs`; nothing is fetched")


def _validator(schema: Schema) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(schema, offline=True)


def _describe(error: Any) -> str:
    path = "/".join(map(str, error.instance_path))
    return f"{error.message[:200]} at /{path}" if path else str(error.message[:200])


def rejections(schema: Schema, artifacts: tuple[Any, ...]) -> list[tuple[int, str]]:
    """The artifacts that the schema refuses, by position from 1, each with its first reason."""
    validator = _validator(schema)
    errors = (next(validator.iter_errors(artifact), None) for artifact in artifacts)
    return [(position, _describe(error)) for position, error in enumerate(errors, 1) if error is not None]


def narrowings(given: Schema, taken: Schema, where: str) -> Iterator[str]:
    """Why `taken` may refuse a value that fits `given`. What cannot be shown safe is reported.

    One convention is assumed: a property that an open schema does not mention is not sent.
    """
    if given is False or taken is True or _same(given, taken):
        return
    if taken is False:
        yield f"{where} is not allowed"
        return
    given = {} if given is True else given
    listed = given.get("enum", [given["const"]] if "const" in given else None)
    if listed is not None:
        yield from (f"{where}: {reason}" for _, reason in rejections(taken, tuple(listed)))
    elif any(key in schema for key in ENTANGLING for schema in (given, taken)):
        if not _same(_rules(given), _rules(taken)):
            yield f"{where} changed in a way that cannot be shown compatible"
    else:
        yield from _keyword_narrowings(given, taken, where)
        yield from _property_narrowings(given, taken, where)


def _same(one: Any, other: Any) -> bool:
    # Python has True == 1, which JSON does not.
    return one is not ... and json.encode(one, order="sorted") == json.encode(other, order="sorted")


def _rules(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in ANNOTATIONS}


def _types(schema: dict[str, Any]) -> set[str]:
    named = schema.get("type", ["array", "boolean", "null", "number", "object", "string"])
    return {named} if isinstance(named, str) else set(named)


def _keyword_narrowings(given: dict[str, Any], taken: dict[str, Any], where: str) -> Iterator[str]:
    for key, rule in _rules(taken).items():
        if key in ("properties", "additionalProperties") or _same(given.get(key, ...), rule):
            continue
        if key == "type":
            allowed = _types(taken) | ({"integer"} if "number" in _types(taken) else set())
            if lost := _types(given) - allowed:
                yield f"{where} may be {' or '.join(sorted(lost))} on one side only"
        elif key == "required":
            missing = set(rule) - set(given.get(key, ()))
            yield from (f"{where}.{name} is required on one side only" for name in sorted(missing))
        elif key == "items" and not isinstance(rule, list) and not isinstance(given.get(key), list):
            yield from narrowings(given.get(key, True), rule, f"{where}[]")
        elif not (
            (key in LOWER_BOUNDS and given.get(key, -math.inf) >= rule)
            or (key in UPPER_BOUNDS and given.get(key, math.inf) <= rule)
            or (key == "anyOf" and key in given and all(branch in rule for branch in given[key]))
        ):
            yield f"{where} differs in its {key} rule"


def _property_narrowings(given: dict[str, Any], taken: dict[str, Any], where: str) -> Iterator[str]:
    sent, read = given.get("properties", {}), taken.get("properties", {})
    others_sent, others_read = (each.get("additionalProperties", True) for each in (given, taken))
    for name in sent | read:
        if name in sent or others_sent is not True or name in given.get("required", ()):
            yield from narrowings(sent.get(name, others_sent), read.get(name, others_read), f"{where}.{name}")
    yield from narrowings(others_sent, others_read, f"{where}.*")
