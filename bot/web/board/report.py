"""The ledger's report, arranged for its page."""

from collections.abc import Collection
from itertools import groupby
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from bot.ledger.report import report
from bot.ledger.rows import Row
from bot.ledger.timeline import timeline
from bot.ledger.words import figure_lines
from bot.store.ledger import rows_table, select
from bot.web.board.chart import chart

WINDOWS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All"}
DEFAULT_WINDOW = "30"
# The process that makes a page also takes webhooks. `headbound report` has no such limits.
MOST_ROWS = 50_000
MOST_RUNS = 2000
RUNS_ON_A_PAGE = 8


def recent_rows(connection: sa.Connection, installation: int, since: float) -> tuple[list[Row], bool]:
    """The newest whole runs that have a row since then, and whether any had to be left out."""
    column = rows_table.c
    last = sa.func.max(column.finished_at)
    query = (
        sa.select(column.run_id, sa.func.count())
        .where(column.installation == installation)
        .group_by(column.run_id)
        .having(last >= since)
        .order_by(last.desc())
        .limit(MOST_RUNS + 1)
    )
    found, chosen, room = connection.execute(query).all(), [], MOST_ROWS
    for run_id, count in found[:MOST_RUNS]:
        if count <= room:
            chosen.append(run_id)
            room -= count
    return list(select(connection, installation, chosen)), len(chosen) < len(found)


def arrange(rows: list[Row], page: int, changes: Collection[str]) -> dict[str, Any]:
    """For the template. The rows are given run by run."""
    figures = report(rows)
    runs = [list(run) for _, run in groupby(rows, attrgetter("run_id"))]
    runs.sort(key=lambda run: run[-1].finished_at, reverse=True)
    pages = max(1, -(-len(runs) // RUNS_ON_A_PAGE))
    page = min(page, pages)
    shown = runs[(page - 1) * RUNS_ON_A_PAGE : page * RUNS_ON_A_PAGE]
    return {
        "report": figures,
        "words": dict(figure_lines(figures)),
        # The bot's own rows always have a mode; a team that never tried the other has nothing to compare.
        "modes": [cell for cell in figures.modes if cell.single_owner],
        "charts": [chart(line) for run in shown for line in timeline(run)],
        "page": page,
        "pages": pages,
        "changes": changes,
    }
