"""Time is seconds since the epoch, and whoever needs it is handed a clock."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]


def from_iso(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def to_iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
