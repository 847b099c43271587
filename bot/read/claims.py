"""The pin that each of a repository's pull requests carries, read once for each head."""

import re
from collections.abc import Container
from itertools import takewhile

from msgspec import Struct

from bot.clock import from_iso
from bot.github.errors import NotFound
from bot.judge.commands import PinCommand
from bot.judge.snapshot import Commit
from bot.plan.pin import BadPin, NoChange, Pin, find_pin
from bot.read.comments import Comment, pin_in, read_comments
from bot.read.history import ahead_of, commits_between
from bot.read.listing import Listed, read_listing
from bot.read.recorded import Recorded
from bot.read.repos import Repo
from bot.read.session import Incomplete, Node, Session, every, login_of

MERGE_SETTLES = 60  # seconds; after that, a merge that still has no merge commit is taken to be of the head
_REVERTS_COMMIT = re.compile(r"This reverts commit ([0-9a-f]{7,40})\b")
_REVERT_BRANCH = re.compile(r"revert-(\d+)-")


class Landing(Struct, frozen=True, gc=False):
    commit: str
    commits: tuple[str, ...]
    at: float
    by: str
    was_green: bool
    undoes: frozenset[str]


class Claim(Struct, frozen=True, kw_only=True, gc=False):
    number: int
    url: str
    author: str
    from_fork: bool
    head: str
    target: str
    created_at: float
    comments: int
    trailers: tuple[Pin | NoChange | BadPin, ...]  # newest first
    command: PinCommand | None
    landing: Landing | None

    @property
    def commanded(self) -> Pin | None:
        return Pin(self.command.change, self.command.commit, self.command.step) if self.command else None

    @property
    def pin(self) -> Pin | None:
        pin = self.trailers[0] if self.trailers else self.commanded
        return pin if isinstance(pin, Pin) else None

    @property
    def pins(self) -> list[Pin]:
        """In the order in which they decide, should those before turn out to be a backport's."""
        leading = takewhile(lambda pin: isinstance(pin, Pin), (*self.trailers, self.commanded))
        return [pin for pin in leading if isinstance(pin, Pin)]

    def is_current(self, listed: Listed) -> bool:
        if self.landing or listed.merged:
            return self.landing is not None
        # Without a trailer, a new comment may be a `/pin`.
        return (self.head, self.target) == (listed.head, listed.target) and bool(
            self.trailers or self.comments == listed.comments
        )


def undone_by(message: str, repo: Repo) -> set[str]:
    """The commits and pull requests that a commit says it reverts."""
    pulls = re.findall(rf"^Reverts (?:[\w.-]+/{re.escape(repo.name)})?(#\d+)", message, re.I | re.M)
    return {*_REVERTS_COMMIT.findall(message), *pulls}


def undone_by_pull(branch: str, commits: tuple[Commit, ...], repo: Repo) -> frozenset[str]:
    undoes = {name for commit in commits for name in undone_by(commit.message, repo)}
    if button := _REVERT_BRANCH.match(branch):
        undoes.add(f"#{button[1]}")
    return frozenset(undoes.difference(commit.sha for commit in commits))


def claims_key(repo: Repo) -> tuple[str, int]:
    return "claims", repo.id


def pull_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


def remember(session: Session, repo: Repo, claim: Claim) -> None:
    known: dict[int, Claim] = session.memory.get(claims_key(repo)) or {}
    known[claim.number] = claim
    session.memory.put(claims_key(repo), known, 8 * len(known))


async def read_claims(
    session: Session, recorded: Recorded, repo: Repo, changes: Container[str], merged_since: float
) -> list[Claim]:
    """Those of all open pull requests, and of those merged since then."""
    listing = await read_listing(session, repo, merged_since)
    wanted = {
        number: each
        for number, each in listing.pulls.items()
        if not each.merged or each.updated_at >= merged_since
    }
    async with session.memory.lock(claims_key(repo)):
        known: dict[int, Claim] = session.memory.get(claims_key(repo)) or {}
        claims = {
            number: known[number]
            for number, each in wanted.items()
            if number in known and known[number].is_current(each)
        }
        if missing := [number for number in wanted if number not in claims]:
            pins = await recorded.pins(repo.id)
            found = await every(
                fetch_claim(session, repo, number, wanted[number].merged, changes, pins.get(number))
                for number in missing
            )
            claims |= {claim.number: claim for claim in found if claim}
            kept = {number: claim for number, claim in known.items() if number in listing.pulls} | claims
            session.memory.put(claims_key(repo), kept, 8 * len(kept))
    return list(claims.values())


