"""A run laid out in time, to be drawn: work, repeated work and waiting, in a lane for each step."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from bot.ledger import runs
from bot.ledger.rows import Row
from bot.ledger.stages import FAILURES


class Bar(Struct, frozen=True):
    """With `start == end` it is a moment, such as a push or a merge."""

    kind: Literal["work", "failed", "repeated", "waiting"]
    stage: str
    label: str
    start: float
    end: float


class Lane(Struct, frozen=True):
    name: str  # the step or, where rows name none, the agent
    bars: tuple[Bar, ...]


class Timeline(Struct, frozen=True):
    run_id: str
    start: float
    end: float
    lanes: tuple[Lane, ...]
    overlap: tuple[runs.Span, ...]  # when two or more lanes were moving


def timeline(rows: Iterable[Row]) -> list[Timeline]:
    """One for each run among the rows."""
    return [_timeline(run) for run in runs.by_run(rows)]


def _timeline(run: list[Row]) -> Timeline:
    end = run[-1].finished_at
    repeated = set(runs.verification(run)[1])
    lanes = defaultdict(list)
    for row in run:
        lanes[row.step or row.agent].append(row)
    drawn = (Lane(name, _bars(rows, repeated, end)) for name, rows in lanes.items())
    start = min(row.started_at for row in run)
    return Timeline(run[0].run_id, start, end, tuple(drawn), tuple(runs.progress(run)[1]))


def _bars(rows: list[Row], repeated: set[Row], end: float) -> tuple[Bar, ...]:
    bars = [Bar("waiting", "wait", reason, *span) for reason, span in runs.waits(rows, end)]
    for row in rows:
        if row.stage not in ("verdict", "wait"):
            bars.append(
                Bar(
                    "repeated" if row in repeated else "failed" if row.status in FAILURES else "work",
                    row.stage,
                    f"{row.stage} {row.name}".strip(),
                    row.started_at,
                    row.finished_at,
                )
            )
    return tuple(sorted(bars, key=lambda bar: (bar.start, bar.end)))
