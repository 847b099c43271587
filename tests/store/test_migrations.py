import asyncio
import json
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
import sqlalchemy as sa

from bot.cli.main import main
from bot.engine.engine import Engine
from bot.settings import Settings
from bot.store import migrations
from bot.store.database import StoreError
from bot.store.inbox import Delivery, Signal
from bot.store.store import Store
from bot.store.tables import metadata


class Value(msgspec.Struct):
    text: str


@pytest.fixture
def version_1(tmp_path):
    """What the first release left behind when it was killed during a job. Never regenerate it."""
    path = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("version_1.sql").read_text("utf-8"))
    return f"sqlite:///{path}"


async def assert_carries_on_from_version_1(url):
    jobs = []

    async def handle(job):
        jobs.append((job.subject.key, job.notes, job.priority))

    async with Store(url) as store, Engine(store, {"toy": handle}, Settings(), lambda: 2e9) as engine:
        await engine.settle()
        await store.inbox.submit(Delivery("new", signals=(Signal(7, "branch:main"),)))
        await engine.settle()
        assert await store.records.get(7, "kind", "key", Value) == Value("kept é")
        assert [row.run_id for row in await store.ledger.of_runs(7)] == ["change"]
    assert sorted(jobs) == [
        ("green", (), "urgent"),
        ("green", ("signalled",), "urgent"),
        ("interrupted", ("taken",), "normal"),
        ("waiting", ("asked",), "normal"),
    ]


async def test_a_version_1_database_still_works(version_1):
    await assert_carries_on_from_version_1(version_1)


async def test_the_migrations_build_the_schema_that_the_code_uses(database_url):
    def shape(tables):
        return {
            table.name: (
                [(c.name, c.type.as_generic().python_type, c.nullable, c.primary_key) for c in table.columns],
                {index.name: [column.name for column in index.columns] for index in table.indexes},
            )
            for table in tables
            if table.name != "schema_version"
        }

    built = sa.MetaData()
    async with Store(database_url) as store:
        await store.database.read(built.reflect)
    assert shape(built.sorted_tables) == shape(metadata.sorted_tables)


async def test_starting_together_applies_each_step_once(database_url, monkeypatch):
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "ALTER TABLE records ADD extra TEXT"])

    async def start():
        async with await asyncio.to_thread(Store, database_url) as store:
            return await store.database.read(migrations.version)

    assert await asyncio.gather(*(start() for _ in range(5))) == [len(migrations.STEPS)] * 5

    monkeypatch.undo()
    with pytest.raises(StoreError, match=f"schema version {len(migrations.STEPS) + 1}.*upgrade Headbound"):
        await start()


async def test_a_failed_step_leaves_nothing_behind(database_url, monkeypatch):
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "CREATE TABLE half (x TEXT); NONSENSE"])
    with pytest.raises(StoreError):
        await Store(database_url).__aenter__()
    monkeypatch.undo()
    async with Store(database_url) as store:
        assert not await store.database.read(lambda connection: sa.inspect(connection).has_table("half"))


async def test_sqlite_files_are_private(tmp_path):
    folder = tmp_path / "new"
    async with Store(Settings(data_dir=folder).database) as store, Engine(store, {}, Settings(), lambda: 0):
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
    assert {"headbound.sqlite-wal", "headbound-engine.sqlite-wal"} < modes.keys()
    assert set(modes.values()) == {0o600}


def test_copying_to_another_database_loses_nothing(version_1, database_url, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", version_1)
    assert main(["database", "migrate", "--json"]) == 0
    before = json.loads(capsys.readouterr().out)["rows"]
    assert main(["database", "copy", database_url, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == before
    assert all(before.values())

    assert main(["database", "copy", database_url]) == 2
    assert "already holds data" in capsys.readouterr().err
    asyncio.run(assert_carries_on_from_version_1(database_url))


async def test_a_database_in_use_is_not_copied(version_1, database_url, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", version_1)
    async with Store(version_1) as store, Engine(store, {}, Settings(), lambda: 0):
        assert await asyncio.to_thread(main, ["database", "copy", database_url]) == 2
    assert "a server is using" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("sqlite:///missing.sqlite", "sqlite:///new.sqlite", "there is no database at missing.sqlite"),
        (None, "sqlite:///old.sqlite", "that is the database in use"),
        (None, "sqlite:///notes.txt", "file is not a database"),
        (None, "mysql://me:hunter2@db/x", "neither PostgreSQL nor a SQLite file"),
        (None, "postgres://me:x@hunter2@db/x", "write it as %40"),
        (None, "hunter2", "cannot be read"),
    ],
)
def test_a_bad_copy_is_one_line(version_1, source, target, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", source or version_1)
    Path("notes.txt").write_text("These are somebody's notes, and no database.")
    assert main(["database", "copy", target]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "hunter2" not in line
