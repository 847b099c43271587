"""The root of the graph: accounts, teams and repositories."""

from collections.abc import Iterable

from bot.sandbox.git import HEADS
from bot.sandbox.graphql import commits, evidence, pulls
from bot.sandbox.graphql.asker import Asker, Fields
from bot.sandbox.graphql.connections import PAGE_LIMIT, Connection, by_id
from bot.sandbox.graphql.errors import Problem, not_found
from bot.sandbox.model import Account, Repo, Team


def _repository(_: None, asker: Asker, owner: str, name: str, follow_renames: bool) -> Repo:
    full_name = f"{owner}/{name}"
    repo = asker.world.find_repo(full_name)
    if repo and asker.caller.sees(repo) and (follow_renames or repo.full_name.lower() == full_name.lower()):
        return repo
    raise not_found(f"to a Repository with the name '{full_name}'")


def _account(asker: Asker, login: str, kind: str) -> Account:
    account = asker.world.find_account(login)
    if account and account.type == kind:
        return account
    raise not_found(f"to {'a' if kind == 'User' else 'an'} {kind} with the login of '{login}'")


def _owner(_: None, asker: Asker, login: str) -> Account | None:
    account = asker.world.find_account(login)
    return account if account and account.type != "Bot" else None


def _nodes(_: None, asker: Asker, ids: list[str]) -> list[object]:
    if len(ids) > PAGE_LIMIT:
        raise Problem("ARGUMENT_LIMIT", f"You may not provide more than {PAGE_LIMIT} node ids.")
    found: list[object] = []
    for node in ids:
        try:
            found.append(asker.node(node))
        except Problem as problem:
            found.append(problem)  # graphql-core makes this a null, with an error at its index
    return found


def _team(org: Account, asker: Asker, slug: str) -> Team | None:
    if asker.caller.may_read_members(org):
        return org.teams.get(slug.lower())
    if asker.caller.kind == "user":  # to an outsider, no team exists
        return None
    raise asker.forbidden()


def _members(team: Team, _: Asker, membership: str | None, query: str | None = None) -> Connection:
    def belongs(user: Account) -> bool:
        is_direct = team.members.get(user) == "active"
        return team.membership(user) == "active" and membership != (
            "CHILD_TEAM" if is_direct else "IMMEDIATE"
        )

    return by_id(sorted(filter(belongs, _matching(team.org.members, query)), key=lambda user: user.id))


def _matching(users: Iterable[Account], query: str | None) -> list[Account]:
    """A search, not a look-up: `al` finds `alice`."""
    return [user for user in users if not user.deleted and (query or "").lower() in user.login.lower()]


def _collaborators(
    repo: Repo, asker: Asker, login: str | None = None, query: str | None = None
) -> Connection:
    if asker.caller.kind == "user" and not repo.allows(asker.viewer, "write"):
        raise Problem("FORBIDDEN", "Must have push access to view repository collaborators.")
    if asker.caller.installation and not asker.caller.installation.covers(repo):
        raise asker.forbidden()
    users = sorted(_matching(repo.people(), query), key=lambda user: user.id)
    if login:
        named = _account(asker, login, "User")
        users = [user for user in users if user is named]
    return Connection(users, edge=lambda user: {"permission": repo.access(user)})


def _viewer_permission(repo: Repo, asker: Asker) -> str | None:
    return repo.access(asker.viewer) if asker.caller.kind == "user" else None


_ACCOUNT: Fields = {"url": lambda it, asker: f"{asker.world.url}/{it.login}"}

TYPES: dict[str, Fields] = {
    "Query": {
        "rateLimit": lambda _, asker: asker.rate_limit,
        "viewer": lambda _, asker: asker.viewer,
        "repository": _repository,
        "organization": lambda _, asker, login: _account(asker, login, "Organization"),
        "user": lambda _, asker, login: _account(asker, login, "User"),
        "repositoryOwner": _owner,
        "node": lambda _, asker, id: asker.node(id),
        "nodes": _nodes,
    },
    "User": _ACCOUNT,
    "Organization": {**_ACCOUNT, "team": _team},
    "Bot": {
        "login": lambda it, _: it.login.removesuffix("[bot]"),
        "url": lambda it, asker: f"{asker.world.url}/apps/{it.login.removesuffix('[bot]')}",
    },
    "Team": {"members": _members},
    "Repository": {
        "nameWithOwner": "full_name",
        "url": lambda it, asker: asker.url(it),
        "isPrivate": "private",
        "isFork": lambda it, _: it.parent is not None,
        "isArchived": "archived",
        "visibility": lambda it, _: "private" if it.private else "public",
        "viewerPermission": _viewer_permission,
        # No repository of the sandbox switches a merge method off.
        **{f"{method}Allowed": lambda *_: True for method in ("squashMerge", "mergeCommit", "rebaseMerge")},
        "defaultBranchRef": lambda it, asker: commits.ref(asker, it, HEADS + it.default_branch),
        "ref": lambda it, asker, qualified_name: commits.ref(asker, it, qualified_name),
        "object": commits.find_object,
        "pullRequest": pulls.find,
        "pullRequests": pulls.listed,
        "mergeQueue": pulls.merge_queue,
        "collaborators": _collaborators,
        "deployments": evidence.deployments,
        "environments": lambda it, asker: Connection(
            [environment for _, environment in sorted(asker.require("actions", it).environments.items())]
        ),
    },
}
