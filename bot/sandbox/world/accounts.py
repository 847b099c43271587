"""People, organisations, teams, Apps, their installations and tokens."""

import functools
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.clock import Clock
from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal
from bot.sandbox.model import ACCESS_LEVELS, GHOST, Account, App, Installation, Repo, Team
from bot.sandbox.world.state import State, Who

ACTIONS = "github-actions"
ACTIONS_APP_ID = 15368
WORKFLOW_TOKEN_SECONDS = 24 * 3600
WORKFLOW_PERMISSIONS = dict.fromkeys(
    ("actions", "checks", "contents", "deployments", "issues", "pull_requests", "statuses"), "write"
)


@functools.cache
def signing_key(slug: str) -> rsa.RSAPrivateKey:
    """Made on first use and once a process: generating a key takes longer than a scenario."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Accounts(State):
    def __init__(self, clock: Clock, root: Path, url: str = "http://localhost") -> None:
        super().__init__(clock, root, url)
        self._logins[GHOST.login] = GHOST
        self.add_org("github")
        self.add_app(ACTIONS, permissions=WORKFLOW_PERMISSIONS).id = ACTIONS_APP_ID

    def _add_account(self, login: str, kind: Literal["User", "Organization", "Bot"]) -> Account:
        if self.find_account(login):
            raise Refusal(422, f"The name {login} is already taken.")
        account = self.keep(Account(self.next_id(), login, kind))
        self.accounts[account.id] = self._logins[login.lower()] = account
        return account

    def add_org(self, login: str) -> Account:
        return self._add_account(login, "Organization")

    def add_user(
        self, login: str, org: Who | None = None, access: str = "write", teams: Iterable[str] = ()
    ) -> Account:
        """A person. With `org`, they have `access` to all its repositories and join its `teams`."""
        user = self._add_account(login, "User")
        if org:
            self.set_access(org, user, access)
            for slug in teams:
                self.join_team(self.team(org, slug), user)
        return user

    def delete_user(self, who: Who) -> None:
        user = self.account(who)
        for owner in self.accounts.values():
            if user in owner.members:
                self.set_access(owner, user, "none")
        user.deleted = True
        del self._logins[user.login.lower()]
        self.tokens = {token: caller for token, caller in self.tokens.items() if caller.account is not user}

    def set_access(self, where: Repo | Who, who: Who, level: str) -> None:
        """Set a role on one repository, or on all of an account's. "none" removes the person."""
        if level not in ACCESS_LEVELS:
            raise Refusal(422, f"Access is one of {', '.join(ACCESS_LEVELS)}, not {level}.")
        user = self.account(who)
        place = where if isinstance(where, Repo) else self.account(where)
        roles = place.collaborators if isinstance(place, Repo) else place.members
        before = roles.pop(user, None)
        if level != "none":
            roles[user] = level
        action = "removed" if level == "none" else "edited" if before else "added"
        if isinstance(place, Repo):
            self.emit(f"member.{action}", place.owner, user, place)
        elif place.type == "Organization" and action != "edited":
            for team in place.teams.values():
                if level == "none" and user in team.members:
                    self.leave_team(team, user)
            self.emit(f"organization.member_{action}", place, user, org=place)

    def team(self, org: Who, slug: str, parent: Team | None = None) -> Team:
        """The organisation's team, made on first use."""
        owner = self.account(org)
        if owner.type != "Organization":
            raise Refusal(422, f"{owner.login} is a personal account, which has no teams.")
        if slug.lower() not in owner.teams:
            owner.teams[slug.lower()] = self.keep(Team(self.next_id(), owner, slug.lower(), parent))
        return owner.teams[slug.lower()]

    def join_team(self, team: Team, who: Who, state: str = "active") -> None:
        user = self.account(who)
        team.members[user] = state
        if state == "active":
            team.org.members.setdefault(user, "read")
            self.emit("membership.added", team.org, user, org=team.org, team=team)

    def leave_team(self, team: Team, who: Who) -> None:
        user = self.account(who)
        del team.members[user]
        self.emit("membership.removed", team.org, user, org=team.org, team=team)

    def set_team_access(self, repo: Repo, team: Team, level: str) -> None:
        before = repo.team_access.pop(team, None)
        if level == "none":
            self.emit("team.removed_from_repository", team.org, team, repo)
            return
        repo.team_access[team] = level
        if before:
            self.emit("team.edited", team.org, team, repo, changes={})
        else:
            self.emit("team.added_to_repository", team.org, team, repo)

    def delete_team(self, team: Team) -> None:
        for child in [each for each in team.org.teams.values() if each.parent is team]:
            self.delete_team(child)
        del team.org.teams[team.slug]
        for repo in self.repos.values():
            repo.team_access.pop(team, None)
        self.emit("team.deleted", team.org, team, org=team.org)

    def add_app(
        self,
        slug: str,
        *,
        permissions: Mapping[str, str] | None = None,
        events: Iterable[str] = (),
        webhook_url: str | None = None,
        webhook_secret: str | None = None,
        owner: Who = "github",
    ) -> App:
        bot = self._add_account(f"{slug}[bot]", "Bot")
        app = App(
            id=self.next_id(),
            slug=slug,
            bot=bot,
            owner=self.account(owner),
            created_at=self.now(),
            permissions={"metadata": "read", **(permissions or {})},
            events=list(events),
            client_id=f"Iv23{secrets.token_hex(8)}",
            client_secret=secrets.token_hex(20),
            webhook_url=webhook_url,
            webhook_secret=webhook_secret,
        )
        self.apps[slug] = bot.app = self.keep(app)
        return app

    def private_key(self, app: App) -> str:
        pkcs1 = serialization.PrivateFormat.TraditionalOpenSSL
        key = signing_key(app.slug)
        return key.private_bytes(serialization.Encoding.PEM, pkcs1, serialization.NoEncryption()).decode()

    def install(self, app: App, account: Who, repos: Iterable[Repo] | None = None) -> Installation:
        """Install on the chosen repositories, or on all, present and future."""
        owner = self.account(account)
        if any(each.account is owner for each in app.installations):
            raise Refusal(422, f"{app.slug} is already installed on {owner.login}.")
        selected = None if repos is None else list(repos)
        installation = Installation(
            self.next_id(), app, owner, self.now(), dict(app.permissions), list(app.events), selected
        )
        self.installations[installation.id] = self.keep(installation)
        app.installations.append(installation)
        self.emit("installation.created", owner, installation)
        return installation

    def select_repos(self, installation: Installation, repos: Iterable[Repo] | None) -> None:
        before = self.installed_repos(installation)
        installation.selected = None if repos is None else list(repos)
        after = self.installed_repos(installation)
        self.announce_repos(installation, "added", [repo for repo in after if repo not in before])
        self.announce_repos(installation, "removed", [repo for repo in before if repo not in after])

    def announce_repos(self, installation: Installation, action: str, repos: list[Repo]) -> None:
        if repos:
            self.emit(f"installation_repositories.{action}", installation.account, installation, repos=repos)

    def installed_repos(self, installation: Installation) -> list[Repo]:
        return [repo for repo in self.repos.values() if installation.covers(repo)]

    def accept_permissions(self, installation: Installation) -> None:
        """Grant what the App has come to ask for since it was installed."""
        installation.permissions = dict(installation.app.permissions)
        installation.events = list(installation.app.events)
        self.emit("installation.new_permissions_accepted", installation.account, installation)

    def suspend(self, installation: Installation) -> None:
        installation.suspended_at, installation.suspended_by = self.now(), installation.account
        self.emit("installation.suspend", installation.account, installation)

    def unsuspend(self, installation: Installation) -> None:
        installation.suspended_at = installation.suspended_by = None
        self.emit("installation.unsuspend", installation.account, installation)

    def uninstall(self, installation: Installation) -> None:
        del self.installations[installation.id]
        installation.app.installations.remove(installation)
        self.tokens = {token: it for token, it in self.tokens.items() if it.installation is not installation}
        self.emit("installation.deleted", installation.account, installation)

    def issue_token(self, prefix: str, caller: Caller) -> str:
        token = f"{prefix}_{secrets.token_hex(18)}"
        self.tokens[token] = caller
        return token

    def user_token(self, who: Who) -> str:
        """A personal token that can do whatever the person can."""
        return self.issue_token("ghp", Caller("user", self.account(who)))

    def workflow_token(self, repo: Repo, permissions: Mapping[str, str] = WORKFLOW_PERMISSIONS) -> str:
        """The GITHUB_TOKEN of a workflow in this repository."""
        actions = self.apps[ACTIONS]
        caller = Caller("workflow", actions.bot, actions, None, dict(permissions), frozenset([repo.id]))
        caller.expires_at = self.now() + WORKFLOW_TOKEN_SECONDS
        return self.issue_token("ghs", caller)
