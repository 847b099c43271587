"""Small typed values, kept by installation, kind and key."""

from collections.abc import AsyncIterator, Mapping, Sequence
from functools import cache
from typing import Generic, TypeVar

import msgspec
import sqlalchemy as sa

from bot.clock import Clock
from bot.store.bulk import upsert_many
from bot.store.database import Database, dialect_insert, lock
from bot.store.script import Writer
from bot.store.tables import INBOX_LOCK, inbox, records, watches

T = TypeVar("T")

# Small, because each reading thread keeps the memory that its largest page took.
FIRST_PAGE, PAGE = 50, 200
_LAST_CHARACTER = "\U0010ffff"

_GET = sa.select(records.c.value).where(
    *(column == sa.bindparam(column.name) for column in records.primary_key)
)
_HELD = sa.select(inbox.c.run).where(inbox.c.run.is_not(None))


class Put(msgspec.Struct, frozen=True):
    installation: int
    kind: str
    key: str
    value: msgspec.Struct
    tag: str = ""
    run: str | None = None  # It is dropped if this run has lost its subject.


class Record(msgspec.Struct, Generic[T], frozen=True):
    installation: int
    key: str
    value: T


class Records:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def get(self, installation: int, kind: str, key: str, type: type[T]) -> T | None:
        where = {"installation": installation, "kind": kind, "key": key}
        value = await self._database.glance(sa.Connection.scalar, _GET, where)
        return None if value is None else msgspec.json.decode(value, type=type)

    async def put(self, *puts: Put) -> None:
        """Write all or none. Of two for one key, the later holds."""
        if puts:
            await self._database.write(_put, puts, self._clock())

    async def delete(
        self, installation: int, kind: str, key: str | None = None, run: str | None = None
    ) -> None:
        """One record, or all of a kind. Nothing, if that run has lost its subject."""
        statement = records.delete().filter_by(installation=installation, kind=kind)
        if run:
            statement = statement.where(sa.exists().where(inbox.c.run == run))
        await self._execute(statement if key is None else statement.filter_by(key=key))

    async def list(
        self,
        installation: int | None,
        kind: str,
        type: type[T],
        *,
        tag: str | None = None,
        prefix: str | None = None,
    ) -> list[Record[T]]:
        """In order of installation and key. No installation means all of them."""
        return [record async for record in self.scan(installation, kind, type, tag=tag, prefix=prefix)]

    async def scan(
        self,
        installation: int | None,
        kind: str,
        type: type[T],
        *,
        tag: str | None = None,
        prefix: str | None = None,
    ) -> AsyncIterator[Record[T]]:
        """The same records one by one, with only a page of them in memory."""
        values = {"installation": installation, "kind": kind, "tag": tag, "prefix": prefix}
        values |= {"end": f"{prefix}{_LAST_CHARACTER}", "last_owner": None, "last_key": None}
        # Most lists are short, and are then read without leaving the event loop.
        read, size, later = self._database.glance, FIRST_PAGE, False
        while True:
            page = _page(installation is not None, tag is not None, bool(prefix), later, size)
            rows = await read(_fetch, page, values)
            for owner, key, value in rows:
                yield Record(owner, key, msgspec.json.decode(value, type=type))
            if len(rows) < size:
                return
            values |= {"last_owner": owner, "last_key": key}
            read, size, later = self._database.read, PAGE, True

    async def prune(self, kind: str, before: float) -> None:
        """Delete the records of a kind that were last written before then."""
        await self._execute(records.delete().where(records.c.kind == kind, records.c.written_at < before))

    async def forget(self, installation: int) -> None:
        """Delete an installation's records, watches and waiting work."""
        await self._database.write(_forget, installation)

    async def _execute(self, statement: sa.Delete) -> None:
        await self._database.write(lambda connection: connection.execute(statement).close())


def _put(connection: sa.Connection, puts: Sequence[Put], now: float) -> None:
    write_puts(connection, still_valid(connection, puts), now)


def still_valid(connection: sa.Connection, puts: Sequence[Put]) -> list[Put]:
    """Without those whose run has lost its subject."""
    lost = {put.run for put in puts if put.run}
    if lost:
        lock(connection, INBOX_LOCK, shared=True)  # A subject is taken away only under this lock.
        lost -= set(connection.scalars(_HELD))
    return [put for put in puts if put.run not in lost]


def write_puts(connection: Writer, puts: Sequence[Put], now: float) -> None:
    latest = {(put.installation, put.kind, put.key): put for put in puts}
    rows = [
        {
            "installation": installation,
            "kind": kind,
            "key": key,
            "value": msgspec.json.encode(put.value).decode(),
            "tag": put.tag,
            "written_at": now,
        }
        # Writers that lock in one order cannot deadlock.
        for (installation, kind, key), put in sorted(latest.items())
    ]
    if rows:
        upsert_many(connection, _put_statement(connection.dialect.name), rows)


@cache
def _put_statement(dialect: str) -> sa.Insert:
    insert = dialect_insert(dialect, records)
    changes = {name: insert.excluded[name] for name in ("tag", "value", "written_at")}
    return insert.on_conflict_do_update(index_elements=records.primary_key, set_=changes)


@cache
def _page(of_one: bool, tagged: bool, prefixed: bool, later: bool, size: int) -> sa.Executable:
    column, given = records.c, sa.bindparam
    query = sa.select(column.installation, column.key, column.value).where(column.kind == given("kind"))
    if of_one:
        query = query.where(column.installation == given("installation"))
    if tagged:
        query = query.where(column.tag == given("tag"))
    if prefixed:
        query = query.where(column.key >= given("prefix"), column.key < given("end"))
    if later and of_one:
        query = query.where(column.key > given("last_key"))
    elif later:
        last = sa.tuple_(given("last_owner", type_=sa.BigInteger), given("last_key", type_=sa.Text))
        query = query.where(sa.tuple_(column.installation, column.key) > last)
    return query.order_by(column.installation, column.key).limit(size)


def _fetch(
    connection: sa.Connection, query: sa.Executable, values: Mapping[str, object]
) -> list[tuple[int, str, str]]:
    return [(installation, key, value) for installation, key, value in connection.execute(query, values)]


def _forget(connection: sa.Connection, installation: int) -> None:
    lock(connection, INBOX_LOCK)
    for table in (records, watches):
        connection.execute(table.delete().filter_by(installation=installation))
    # A running job keeps its row, or a second one could start beside it.
    connection.execute(inbox.delete().filter_by(installation=installation, run=None))
    nothing = {"due_at": None, "wake_at": None, "topics_digest": "", "green": False}
    connection.execute(inbox.update().filter_by(installation=installation).values(nothing))
