"""Short lists of strings in one text column, which SQL can add to without reading the row first.

The format is a JSON text sequence (RFC 7464): parts can be cut at the front and joined, and still read.
"""

import re

import msgspec
import sqlalchemy as sa

# In characters. When a list is full, its oldest entries go.
NOTES_SIZE = 16_000
DELIVERIES_SIZE = 800

_ENTRY = re.compile("\x1e(.*)\n")


def pack(entry: str | None) -> str:
    return f"\x1e{msgspec.json.encode(entry).decode()}\n" if entry else ""


def unpack(packed: str) -> tuple[str, ...]:
    """Oldest first. A repeated entry stands where it came last."""
    newest_first = dict.fromkeys(reversed(_ENTRY.findall(packed)))
    return tuple(msgspec.json.decode(entry, type=str) for entry in reversed(newest_first))


def merge(older: str, newer: str, size: int) -> str:
    return "".join(map(pack, unpack(older + newer)))[-size:]


def append(
    dialect: str, older: sa.ColumnElement[str], newer: sa.ColumnElement[str], size: int
) -> sa.ColumnElement[str]:
    """`merge` in SQL."""
    joined = sa.func.replace(older, newer, sa.literal_column("''"), type_=sa.Text) + newer
    if dialect == "sqlite":
        return sa.func.substr(joined, sa.literal_column(str(-size)))
    return sa.func.right(joined, sa.literal_column(str(size)))
