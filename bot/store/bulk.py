"""Upserts of many rows, for the intake's hot path.

A driver gives up the GIL for each row of an `executemany`, and must win it back from a busy event loop.
SQLAlchemy does not join the rows of an upsert into one statement, so that is done here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter

import msgspec
import sqlalchemy as sa

from bot.store.script import Writer

_ROWS_PER_STATEMENT = 100
_Row = Mapping[str, object]


def upsert_many(connection: Writer, statement: sa.Insert, rows: Sequence[_Row]) -> None:
    """Like `connection.execute(statement, rows)`, for a long-lived statement that binds only its rows."""
    head, values, tail, names = _template(statement, connection.dialect, tuple(rows[0]))
    if connection.dialect.name == "sqlite":
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            batch = rows[start : start + _ROWS_PER_STATEMENT]
            sql = f"{head}VALUES {','.join([f'({values})'] * len(batch))}{tail}"
            connection.exec_driver_sql(sql, [tuple([row[name] for row in batch for name in names])])
    else:
        source = f"json_populate_recordset(NULL::{statement.table.name}, %s::json)"
        # All in one call, so that the driver sends each without waiting for the last one's reply.
        batches = [(msgspec.json.encode(each).decode(),) for each in _split_at_repeats(statement.table, rows)]
        connection.exec_driver_sql(f"{head}SELECT {values} FROM {source}{tail}", batches)


def _split_at_repeats(table: sa.TableClause, rows: Sequence[_Row]) -> Iterator[list[_Row]]:
    """PostgreSQL lets a statement change a row only once. The order stays, since it prevents deadlocks."""
    key_of = itemgetter(*(column.name for column in table.primary_key))
    batch: dict[object, _Row] = {}
    for row in rows:
        if (key := key_of(row)) in batch:
            yield list(batch.values())
            batch = {}
        batch[key] = row
    yield list(batch.values())


@cache
def _template(
    statement: sa.Insert, dialect: sa.Dialect, columns: tuple[str, ...]
) -> tuple[str, str, str, Sequence[str]]:
    """The SQL around and within VALUES (...), where PostgreSQL's parameters become names of columns."""
    compiled = statement.compile(dialect=dialect, column_keys=list(columns))
    head, values, tail = re.split(r"VALUES \((.*?)\)(?= ON CONFLICT)", str(compiled))
    return head, re.sub(r"%\((\w+)\)s", r'"\1"', values), tail, compiled.positiontup or ()