async def fetch_claim(
    session: Session,
    repo: Repo,
    number: int,
    merged: bool,
    changes: Container[str],
    command: PinCommand | None,
) -> Claim | None:
    """None for one that has been closed since it was listed."""
    if not merged:
        node = await session.ask("open_claim", number=number, head=pull_ref(number), **repo.at)
        if node is None or node["state"] == "CLOSED":
            return None
        merged = node["state"] == "MERGED"
    if merged:
        node = await session.ask("merged_claim", number=number, **repo.at)
        if node is None:
            return None
    try:
        commits = await _own_commits(session, repo, node)
    except NotFound:  # it shares no history with its target
        commits = ()
    return await claim_from(session, repo, node, commits, changes, command)


async def _own_commits(session: Session, repo: Repo, node: Node) -> tuple[Commit, ...]:
    if "own" not in node:
        return (
            (await ahead_of(session, repo, node["baseRef"], node["headRefOid"])).commits
            if node["baseRef"]
            else ()
        )
    commits = tuple(Commit(each["commit"]["oid"], each["commit"]["message"]) for each in node["own"]["nodes"])
    if len(commits) < node["own"]["totalCount"]:
        return (
            await commits_between(session, repo, node["baseRefOid"], node["headRefOid"])
        ).commits or commits
    return commits


async def claim_from(
    session: Session,
    repo: Repo,
    node: Node,
    commits: tuple[Commit, ...],
    changes: Container[str],
    command: PinCommand | None,
    comments: list[Comment] | None = None,
) -> Claim:
    landing = await _landing(session, repo, node, commits) if "own" in node else None
    pins = {commit.sha: pin for commit in reversed(commits) if (pin := find_pin(commit.message, changes))}
    if pins and not landing and node["baseRefName"] != repo.default_branch:
        default = await session.ask("ahead_of_default", head=pull_ref(node["number"]), **repo.at)
        try:
            new = {
                commit.sha for commit in (await ahead_of(session, repo, default, node["headRefOid"])).commits
            }
        except NotFound:  # an orphan branch
            new = set(pins)
        pins = {sha: pin for sha, pin in pins.items() if sha in new}
    if comments is None and not pins:
        comments = await read_comments(session, repo, node)
    in_time = [comment for comment in comments or () if not landing or comment.at <= landing.at]
    return Claim(
        number=node["number"],
        url=node["url"],
        author=login_of(node["author"]),
        from_fork=node["isCrossRepository"],
        head=node["headRefOid"],
        target=node["baseRefName"],
        created_at=from_iso(node["createdAt"]),
        comments=node["comments"]["totalCount"],
        trailers=tuple(dict.fromkeys(pins.values())),
        command=await pin_in(session, repo, in_time, command),
        landing=landing,
    )


async def _rebased(session: Session, repo: Repo, node: Node, commits: tuple[Commit, ...]) -> list[str]:
    """The copies that a rebase merge made. GitHub names only the last, and a revert may name any."""
    messages = {commit.message for commit in commits}
    if len(commits) < 2 or node["landed"] is None or node["landed"]["message"] not in messages:
        return []
    lineage = await session.ask("lineage", oid=node["mergeCommit"]["oid"], **repo.at)
    if lineage is None:
        raise Incomplete(f"the merge of {repo.name}#{node['number']} cannot be read yet")
    copies = takewhile(lambda each: each["message"] in messages, lineage["nodes"][: len(commits)])
    return [each["oid"] for each in copies]


def is_green(commit: Node | None) -> bool:
    context = commit and commit["status"] and commit["status"]["context"]
    return bool(context and context["state"] == "SUCCESS")


async def _landing(session: Session, repo: Repo, node: Node, commits: tuple[Commit, ...]) -> Landing:
    at = from_iso(node["mergedAt"] or node["updatedAt"])
    if node["mergeCommit"] is None and session.now < at + MERGE_SETTLES:
        raise Incomplete(f"the merge of {repo.name}#{node['number']} cannot be read yet")
    own = (*(commit.sha for commit in commits), *await _rebased(session, repo, node, commits))
    # A merge queue judges the commit that lands, and may leave the head behind its target.
    judged = [node["landed"], *(each["commit"] for each in node["last"]["nodes"])]
    return Landing(
        commit=node["mergeCommit"]["oid"] if node["mergeCommit"] else node["headRefOid"],
        commits=own,
        at=at,
        by=login_of(node["mergedBy"]),
        was_green=any(map(is_green, judged)),
        undoes=undone_by_pull(node["headRefName"], commits, repo),
    )
