"""People, organisations, Apps and repositories."""

import functools

from bot.clock import to_iso
from bot.sandbox.ids import Entity, node_id
from bot.sandbox.model import Account, App, Installation, Json, Repo, Team
from bot.sandbox.world import World

_USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
_REPO_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases stargazers statuses subscribers subscription
    tags teams trees
"""
_REPO_BLANKS: Json = {
    **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
    **dict.fromkeys(("forks", "forks_count", "open_issues", "open_issues_count", "size"), 0),
    **dict.fromkeys(
        ("stargazers_count", "watchers", "watchers_count", "network_count", "subscribers_count"), 0
    ),
    **dict.fromkeys(("has_projects", "has_wiki", "has_pages", "has_discussions", "has_downloads"), False),
    "has_issues": True,
    "disabled": False,
    "is_template": False,
    "topics": [],
}


@functools.lru_cache(maxsize=1024)
def links(url: str, names: str) -> Json:
    """The `*_url` fields that every reply carries and no client here follows."""
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def ids(entity: Entity) -> Json:
    return {"id": entity.id, "node_id": node_id(entity)}


def time(seconds: float | None) -> str | None:
    return None if seconds is None else to_iso(seconds)


def times(created: float, updated: float | None = None) -> Json:
    return {"created_at": to_iso(created), "updated_at": to_iso(updated or created)}


def user(world: World, account: Account) -> Json:
    account = account.shown
    url = f"{world.api_url}/users/{account.login.replace('[bot]', '%5Bbot%5D')}"
    page = f"apps/{account.app.slug}" if account.app else account.login
    return {
        "login": account.login,
        **ids(account),
        "type": account.type,
        "url": url,
        "html_url": f"{world.url}/{page}",
        "avatar_url": f"{world.url}/avatars/{account.id}",
        "gravatar_id": "",
        "site_admin": False,
        **links(url, _USER_LINKS),
    }


def profile(world: World, account: Account) -> Json:
    blanks = dict.fromkeys(("name", "bio", "blog", "company", "email", "hireable", "location"))
    counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
    return user(world, account) | blanks | counts | times(0) | {"user_view_type": "public"}


def organization(world: World, org: Account) -> Json:
    url = f"{world.api_url}/orgs/{org.login}"
    related = links(url, "repos events hooks issues members public_members avatar")
    return {"login": org.login, **ids(org), "url": url, "description": None, **related}


def team(world: World, team: Team) -> Json:
    url = f"{world.api_url}/orgs/{team.org.login}/teams/{team.slug}"
    return {
        "name": team.slug,
        "slug": team.slug,
        **ids(team),
        "type": "organization",
        "description": None,
        "privacy": "closed",
        "permission": "pull",
        "url": url,
        "html_url": f"{world.url}/orgs/{team.org.login}/teams/{team.slug}",
        **links(url, "members repositories"),
    }


def app(world: World, app: App) -> Json:
    return {
        "id": app.id,
        "node_id": node_id(app),
        "slug": app.slug,
        "name": app.slug,
        "client_id": app.client_id,
        "owner": user(world, app.owner),
        "description": "",
        "external_url": world.url,
        "html_url": f"{world.url}/apps/{app.slug}",
        "permissions": app.permissions,
        "events": app.events,
        **times(app.created_at),
    }


def selection(installation: Installation) -> str:
    return "all" if installation.selected is None else "selected"


def installation(world: World, it: Installation) -> Json:
    return {
        "id": it.id,
        "account": user(world, it.account),
        "app_id": it.app.id,
        "app_slug": it.app.slug,
        "target_id": it.account.id,
        "target_type": it.account.type,
        "repository_selection": selection(it),
        "permissions": it.permissions,
        "events": it.events,
        "single_file_name": None,
        "suspended_at": time(it.suspended_at),
        "suspended_by": it.suspended_by and user(world, it.suspended_by),
        "access_tokens_url": f"{world.api_url}/app/installations/{it.id}/access_tokens",
        "repositories_url": f"{world.api_url}/installation/repositories",
        "html_url": f"{world.url}/settings/installations/{it.id}",
        **times(it.created_at),
    }


def repo_url(world: World, repo: Repo) -> str:
    return f"{world.api_url}/repos/{repo.full_name}"


def repo_page(world: World, repo: Repo) -> str:
    return f"{world.url}/{repo.full_name}"


def repo_summary(repo: Repo) -> Json:
    return {**ids(repo), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def repository(world: World, repo: Repo) -> Json:
    url, page = repo_url(world, repo), repo_page(world, repo)
    return {
        **repo_summary(repo),
        "owner": user(world, repo.owner),
        "default_branch": repo.default_branch,
        "fork": repo.parent is not None,
        "archived": repo.archived,
        "visibility": "private" if repo.private else "public",
        "url": url,
        "html_url": page,
        "svn_url": page,
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{page}.git"),
        "pushed_at": time(repo.pushed_at),
        **times(repo.created_at),
        **_REPO_BLANKS,
        **links(url, _REPO_LINKS),
    }


def permissions(repo: Repo, account: Account) -> Json:
    roles = {"admin": "admin", "maintain": "maintain", "push": "write", "triage": "triage", "pull": "read"}
    return {name: repo.allows(account, level) for name, level in roles.items()}


def collaborator(world: World, repo: Repo, account: Account) -> Json:
    return user(world, account) | {
        "role_name": repo.access(account),
        "permissions": permissions(repo, account),
    }
