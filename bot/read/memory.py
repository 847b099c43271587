"""What one installation, or one command, remembers between readings."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache

from bot.clock import Clock

T = TypeVar("T")

# In units of about 100 bytes: a path, a commit id, a line of a manifest.
CAPACITY = 400_000
CAPACITY_OF_ALL = 10 * CAPACITY
IDLE_MEMORY = 6 * 3600


class Memory:
    def __init__(self) -> None:
        self._facts: LRUCache[Hashable, tuple[Any, int]] = LRUCache(
            CAPACITY, getsizeof=lambda entry: entry[1]
        )
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    @property
    def size(self) -> float:
        return self._facts.currsize

    def lock(self, key: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    def get(self, key: Hashable) -> Any:
        entry = self._facts.get(key)
        return entry and entry[0]

    def put(self, key: Hashable, value: object, size: int = 0) -> None:
        self._facts[key] = value, min(4 + size, CAPACITY // 2)

    def drop(self, key: Hashable) -> None:
        self._facts.pop(key, None)

    async def recall(
        self, key: Hashable, read: Callable[[], Awaitable[T]], size: Callable[[T], int] = lambda _: 0
    ) -> T:
        """For what cannot change: the key names commits or blobs. Readers of one key share one read."""
        if key not in self._facts:
            async with self.lock(key):
                if key not in self._facts:
                    value = await read()
                    self.put(key, value, size(value))
        remembered: T = self._facts[key][0]
        return remembered


class Memories:
    """One for each installation. When together they grow too large, the longest unused goes whole."""

    def __init__(self, clock: Clock) -> None:
        self._each: TTLCache[int, Memory] = TTLCache(
            CAPACITY_OF_ALL, IDLE_MEMORY, clock, getsizeof=lambda memory: memory.size
        )

    def of(self, installation: int) -> Memory:
        # Storing it again weighs it again, and keeps it from expiring.
        memory = self._each[installation] = self._each.get(installation) or Memory()
        return memory

    def forget(self, installation: int) -> None:
        self._each.pop(installation, None)
