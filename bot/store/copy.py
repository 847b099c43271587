"""Moving everything from one database to another, as from SQLite to PostgreSQL."""

import time

import sqlalchemy as sa

from bot.store import runs, workers
from bot.store.database import Database, StoreError, allow_idling, lock
from bot.store.tables import INBOX_LOCK, metadata
from bot.store.tables import workers as workers_table

BATCH = 2000


def copy(source: Database, target: Database) -> dict[str, int]:
    """Copy all or nothing between two migrated databases. Returns the rows copied, by table."""
    with source.transaction() as reader, target.transaction() as writer:
        for connection, database in ((reader, source), (writer, target)):
            allow_idling(connection)
            lock(connection, INBOX_LOCK)
            if workers.count(connection):
                raise StoreError(f"a server is using {database}; stop it, or wait 10 s if it was killed")
        if any(count_rows(writer).values()):
            raise StoreError(f"{target} already holds data; give an empty database")

        for table in _tables():
            rows = reader.execute(table.select().execution_options(yield_per=BATCH))
            for batch in rows.mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in batch])
        runs.release(writer, sa.true(), time.time())
        return count_rows(writer)


def count_rows(connection: sa.Connection) -> dict[str, int]:
    count = sa.select(sa.func.count())
    return {table.name: connection.execute(count.select_from(table)).scalar_one() for table in _tables()}


def _tables() -> list[sa.Table]:
    return [table for table in metadata.sorted_tables if table is not workers_table]
