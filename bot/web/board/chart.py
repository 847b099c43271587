"""Places a run's timeline on an axis, on which days of silence do not squeeze minutes of work out of sight."""

from bisect import bisect_right
from itertools import pairwise
from statistics import median

from msgspec import Struct

from bot.ledger import runs
from bot.ledger.timeline import Bar, Timeline
from bot.ledger.words import duration

MOST_LANES = 40
MOST_MARKS = 200  # in a lane
THINNEST = 0.35  # per cent of the width


class Mark(Struct, frozen=True):
    """`x` and `width` are per cent. A moment has no width."""

    kind: str
    x: float
    width: float
    label: str = ""


class Track(Struct, frozen=True):
    name: str
    marks: list[Mark]
    summary: str


class Chart(Struct, frozen=True):
    run_id: str
    start: float
    seconds: float
    tracks: list[Track]
    overlap: list[Mark]
    overlap_seconds: float
    cuts: list[Mark]  # stretches that are drawn shorter than they were
    ticks: list[Mark]
    partial: bool


class _Axis:
    """Linear, except that a long stretch in which nothing ran is shortened."""

    def __init__(self, timeline: Timeline) -> None:
        bars = [bar for lane in timeline.lanes for bar in lane.bars if bar.kind != "waiting"]
        ends = [(timeline.start, timeline.start), (timeline.end, timeline.end)]
        busy = runs.union([*((bar.start, bar.end) for bar in bars), *ends])
        gaps = [later[0] - earlier[1] for earlier, later in pairwise(busy)]
        usual = runs.length(busy) + (median(gaps) * len(gaps) if len(gaps) > 2 else 0)
        longest = max(60, usual / 4)
        self.times, self.places = [timeline.start], [0.0]
        self.cuts: list[runs.Span] = []
        for (_, since), (until, _) in pairwise(busy):
            if until - since > 2 * longest:
                self.cuts.append((since, until))
                self._extend(since, since - self.times[-1])
                self._extend(until, longest)
        self._extend(max(timeline.end, timeline.start + 1), max(timeline.end - self.times[-1], 1))
        self.places = [100 * place / self.places[-1] for place in self.places]

    def _extend(self, time: float, length: float) -> None:
        self.times.append(time)
        self.places.append(self.places[-1] + length)

    def place(self, time: float) -> float:
        return round(_interpolate(time, self.times, self.places), 2)

    def time(self, place: float) -> float:
        return _interpolate(place, self.places, self.times)

    def mark(self, kind: str, start: float, end: float, label: str = "") -> Mark:
        x = self.place(start)
        width = max(round(self.place(end) - x, 2), THINNEST) if end > start else 0
        return Mark(kind, min(x, 100 - width), width, label)


def _interpolate(value: float, source: list[float], target: list[float]) -> float:
    index = min(max(bisect_right(source, value), 1), len(source) - 1)
    span = source[index] - source[index - 1]
    share = (value - source[index - 1]) / span if span else 1
    return target[index - 1] + share * (target[index] - target[index - 1])


def chart(timeline: Timeline) -> Chart:
    axis, lanes = _Axis(timeline), timeline.lanes
    tracks = [
        Track(lane.name, _marks(axis, lane.bars[-MOST_MARKS:], timeline.start), _summary(lane.bars))
        for lane in lanes[:MOST_LANES]
    ]
    return Chart(
        timeline.run_id,
        timeline.start,
        timeline.end - timeline.start,
        tracks,
        [axis.mark("overlap", *span) for span in timeline.overlap[-MOST_MARKS:]],
        runs.length(timeline.overlap),
        [axis.mark("cut", since, until, duration(until - since)) for since, until in axis.cuts[-MOST_MARKS:]],
        [Mark("tick", x, 0, duration(axis.time(x) - timeline.start)) for x in (0, 25, 50, 75, 100)],
        partial=len(lanes) > MOST_LANES or any(len(lane.bars) > MOST_MARKS for lane in lanes),
    )


def _marks(axis: _Axis, bars: tuple[Bar, ...], origin: float) -> list[Mark]:
    # Painted in this order, so that nothing hides a failure or a repeat.
    layers = {"waiting": 0, "work": 1, "repeated": 2, "failed": 3}
    return [
        axis.mark(bar.kind, bar.start, bar.end, _label(bar, origin))
        for bar in sorted(bars, key=lambda bar: (bar.start == bar.end, layers[bar.kind]))
        if bar.end > bar.start or bar.kind != "waiting"
    ]


def _label(bar: Bar, origin: float) -> str:
    what = {"waiting": f"waiting ({bar.label})", "work": bar.label}.get(bar.kind, f"{bar.label}, {bar.kind}")
    length = f" for {duration(bar.end - bar.start)}" if bar.end > bar.start else ""
    return f"{what}: at {duration(bar.start - origin)}{length}"


def _summary(bars: tuple[Bar, ...]) -> str:
    def total(*kinds: str) -> float:
        return runs.length(runs.union((bar.start, bar.end) for bar in bars if bar.kind in kinds))

    totals = {
        "running": total("work", "failed", "repeated"),
        "repeated": total("repeated"),
        "waiting": total("waiting"),
    }
    return " · ".join(f"{duration(seconds)} {name}" for name, seconds in totals.items() if seconds >= 1)
