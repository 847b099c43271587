"""Which workers are alive. Each renews the leases of its runs, and releases those that nobody renewed."""

from collections.abc import Collection

import msgspec
import sqlalchemy as sa

from bot.store import runs
from bot.store.database import lock, notify, real_time, upsert
from bot.store.inbox import INBOX_CHANGED
from bot.store.tables import INBOX_LOCK, inbox, workers

_ALIVE = sa.select(sa.func.count()).where(workers.c.alive_until >= sa.bindparam("now"))


class Worker(msgspec.Struct, frozen=True):
    id: str
    host: str
    pid: int
    slots: int


class Census(msgspec.Struct, frozen=True):
    workers: int
    running: int
    due: int
    retrying: int
    longest_wait: float


def beat(
    connection: sa.Connection, worker: Worker, running: Collection[str], lease: float, now: float
) -> int:
    """Returns how many lapsed runs it released."""
    lock(connection, INBOX_LOCK)
    moment = real_time(connection)
    row = msgspec.structs.asdict(worker) | {"alive_until": moment + lease}
    connection.execute(
        upsert(connection, workers)
        .values(row)
        .on_conflict_do_update(index_elements=workers.primary_key, set_=row)
    )
    connection.execute(inbox.update().where(inbox.c.run.in_(running)).values(lease_until=moment + lease))
    connection.execute(workers.delete().where(workers.c.alive_until < moment))
    return runs.release(connection, inbox.c.lease_until < moment, now)


def on_host(connection: sa.Connection, host: str) -> list[Worker]:
    query = sa.select(*(workers.c[name] for name in Worker.__struct_fields__)).filter_by(host=host)
    return [Worker(*row) for row in connection.execute(query)]


def remove(connection: sa.Connection, worker: str, now: float) -> None:
    """For a worker that is known to have stopped: its runs need not wait for their leases to lapse."""
    lock(connection, INBOX_LOCK)
    connection.execute(workers.delete().filter_by(id=worker))
    runs.release(connection, inbox.c.worker == worker, now)
    notify(connection, INBOX_CHANGED)


def count(connection: sa.Connection) -> int:
    return connection.execute(_ALIVE, {"now": real_time(connection)}).scalar_one()


def census(connection: sa.Connection, now: float) -> Census:
    row, number = inbox.c, sa.select(sa.func.count())
    waiting = number.add_columns(sa.func.min(row.due_at)).where(row.due_at <= now, row.run.is_(None))
    due, oldest = connection.execute(waiting).one()
    return Census(
        workers=count(connection),
        running=connection.execute(number.where(row.run.is_not(None))).scalar_one(),
        due=due,
        retrying=connection.execute(number.where(row.due_at.is_not(None), row.attempt > 0)).scalar_one(),
        longest_wait=now - oldest if due else 0.0,
    )
