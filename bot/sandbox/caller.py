"""Who is behind an API request, and what they may do."""

from dataclasses import dataclass
from typing import Literal

from bot.sandbox.model import Account, App, Installation, Repo

_RANK = {"read": 1, "write": 2, "admin": 3}
# The role that a person needs to write with a permission; "write" unless listed.
_ROLE_TO_WRITE = {"administration": "admin", "issues": "read", "pull_requests": "read"}


@dataclass(eq=False)
class Caller:
    kind: Literal["anonymous", "app", "installation", "workflow", "user"]
    account: Account | None = None  # the viewer: a person, or an App's bot
    app: App | None = None  # also set for a user's token that an App was given through OAuth
    installation: Installation | None = None
    permissions: dict[str, str] | None = None  # None: whatever the person may do
    repo_ids: frozenset[int] | None = None  # None: not narrowed
    expires_at: float = float("inf")

    @property
    def name(self) -> str:
        """Names the identity in the request log. Callers with one name share a rate limit."""
        if self.installation:
            return f"installation:{self.installation.id}"
        if self.kind == "workflow":
            return f"workflow:{min(self.repo_ids or [0])}"
        return f"{self.kind}:{self.account.login}" if self.account else self.kind

    def sees(self, repo: Repo) -> bool:
        return not repo.deleted and (not repo.private or self._is_granted(repo))

    def may(self, permission: str, level: str, repo: Repo) -> bool:
        """Whether the caller holds, say, ("checks", "read") on a repository."""
        if level == "read" and not repo.private and permission != "administration":
            return True
        if not self._is_granted(repo) or not self.holds(permission, level):
            return False
        if self.kind != "user" or self.account is None:
            return True
        if level == "read" and permission != "administration":
            return True
        return repo.allows(self.account, _ROLE_TO_WRITE.get(permission, "write"))

    def may_read_members(self, org: Account) -> bool:
        inside = self.installation.account is org if self.installation else self.account in org.members
        return inside and self.holds("members", "read")

    def holds(self, permission: str, level: str) -> bool:
        if self.permissions is None:
            return self.kind == "user"
        granted = {"metadata": "read"} | self.permissions
        return _RANK.get(granted.get(permission, ""), 0) >= _RANK[level]

    def _is_granted(self, repo: Repo) -> bool:
        if self.repo_ids is not None and repo.id not in self.repo_ids:
            return False
        if self.installation:
            return self.installation.covers(repo)
        if self.kind == "user" and self.account:
            installed = self.app is None or any(each.covers(repo) for each in self.app.installations)
            return installed and repo.allows(self.account, "read")
        return self.kind == "workflow"
