"""Who watches which topic, and how a signal reaches them.

A run reads GitHub first and only then knows what to watch, so a signal can fall in between. Fan-outs
are therefore numbered, a run remembers the last one before it, and a new watch looks back that far.
"""

import hashlib
from collections.abc import Collection

import msgspec
import sqlalchemy as sa

from bot.store.database import lock
from bot.store.inbox import Subject, Wake, write_wakes
from bot.store.tables import INBOX_LOCK, inbox, signals, watches

_WATCHED = sa.and_(
    watches.c.installation == signals.c.installation,
    watches.c.topic == signals.c.topic,
    watches.c.kind + "/" + watches.c.key != signals.c.sender,
)
_PENDING = signals.c.pending == sa.true()
_OF_SUBJECT = [watches.c[name] == sa.bindparam(name) for name in Subject.__struct_fields__]

_STATE = sa.select(
    sa.func.coalesce(sa.func.max(signals.c.round), 0), sa.select(1).where(_PENDING).correlate(None).exists()
)
_PASS_ON = signals.update().where(_PENDING).values(pending=False, round=sa.bindparam("this_round"))
# Outer, because that makes SQLite start from the few signals and not from the many watches.
_WATCHERS = (
    sa.select(signals.c.installation, watches.c.kind, watches.c.key, signals.c.note, signals.c.deliveries)
    .outerjoin_from(signals, watches, _WATCHED)
    .where(_PENDING)
)
_SET_WATCHING = inbox.update().where(inbox.c.run == sa.bindparam("run_id")).returning(inbox.c.signals_seen)
_TOPICS = sa.select(watches.c.topic).where(*_OF_SUBJECT)
_UNWATCH = watches.delete().where(*_OF_SUBJECT, watches.c.topic == sa.bindparam("topic"))
# Outer, to start from the subject's few watches.
_MISSED = (
    sa.select(signals.c.topic, signals.c.note, signals.c.deliveries)
    .outerjoin_from(watches, signals, _WATCHED & (signals.c.round > sa.bindparam("seen")))
    .where(*_OF_SUBJECT)
)

# Whether a signal that is not yet passed on concerns the inbox row of the enclosing query.
SIGNAL_WAITS = sa.exists().where(
    _PENDING, _WATCHED, *(watches.c[name] == inbox.c[name] for name in Subject.__struct_fields__)
)


def digest(topics: Collection[str]) -> str:
    return hashlib.sha256(msgspec.json.encode(sorted(topics))).hexdigest()[:32] if topics else ""


def fan_out(connection: sa.Connection, now: float) -> int:
    """Wake the watchers of every pending signal, under INBOX_LOCK. Returns the number of the last fan-out."""
    last_round, any_pending = connection.execute(_STATE).one()
    if not any_pending:
        return int(last_round)
    wakes = [
        (Wake(Subject(installation, kind, key), note), deliveries)
        for installation, kind, key, note, deliveries in connection.execute(_WATCHERS)
        if kind is not None
    ]
    write_wakes(connection, wakes, now)
    connection.execute(_PASS_ON, {"this_round": last_round + 1})
    return int(last_round) + 1


def watch(
    connection: sa.Connection, run: str, subject: Subject, topics: frozenset[str], green: bool, now: float
) -> None:
    """Replace the subject's topics, unless the run has lost it."""
    lock(connection, INBOX_LOCK, shared=True)
    seen = connection.scalar(_SET_WATCHING, {"run_id": run, "topics_digest": digest(topics), "green": green})
    if seen is None:
        return
    where = msgspec.structs.asdict(subject)
    before = set(connection.scalars(_TOPICS, where))
    if dropped := before - topics:
        connection.execute(_UNWATCH, [where | {"topic": topic} for topic in dropped])
    if added := topics - before:
        connection.execute(watches.insert(), [where | {"topic": topic} for topic in added])
        missed = [
            (Wake(subject, note), deliveries)
            for topic, note, deliveries in connection.execute(_MISSED, where | {"seen": seen})
            if topic in added
        ]
        write_wakes(connection, missed, now)


def prune(connection: sa.Connection) -> None:
    """Delete the signals that no run can look back to. The newest stay, as they carry the numbering."""
    lock(connection, INBOX_LOCK)
    needed = connection.scalar(sa.select(sa.func.min(inbox.c.signals_seen)).where(inbox.c.run.is_not(None)))
    if needed is None:
        needed = connection.execute(_STATE).one()[0]
    connection.execute(signals.delete().where(~signals.c.pending, signals.c.round < needed))
