"""Writes whose results nobody reads, sent to PostgreSQL as one message, which it runs as one transaction.

Each round trip makes a thread win the GIL back from a busy event loop, and a transaction takes nine.
"""

from collections.abc import Sequence

import sqlalchemy as sa


class Script:
    """Takes statements as a connection does, and keeps them."""

    def __init__(self, dialect: sa.Dialect) -> None:
        self.dialect = dialect
        self._statements: list[str] = []
        self._values: list[object] = []

    def exec_driver_sql(self, statement: str, parameters: Sequence[tuple[object, ...]] = ((),)) -> None:
        for values in parameters:
            self._statements.append(statement)
            self._values += values

    def run(self, engine: sa.Engine) -> None:
        with engine.connect() as connection:
            connection.exec_driver_sql(";".join(self._statements), tuple(self._values))


Writer = sa.Connection | Script


def open_for_scripts(url: sa.URL) -> sa.Engine:
    """PostgreSQL binds parameters to one statement only, so here the driver quotes them."""
    import psycopg

    return sa.create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        connect_args={"cursor_factory": psycopg.ClientCursor},
        pool_size=1,
        hide_parameters=True,
    )
