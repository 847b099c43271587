"""Users, repositories, and who has access to them."""

from bot.sandbox.errors import Refusal, not_found
from bot.sandbox.model import Account, Installation, Json, Repo, Team
from bot.sandbox.rest.call import Call, found, route
from bot.sandbox.shapes import accounts

_LEGACY_ROLES = {"maintain": "write", "triage": "read"}
_FILTER_ROLES = {"pull": "read", "push": "write"}


def _person(call: Call) -> Account:
    if call.actor.type != "User":
        raise Refusal(403, "Resource not accessible by integration")
    return call.actor


def _named(call: Call) -> Account:
    return found(call.world.find_account(call.params["username"]))


def _repository(call: Call, repo: Repo) -> Json:
    viewer = call.caller.account
    rights = {"permissions": accounts.permissions(repo, viewer)} if viewer and viewer.type == "User" else {}
    return accounts.repository(call.world, repo) | rights


@route("GET /user")
def get_own_user(call: Call) -> Json:
    return accounts.profile(call.world, _person(call))


@route("GET /users/{username}")
def get_user(call: Call) -> Json:
    return accounts.profile(call.world, _named(call))


def _reachable(call: Call) -> dict[Installation, list[Repo]]:
    """The App's installations in which the person was given access to something."""
    person, app = _person(call), call.caller.app
    if app is None:
        raise Refusal(403, "You must authenticate with an access token authorized to a GitHub App.")
    granted = {
        each: [repo for repo in call.world.installed_repos(each) if person in repo.people()]
        for each in app.installations
    }
    return {installation: repos for installation, repos in granted.items() if repos}


@route("GET /user/installations")
def list_own_installations(call: Call) -> Json:
    return call.counted(
        "installations", list(_reachable(call)), lambda it: accounts.installation(call.world, it)
    )


@route("GET /user/installations/{installation_id}/repositories")
def list_own_installed_repos(call: Call) -> Json:
    repos = {each.id: repos for each, repos in _reachable(call).items()}.get(call.number("installation_id"))
    return call.counted("repositories", found(repos), lambda repo: _repository(call, repo))


@route("GET ~")
def get_repo(call: Call) -> Json:
    parent = call.repo.parent
    origin = {"parent": accounts.repository(call.world, parent)} if parent and not parent.deleted else {}
    return _repository(call, call.repo) | origin


def _require_insider(call: Call) -> None:
    """Even a public repository shows its collaborators only to writers and to Apps installed on it."""
    actor, installation = call.actor, call.caller.installation
    if installation and not installation.covers(call.repo):
        raise Refusal(403, "Resource not accessible by integration")
    if actor.type == "User" and not call.repo.allows(actor, "write"):
        raise Refusal(403, "Must have push access to view repository collaborators.")


@route("GET ~/collaborators")
def list_collaborators(call: Call) -> list[Json]:
    _require_insider(call)
    repo, wanted = call.repo, call.query.get("permission", "pull")
    level = _FILTER_ROLES.get(wanted, wanted)
    if level not in ("read", "triage", "write", "maintain", "admin"):
        raise Refusal(422, "Validation Failed")
    people = [person for person in repo.people() if repo.allows(person, level)]
    return [accounts.collaborator(call.world, repo, person) for person in call.page(people)]


@route("GET ~/collaborators/{username}/permission")
def get_permission(call: Call) -> Json:
    _require_insider(call)
    account = call.world.find_account(call.params["username"])
    if account is None or account.type == "Organization":
        raise Refusal(404, f"{call.params['username']} is not a user")
    role = call.repo.access(account)
    shown = accounts.collaborator(call.world, call.repo, account)
    return {"permission": _LEGACY_ROLES.get(role, role), "role_name": role, "user": shown}


def _team(call: Call) -> Team:
    org = found(call.world.find_account(call.params["org"]))
    if call.caller.app and not call.caller.holds("members", "read"):
        raise Refusal(403, "Resource not accessible by integration")
    if not call.caller.may_read_members(org):
        raise not_found()
    return found(org.teams.get(call.params["team_slug"].lower()))


@route("GET /orgs/{org}/teams/{team_slug}/memberships/{username}")
def get_membership(call: Call) -> Json:
    return {"state": found(_team(call).membership(_named(call))), "role": "member", "url": str(call.url)}


@route("GET /orgs/{org}/teams/{team_slug}/members")
def list_team_members(call: Call) -> list[Json]:
    team = _team(call)
    members = [person for person in team.org.members if team.membership(person) == "active"]
    return [accounts.user(call.world, person) for person in call.page(members)]
