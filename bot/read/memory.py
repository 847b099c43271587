"""What one installation, or one command, remembers between readings."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

T = TypeVar("T")

# In units of about 100 bytes: a path, a commit id, a line of a manifest.
CAPACITY = 400_000


class Memory:
    def __init__(self) -> None:
        self._facts: LRUCache[Hashable, tuple[Any, int]] = LRUCache(
            CAPACITY, getsizeof=lambda entry: entry[1]
        )
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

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
