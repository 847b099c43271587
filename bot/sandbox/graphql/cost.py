"""What a query costs. GitHub charges for its declared shape, before running it, as if every page were full.

GitHub does not say what a connection read only for its `totalCount` costs. We charge it like any other,
so that a client that fits its budget here does not depend on a discount.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLIncludeDirective,
    GraphQLSchema,
    GraphQLSkipDirective,
    InlineFragmentNode,
    SelectionSetNode,
    get_argument_values,
    get_directive_values,
    get_named_type,
)
from graphql.execution.values import VariableValues

from bot.sandbox.graphql.connections import PAGE_LIMIT

NODE_LIMIT = 500_000


class Branch(NamedTuple):
    """A selection that is a connection or leads to one. Fragments have no field."""

    node: FieldNode | FragmentSpreadNode | InlineFragmentNode
    field: GraphQLField | None
    children: tuple["Branch", ...]


class Cost(NamedTuple):
    fetches: int = 0
    nodes: int = 0

    @property
    def points(self) -> int:
        return max(1, (self.fetches + 50) // 100)


def shape(
    schema: GraphQLSchema,
    fragments: Mapping[str, FragmentDefinitionNode],
    parent: Any,
    selections: SelectionSetNode,
) -> Iterator[Branch]:
    """The part of a valid query that bears on its cost, whatever the variables."""
    for node in selections.selections:
        field = None
        if isinstance(node, FieldNode):
            if not node.selection_set or node.name.value.startswith("__"):
                continue
            field = parent.fields[node.name.value]
            inner, kind = node.selection_set, get_named_type(field.type)
        else:
            assert isinstance(node, FragmentSpreadNode | InlineFragmentNode)
            fragment = fragments[node.name.value] if isinstance(node, FragmentSpreadNode) else node
            condition = fragment.type_condition
            inner, kind = (
                fragment.selection_set,
                schema.type_map[condition.name.value] if condition else parent,
            )
        children = tuple(shape(schema, fragments, kind, inner))
        if children or (field and "first" in field.args):
            yield Branch(node, field, children)


def cost_of(branches: tuple[Branch, ...], variables: VariableValues, parents: int = 1) -> Cost:
    fetches = nodes = 0
    for node, field, children in branches:
        if node.directives and _left_out(node, variables):
            continue
        each = 1
        if field and isinstance(node, FieldNode):
            if "first" in field.args:
                arguments = get_argument_values(field, node, variables)
                # A size out of bounds is refused when the field is resolved.
                each = min(max(arguments.get("first") or arguments.get("last") or 0, 0), PAGE_LIMIT)
                fetches += parents
                nodes += parents * each
            elif "ids" in field.args:
                each = len(get_argument_values(field, node, variables)["ids"])
        below = cost_of(children, variables, parents * each)
        fetches += below.fetches
        nodes += below.nodes
    return Cost(fetches, nodes)


def _left_out(node: FieldNode | FragmentSpreadNode | InlineFragmentNode, variables: VariableValues) -> bool:
    skip = get_directive_values(GraphQLSkipDirective, node, variables)
    include = get_directive_values(GraphQLIncludeDirective, node, variables)
    return bool((skip and skip["if"]) or (include and not include["if"]))
