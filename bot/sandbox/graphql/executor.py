"""graphql-core's executor, with a short cut for the plain values that make up most of a reply."""

from functools import cache, cached_property
from typing import Any

from graphql import GraphQLObjectType, get_nullable_type, is_leaf_type, is_non_null_type
from graphql.execution import Executor

from bot.sandbox.graphql.asker import Asker

MOST_SELECTIONS = 20_000
_selections: dict[tuple[GraphQLObjectType, int], tuple[object, object]] = {}


class QuickExecutor(Executor[Asker]):
    def execute_field(self, parent_type: GraphQLObjectType, source: Any, details: Any, *rest: Any) -> Any:
        if leaf := _leaf(parent_type, details[0].node.name.value):
            resolve, write, required = leaf
            try:
                value = resolve(source, self)
                if value is not None:
                    return write(value)
                if not required:
                    return None
            except Exception:  # The long way meets it again, and reports it with its path.
                pass
        return super().execute_field(parent_type, source, details, *rest)

    def collect_subfields(self, kind: GraphQLObjectType, details: Any) -> Any:
        """Only a directive makes a selection depend on the request."""
        if len(details) > 1 or self._has_directives:
            return super().collect_subfields(kind, details)
        node = details[0].node
        key = kind, id(node)
        if key not in _selections:
            if len(_selections) > MOST_SELECTIONS:
                _selections.clear()
            _selections[key] = node, super().collect_subfields(kind, details)  # The node keeps its id.
        return _selections[key][1]

    @cached_property
    def _has_directives(self) -> bool:
        return self.operation.loc is None or "@" in self.operation.loc.source.body

    @property
    def context(self) -> Asker:
        """All that a leaf's resolver wants of its `info`."""
        asker: Asker = self.context_value
        return asker


@cache
def _leaf(parent: GraphQLObjectType, name: str) -> tuple[Any, Any, bool] | None:
    field = None if parent.name.startswith("__") else parent.fields.get(name)
    if field is None or field.args or not is_leaf_type(kind := get_nullable_type(field.type)):
        return None
    return field.resolve, kind.coerce_output_value, is_non_null_type(field.type)
