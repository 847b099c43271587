"""The ledger's table. Rows are only ever added, until they age out."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice, starmap
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict

from bot.ledger.rows import COLUMNS, Row, changed_verdict
from bot.store.database import Database, dialect_insert, upsert
from bot.store.tables import metadata

BATCH = 500
IMPORT_CACHE_KB = 100_000  # ids are random, so an import touches their whole index

rows_table = sa.Table(
    "ledger",
    metadata,
    sa.Column("installation", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("input_artifact", sa.Text, nullable=False),
    sa.Column("output_artifact", sa.Text, nullable=False),
    sa.Column("step", sa.Text, nullable=False),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("failure_kind", sa.Text, nullable=False),
    sa.Column("purpose", sa.Text, nullable=False),
    sa.Column("task_type", sa.Text, nullable=False),
    sa.Column("mode", sa.Text, nullable=False),
    sa.Column("role_version", sa.Text, nullable=False),
    sa.Column("cost", sa.Double),
    sa.Column("human_minutes", sa.Double),
    sa.Index("ledger_by_run", "installation", "run_id", "finished_at"),
)
_column = rows_table.c
_everything = sa.select(*(_column[name] for name in COLUMNS))
_ALIKE = ("run_id", "stage", "step", "name")
_LAST_LIKE = (
    _everything.where(*(_column[name] == sa.bindparam(name) for name in ("installation", *_ALIKE)))
    .order_by(_column.finished_at.desc())
    .limit(1)
)


@cache
def _insert_statement(dialect: str) -> sa.Executable:
    return dialect_insert(dialect, rows_table).on_conflict_do_nothing().returning(_column.id)


# Each connection's own, so filling it locks nothing.
_staged = sa.Table(
    "ledger_import",
    sa.MetaData(),
    *(sa.Column(column.name, column.type) for column in _column),
    prefixes=["TEMPORARY"],
)


def _batches(installation: int, rows: Iterable[Row]) -> Iterator[list[dict[str, Any]]]:
    values = (asdict(row) | {"id": row.identity, "installation": installation} for row in rows)
    while batch := list(islice(values, BATCH)):
        yield batch


def insert(connection: sa.Connection, installation: int, rows: Iterable[Row]) -> int:
    """Add the rows that are not there yet, and count them."""
    statement = _insert_statement(connection.dialect.name)
    return sum(len(connection.execute(statement, batch).all()) for batch in _batches(installation, rows))


def import_rows(connection: sa.Connection, installation: int, rows: Iterable[Row]) -> tuple[int, int]:
    """Add all of the rows or none, and commit. Returns how many were new, and how many were not.

    SQLite has one writer, and webhooks wait for it, so only the last statement takes the lock.
    """
    try:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"PRAGMA cache_size=-{IMPORT_CACHE_KB}")
            connection.exec_driver_sql("BEGIN DEFERRED")  # the driver's own BEGIN would lock
        _staged.create(connection)
        total = 0
        for batch in _batches(installation, rows):
            connection.execute(_staged.insert(), batch)
            total += len(batch)
        known = sa.exists().where(_column.installation == installation, _column.id == _staged.c.id)
        connection.execute(_staged.delete().where(known))
        connection.commit()
        # Without a WHERE, SQLite would read ON CONFLICT as part of a join.
        copy = upsert(connection, rows_table).from_select(_column.keys(), _staged.select().where(sa.true()))
        added = connection.execute(
            copy.on_conflict_do_nothing(), execution_options={"preserve_rowcount": True}
        ).rowcount
        connection.commit()
        return added, total - added
    finally:
        connection.invalidate()  # the staged rows and the large cache end with it


def _record(connection: sa.Connection, installation: int, rows: Collection[Row]) -> int:
    news = (
        changed_verdict(row, _last_like(connection, installation, row)) if row.stage == "verdict" else row
        for row in rows
    )
    return insert(connection, installation, [row for row in news if row])


def _last_like(connection: sa.Connection, installation: int, row: Row) -> Row | None:
    same = {name: getattr(row, name) for name in _ALIKE}
    values = connection.execute(_LAST_LIKE, same | {"installation": installation}).first()
    return Row(*values) if values else None


def select(
    connection: sa.Connection,
    installation: int,
    run_ids: Collection[str] | None = None,
    *,
    stable: bool = True,
) -> Iterator[Row]:
    """Stream an installation's rows, run by run. `stable` also orders ties, which is slower."""
    query = (
        _everything.where(_column.installation == installation)
        .order_by(_column.run_id, _column.finished_at)
        .execution_options(yield_per=BATCH)
    )
    if stable:
        query = query.order_by(_column.id)
    if run_ids is not None:
        query = query.where(_column.run_id.in_(run_ids))
    for batch in connection.execute(query).partitions():
        yield from starmap(Row, batch)


def installations(connection: sa.Connection) -> list[int]:
    return sorted(connection.scalars(sa.select(_column.installation).distinct()))


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, installation: int, rows: Collection[Row]) -> int:
        """Add all of the rows or none. Returns how many were new."""
        return await self._database.write(insert, installation, rows) if rows else 0

    async def record(self, installation: int, rows: Collection[Row]) -> int:
        """Append what an evaluation saw, leaving out a verdict that only repeats the last one."""
        return await self._database.write(_record, installation, rows) if rows else 0

    async def of_runs(self, installation: int, run_ids: Collection[str] | None = None) -> list[Row]:
        """The rows of these runs, or of every run."""
        return await self._database.read(lambda connection: list(select(connection, installation, run_ids)))

    async def prune(self, before: float) -> None:
        """Drop the runs that have had no row since then. Half a run would give wrong figures."""
        run = (_column.installation, _column.run_id)
        idle = sa.select(*run).group_by(*run).having(sa.func.max(_column.finished_at) < before)
        statement = rows_table.delete().where(sa.tuple_(*run).in_(idle.correlate(None)))
        await self._database.write(lambda connection: connection.execute(statement))
