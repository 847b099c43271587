"""The current schema, apart from the ledger's table. Every change here needs a step in migrations.py."""

import sqlalchemy as sa

metadata = sa.MetaData()

# Intake and watching share this lock; whatever else changes many inbox rows holds it alone. So they
# cannot deadlock, and a fan-out of signals comes wholly before or wholly after a change of watches.
INBOX_LOCK = 0x68625F696E62

# Keys sort by code point in both databases, so that pages and prefixes mean the same.
_Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _key(*names: str) -> list[sa.Column[int] | sa.Column[str]]:
    installation = sa.Column("installation", sa.BigInteger, primary_key=True, autoincrement=False)
    return [installation, *(sa.Column(name, _Key, primary_key=True) for name in names)]


inbox = sa.Table(
    "inbox",
    metadata,
    *_key("kind", "key"),
    # What has been asked for since the last run began.
    sa.Column("generation", sa.BigInteger, nullable=False),
    sa.Column("due_at", sa.Double),
    sa.Column("wake_at", sa.Double),  # the earliest timed wake, which an earlier run does not use up
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("notes", sa.Text, nullable=False),
    sa.Column("deliveries", sa.Text, nullable=False),
    # What a run has taken on, kept until one finishes.
    sa.Column("taken_notes", sa.Text, nullable=False, server_default=""),
    sa.Column("taken_deliveries", sa.Text, nullable=False, server_default=""),
    sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),
    # What it watches.
    sa.Column("topics_digest", sa.Text, nullable=False, server_default=""),
    sa.Column("green", sa.Boolean, nullable=False, server_default=sa.false()),
    # The run that holds it.
    sa.Column("run", sa.Text),
    sa.Column("worker", sa.Text),
    sa.Column("lease_until", sa.Double),
    sa.Column("signals_seen", sa.BigInteger),
    sa.Index("inbox_by_due", "due_at"),
)
_held = inbox.c.run.is_not(None)
_waiting = inbox.c.due_at.is_not(None) & inbox.c.run.is_(None)
_line = (inbox.c.installation, inbox.c.priority, inbox.c.green, inbox.c.due_at)
sa.Index("inbox_by_run", inbox.c.run, sqlite_where=_held, postgresql_where=_held)
sa.Index("inbox_by_line", *_line, sqlite_where=_waiting, postgresql_where=_waiting)

watches = sa.Table(
    "watches",
    metadata,
    *_key("kind", "key", "topic"),
    sa.Index("watches_by_topic", "installation", "topic", "kind", "key"),
)

signals = sa.Table(
    "signals",
    metadata,
    *_key("topic", "note", "sender"),  # The sender is "kind/key", or empty.
    sa.Column("deliveries", sa.Text, nullable=False),
    sa.Column("pending", sa.Boolean, nullable=False),
    sa.Column("round", sa.BigInteger, nullable=False),  # of the fan-out that last passed it on
    sa.Index("signals_by_pending", "pending"),
    sa.Index("signals_by_round", "round"),
)

records = sa.Table(
    "records",
    metadata,
    *_key("kind", "key"),
    sa.Column("tag", _Key, nullable=False),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("written_at", sa.Double, nullable=False),
    sa.Index("records_by_tag", "kind", "tag", "installation", "key"),
    sa.Index("records_by_kind", "kind", "installation", "key"),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("pid", sa.BigInteger, nullable=False),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("alive_until", sa.Double, nullable=False),
)

budgets = sa.Table(
    "budgets",
    metadata,
    *_key("name"),
    sa.Column("limit", sa.BigInteger, nullable=False),
    sa.Column("remaining", sa.BigInteger, nullable=False),
    sa.Column("reset", sa.Double, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)
