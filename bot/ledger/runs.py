"""Sorting a ledger into runs, and the spans of time within one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf
from operator import attrgetter

from msgspec import msgpack

from bot.ledger.rows import Row
from bot.ledger.stages import FINAL_PURPOSES, IDLE, VERIFICATION, WAITING_VERDICTS

Span = tuple[float, float]

# Past the times, the order means nothing, but must not depend on the order of the file.
_order = attrgetter("finished_at", "started_at", "stage", "status", "input_artifact", "name", "id")
_id, _run_id = attrgetter("id"), attrgetter("run_id")
_finished, _times = attrgetter("finished_at"), attrgetter("started_at", "finished_at")
_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(list[Row]).decode


def by_run(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each run's rows in the order in which they ended, with repeats left out."""
    # Packed, a row takes a quarter of the memory, and only one run is unpacked at a time.
    packed: dict[str, list[bytes]] = defaultdict(list)
    for run_id, neighbours in groupby(rows, _run_id):
        packed[run_id].append(_encode(list(neighbours)))
    for run_id in sorted(packed):
        run: list[Row] = []
        for part in packed.pop(run_id):
            run += _decode(part)
        yield _in_order(_distinct_ids(run))


def stored_by_run(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The same, for rows that come run by run and have no repeats, as the database gives them."""
    return (sorted(run, key=_order) for _, run in groupby(rows, _run_id))


def _distinct_ids(rows: list[Row]) -> list[Row]:
    """A digest of every row is slow, and needed only where some rows have an id and others none."""
    ids = set(map(_id, rows))
    if len(ids) == (1 if "" in ids else len(rows)):
        return rows
    return list({row.identity: row for row in reversed(rows)}.values())


def _in_order(rows: list[Row]) -> list[Row]:
    """Leaves out rows that are equal. Comparing whole rows is slow, and needed only where times are equal."""
    if len(set(map(_finished, rows))) == len(rows):
        return sorted(rows, key=_finished)
    return sorted(rows if len(set(map(_times, rows))) == len(rows) else dict.fromkeys(rows), key=_order)


def verification(run: list[Row]) -> tuple[float, list[Row]]:
    """The time spent verifying, and the rows that ran a check again on one commit for one purpose."""
    seconds, seen, again = 0.0, set(), []
    for row in run:
        if row.stage in VERIFICATION and row.input_artifact:
            seconds += row.finished_at - row.started_at
            if row.stage != "gate" and row.purpose not in FINAL_PURPOSES:
                key = (row.name or row.stage, row.input_artifact, row.purpose, row.repository)
                if key in seen:
                    again.append(row)
                else:
                    seen.add(key)
    return seconds, again


def waits(step: list[Row], until: float) -> Iterator[tuple[str, Span]]:
    """When a step stood still, and for what. A verdict holds until the next, a merge, or `until`."""
    reason, since = None, 0.0
    for row in step:
        if row.stage in ("verdict", "merge"):
            if reason:
                yield reason, (since, row.finished_at)
            reason = WAITING_VERDICTS.get(row.outcome) if row.stage == "verdict" else None
            since = row.finished_at
        elif row.stage == "wait" and row.finished_at > row.started_at:
            yield "dependency" if row.purpose == "dependency" else "wait", (row.started_at, row.finished_at)
    if reason:
        yield reason, (since, until)


def union(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if not joined or start > joined[-1][1]:
            joined.append((start, end))
        elif end > joined[-1][1]:
            joined[-1] = (joined[-1][0], end)
    return joined


def length(spans: Iterable[Span]) -> float:
    return sum([end - start for start, end in spans])


def progress(run: list[Row]) -> tuple[float, list[Span]]:
    """For how long any step was moving, and when at least two were. Without steps, agents stand in."""
    spans = [
        (row.started_at, row.finished_at, row.step or row.agent)
        for row in run
        if row.finished_at > row.started_at and row.stage not in IDLE
    ]
    spans.sort()
    moving, together = 0.0, []
    reached, leader = -inf, ""  # the latest end so far, and whose it is
    for start, end, lane in spans:
        # Where the leader overlaps another lane from here on, that is already counted.
        if start < reached and lane != leader:
            together.append((start, end if end < reached else reached))
        if end > reached:
            moving += end - (start if start > reached else reached)
            reached, leader = end, lane
    return moving, union(together) if together else together
