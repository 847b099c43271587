"""A subject's way through the inbox: due, claimed under a lease, begun, and finished or released."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

import msgspec
import sqlalchemy as sa

from bot.store import notes, signals
from bot.store.database import lock, notify, real_time
from bot.store.inbox import BACKGROUND, INBOX_CHANGED, NORMAL, URGENT, Subject, Wake, least, write_wakes
from bot.store.tables import INBOX_LOCK, inbox, workers


class Candidate(msgspec.Struct, frozen=True):
    subject: Subject
    level: int  # an index into PRIORITIES
    due_at: float


class Backlog(msgspec.Struct, frozen=True):
    """What the choice of the next jobs is made from."""

    candidates: Sequence[Candidate]
    running: Counter[int]  # by installation
    slots: int  # of all live workers together
    now: float


class Claims(msgspec.Struct, frozen=True):
    runs: Sequence[str]
    idle: bool  # nothing is due or running, in any process
    next_due: float | None


class Run(msgspec.Struct, frozen=True):
    """A subject as it stood when a run began."""

    id: str
    subject: Subject
    generation: int
    priority: int  # as asked for
    level: int  # as raised by standing green
    due_at: float
    notes: tuple[str, ...]
    deliveries: tuple[str, ...]
    attempt: int
    topics_digest: str
    green: bool


_row = inbox.c
_NOW = sa.bindparam("now", type_=sa.Double)
_THIS_RUN = _row.run == sa.bindparam("run_id")
_FREE = {"run": None, "worker": None, "lease_until": None, "signals_seen": None}

_PAGE = 128
_LINE = (_row.installation, _row.priority, _row.green)
_LINES_AFTER = (
    sa.select(*_LINE, _row.kind, _row.key, _row.due_at)
    .where(sa.tuple_(*_LINE) > sa.tuple_(*(sa.bindparam(it.name, type_=it.type) for it in _LINE)))
    .where(_row.due_at <= _NOW, _row.run.is_(None))
    .order_by(*_LINE, _row.due_at)
    .limit(_PAGE)
)
_RUNNING = sa.select(_row.installation).where(_row.run.is_not(None))
_OUTLOOK = sa.select(
    sa.select(_row.due_at)
    .where(_row.due_at.is_not(None), _row.run.is_(None))
    .order_by(_row.due_at)
    .limit(1)
    .scalar_subquery(),
    sa.select(sa.func.coalesce(sa.func.sum(workers.c.slots), 0)).scalar_subquery(),
)
_CLAIM = inbox.update().where(
    *(_row[name] == sa.bindparam(f"its_{name}") for name in Subject.__struct_fields__)
)
_LOAD = sa.select(inbox).where(_THIS_RUN).with_for_update()
_UPDATE = inbox.update().where(_THIS_RUN)
_DELETE = inbox.delete().where(_THIS_RUN)
_STANDING = sa.select(_row.generation, signals.SIGNAL_WAITS).where(_THIS_RUN)


def claim(
    connection: sa.Connection,
    choose: Callable[[Backlog], Sequence[Subject]],
    worker: str,
    lease: float,
    now: float,
) -> Claims:
    """Pass signals on, then give each chosen subject to a new run."""
    lock(connection, INBOX_LOCK)
    last_round = signals.fan_out(connection, now)
    running = Counter(connection.scalars(_RUNNING))
    next_due, slots = connection.execute(_OUTLOOK).one()
    if next_due is None or next_due > now:
        return Claims((), not running, next_due)
    if (free := slots - running.total()) <= 0:
        return Claims((), False, None)

    candidates = list(_heads_of_lines(connection, free, now))
    chosen = {uuid.uuid4().hex: subject for subject in choose(Backlog(candidates, running, slots, now))}
    if chosen:
        held = {"worker": worker, "lease_until": real_time(connection) + lease, "signals_seen": last_round}
        claims = [
            held | {"run": run, "its_installation": it.installation, "its_kind": it.kind, "its_key": it.key}
            for run, it in chosen.items()
        ]
        connection.execute(_CLAIM, claims)
    return Claims(list(chosen), False, None)


def _heads_of_lines(connection: sa.Connection, most: int, now: float) -> Iterator[Candidate]:
    """The longest-waiting few of each installation and priority. The index jumps over the rest of a line."""
    after = {"installation": -1, "priority": 0, "green": False}
    while True:
        rows = connection.execute(_LINES_AFTER, {**after, "now": now}).all()
        for (installation, priority, green), line in groupby(rows, lambda row: row[:3]):
            after = {"installation": installation, "priority": priority, "green": green}
            for row in islice(line, most):
                yield Candidate(Subject(installation, row.kind, row.key), _level(priority, green), row.due_at)
        if len(rows) < _PAGE:
            return


def _level(priority: int, green: bool) -> int:
    return max(priority - green, URGENT)


def begin(connection: sa.Connection, run: str, worker: str, lease: float, now: float) -> Run | None:
    """Take on all that has been asked of the subject so far. None if the claim has lapsed."""
    row = connection.execute(_LOAD, {"run_id": run}).first()
    if row is None:
        return None
    taken_notes = notes.merge(row.taken_notes, row.notes, notes.NOTES_SIZE)
    taken_deliveries = notes.merge(row.taken_deliveries, row.deliveries, notes.DELIVERIES_SIZE)
    later = row.wake_at if row.wake_at is not None and row.wake_at > now else None
    changes = {
        "worker": worker,
        "lease_until": real_time(connection) + lease,
        "due_at": later,
        "wake_at": later,
        "priority": BACKGROUND if later is None else row.priority,
        "notes": "",
        "deliveries": "",
        "taken_notes": taken_notes,
        "taken_deliveries": taken_deliveries,
    }
    connection.execute(_UPDATE, changes | {"run_id": run})
    return Run(
        id=run,
        subject=Subject(row.installation, row.kind, row.key),
        generation=row.generation,
        priority=row.priority,
        level=_level(row.priority, row.green),
        due_at=row.due_at or now,
        notes=notes.unpack(taken_notes),
        deliveries=notes.unpack(taken_deliveries),
        attempt=row.attempt,
        topics_digest=row.topics_digest,
        green=row.green,
    )


def renew(connection: sa.Connection, run: str, lease: float) -> bool:
    """False if the run has lost its subject."""
    return bool(
        connection.execute(_UPDATE, {"run_id": run, "lease_until": real_time(connection) + lease}).rowcount
    )


def standing(connection: sa.Connection, run: Run) -> tuple[bool, bool]:
    """Whether the run still holds its subject, and whether it is still the last word on it."""
    row = connection.execute(_STANDING, {"run_id": run.id}).first()
    return row is not None, row is not None and tuple(row) == (run.generation, False)


def finish(connection: sa.Connection, run: Run, again_at: float | None, retry: bool, now: float) -> bool:
    """End the run. False if it had lost its subject, which is then woken to mend any late write."""
    row = connection.execute(_LOAD, {"run_id": run.id}).first()
    if row is None:
        write_wakes(connection, [(Wake(run.subject, priority="urgent"), "")], now)
        notify(connection, INBOX_CHANGED)
        return False
    due_at = min((at for at in (row.due_at, again_at) if at is not None), default=None)
    if due_at is None and not row.topics_digest:
        connection.execute(_DELETE, {"run_id": run.id})
        return True
    changes: dict[str, object] = {"run_id": run.id, "due_at": due_at, **_FREE}
    if retry:
        changes |= {"attempt": run.attempt + 1, "priority": min(row.priority, run.priority)}
    else:
        changes |= {"attempt": 0, "taken_notes": "", "taken_deliveries": ""}
        if again_at is not None:
            changes["priority"] = min(row.priority, max(run.priority, NORMAL))
    connection.execute(_UPDATE, changes)
    return True


def release(connection: sa.Connection, which: sa.ColumnElement[bool], now: float) -> int:
    """Take subjects away from their runs and make them due, with their notes. Returns how many."""
    held = (_row.run.is_not(None), which)
    if connection.scalar(sa.select(1).where(*held).limit(1)) is None:
        return 0
    lock(connection, INBOX_LOCK)
    due = {"due_at": least(_row.due_at, now), "priority": least(_row.priority, NORMAL)}
    released = connection.execute(inbox.update().where(*held).values(**_FREE, **due)).rowcount
    notify(connection, INBOX_CHANGED)
    return released


def hand_back(connection: sa.Connection, run: str, now: float) -> None:
    release(connection, _row.run == run, now)
