"""What the server wrote down because GitHub may not tell it later. A command has none of it."""

from msgspec import Struct

from bot.judge.commands import Command, PinCommand, Refusal
from bot.judge.snapshot import Push


class Answer(Struct, frozen=True):
    """What one comment is owed: its commands carried out, a reaction, perhaps a reply."""

    comment: int
    accepted: tuple[Command, ...]
    refusals: tuple[Refusal, ...]
    replied_at: float | None = None  # when a reply was sent that may or may not have arrived


class CommandLog(Struct, frozen=True):
    commands: tuple[Command, ...] = ()
    # Every comment below `floor` has been dealt with, and so have these above it.
    floor: int = 0
    handled: tuple[int, ...] = ()
    unanswered: tuple[Answer, ...] = ()

    @property
    def pin(self) -> PinCommand | None:
        return next((each for each in reversed(self.commands) if isinstance(each, PinCommand)), None)


class Recorded:
    async def pushes(self, repo: int, ref: str) -> list[Push]:
        """Each is timed by when its webhook came, which is never before the push."""
        return []

    async def commands(self, repo: int, number: int) -> CommandLog | None:
        return None

    async def pins(self, repo: int) -> dict[int, PinCommand]:
        return {}

    async def first_seen(self, repo: int, number: int, head: str) -> float | None:
        return None
