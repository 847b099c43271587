"""One request: parsed, validated, charged for and run. Every outcome is a reply under HTTP 200."""

from functools import lru_cache
from typing import NamedTuple

from graphql import (
    DocumentNode,
    FragmentDefinitionNode,
    GraphQLError,
    OperationDefinitionNode,
    execute_sync,
    get_operation_ast,
    get_variable_values,
    parse,
    validate,
)

from bot.sandbox.caller import Caller
from bot.sandbox.graphql.asker import Asker
from bot.sandbox.graphql.cost import NODE_LIMIT, Branch, cost_of, shape
from bot.sandbox.graphql.errors import Problem
from bot.sandbox.graphql.executor import QuickExecutor
from bot.sandbox.graphql.schema import executable_schema
from bot.sandbox.limits import Budget
from bot.sandbox.model import Json
from bot.sandbox.world import World


class Prepared(NamedTuple):
    document: DocumentNode
    operation: OperationDefinitionNode
    shape: tuple[Branch, ...]


def execute(world: World, caller: Caller, body: Json, budget: Budget) -> Json:
    query, name, inputs = body.get("query"), body.get("operationName"), body.get("variables") or {}
    if not isinstance(query, str) or not isinstance(name, str | None):
        return {"errors": [{"message": "A query attribute must be specified and must be a string."}]}
    if not isinstance(inputs, dict):
        return {"errors": [{"message": "Variables are invalid JSON."}]}
    prepared, schema = _prepare(query, name), executable_schema()
    if isinstance(prepared, list):
        return {"errors": [error.formatted for error in prepared]}
    variables = get_variable_values(schema, prepared.operation.variable_definitions or (), inputs)
    if isinstance(variables, list):
        return {"errors": [error.formatted for error in variables]}

    cost = cost_of(prepared.shape, variables)
    if cost.nodes > NODE_LIMIT:
        excess = f"up to {cost.nodes:,} possible nodes which exceeds the maximum limit of {NODE_LIMIT:,}"
        return {"errors": [{"type": "MAX_NODE_LIMIT_EXCEEDED", "message": f"This query requests {excess}."}]}
    if not budget.spend(cost.points):
        return {
            "errors": [{"type": "RATE_LIMITED", "message": f"API rate limit exceeded for {caller.name}."}]
        }
    rate_limit = {
        "cost": cost.points,
        "nodeCount": cost.nodes,
        "limit": budget.limit,
        "used": budget.used,
        "remaining": budget.remaining,
        "resetAt": budget.reset_at,
    }
    asker = Asker(world, caller, rate_limit)
    result = execute_sync(schema, prepared.document, None, asker, inputs, name, executor_class=QuickExecutor)
    if result.errors:
        return {"data": result.data, "errors": [_field_error(error) for error in result.errors]}
    return {"data": result.data}


@lru_cache(maxsize=512)
def _prepare(query: str, name: str | None) -> Prepared | list[GraphQLError]:
    schema = executable_schema()
    try:
        document = parse(query)
        if errors := validate(schema, document):
            return errors
    except GraphQLError as error:
        return [error]
    except RecursionError:
        return [GraphQLError("The query is nested too deeply.")]
    operation = get_operation_ast(document, name)
    root = operation and schema.get_root_type(operation.operation)
    if not operation or not root:
        return [GraphQLError(f'No operation named "{name}"' if name else "An operation name is required")]
    fragments = {it.name.value: it for it in document.definitions if isinstance(it, FragmentDefinitionNode)}
    return Prepared(document, operation, tuple(shape(schema, fragments, root, operation.selection_set)))


def _field_error(error: GraphQLError) -> Json:
    if isinstance(error.original_error, Problem):
        return {"type": error.original_error.kind, **error.formatted}
    if isinstance(error.original_error, GraphQLError | None):
        return dict(error.formatted)
    # A fault of the sandbox's own must not pass for GitHub's partial answer.
    raise error.original_error
