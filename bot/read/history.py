"""Questions about commits. No answer here can change, so each is read once."""

from itertools import count
from typing import Any

from msgspec import Struct

from bot.clock import from_iso
from bot.github.errors import NotFound
from bot.judge.snapshot import Commit
from bot.read.repos import Repo
from bot.read.session import Incomplete, Node, Session

COMPARE = "/repos/{owner}/{repo}/compare/{base}...{head}{?page,per_page}"
DEEPEST_SEARCH = 10_000  # commits, for a short id that GitHub cannot resolve


class Revision(Struct, frozen=True):
    commit: str
    at: float
    subject: str


class Ahead(Struct, frozen=True):
    """What a head has and `tip` lacks, oldest first."""

    tip: str
    behind: int
    commits: tuple[Commit, ...]


async def relation(session: Session, repo: Repo, base: str, head: str) -> Any:
    """GitHub's comparison without its files, which only the first page carries."""
    return await session.github.get(COMPARE, base=base, head=head, page=2, per_page=1, **repo.at)


async def _recent(session: Session, repo: Repo, tip: str) -> tuple[tuple[str, ...], bool]:
    """The newest commits up to `tip`, and whether that is all of them."""

    async def read() -> tuple[tuple[str, ...], bool]:
        page = await session.ask("history", oid=tip, path=None, cursor=None, **repo.at)
        if page is None:
            raise Incomplete(f"commit {tip[:7]} cannot be read yet")
        return tuple(node["oid"] for node in page["nodes"]), not page["pageInfo"]["hasNextPage"]

    return await session.memory.recall(("recent", repo.id, tip), read, lambda found: len(found[0]))


async def contains(session: Session, repo: Repo, descendant: str, ancestor: str) -> bool:
    if descendant == ancestor:
        return True
    recent, whole = session.memory.get(("recent", repo.id, descendant)) or ((), False)
    if whole or ancestor in recent:
        return ancestor in recent
    key = ("contains", repo.id, descendant, ancestor)

    async def read() -> bool:
        return bool((await relation(session, repo, ancestor, descendant))["behind_by"] == 0)

    try:
        return await session.memory.recall(key, read)
    except NotFound:  # unrelated, or no such commit; not remembered, since it may just not have arrived
        return False


async def resolve(session: Session, repo: Repo, tip: str, prefix: str) -> str | None:
    """The one commit in the history of `tip` that has this id. A branch or tag of that name is no answer."""

    async def search() -> str | None:
        known: str | None = session.memory.get(("expanded", repo.id, prefix))
        if known and await contains(session, repo, tip, known):
            return known
        recent, whole = await _recent(session, repo, tip)
        matches = [sha for sha in recent if sha.startswith(prefix)]
        if not matches and not whole:
            matches = await _search_older(session, repo, tip, prefix)
        if len(matches) != 1:
            return None
        session.memory.put(("expanded", repo.id, prefix), matches[0])
        return matches[0]

    return await session.memory.recall(("resolved", repo.id, tip, prefix), search)


async def look_up(session: Session, repo: Repo, prefix: str) -> str | None:
    """Any commit with this id, on whichever branch or fork."""
    found = await session.ask("commit", expression=prefix, **repo.at)
    return (
        found["oid"]
        if found and found["__typename"] == "Commit" and found["oid"].startswith(prefix)
        else None
    )


async def _search_older(session: Session, repo: Repo, tip: str, prefix: str) -> list[str]:
    if found := await look_up(session, repo, prefix):
        return [found] if await contains(session, repo, tip, found) else []
    if len(prefix) == 40:
        return []
    # A ref shadows the id, or an object outside this history makes it ambiguous, or it is a typo.
    searched: str | None = session.memory.get(("searched", repo.id, prefix))
    depth = 0
    async for node in session.pages("history", oid=tip, path=None, **repo.at):
        if node["oid"].startswith(prefix):
            return [node["oid"]]
        if node["oid"] == searched or (depth := depth + 1) >= DEEPEST_SEARCH:
            break
    session.memory.put(("searched", repo.id, prefix), tip)
    return []


async def revisions(session: Session, repo: Repo, tip: str, path: str) -> tuple[Revision, ...]:
    """The commits that changed a file, newest first."""

    async def read() -> tuple[Revision, ...]:
        nodes = await session.nodes("history", oid=tip, path=path, **repo.at)
        return tuple(
            Revision(node["oid"], from_iso(node["committedDate"]), node["messageHeadline"]) for node in nodes
        )

    return await session.memory.recall(("revisions", repo.id, tip, path), read, lambda found: 2 * len(found))


async def commits_between(session: Session, repo: Repo, base: str, head: str) -> Ahead:
    commits: list[Commit] = []
    for page in count(1):
        reply = await session.github.get(COMPARE, base=base, head=head, page=page, per_page=100, **repo.at)
        commits += [Commit(each["sha"], each["commit"]["message"]) for each in reply["commits"]]
        if len(commits) >= reply["ahead_by"]:
            break
        if not reply["commits"]:
            raise Incomplete(f"GitHub listed {len(commits)} of {reply['ahead_by']} commits")
    return Ahead(base, reply["behind_by"], tuple(commits))


async def ahead_of(session: Session, repo: Repo, ref: Node, head: str) -> Ahead:
    """From a branch's GraphQL comparison, unless that is cut short or the pull request's ref lags."""
    listed = ref["compare"]
    if (
        listed
        and listed["headTarget"]["oid"] == head
        and len(listed["commits"]["nodes"]) >= listed["aheadBy"]
    ):
        commits = tuple(Commit(node["oid"], node["message"]) for node in listed["commits"]["nodes"])
        return Ahead(listed["baseTarget"]["oid"], listed["behindBy"], commits)
    tip = ref["target"]["oid"]
    return await session.memory.recall(
        ("commits", repo.id, tip, head),
        lambda: commits_between(session, repo, tip, head),
        lambda found: 4 * len(found.commits),
    )


async def object_at(session: Session, repo: Repo, commit: str, path: str) -> str | None:
    """The id of the blob or tree at a path."""

    async def read() -> str | None:
        found = await session.ask("object", expression=f"{commit}:{path}", **repo.at)
        return found["oid"] if found else None

    return await session.memory.recall(("object", repo.id, commit, path), read)
