"""What webhooks ask for, made durable: one row per subject, however many events name it."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextvars import Context
from functools import cache
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from bot.clock import Clock
from bot.store import notes
from bot.store.bulk import upsert_many
from bot.store.database import Database, dialect_insert, lock, notify
from bot.store.records import Put, still_valid, write_puts
from bot.store.script import Writer
from bot.store.tables import INBOX_LOCK, inbox, signals

log = logging.getLogger(__name__)

Priority = Literal["urgent", "normal", "background"]
PRIORITIES: tuple[Priority, ...] = ("urgent", "normal", "background")
URGENT, NORMAL, BACKGROUND = range(3)

INBOX_CHANGED = "inbox"
# Far above any name on GitHub, and within what PostgreSQL can index.
LONGEST_KEY = 2000


class Subject(msgspec.Struct, frozen=True, order=True):
    """Something that is evaluated by one job at a time. Installation 0 is the App itself."""

    installation: int
    kind: str
    key: str


class Wake(msgspec.Struct, frozen=True):
    """Run the subject now, or at `at`. Of several timed wakes that wait together, the earliest holds."""

    subject: Subject
    note: str | None = None
    at: float | None = None
    priority: Priority = "normal"


class Signal(msgspec.Struct, frozen=True):
    """Wake every subject of the installation that watches the topic, and pass the note on."""

    installation: int
    topic: str
    note: str | None = None
    sender: Subject | None = None  # is not woken by its own signal


class Delivery(msgspec.Struct, frozen=True):
    """What one webhook means. It is stored whole or not at all."""

    id: str
    wakes: tuple[Wake, ...] = ()
    signals: tuple[Signal, ...] = ()
    puts: tuple[Put, ...] = ()


class Unstorable(ValueError):
    """A delivery holds a key that a database would refuse."""


class Inbox:
    """Deliveries that arrive during one commit share the next."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._waiting: list[tuple[Delivery, asyncio.Future[None]]] = []
        self._committer: asyncio.Task[None] | None = None
        self.on_commit: Callable[[], None] = lambda: None

    @property
    def busy(self) -> bool:
        return self._committer is not None

    async def submit(self, delivery: Delivery) -> None:
        """Returns once the delivery is on disk. Ids are only labels: a redelivery wakes again."""
        if not (delivery.wakes or delivery.signals or delivery.puts):
            return
        _check(delivery)
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((delivery, stored))
        if self._committer is None:
            self._committer = asyncio.create_task(self._commit_waiting(), context=Context())
        await stored

    async def flush(self) -> None:
        if self._committer is not None:
            await asyncio.shield(self._committer)

    async def _commit_waiting(self) -> None:
        try:
            while self._waiting:
                group, self._waiting = self._waiting, []
                await self._commit(group)
        finally:
            self._committer = None

    async def _commit(self, group: Sequence[tuple[Delivery, asyncio.Future[None]]]) -> None:
        deliveries = [delivery for delivery, _ in group]
        puts = [put for delivery in deliveries for put in delivery.puts]
        try:
            if any(put.run for put in puts):
                await self._database.write(_store_for_runs, deliveries, puts, self._clock())
            else:
                await self._database.send(_store, deliveries, puts, self._clock())
        except Exception as error:
            for _, stored in group:
                if not stored.done():
                    stored.set_exception(error)
            return
        self.on_commit()
        for _, stored in group:
            if not stored.done():
                stored.set_result(None)
        log.info("stored", extra={"deliveries": [delivery.id for delivery in deliveries]})


def _check(delivery: Delivery) -> None:
    """Refuse a bad delivery alone, before it can fail the others in its commit."""
    for wake in delivery.wakes:
        _check_key(wake.subject.installation, wake.subject.key)
    for signal in delivery.signals:
        _check_key(signal.installation, signal.topic + (signal.note or "") + _sender(signal))
    for put in delivery.puts:
        _check_key(put.installation, put.key + put.tag)


