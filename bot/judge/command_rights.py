"""Who may give which command."""

from msgspec import Struct
from msgspec.structs import replace

from bot.judge.commands import ApproveScope, Command, Land, PinCommand, Refusal, Resume, Wait, open_waits
from bot.judge.snapshot import Pull, is_bot

LAND_EXPIRES = 86400


class Standing(Struct, frozen=True, kw_only=True):
    """What the commenter is to this pull request."""

    writer: bool = False
    coordinator: bool = False
    owned_waits: frozenset[str] = frozenset()  # the wait owners, teams included, that the commenter is
    solo: bool = False
    has_change: bool = False
    has_trailer: bool = False
    train_enabled: bool = False
    now: float = 0


def admit(
    command: Command | Refusal, by: str, pull: Pull, standing: Standing, earlier: tuple[Command, ...]
) -> Command | Refusal | None:
    """The command as it is to be recorded, a refusal to reply with, or None for a stranger."""
    is_author = by == pull.author
    if isinstance(command, Resume):
        command = _resume(command, standing, earlier)
        if isinstance(command, Resume):
            return command
    if not (is_author or standing.writer or standing.coordinator):
        return None
    decision = command if isinstance(command, Refusal) else _decide(command, pull, standing)
    # Replies are for those who could push anyway; otherwise anyone could make the bot post.
    return None if isinstance(decision, Refusal) and is_author and pull.outsider else decision


def _resume(command: Resume, standing: Standing, earlier: tuple[Command, ...]) -> Resume | Refusal:
    waits = open_waits(earlier)
    ended = tuple(wait.comment for wait in waits if _may_end(wait, command.by, standing))
    if ended:
        return replace(command, waits=ended)
    if waits:
        return Refusal("resume", "Only the wait's owner, whoever started it, or the coordinator can end it.")
    return Refusal("resume", "There is no wait to end.")


def _may_end(wait: Wait, by: str, standing: Standing) -> bool:
    return by in (wait.by, wait.owner) or wait.owner in standing.owned_waits or standing.coordinator


def _decide(command: Command, pull: Pull, standing: Standing) -> Command | Refusal:
    match command:
        case ApproveScope():
            if command.by == pull.author and (pull.outsider or not standing.solo):
                return Refusal(
                    "approve-scope", "The author cannot approve their own scope. Ask the coordinator."
                )
            if command.by != pull.author and not standing.coordinator:
                return Refusal("approve-scope", "Only the change's coordinator can approve scope.")
            return (
                replace(command, commit=pull.head)
                if pull.head.startswith(command.commit)
                else _not_head(pull)
            )
        case PinCommand() if is_bot(command.by) or not standing.writer:
            return Refusal("pin", "Only a person with write access can pin a pull request.")
        case PinCommand() if standing.has_trailer:
            return Refusal(
                "pin",
                "A commit already has a `Change:` trailer, and that decides. Push a new one to change it.",
            )
        case Land() if not standing.has_change:
            return Refusal(
                "land", "This pull request is not pinned to a live change, so there is nothing to land."
            )
        case Land() if is_bot(command.by) or not standing.coordinator:
            return Refusal(
                "land", "Only a person who is the change's coordinator can start or stop the train."
            )
        case Land(stop=False) if standing.now - command.at > LAND_EXPIRES:
            return Refusal("land", "Headbound saw this over a day late. Say it again if it still holds.")
        case Land() if not standing.train_enabled:
            return Refusal("land", "The train is off. The operator turns it on with `HEADBOUND_TRAIN=true`.")
    return command


def _not_head(pull: Pull) -> Refusal:
    return Refusal(
        "approve-scope",
        f"That commit is not the head. Look at the head, then write `/approve-scope {pull.head[:7]}`.",
    )
