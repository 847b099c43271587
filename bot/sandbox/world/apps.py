"""Apps, their installations, and tokens."""

import functools
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.clock import Clock
from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal
from bot.sandbox.model import GHOST, App, Installation, Repo
from bot.sandbox.world.accounts import Accounts
from bot.sandbox.world.state import Who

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


class Apps(Accounts):
    def __init__(self, clock: Clock, root: Path, url: str = "http://localhost") -> None:
        super().__init__(clock, root, url)
        self._logins[GHOST.login] = GHOST
        self.add_org("github")
        self.add_app(ACTIONS, permissions=WORKFLOW_PERMISSIONS).id = ACTIONS_APP_ID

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
