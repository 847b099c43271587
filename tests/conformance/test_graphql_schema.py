"""The sandbox's schema and the bot's queries, against the schema that GitHub publishes."""

import pytest
from graphql import build_schema, is_required_argument, is_required_input_field, print_ast

from bot.read import queries
from bot.read.session import document
from bot.sandbox.graphql.schema import SOURCE
from tests.conformance import graph


def claims(schema, names):
    """All that a schema says about these types, as lines that can be compared, and which of them a client must obey."""
    said, required = set(), set()

    def declared(where, value):
        default = getattr(value.ast_node, "default_value", None)
        kind = "Int" if where.endswith(".databaseId") and str(value.type) == "BigInt" else value.type
        return f"{where}: {kind}" + (f" = {print_ast(default)}" if default else "")

    for kind in filter(None, map(schema.get_type, names)):
        said.add(f"{kind.name} is a {type(kind).__name__}")
        said.update(f"{kind.name} implements {each.name}" for each in getattr(kind, "interfaces", ()))
        said.update(f"{kind.name} includes {each.name}" for each in getattr(kind, "types", ()))
        said.update(f"{kind.name}.{value}" for value in getattr(kind, "values", ()))
        for name, field in getattr(kind, "fields", {}).items():
            where = f"{kind.name}.{name}"
            said.add(declared(where, field))
            if not hasattr(field, "args") and is_required_input_field(field):
                required.add((f"{kind.name} is a {type(kind).__name__}", declared(where, field)))
            for argument_name, argument in getattr(field, "args", {}).items():
                said.add(line := declared(f"{where}({argument_name})", argument))
                if is_required_argument(argument):
                    required.add((declared(where, field), line))
    return said, required


def departures(source):
    ours = build_schema(source)
    names = [name for name in ours.type_map if not name.startswith("__")]
    (said, _), (true, required) = claims(ours, names), claims(graph.schema(), names)
    return (said - true) | {f"lacks {line}" for owner, line in required if owner in said and line not in said}


def test_the_sandbox_schema_is_a_subset_of_the_published_one():
    assert departures(SOURCE) == set()


@pytest.mark.parametrize(
    ("old", "new", "departure"),
    [
        ("isDraft: Boolean!", "isDraft: Boolean", "PullRequest.isDraft: Boolean"),
        ("changeType:", "previousPath: String, changeType:", "PullRequestChangedFile.previousPath: String"),
        (
            "followRenames: Boolean = true",
            "followRenames: Boolean",
            "Query.repository(followRenames): Boolean",
        ),
        ("compare(headRef: String!)", "compare", "lacks Ref.compare(headRef): String!"),
        ("{ ASC DESC }", "{ ASC DESC ANY }", "OrderDirection.ANY"),
    ],
)
def test_a_departure_from_the_published_schema_is_found(old, new, departure):
    assert departures(SOURCE.replace(old, new)) == {departure}


def test_every_query_that_can_be_sent_is_valid():
    texts = [document(tuple(queries.QUERIES)), queries.ENQUEUE, queries.DEQUEUE]
    assert [fault for text in texts for fault in graph.query_faults(text)] == []
