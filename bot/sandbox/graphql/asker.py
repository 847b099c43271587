"""What every resolver is given: who asks, and of which world."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from bot.sandbox import ids, model
from bot.sandbox.caller import Caller
from bot.sandbox.graphql.errors import Problem, not_found
from bot.sandbox.model import Account, Json, Repo
from bot.sandbox.world import World

# By field: a path of attributes, or a function of (source, asker, **arguments in snake case).
Fields = dict[str, str | Callable[..., Any]]

# What can be fetched by its node id: the permission that it takes, and the way to its repository.
_GUARDED: dict[type, tuple[str, Callable[[Any], Repo]]] = {
    model.Pull: ("pull_requests", attrgetter("repo")),
    model.Review: ("pull_requests", attrgetter("pull.repo")),
    model.Comment: ("pull_requests", attrgetter("pull.repo")),
    model.CheckSuite: ("checks", attrgetter("repo")),
    model.CheckRun: ("checks", attrgetter("suite.repo")),
    model.Deployment: ("deployments", attrgetter("repo")),
    Repo: ("metadata", lambda repo: repo),
}


@dataclass
class Asker:
    world: World
    caller: Caller
    rate_limit: Json

    @property
    def viewer(self) -> Account:
        if self.caller.account is None:
            raise self.forbidden()
        return self.caller.account

    def node(self, node_id: str) -> object:
        entity = self.world.by_id.get(ids.database_id(node_id) or 0)
        if entity is not None and ids.node_id(entity) == node_id:
            if isinstance(entity, Account) and not entity.deleted:
                return entity
            if guard := _GUARDED.get(type(entity)):
                permission, repo = guard[0], guard[1](entity)
                if self.caller.sees(repo):
                    self.require(permission, repo)
                    return entity
        raise not_found(f"to a node with the global id of '{node_id}'")

    def require(self, permission: str, repo: Repo, level: str = "read") -> Repo:
        if not self.caller.may(permission, level, repo):
            raise self.forbidden()
        return repo

    def forbidden(self) -> Problem:
        token = "integration" if self.caller.app else "personal access token"
        return Problem("FORBIDDEN", f"Resource not accessible by {token}")

    def url(self, repo: Repo, path: str = "") -> str:
        return f"{self.world.url}/{repo.full_name}{path}"
