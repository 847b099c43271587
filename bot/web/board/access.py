"""What a viewer may read, asked of GitHub with their own token and remembered briefly."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from cachetools import TTLCache
from msgspec import Struct

from bot.clock import Clock
from bot.github.app import App
from bot.github.errors import NotFound, Refused
from bot.web.board.sessions import Session

T = TypeVar("T")

# In seconds. Between the two, a page is served on the old answer while the new one is fetched.
ASK_AGAIN_AFTER = 60
TRUSTED_FOR = 300
MOST_ANSWERS = 1000


class Account(Struct, frozen=True):
    """An organisation or a person that has installed the App."""

    login: str
    installation: int


class _Answers(Generic[T]):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._known: TTLCache[object, tuple[float, T]] = TTLCache(MOST_ANSWERS, TRUSTED_FOR, clock)
        self.asking: dict[object, asyncio.Task[T]] = {}

    async def get(self, key: object, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        known = self._known.get(key)
        if key not in self.asking and (known is None or self._clock() >= known[0] + ASK_AGAIN_AFTER):
            self.asking[key] = asyncio.create_task(ask())
            self.asking[key].add_done_callback(lambda task: self._keep(key, task))
        return known[1] if known else await asyncio.shield(self.asking[key])

    def _keep(self, key: object, task: "asyncio.Task[T]") -> None:
        del self.asking[key]
        if task.cancelled():
            return
        if task.exception() is None:
            self._known[key] = (self._clock(), task.result())
        elif isinstance(task.exception(), Refused):
            self._known.pop(key, None)


class Access:
    """Raises GitHubError once there is no recent answer; Refused(401) if the token was revoked."""

    def __init__(self, app: App, clock: Clock) -> None:
        self._app = app
        self._accounts = _Answers[dict[str, Account]](clock)
        self._repositories = _Answers[dict[int, str]](clock)

    async def accounts(self, session: Session) -> dict[str, Account]:
        """By login in lower case."""

        async def ask() -> dict[str, Account]:
            listed = self._app.user(session.token).pages("/user/installations", key="installations")
            return {
                login.lower(): Account(login, each["id"])
                async for each in listed
                # An enterprise has no login, and no repositories.
                if (login := (each["account"] or {}).get("login")) and not each["suspended_at"]
            }

        return await self._accounts.get(session.id, ask)

    async def repositories(self, session: Session, account: Account) -> dict[int, str]:
        """Their names in lower case, by id."""

        async def ask() -> dict[int, str]:
            listed = self._app.user(session.token).pages(
                "/user/installations/{installation_id}/repositories",
                key="repositories",
                installation_id=account.installation,
            )
            try:
                return {each["id"]: each["name"].lower() async for each in listed}
            except NotFound:
                return {}
            except Refused as refusal:
                if refusal.status == 403:
                    return {}
                raise

        return await self._repositories.get((session.id, account.installation), ask)

    async def close(self) -> None:
        tasks = [*self._accounts.asking.values(), *self._repositories.asking.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
