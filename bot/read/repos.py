"""Repositories and their branches."""

from typing import TypedDict

from msgspec import Struct

from bot.read import topics
from bot.read.session import Node, Session


class Address(TypedDict):
    owner: str
    repo: str


class Repo(Struct, frozen=True, kw_only=True):
    id: int
    owner: str
    name: str
    url: str = ""
    private: bool = True
    archived: bool = False
    default_branch: str = ""

    @property
    def at(self) -> Address:
        """The values that address it in a query or a path."""
        return {"owner": self.owner, "repo": self.name}


def repo_from(node: Node) -> Repo:
    return Repo(
        id=node["databaseId"],
        owner=node["owner"]["login"].lower(),
        name=node["name"].lower(),
        url=node["url"],
        private=node["isPrivate"],
        archived=node["isArchived"],
        default_branch=(node["defaultBranchRef"] or {}).get("name", ""),
    )


async def read_repo(session: Session, owner: str, name: str) -> Repo | None:
    """Follows a rename, but not a transfer: a plan speaks for one owner."""
    node = await session.ask("repo", owner=owner, repo=name)
    repo = repo_from(node) if node else None
    return repo if repo and repo.owner == owner else None


async def read_tip(session: Session, repo: Repo, branch: str) -> str | None:
    ref = await session.ask("tip", ref=f"refs/heads/{branch}", **repo.at)
    session.topics.add(topics.branch(repo.id, branch))
    if ref is None:
        return None
    tip: str = ref["target"]["oid"]
    session.seen.commit(topics.branch(repo.id, branch), tip)
    return tip
