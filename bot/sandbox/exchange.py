"""One API request and its reply, as the request log keeps them."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(eq=False)
class Exchange:
    method: str
    path: str  # as sent, without the query and without /api/v3; GraphQL's is /graphql
    query: dict[str, str]
    headers: dict[str, str]  # in lower case, without credentials
    body: Any
    at: float
    route: str = ""  # GitHub's template for the path; empty when nothing matched
    identity: str = "anonymous"  # installation:ID, app:slug[bot], user:login, workflow:REPO_ID
    kind: Literal["read", "write", "token"] = "read"
    status: int = 0  # 0: no reply reached the caller
    reply: Any = None
    reply_headers: dict[str, str] = field(default_factory=dict)
    fault: int | str | None = None  # what was injected, if anything

    @property
    def is_graphql(self) -> bool:
        return self.path == "/graphql"

    def __repr__(self) -> str:
        return f"<{self.identity} {self.method} {self.path} {self.status}>"
