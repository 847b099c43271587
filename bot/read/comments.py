"""A pull request's conversation: the commands in it, and what we have said there."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.clock import from_iso
from bot.judge.command_rights import Standing, admit
from bot.judge.command_syntax import read_commands
from bot.judge.commands import Command, PinCommand, Refusal, Resume, open_waits
from bot.judge.snapshot import GHOST, Pull
from bot.read import topics
from bot.read.people import can_write, read_groups
from bot.read.recorded import Answer, CommandLog
from bot.read.repos import Repo
from bot.read.session import Incomplete, Node, Session, every, login_of

_REPLY = re.compile(r"<!-- headbound:reply:(\d+) -->")


def reply_marker(comment: int) -> str:
    return f"<!-- headbound:reply:{comment} -->"


class Comment(Struct, frozen=True):
    id: int
    by: str
    at: float
    body: str
    url: str
    edited: bool
    ours: bool

    @property
    def replies_to(self) -> int | None:
        return int(found[1]) if self.ours and (found := _REPLY.match(self.body)) else None

    def commands(self) -> list[Command | Refusal]:
        if self.edited or self.ours or self.by == GHOST:
            return []
        return read_commands(self.body, by=self.by, at=self.at, comment=self.id, url=self.url)


async def _backwards(
    session: Session, repo: Repo, number: int, query: str, page: Node, enough: Callable[[Node], bool]
) -> list[Node]:
    nodes: list[Node] = page["nodes"]
    while page["pageInfo"]["hasPreviousPage"] and not enough(nodes[0]):
        page = await session.ask(query, number=number, cursor=page["pageInfo"]["startCursor"], **repo.at)
        if page is None:
            raise Incomplete("the comments vanished while they were being read")
        nodes = page["nodes"] + nodes
    return nodes


async def read_comments(session: Session, repo: Repo, pull: Node, floor: int = 0) -> list[Comment]:
    """Oldest first: the last hundred, and as many more as it takes to reach `floor`."""
    number = pull["number"]
    nodes = await _backwards(
        session, repo, number, "comments", pull["said"], lambda node: int(node["fullDatabaseId"]) <= floor
    )
    return [
        Comment(
            id=int(node["fullDatabaseId"]),
            by=login_of(node["author"]),
            at=from_iso(node["createdAt"]),
            body=node["body"],
            url=node["url"],
            edited=node["lastEditedAt"] is not None,
            ours=session.is_app and node["viewerDidAuthor"],
        )
        for node in nodes
    ]


async def reacted_to(session: Session, repo: Repo, number: int) -> set[int]:
    last = await session.ask("reaction", number=number, cursor=None, **repo.at)
    nodes = await _backwards(session, repo, number, "reaction", last, lambda _: False) if last else []
    return {
        int(node["fullDatabaseId"])
        for node in nodes
        if any(group["viewerHasReacted"] for group in node["reactionGroups"] or ())
    }


async def pin_in(
    session: Session, repo: Repo, comments: list[Comment], recorded: PinCommand | None
) -> PinCommand | None:
    """The last `/pin` that a person with write access gave."""
    for comment in reversed(comments):
        if recorded and comment.id <= recorded.comment:
            break
        for command in reversed(comment.commands()):
            if isinstance(command, PinCommand) and await can_write(session, repo, command.by):
                return command
    return recorded


def unhandled(comments: list[Comment], log: CommandLog) -> Iterator[tuple[Comment, list[Command | Refusal]]]:
    for comment in comments:
        if comment.id >= log.floor and comment.id not in log.handled and (commands := comment.commands()):
            yield comment, commands


async def admit_commands(
    session: Session,
    repos: list[Repo],
    pull: Pull,
    comments: list[Comment],
    log: CommandLog,
    coordinators: tuple[str, ...],
    standing: Standing,
) -> CommandLog:
    """The log with the new commands in it. The pull request's own repository is the last of `repos`."""
    repo = repos[-1]
    session.seen.items(topics.comments(repo.id, pull.number), ((comment.id, 0) for comment in comments))
    new = list(unhandled(comments, log))
    logins = sorted({comment.by for comment, _ in new})
    writers = dict(zip(logins, await every(can_write(session, repo, login) for login in logins), strict=True))
    groups = await read_groups(session, coordinators if new else (), repos, set(logins))
    accepted, answers = log.commands, list(log.unanswered)
    for comment, commands in new:
        resumes = any(isinstance(command, Resume) for command in commands)
        owners = await read_groups(
            session, (wait.owner for wait in open_waits(accepted) if resumes), repos, set()
        )
        theirs = replace(
            standing,
            writer=writers[comment.by],
            coordinator=any(comment.by in group.members for group in groups.values()),
            owned_waits=frozenset(name for name, group in owners.items() if comment.by in group.members),
        )
        granted: list[Command] = []
        refusals: list[Refusal] = []
        for command in commands:
            decision = admit(command, comment.by, pull, theirs, (*accepted, *granted))
            if isinstance(decision, Refusal):
                refusals.append(decision)
            elif decision:
                granted.append(decision)
        accepted += tuple(granted)
        if granted or refusals:
            answers.append(Answer(comment.id, tuple(granted), tuple(dict.fromkeys(refusals))))
    floor = max(log.floor, comments[-100].id if len(comments) >= 100 else 0)
    handled = (*log.handled, *(comment.id for comment, _ in new))
    return CommandLog(accepted, floor, tuple(each for each in handled if each >= floor), tuple(answers))
