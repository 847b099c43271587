"""SQLite or PostgreSQL behind one interface. SQL runs in threads, off the event loop."""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from bot.store.script import Script, Writer, open_for_scripts

T = TypeVar("T")

SQLITE_BUSY_SECONDS = 30
POSTGRES_THREADS = 3
# A paused process keeps its locks. PostgreSQL ends its transaction after this long.
IDLE_TRANSACTION_SECONDS = 4
_BEGIN_DURABLE = (
    f"SELECT set_config('idle_in_transaction_session_timeout', '{IDLE_TRANSACTION_SECONDS}s', true)"
)
_BEGIN_QUICK = f"{_BEGIN_DURABLE}, set_config('synchronous_commit', 'off', true)"
_DEADLOCK = "40P01"
_CHANNEL = "headbound"


class StoreError(Exception):
    """The database cannot be used. One line, with the cause and the fix, and no password."""


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.path = sqlite_path(url)
        self.is_sqlite = self.path is not None
        self.engine = open_sqlite(self.path) if self.path else _open_postgres(self.url)
        self._for_scripts = None if self.is_sqlite else open_for_scripts(self.url)
        # SQLite has one writer anyway, and a queue is quicker than its sleeping retries.
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else POSTGRES_THREADS, "store-write")
        self._readers = ThreadPoolExecutor(POSTGRES_THREADS, "store-read")
        self._at_hand: sa.Connection | None = None  # the event loop's, on SQLite
        self._writing: sa.Connection | None = None  # the one writer's, on SQLite

    def __str__(self) -> str:
        if self.is_sqlite:
            return str(self.url.database)
        return sa.URL.create(
            "postgresql", None, None, self.url.host, self.url.port, self.url.database
        ).render_as_string()

    async def read(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(connection, *arguments)`."""
        return await asyncio.get_running_loop().run_in_executor(
            self._readers, self._read, function, arguments
        )

    async def glance(self, function: Callable[..., T], *arguments: Any) -> T:
        """`read`, for a few rows by an index.

        SQLite's readers never wait, and it answers in less time than a hand-over to a thread takes.
        """
        if not self.is_sqlite:
            return await self.read(function, *arguments)
        self._at_hand = self._at_hand or self.engine.connect()
        with self._at_hand.begin():
            return function(self._at_hand, *arguments)

    async def write(self, function: Callable[..., T], *arguments: Any, durable: bool = True) -> T:
        """The same in one transaction, which is run again if it deadlocks.

        Without `durable`, the commit does not wait for the disk, and a power cut may undo it.
        """
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._writers, self._write, function, arguments, durable)

    async def send(self, function: Callable[..., None], *arguments: Any) -> None:
        """`write`, in one round trip. The function gets a `Writer`, and its writes must be safe to repeat."""
        if self._for_scripts is None:
            return await self.write(function, *arguments)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._writers, _send, self._for_scripts, function, arguments)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            self._begin(connection, durable)
            yield connection

    def _begin(self, connection: sa.Connection, durable: bool) -> None:
        if not self.is_sqlite:
            connection.exec_driver_sql(_BEGIN_DURABLE if durable else _BEGIN_QUICK)
            return
        if connection.info.get("durable", True) != durable:
            connection.connection.cursor().execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            connection.info["durable"] = durable
        # Lock first: a transaction that has read cannot wait for the lock later.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    async def listen(self) -> AsyncIterator[str]:
        """The messages that any process passes to `notify`. PostgreSQL only."""
        import psycopg

        _, arguments = self.engine.dialect.create_connect_args(self.url)
        try:
            async with await psycopg.AsyncConnection.connect(autocommit=True, **arguments) as connection:
                await connection.execute(f"LISTEN {_CHANNEL}")
                async for notification in connection.notifies():
                    yield notification.payload
        except psycopg.OperationalError as error:
            raise sa.exc.OperationalError(None, None, error) from None

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        for connection in filter(None, (self._at_hand, self._writing)):
            connection.close()
        for engine in filter(None, (self.engine, self._for_scripts)):
            engine.dispose()

    def _read(self, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        with self.engine.connect() as connection:
            return function(connection, *arguments)

    def _write(self, function: Callable[..., T], arguments: tuple[Any, ...], durable: bool) -> T:
        if self.is_sqlite:
            self._writing = self._writing or self.engine.connect()
            with self._writing.begin():
                self._begin(self._writing, durable)
                return function(self._writing, *arguments)
        while True:
            try:
                with self.transaction(durable=durable) as connection:
                    return function(connection, *arguments)
            except sa.exc.OperationalError as error:
                if not _is_deadlock(error):
                    raise


def _send(engine: sa.Engine, function: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    script, reconnected = Script(engine.dialect), False
    function(script, *arguments)
    while True:
        try:
            return script.run(engine)
        except sa.exc.DBAPIError as error:
            # Instead of a ping before each, which would double the round trips.
            if error.connection_invalidated and not reconnected:
                reconnected = True
            elif not _is_deadlock(error):
                raise


def _is_deadlock(error: sa.exc.DBAPIError) -> bool:
    return getattr(error.orig, "sqlstate", None) == _DEADLOCK


def cause_of(error: Exception) -> str:
    """The driver's first line, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def sqlite_path(url: str) -> Path | None:
    parsed = _parse(url)
    return Path(parsed.database or "") if parsed.get_backend_name() == "sqlite" else None


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert:
    """An INSERT that has the `on_conflict_*` methods, which are the same in both dialects."""
    return dialect_insert(connection.dialect.name, table)


def dialect_insert(dialect: str, table: sa.Table) -> sqlite.Insert:
    if dialect == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)  # type: ignore[return-value]


def lock(connection: Writer, key: int, *, shared: bool = False) -> None:
    """Hold a lock until the transaction ends. In SQLite a writer is alone already."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}({key:d})")


def notify(connection: Writer, message: str) -> None:
    """Tell the listening processes, on commit. SQLite has none; they poll."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("SELECT pg_notify(%s, %s)", [(_CHANNEL, message)])


def allow_idling(connection: sa.Connection) -> None:
    """For a transaction that does slow work between its statements."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def real_time(connection: sa.Connection) -> float:
    """The one clock that all processes share, for telling which of them are alive."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def open_sqlite(path: Path, *, durable: bool = True, cache_kib: int = 2000) -> sa.Engine:
    """A file that only its owner can read. SQLite gives its journals the same mode."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing a descriptor would drop this process's locks on the file.
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        _use_write_ahead_log(path)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StoreError(f"cannot open {path}: {cause}; check HEADBOUND_DATA_DIR and DATABASE_URL") from None
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": SQLITE_BUSY_SECONDS, "isolation_level": "IMMEDIATE"},
        max_overflow=-1,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
        connection.execute(f"PRAGMA cache_size=-{cache_kib:d}")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA journal_size_limit=16000000")

    return engine


def _use_write_ahead_log(path: Path) -> None:
    # Where processes start together, this one statement fails at once instead of waiting its turn.
    deadline = time.monotonic() + SQLITE_BUSY_SECONDS
    with closing(sqlite3.connect(path)) as connection:
        while True:
            try:
                connection.execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _open_postgres(url: sa.URL) -> sa.Engine:
    return sa.create_engine(url, pool_size=2 * POSTGRES_THREADS, pool_pre_ping=True, hide_parameters=True)


def _parse(text: str) -> sa.URL:
    advice = "write postgresql://user:password@host/name or sqlite:///path"
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError(f"the database URL cannot be read; {advice}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):  # The rest of the password would be shown as the host.
            raise StoreError("the database URL has an @ in its password; write it as %40")
        return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError(f"the database URL names neither PostgreSQL nor a SQLite file; {advice}")
    return url
