"""graphql-core's executor, with a short cut for the plain values that make up most of a reply."""

from functools import cache
from typing import Any

from graphql import GraphQLObjectType, get_nullable_type, is_leaf_type, is_non_null_type
from graphql.execution import Executor

from bot.sandbox.graphql.asker import Asker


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
