"""Everything that Headbound keeps. GitHub stays the record: all but the ledger can be rebuilt from it."""

import asyncio
import time
from typing import Self

import sqlalchemy as sa

from bot.clock import Clock
from bot.store.database import Database, StoreError, cause_of
from bot.store.inbox import Inbox
from bot.store.ledger import Ledger
from bot.store.migrations import migrate
from bot.store.records import Records


class Store:
    """An async context manager, which creates or migrates the database on entry. Raises StoreError."""

    def __init__(self, url: str, clock: Clock = time.time) -> None:
        self.database = Database(url)
        self.inbox = Inbox(self.database, clock)
        self.records = Records(self.database, clock)
        self.ledger = Ledger(self.database)

    async def __aenter__(self) -> Self:
        try:
            await self.database.write(migrate)
        except BaseException as error:
            self.database.close()
            if isinstance(error, sa.exc.DBAPIError):
                raise StoreError(
                    f"cannot use {self.database}: {cause_of(error)}; check DATABASE_URL"
                ) from None
            raise
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.inbox.flush()
        await asyncio.to_thread(self.database.close)
