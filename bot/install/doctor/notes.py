"""What the doctor has to say."""

from collections.abc import AsyncIterator, Iterable
from typing import Literal

import msgspec

from bot.github.errors import GitHubError, Unavailable

Level = Literal["ok", "info", "warning", "fault"]


class Note(msgspec.Struct, frozen=True):
    level: Level
    check: str  # A stable name, for scripts.
    message: str
    fix: str | None = None


class Section(msgspec.Struct, frozen=True):
    subject: str
    notes: tuple[Note, ...]


async def gather_notes(check: str, notes: AsyncIterator[Note]) -> tuple[Note, ...]:
    """What could not be read is a fault: it must not pass for healthy, nor hide the other checks."""
    gathered = []
    try:
        async for note in notes:
            gathered.append(note)
    except GitHubError as error:
        fix = "Run doctor again later." if isinstance(error, Unavailable) else "Fix the faults above first."
        gathered.append(Note("fault", check, f"Could not check this: {error}", fix))
    return tuple(gathered)


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
