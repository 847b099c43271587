"""One reading of GitHub. Whatever is asked at the same time travels in one GraphQL request.

Nothing that can change outlives the session. A warm evaluation still takes one round trip, because what the
last one asked for is fetched ahead; a wrong guess costs a round trip and never an answer.
"""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Awaitable, Iterable
from functools import cache, lru_cache
from itertools import count
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from bot.github.client import GitHub
from bot.github.errors import GitHubError
from bot.judge.snapshot import GHOST
from bot.read.lag import Sightings
from bot.read.memory import Memory
from bot.read.queries import FRAGMENTS, QUERIES, VARIABLES

T = TypeVar("T")
U = TypeVar("U")
Node = dict[str, Any]
Value = str | int | tuple[str, ...] | None

REQUEST_WEIGHT = 120
# Turns of the event loop in which no new question came, after which those gathered are sent.
_QUIET_TURNS = 6
_serials = count(1)


class Incomplete(GitHubError):
    """GitHub answered, but not with all that a verdict needs."""


class Ask(Struct, frozen=True, array_like=True):
    query: str
    values: tuple[tuple[str, Value], ...]

    @classmethod
    def of(cls, query: str, **values: Value) -> "Ask":
        return cls(query, tuple(sorted(values.items())))

    @property
    def is_current(self) -> bool:
        """False for one that another release stored, and this one would ask differently."""
        return self.query in QUERIES and tuple(name for name, _ in self.values) == _variables(self.query)

    @property
    def weight(self) -> int:
        size = dict(self.values).get("size")
        return size if isinstance(size, int) else QUERIES[self.query].weight


def digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=8).hexdigest()


def login_of(actor: Node | None) -> str:
    if actor is None:
        return GHOST
    login: str = actor["login"].lower()
    return f"{login}[bot]" if actor["__typename"] == "Bot" else login


async def every(awaitables: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but nothing is left running when one fails."""
    waiting = list(awaitables)
    if len(waiting) <= 1:
        return [await each for each in waiting]
    results = await asyncio.gather(*waiting, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results  # type: ignore[return-value]


async def both(first: Awaitable[T], second: Awaitable[U]) -> tuple[T, U]:
    results: list[Any] = await every([first, second])
    return results[0], results[1]


@cache
def _variables(query: str) -> tuple[str, ...]:
    return tuple(sorted(set(re.findall(r"\$(\w+)", QUERIES[query].text))))


@lru_cache(maxsize=256)
def document(queries: tuple[str, ...]) -> str:
    selections, declarations = [], []
    for index, name in enumerate(queries):
        text = QUERIES[name].text
        declarations += [f"${each}{index}: {VARIABLES[each]}" for each in _variables(name)]
        selections.append(f"a{index}: " + re.sub(r"\$\w+", rf"\g<0>{index}", text))
    parts = [f"query ({', '.join(declarations)}) {{ {' '.join(selections)} }}"]
    included: set[str] = set()
    for part in parts:
        for name in sorted(set(re.findall(r"\.\.\.(\w+)", part)) - included):
            included.add(name)
            parts.append(f"fragment {name} {FRAGMENTS[name]}")
    return re.sub(r"\s+", " ", " ".join(parts))


class Session:
    def __init__(self, github: GitHub, memory: Memory, now: float, *, is_app: bool = True) -> None:
        self.github, self.memory, self.now = github, memory, now
        self.is_app = is_app  # False under a command's token, whose holder's comments are not ours
        self.serial = next(_serials)  # a session with a higher one began later
        self.asked: dict[Ask, str] = {}  # what is worth fetching ahead next time, with its answer's digest
        self.topics: set[str] = set()  # events after which this reading is out of date
        self.seen = Sightings()
        self._answers: dict[Ask, Node | Exception | None] = {}
        self._gathered: dict[Ask, None] = {}
        self._requests: dict[Ask, asyncio.Task[None]] = {}
        self._next: asyncio.Task[None] | None = None

    def expect(self, asks: Iterable[Ask]) -> None:
        """These go along with the next request, in case they are wanted."""
        self._gathered.update((ask, None) for ask in asks if ask.is_current and ask not in self._requests)

    async def ask(self, query: str, **values: Value) -> Any:
        """What the selection calls `it`, however deep. None where something on the way does not exist."""
        node = await self.answer(Ask.of(query, **values))
        while node is not None and "it" in node:
            node = node["it"]
        return node

    async def answer(self, ask: Ask) -> Node | None:
        while ask not in self._answers:
            if ask not in self._requests:
                self._gathered[ask] = None
                self._next = self._next or asyncio.create_task(self._send_gathered())
                self._requests[ask] = self._next
            await self._requests[ask]
        answer = self._answers[ask]
        if isinstance(answer, Exception):
            raise answer
        life = QUERIES[ask.query].life
        if life != "once" and ask not in self.asked:
            self.asked[ask] = digest(answer) if life == "swept" else ""
        return answer

    def forget(self, *queries: str, repo: str) -> None:
        """So that these are asked again."""
        for ask in [ask for ask in self._answers if ask.query in queries and ("repo", repo) in ask.values]:
            del self._answers[ask], self._requests[ask]

    async def pages(self, query: str, first: Node | None = None, **values: Value) -> AsyncIterator[Node]:
        """Each node of a connection, in order. `first` is a first page that came with something else."""
        page = first or await self.ask(query, cursor=None, **values)
        while page is not None:
            for node in page["nodes"]:
                if node is None:
                    raise Incomplete(f"GitHub left an entry out of a list of {query}")
                yield node
            if not page["pageInfo"]["hasNextPage"]:
                return
            page = await self.ask(query, cursor=page["pageInfo"]["endCursor"], **values)
            if page is None:
                raise Incomplete(f"a list of {query} vanished while it was being read")

    async def nodes(self, query: str, first: Node | None = None, **values: Value) -> list[Node]:
        return [node async for node in self.pages(query, first, **values)]

    async def _send_gathered(self) -> None:
        quiet = 0
        while quiet < _QUIET_TURNS:
            size = len(self._gathered)
            await asyncio.sleep(0)
            quiet = quiet + 1 if size == len(self._gathered) else 0
        assert self._next is not None
        # Sorted, so that the same questions make the same text.
        asks = sorted(self._gathered, key=lambda ask: ask.query)
        self._requests.update(dict.fromkeys(asks, self._next))
        self._gathered, self._next = {}, None
        try:
            for batch in _batches(asks):
                await self._send(batch)
        except Exception as error:
            self._answers.update((ask, error) for ask in asks if ask not in self._answers)

    async def _send(self, asks: list[Ask]) -> None:
        variables = {f"{name}{index}": value for index, ask in enumerate(asks) for name, value in ask.values}
        reply = await self.github.graphql(document(tuple(ask.query for ask in asks)), variables)
        withheld = {
            (error.get("path") or [""])[0]: Incomplete(
                f"GitHub withheld part of the answer: {error.get('message')}"
            )
            for error in reply.errors
            if error.get("type") != "NOT_FOUND"
        }
        for index, ask in enumerate(asks):
            self._answers[ask] = withheld.get(f"a{index}") or withheld.get("") or reply.data[f"a{index}"]


def _batches(asks: list[Ask]) -> Iterable[list[Ask]]:
    batch: list[Ask] = []
    weight = 0
    for ask in asks:
        if batch and weight + ask.weight > REQUEST_WEIGHT:
            yield batch
            batch, weight = [], 0
        batch.append(ask)
        weight += ask.weight
    yield batch
