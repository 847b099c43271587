"""schema.graphql, made executable with each module's table of fields."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from operator import attrgetter, itemgetter
from typing import Any, TypeAlias

from graphql import (
    FieldNode,
    FragmentSpreadNode,
    GraphQLEnumType,
    GraphQLField,
    GraphQLInterfaceType,
    GraphQLObjectType,
    GraphQLResolveInfo,
    GraphQLSchema,
    GraphQLUnionType,
    build_schema,
    get_nullable_type,
    is_non_null_type,
)
from graphql.pyutils import camel_to_snake

from bot.clock import from_iso, to_iso
from bot.sandbox import ids, model
from bot.sandbox.graphql import commits, evidence, pulls, repositories
from bot.sandbox.graphql.asker import Asker
from bot.sandbox.graphql.errors import Problem

SOURCE = files(__package__).joinpath("schema.graphql").read_text(encoding="utf-8")
TABLES = repositories.TYPES | commits.TYPES | evidence.TYPES | pulls.TYPES
Resolver = Callable[..., Any]
Info: TypeAlias = "GraphQLResolveInfo[Asker]"

_SHARED: dict[str, Resolver] = {
    "id": lambda entity, _: ids.node_id(entity),
    "databaseId": lambda entity, _: entity.id,
    "fullDatabaseId": lambda entity, _: entity.id,
}
_TYPE_NAMES = {
    model.Repo: "Repository",
    model.Pull: "PullRequest",
    model.Review: "PullRequestReview",
    model.Comment: "IssueComment",
}


@cache
def executable_schema() -> GraphQLSchema:
    # GitHub declares its ids as Int and yet sends more than the 32 bits that graphql-core allows.
    schema = build_schema(SOURCE.replace("databaseId: Int", "databaseId: LongInt") + "scalar LongInt")
    stamp = lru_cache(maxsize=4096)(to_iso)
    scalars: dict[str, tuple[Resolver, Resolver]] = {
        "DateTime": (stamp, from_iso),
        "GitTimestamp": (stamp, from_iso),
        "BigInt": (str, int),
        "GitObjectID": (str, _object_id),
    }
    for name, (write, read) in scalars.items():
        vars(schema.type_map[name]).update(
            coerce_output_value=write, coerce_input_value=read, parse_value=read
        )
    for kind in schema.type_map.values():
        if isinstance(kind, GraphQLInterfaceType | GraphQLUnionType):
            kind.resolve_type = _type_name
        elif isinstance(kind, GraphQLObjectType) and not kind.name.startswith("__"):
            for name, field in kind.fields.items():
                for argument_name, argument in field.args.items():
                    argument.out_name = camel_to_snake(argument_name)
                field.resolve = _finished(_resolver(kind.name, name), name, field)
    return schema


def _object_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}", text):
        raise ValueError("An object id is 40 hexadecimal digits.")
    return text


def _type_name(value: Any, *_: object) -> str:
    if isinstance(value, model.Account):
        return value.type
    if isinstance(value, commits.GitObject):
        return value.object.type_str.title()
    if isinstance(value, dict):
        return str(value["__typename"])
    return _TYPE_NAMES.get(type(value), type(value).__name__)


def _resolver(kind: str, name: str) -> Resolver:
    """Values of a type that has no table are dicts. Fields that a table leaves out are attributes."""
    table = {} if kind.endswith("Connection") else TABLES.get(kind)
    how = itemgetter(name) if table is None else table.get(name) or _SHARED.get(name, camel_to_snake(name))
    if isinstance(how, str | itemgetter):
        get = attrgetter(how) if isinstance(how, str) else how
        return lambda source, _: get(source)
    return lambda source, info, **arguments: how(source, info.context, **arguments)


def _finished(resolve: Resolver, name: str, field: GraphQLField) -> Resolver:
    """Adds what holds for every field of a type."""

    def connection(source: Any, info: Info, **arguments: Any) -> Any:
        paging = {key: arguments.pop(key, None) for key in ("first", "last", "after", "before")}
        if paging["first"] is None and paging["last"] is None and _reads_a_page(info):
            raise Problem(
                "MISSING_PAGINATION_BOUNDARIES",
                f"You must provide a `first` or `last` value to properly paginate the `{name}` connection.",
            )
        return resolve(source, info, **arguments).paged(name, **paging)

    def enum(source: Any, info: Info) -> Any:
        value = resolve(source, info)
        return value and value.upper()

    def actor(source: Any, info: Info) -> Any:
        account = resolve(source, info)
        if account and account.deleted:
            return account.shown if is_non_null_type(field.type) else None
        return account

    kind = get_nullable_type(field.type)
    if "first" in field.args:
        return connection
    if isinstance(kind, GraphQLEnumType):
        return enum
    return actor if str(kind) in ("Actor", "User") and not field.args else resolve


def _reads_a_page(info: Info) -> bool:
    waiting: list[Any] = list(info.field_nodes)
    while waiting:
        for node in waiting.pop().selection_set.selections:
            if isinstance(node, FragmentSpreadNode):
                waiting.append(info.fragments[node.name.value])
            elif not isinstance(node, FieldNode):
                waiting.append(node)
            elif node.name.value in ("nodes", "edges"):
                return True
    return False
