"""The schema's history. A released step is never edited; a change is a new step.

A step only adds, so that the previous release keeps working during a rolling upgrade.
"""

import sqlalchemy as sa

from bot.store.database import StoreError, lock

_LOCK = 0x68625F6D6967

# {key} is text that sorts by code point.
_VERSION_1 = """
CREATE TABLE inbox (
    installation BIGINT NOT NULL, kind {key} NOT NULL, key {key} NOT NULL,
    generation BIGINT NOT NULL, due_at DOUBLE PRECISION, wake_at DOUBLE PRECISION,
    priority INTEGER NOT NULL, notes TEXT NOT NULL, deliveries TEXT NOT NULL,
    taken_notes TEXT NOT NULL DEFAULT '', taken_deliveries TEXT NOT NULL DEFAULT '',
    attempt INTEGER NOT NULL DEFAULT 0,
    topics_digest TEXT NOT NULL DEFAULT '', green BOOLEAN NOT NULL DEFAULT FALSE,
    run TEXT, worker TEXT, lease_until DOUBLE PRECISION, signals_seen BIGINT,
    PRIMARY KEY (installation, kind, key));
CREATE INDEX inbox_by_due ON inbox (due_at);
CREATE INDEX inbox_by_run ON inbox (run) WHERE run IS NOT NULL;
CREATE INDEX inbox_by_line ON inbox (installation, priority, green, due_at)
    WHERE due_at IS NOT NULL AND run IS NULL;

CREATE TABLE watches (
    installation BIGINT NOT NULL, kind {key} NOT NULL, key {key} NOT NULL, topic {key} NOT NULL,
    PRIMARY KEY (installation, kind, key, topic));
CREATE INDEX watches_by_topic ON watches (installation, topic, kind, key);

CREATE TABLE signals (
    installation BIGINT NOT NULL, topic {key} NOT NULL, note {key} NOT NULL, sender {key} NOT NULL,
    deliveries TEXT NOT NULL, pending BOOLEAN NOT NULL, round BIGINT NOT NULL,
    PRIMARY KEY (installation, topic, note, sender));
CREATE INDEX signals_by_pending ON signals (pending);
CREATE INDEX signals_by_round ON signals (round);

CREATE TABLE records (
    installation BIGINT NOT NULL, kind {key} NOT NULL, key {key} NOT NULL,
    tag {key} NOT NULL, value TEXT NOT NULL, written_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (installation, kind, key));
CREATE INDEX records_by_tag ON records (kind, tag, installation, key);
CREATE INDEX records_by_kind ON records (kind, installation, key);

CREATE TABLE workers (
    id TEXT NOT NULL PRIMARY KEY, host TEXT NOT NULL, pid BIGINT NOT NULL,
    slots INTEGER NOT NULL, alive_until DOUBLE PRECISION NOT NULL);

CREATE TABLE budgets (
    installation BIGINT NOT NULL, name {key} NOT NULL,
    "limit" BIGINT NOT NULL, remaining BIGINT NOT NULL,
    reset DOUBLE PRECISION NOT NULL, seen_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (installation, name));

CREATE TABLE ledger (
    installation BIGINT NOT NULL, id TEXT NOT NULL,
    run_id TEXT NOT NULL, stage TEXT NOT NULL, agent TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL, finished_at DOUBLE PRECISION NOT NULL,
    status TEXT NOT NULL, input_artifact TEXT NOT NULL, output_artifact TEXT NOT NULL,
    step TEXT NOT NULL, repository TEXT NOT NULL, name TEXT NOT NULL, outcome TEXT NOT NULL,
    failure_kind TEXT NOT NULL, purpose TEXT NOT NULL, task_type TEXT NOT NULL, mode TEXT NOT NULL,
    role_version TEXT NOT NULL, cost DOUBLE PRECISION, human_minutes DOUBLE PRECISION,
    PRIMARY KEY (installation, id));
CREATE INDEX ledger_by_run ON ledger (installation, run_id, finished_at)
"""

STEPS = [_VERSION_1]


def migrate(connection: sa.Connection) -> None:
    """Bring the schema up to date, in the caller's transaction. Processes that start together take turns."""
    lock(connection, _LOCK)
    connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER PRIMARY KEY)")
    found = version(connection)
    if found > len(STEPS):
        raise StoreError(
            f"the database has schema version {found}, and this Headbound knows only up to {len(STEPS)}; "
            "upgrade Headbound"
        )
    key = "TEXT" if connection.dialect.name == "sqlite" else 'TEXT COLLATE "C"'
    for number, step in enumerate(STEPS[found:], found + 1):
        for statement in step.format(key=key).split(";"):
            connection.exec_driver_sql(statement)
        connection.exec_driver_sql(f"INSERT INTO schema_version VALUES ({number})")


def version(connection: sa.Connection) -> int:
    return int(connection.exec_driver_sql("SELECT max(version) FROM schema_version").scalar() or 0)
