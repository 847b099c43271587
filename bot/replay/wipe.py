"""Loses a rig's database, for `restart: wipe`."""

from contextlib import closing

from sqlalchemy import MetaData

from bot.store.database import Database, sqlite_path


def wipe_database(url: str) -> None:
    if path := sqlite_path(url):
        for file in path.parent.glob(f"{path.stem}*{path.suffix}*"):  # the engine's file and the logs too
            file.unlink()
        return
    with closing(Database(url)) as database, database.transaction() as connection:
        connection.exec_driver_sql("DROP SCHEMA IF EXISTS dbos CASCADE")
        tables = MetaData()
        tables.reflect(connection)
        tables.drop_all(connection)
