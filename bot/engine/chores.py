"""Background tasks that outlive their failures."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from bot.store.database import cause_of

log = logging.getLogger(__name__)


@contextmanager
def surviving(what: str) -> Iterator[None]:
    """Log a failure and carry on. A database that is away is no crash, so it gets no traceback."""
    try:
        yield
    except sa.exc.OperationalError as error:
        log.error("%s: the database is unavailable: %s", what, cause_of(error))
    except Exception:
        log.exception("%s failed", what)


def repeat(
    chore: Callable[[], Awaitable[None]], seconds: float, *, at_once: bool = False
) -> asyncio.Task[None]:
    async def loop() -> None:
        await asyncio.sleep(0 if at_once else seconds)
        while True:
            with surviving(chore.__qualname__):
                await chore()
            await asyncio.sleep(seconds)

    return asyncio.create_task(loop())


async def cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
