"""Commands in comments, as values. `command_syntax` reads them and `command_rights` admits them."""

from msgspec import Struct


class Said(Struct, frozen=True, kw_only=True, tag=True):
    by: str
    at: float
    comment: int = 0
    url: str = ""


class Recheck(Said, frozen=True, kw_only=True):
    pass


class Help(Said, frozen=True, kw_only=True):
    pass


class Wait(Said, frozen=True, kw_only=True):
    owner: str
    deadline: float
    reason: str
    resume_when: str = ""


class Resume(Said, frozen=True, kw_only=True):
    waits: tuple[int, ...] = ()  # the comments whose waits it ends


class ApproveScope(Said, frozen=True, kw_only=True):
    commit: str  # whole, once accepted
    reason: str = ""


class PinCommand(Said, frozen=True, kw_only=True):
    change: str
    commit: str
    step: str | None = None


class Land(Said, frozen=True, kw_only=True):
    stop: bool = False


Command = Recheck | Help | Wait | Resume | ApproveScope | PinCommand | Land


class Refusal(Struct, frozen=True):
    command: str
    reason: str  # our own words, as Markdown; nothing that the commenter wrote


def open_waits(commands: tuple[Command, ...]) -> list[Wait]:
    """A new wait replaces its starter's earlier one, so that a deadline can be extended."""
    waits: dict[str, Wait] = {}
    for command in commands:
        if isinstance(command, Wait):
            waits[command.by] = command
        elif isinstance(command, Resume):
            waits = {by: wait for by, wait in waits.items() if wait.comment not in command.waits}
    return list(waits.values())
