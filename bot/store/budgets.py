"""GitHub's rate limits, shared between processes and kept over a restart."""

from collections.abc import Mapping
from functools import cache

import msgspec
import sqlalchemy as sa

from bot.clock import Clock
from bot.github.budget import Allowance, MemoryBudgets
from bot.store import workers
from bot.store.database import Database, dialect_insert
from bot.store.tables import budgets

_Allowances = Mapping[tuple[int, str], Allowance]
_CURRENT = budgets.select().where(budgets.c.reset > sa.bindparam("now"))


class SharedBudgets(MemoryBudgets):
    """Requests read and write memory only. `exchange` runs in the background."""

    def __init__(self, database: Database, clock: Clock) -> None:
        super().__init__()
        self._database = database
        self._clock = clock
        self._stored: _Allowances = {}

    async def exchange(self) -> None:
        now = self._clock()
        news = {
            key: allowance
            for key, allowance in self.allowances.items()
            if allowance.reset > now and allowance != self._stored.get(key)
        }
        self._stored, alive = await self._database.write(_exchange, news, now, durable=False)
        self.processes = max(alive, 1)
        for (installation, name), allowance in self._stored.items():
            # What a reply said while we were away is newer, even if the clock shows the same time.
            known = self.get(installation, name)
            if known is None or allowance.seen_at > known.seen_at:
                self.put(installation, name, allowance)


def _exchange(connection: sa.Connection, news: _Allowances, now: float) -> tuple[_Allowances, int]:
    if news:
        rows = [
            {"installation": installation, "name": name, **msgspec.structs.asdict(allowance)}
            for (installation, name), allowance in sorted(news.items())
        ]
        connection.execute(_put_statement(connection.dialect.name), rows)
    current = connection.execute(_CURRENT, {"now": now})
    stored = {(installation, name): Allowance(*values) for installation, name, *values in current}
    return stored, workers.count(connection)


@cache
def _put_statement(dialect: str) -> sa.Insert:
    insert = dialect_insert(dialect, budgets)
    return insert.on_conflict_do_update(
        index_elements=budgets.primary_key,
        set_={name: insert.excluded[name] for name in Allowance.__struct_fields__},
        where=insert.excluded.seen_at >= budgets.c.seen_at,
    )


def lowest_share(connection: sa.Connection, now: float) -> float:
    """How much is left of the most spent hourly budget, from 0 to 1."""
    share = sa.func.min(budgets.c.remaining / budgets.c.limit)
    lowest = connection.scalar(sa.select(share).where(budgets.c.reset > now, budgets.c.limit > 0))
    return 1.0 if lowest is None else float(lowest)
