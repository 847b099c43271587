"""Checks of GraphQL queries and replies against GitHub's published schema. Each yields its faults."""

import re
from functools import cache

from graphql import (
    GraphQLError,
    NoDeprecatedCustomRule,
    build_schema,
    execute_sync,
    get_operation_ast,
    get_variable_values,
    parse,
    specified_rules,
    validate,
)

from tests.conformance import published


@cache
def schema():
    source = published.read(published.GRAPHQL).decode()
    # Descriptions are most of the text, and of the time that parsing it takes.
    source = re.sub(r'""".*?"""', "", source, flags=re.DOTALL)
    # GitHub's ids outgrew the Int that they are declared as.
    source = source.replace("databaseId: Int\n", "databaseId: BigInt\n")
    return build_schema(source, assume_valid=True, no_location=True)


@cache
def _validated(query):
    try:
        document = parse(query, no_location=True)
    except GraphQLError as error:
        return None, [error]
    return document, validate(schema(), document, [*specified_rules, NoDeprecatedCustomRule])


def query_faults(query, variables=None):
    """Without `variables`, only the text is checked."""
    document, errors = _validated(query)
    if not errors and variables is not None:
        coerced = get_variable_values(
            schema(), get_operation_ast(document).variable_definitions or (), variables
        )
        errors = coerced if isinstance(coerced, list) else []
    yield from (f"GraphQL query: {error.message}" for error in errors)


def reply_faults(query, variables, reply):
    """Run the query on the published schema, with the reply as its data. A true reply comes out unchanged."""
    document, errors = _validated(query)
    if not all(isinstance(error.get("message"), str) for error in reply.get("errors", ())):
        yield "GraphQL reply: an error has no message"
    if errors or reply.get("data") is None:
        if not reply.get("errors"):
            yield "GraphQL reply: it should have errors"
        return
    again = execute_sync(
        schema(),
        document,
        reply["data"],
        variable_values=variables,
        field_resolver=lambda source, info, **_: source[info.path.key],
        type_resolver=_type_of,
    )
    for error in again.errors or ():
        yield f"GraphQL reply at {'.'.join(key for key in error.path or () if isinstance(key, str))}: {error.message}"
    if not again.errors and again.data != reply["data"]:
        yield "GraphQL reply: it has a field that was not asked for, or a value of another type"


def _type_of(value, info, abstract):
    """Where the reply does not name it, the type that the query would give just these keys for."""
    if "__typename" in value:
        return value["__typename"]
    for kind in info.schema.get_possible_types(abstract):
        if _keys(info, kind, info.field_nodes) == value.keys():
            return kind.name
    return None


def _keys(info, kind, parents):
    keys = set()
    for node in (node for parent in parents for node in parent.selection_set.selections):
        if node.kind == "field":
            keys.add((node.alias or node.name).value)
            continue
        fragment = info.fragments[node.name.value] if node.kind == "fragment_spread" else node
        condition = fragment.type_condition and fragment.type_condition.name.value
        if condition in (None, kind.name, *(interface.name for interface in kind.interfaces)):
            keys |= _keys(info, kind, [fragment])
    return keys
