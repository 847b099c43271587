"""Sorting a ledger into runs, and the spans of time within one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import msgpack

from bot.ledger.rows import Row
from bot.ledger.stages import IDLE, VERIFICATION, WAITING_VERDICTS, is_final_gate

Span = tuple[float, float]

# Past the times, the order means nothing, but must not depend on the order of the file.
_order = attrgetter("finished_at", "started_at", "stage", "status", "input_artifact", "name", "id")
_id = attrgetter("id")
_decode = msgpack.Decoder(list[Row]).decode


def by_run(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each run's rows in the order in which they ended, with repeats left out."""
    # Packed, a row takes a quarter of the memory, and only one run is unpacked at a time.
    packed: dict[str, bytearray] = defaultdict(bytearray)
    counts: dict[str, int] = defaultdict(int)
    encode_into = msgpack.Encoder().encode_into
    for row in rows:
        encode_into(row, packed[row.run_id], -1)
        counts[row.run_id] += 1
    for run_id in sorted(packed):
        array_header = b"\xdd" + counts[run_id].to_bytes(4)
        yield sorted(_distinct(_decode(array_header + packed.pop(run_id))), key=_order)


def _distinct(rows: list[Row]) -> Iterable[Row]:
    ids = set(map(_id, rows))
    if len(ids) == len(rows) and "" not in ids:
        return rows
    if any(ids):
        return {row.identity: row for row in reversed(rows)}.values()
    return dict.fromkeys(rows)  # the same, without the cost of a digest


def by_step(run: list[Row]) -> dict[str, list[Row]]:
    """Rows that name no step count as one step together."""
    steps = defaultdict(list)
    for row in run:
        steps[row.step].append(row)
    return steps


def repeats(run: list[Row]) -> list[Row]:
    """The verifications that ran the same check on the same commit for the same purpose again."""
    seen, again = set(), []
    for row in run:
        if row.stage in VERIFICATION and row.input_artifact and not is_final_gate(row):
            key = (row.name or row.stage, row.input_artifact, row.purpose, row.repository)
            if key in seen:
                again.append(row)
            seen.add(key)
    return again


def waits(step: list[Row], until: float) -> Iterator[tuple[str, Span]]:
    """When a step stood still, and for what. A verdict holds until the next, a merge, or `until`."""
    reason, since = None, 0.0
    for row in step:
        if row.stage in ("verdict", "merge"):
            if reason:
                yield reason, (since, row.finished_at)
            reason, since = WAITING_VERDICTS.get(row.outcome), row.finished_at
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


def progress(run: list[Row]) -> tuple[list[Span], list[Span]]:
    """When at least one step was moving, and when at least two were. Without steps, agents stand in."""
    lanes = defaultdict(list)
    for row in run:
        if row.finished_at > row.started_at and row.stage not in IDLE:
            lanes[row.step or row.agent].append((row.started_at, row.finished_at))
    spans = sorted([span for lane in lanes.values() for span in union(lane)])
    together, reached = [], float("-inf")
    for start, end in spans:
        if start < reached:
            together.append((start, min(end, reached)))
        reached = max(reached, end)
    return union(spans), union(together)
