"""Background tasks that outlive their failures."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

log = logging.getLogger(__name__)


def repeat(
    chore: Callable[[], Awaitable[None]], seconds: float, *, at_once: bool = False
) -> asyncio.Task[None]:
    async def loop() -> None:
        await asyncio.sleep(0 if at_once else seconds)
        while True:
            try:
                await chore()
            except Exception:
                log.exception("%s failed; trying again", chore.__qualname__)
            await asyncio.sleep(seconds)

    return asyncio.create_task(loop())


async def cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