def _check_key(installation: int, key: str) -> None:
    if not 0 <= installation < 2**63:
        raise Unstorable("the installation id is out of range")
    if "\0" in key or len(key.encode()) > LONGEST_KEY:
        raise Unstorable(f"a name holds a NUL or is over {LONGEST_KEY} bytes long")


def _sender(signal: Signal) -> str:
    return f"{signal.sender.kind}/{signal.sender.key}" if signal.sender else ""


def _store_for_runs(
    connection: sa.Connection, deliveries: Sequence[Delivery], puts: Sequence[Put], now: float
) -> None:
    _store(connection, deliveries, still_valid(connection, puts), now)


def _store(connection: Writer, deliveries: Sequence[Delivery], puts: Sequence[Put], now: float) -> None:
    wakes: dict[Wake, str] = {}
    signalled: dict[tuple[int, str, str, str], str] = {}
    for delivery in deliveries:
        label = notes.pack(delivery.id)
        for wake in delivery.wakes:
            wakes[wake] = wakes.get(wake, "") + label
        for signal in delivery.signals:
            key = (signal.installation, signal.topic, signal.note or "", _sender(signal))
            signalled[key] = signalled.get(key, "") + label

    lock(connection, INBOX_LOCK, shared=True)
    write_puts(connection, puts, now)
    write_wakes(connection, wakes.items(), now)
    if signalled:
        rows = [
            {
                "installation": installation,
                "topic": topic,
                "note": note,
                "sender": sender,
                "deliveries": labels,
            }
            for (installation, topic, note, sender), labels in sorted(signalled.items())
        ]
        upsert_many(connection, _signal_statement(connection.dialect.name), rows)
    notify(connection, INBOX_CHANGED)


def write_wakes(connection: Writer, wakes: Iterable[tuple[Wake, str]], now: float) -> None:
    """Merge wakes, each with its packed delivery ids, into their subjects' rows."""
    rows = []
    for wake, deliveries in sorted(wakes, key=lambda pair: pair[0].subject):
        later = wake.at if wake.at is not None and wake.at > now else None
        rows.append(
            {
                "installation": wake.subject.installation,
                "kind": wake.subject.kind,
                "key": wake.subject.key,
                "generation": int(later is None),
                "due_at": now if later is None else later,
                "wake_at": later,
                "priority": PRIORITIES.index(wake.priority),
                "notes": notes.pack(wake.note),
                "deliveries": deliveries[-notes.DELIVERIES_SIZE :],
            }
        )
    if rows:
        upsert_many(connection, _wake_statement(connection.dialect.name), rows)


def least(column: sa.ColumnElement[Any], other: Any) -> sa.ColumnElement[Any]:
    """The smaller value, passing over a NULL as PostgreSQL's `least` does and SQLite's `min` does not."""
    return sa.case((column <= other, column), else_=sa.func.coalesce(other, column))


@cache
def _wake_statement(dialect: str) -> sa.Insert:
    insert = dialect_insert(dialect, inbox)
    old, new = inbox.c, insert.excluded
    changes = {
        "generation": old.generation + new.generation,
        "due_at": least(old.due_at, new.due_at),
        "wake_at": least(old.wake_at, new.wake_at),
        "priority": least(old.priority, new.priority),
        "notes": notes.append(dialect, old.notes, new.notes, notes.NOTES_SIZE),
        "deliveries": notes.append(dialect, old.deliveries, new.deliveries, notes.DELIVERIES_SIZE),
    }
    return insert.on_conflict_do_update(index_elements=inbox.primary_key, set_=changes)


@cache
def _signal_statement(dialect: str) -> sa.Insert:
    insert = dialect_insert(dialect, signals).values(pending=sa.true(), round=sa.literal_column("0"))
    earlier = sa.case((signals.c.pending, signals.c.deliveries), else_=sa.literal_column("''", sa.Text))
    deliveries = notes.append(dialect, earlier, insert.excluded.deliveries, notes.DELIVERIES_SIZE)
    return insert.on_conflict_do_update(
        index_elements=signals.primary_key, set_={"pending": sa.true(), "deliveries": deliveries}
    )
