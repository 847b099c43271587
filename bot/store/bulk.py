"""Upserts of many rows, for the intake's hot path."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

_ROWS_PER_STATEMENT = 100


def upsert_many(
    connection: sa.Connection, statement: sa.Insert, rows: Sequence[Mapping[str, object]]
) -> None:
    """Like `connection.execute(statement, rows)`, for a long-lived statement that binds only its rows.

    sqlite3 gives up the GIL for each row of an `executemany`, and must win it back from a busy event
    loop. SQLAlchemy does not join the rows of an upsert into one statement, so that is done here.
    """
    if connection.dialect.name != "sqlite":
        connection.execute(statement, rows)
        return
    head, values, tail, names = _template(statement, tuple(rows[0]))
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[start : start + _ROWS_PER_STATEMENT]
        sql = head + ",".join([values] * len(batch)) + tail
        connection.exec_driver_sql(sql, tuple([row[name] for row in batch for name in names]))


@cache
def _template(statement: sa.Insert, columns: tuple[str, ...]) -> tuple[str, str, str, Sequence[str]]:
    compiled = statement.compile(dialect=sqlite.dialect(), column_keys=list(columns))
    head, values, tail = re.split(r"(?<=VALUES )(\([^)]*\))", str(compiled))
    return head, values, tail, compiled.positiontup or ()
