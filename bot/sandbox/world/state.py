"""The registry of entities, with time, ids and events."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from bot.clock import Clock
from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal
from bot.sandbox.ids import Entity
from bot.sandbox.model import Account, App, Event, Installation, Repo

Who = Account | str  # an account, a login, or an App's slug
E = TypeVar("E", bound=Entity)


class State:
    def __init__(self, clock: Clock, root: Path, url: str = "http://localhost") -> None:
        self.clock = clock
        self.root = root
        self.url = url
        self.accounts: dict[int, Account] = {}
        self.apps: dict[str, App] = {}  # by slug
        self.installations: dict[int, Installation] = {}
        self.repos: dict[int, Repo] = {}
        self.by_id: dict[int, Any] = {}
        self.tokens: dict[str, Caller] = {}
        self.listeners: list[Callable[[Event], None]] = []
        self.manifest_codes: dict[str, tuple[App, float]] = {}  # with the time at which each expires
        self._logins: dict[str, Account] = {}
        self._repo_names: dict[str, Repo] = {}  # former names too
        self._serial = 1000

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v3"

    def now(self) -> float:
        return float(int(self.clock()))

    def next_id(self) -> int:
        self._serial += 1
        return self._serial

    def next_large_id(self) -> int:
        """Checks, statuses, comments and reviews outgrew 32 bits long ago."""
        return 40_000_000_000 + self.next_id()

    def keep(self, entity: E) -> E:
        self.by_id[entity.id] = entity
        return entity

    def emit(
        self, kind: str, by: Account, subject: object, repo: Repo | None = None, **extra: object
    ) -> None:
        """Tell the listeners of an event, named as in `pull_request.opened` or `push`."""
        name, _, action = kind.partition(".")
        for listener in self.listeners:
            listener(Event(name, action or None, by, subject, repo, extra))

    def find_account(self, login: str) -> Account | None:
        return self._logins.get(login.lower())

    def account(self, who: Who) -> Account:
        if isinstance(who, Account):
            return who
        if found := self.find_account(who) or self.find_account(f"{who}[bot]"):
            return found
        raise Refusal(404, f"There is no account or App called {who}.")

    def find_repo(self, full_name: str) -> Repo | None:
        """The repository that has this name, or had it last."""
        return self._repo_names.get(full_name.lower())

    def repo(self, full_name: str) -> Repo:
        if found := self.find_repo(full_name):
            return found
        raise Refusal(404, f"There is no repository called {full_name}.")

    def commit_id(self, repo: Repo, revision: str) -> str:
        if sha := repo.git.resolve(revision):
            return sha
        raise Refusal(422, f"No commit found for SHA: {revision}")


def require_writable(repo: Repo) -> None:
    if repo.archived:
        raise Refusal(403, "Repository was archived so is read-only.")
