"""A repository's open and merged pull requests, kept current by asking only for what was updated."""

from math import inf

from msgspec import Struct

from bot.clock import from_iso
from bot.read import topics
from bot.read.repos import Repo
from bot.read.session import Ask, Incomplete, Node, Session


class Listed(Struct, frozen=True, gc=False):
    merged: bool
    updated_at: float
    head: str
    target: str
    comments: int


def listed(node: Node) -> Listed | None:
    """None for one that was closed unmerged."""
    if node["state"] == "CLOSED":
        return None
    merged = node["state"] == "MERGED"
    return Listed(
        merged,
        from_iso(node["updatedAt"]),
        node["headRefOid"],
        node["baseRefName"],
        node["comments"]["totalCount"],
    )


class Listing(Struct):
    pulls: dict[int, Listed] = {}
    updated_through: float | None = None  # None until it has been filled
    merged_since: float = inf  # every pull request merged since then is listed
    read_by: int = 0  # the session that last brought it up to date

    def take(self, nodes: list[Node]) -> bool:
        """Returns whether any of them was news."""
        news = False
        for node in nodes:
            entry = listed(node)
            news |= self.pulls.get(node["number"]) != entry
            if entry:
                self.pulls[node["number"]] = entry
            else:
                self.pulls.pop(node["number"], None)
        return news


def listing_key(repo: Repo) -> tuple[str, int]:
    return "listing", repo.id


def recent_pulls(owner: str, repo: str) -> Ask:
    return Ask.of("recent_pulls", owner=owner, repo=repo)


async def read_listing(session: Session, repo: Repo, merged_since: float = inf) -> Listing:
    """At least as new as the session."""
    ask = recent_pulls(repo.owner, repo.name)
    recent = await _recent(session, repo, ask)
    async with session.memory.lock(listing_key(repo)):
        known: Listing = session.memory.get(listing_key(repo)) or Listing()
        if known.read_by >= session.serial and known.merged_since <= merged_since:
            return known
        # A copy, so that a read that fails half way leaves nothing half true.
        listing = Listing(
            dict(known.pulls), known.updated_through, known.merged_since, max(known.read_by, session.serial)
        )
        paged = known.read_by < session.serial and await _catch_up(session, repo, listing, recent)
        if merged_since < listing.merged_since:
            await _list_merged(session, repo, listing, merged_since)
            paged = True
        if paged:
            # Whatever was updated meanwhile jumped to the front, past the pages being read.
            session.forget("recent_pulls", "older_pulls", "open_pulls", repo=repo.name)
            await _catch_up(session, repo, listing, await _recent(session, repo, ask))
        session.memory.put(listing_key(repo), listing, 3 * len(listing.pulls))
        return listing


async def _recent(session: Session, repo: Repo, ask: Ask) -> Node:
    recent = await session.answer(ask)
    if recent is None:
        raise Incomplete(f"the pull requests of {repo.name} cannot be listed")
    for node in recent["recent"]["nodes"]:
        session.seen.pull(
            topics.pull(repo.id, node["number"]), node["headRefOid"], from_iso(node["updatedAt"])
        )
    return recent


async def _catch_up(session: Session, repo: Repo, listing: Listing, recent: Node) -> bool:
    """Returns whether that took more than the first page."""
    page, since = recent["recent"], listing.updated_through
    listing.updated_through = from_iso(page["nodes"][0]["updatedAt"]) if page["nodes"] else 0
    if not page["pageInfo"]["hasNextPage"]:
        listing.pulls, listing.merged_since = {}, -inf
        listing.take(page["nodes"])
        return False
    paged = False
    while True:
        news = listing.take(page["nodes"])
        if since is None or not page["pageInfo"]["hasNextPage"]:
            break
        oldest = from_iso(page["nodes"][-1]["updatedAt"])
        if oldest < since or (oldest == since and not news):
            break
        page, paged = await session.ask("older_pulls", cursor=page["pageInfo"]["endCursor"], **repo.at), True
    # The count also catches one that vanished without an update, as a spammer's does.
    if sum(not each.merged for each in listing.pulls.values()) != recent["open"]["totalCount"]:
        nodes = await session.nodes("open_pulls", **repo.at)
        listing.pulls = {number: each for number, each in listing.pulls.items() if each.merged}
        listing.take(nodes)
        paged = True
    return paged


async def _list_merged(session: Session, repo: Repo, listing: Listing, since: float) -> None:
    async for node in session.pages("merged_pulls", **repo.at):
        if from_iso(node["updatedAt"]) < since:
            listing.merged_since = since
            return
        listing.take([node])
    listing.merged_since = -inf
