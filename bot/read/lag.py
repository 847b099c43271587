"""GitHub's API can answer from before the event that a webhook reported. This tells when it did."""

from collections import Counter
from collections.abc import Iterable
from math import inf

import msgspec
from msgspec import Struct


class Reached(Struct, frozen=True, array_like=True, tag="reached"):
    """Within `scope`, the item exists and has come at least this far."""

    scope: str
    item: str
    stage: float = 0
    run_node: str | None = None  # a check run's node id, so that its steps can be fetched ahead


class Moved(Struct, frozen=True, array_like=True, tag="moved"):
    """A branch went from one commit to another."""

    scope: str
    before: str
    after: str


class Updated(Struct, frozen=True, array_like=True, tag="updated"):
    """A pull request changed. `before` is its former head, if that is what changed."""

    scope: str
    at: float
    head: str
    before: str = ""


class Reread(Struct, frozen=True, array_like=True, tag="reread"):
    """Somebody changed our comment, so the whole conversation is read again."""


Report = Reached | Moved | Updated | Reread
_decoder: msgspec.json.Decoder[Report] = msgspec.json.Decoder(Report)


def as_note(report: Report) -> str:
    return msgspec.json.encode(report).decode()


def reports_in(notes: Iterable[str]) -> list[Report]:
    """A job's other notes are not lists."""
    return [_decoder.decode(note) for note in notes if note.startswith("[")]


class Sightings:
    """What a reading saw. A scope that it did not look at cannot lag."""

    def __init__(self) -> None:
        self._stages: dict[str, dict[str, float]] = {}
        self._commits: dict[str, str] = {}
        self._updates: dict[str, float] = {}

    def items(self, scope: str, stages: Iterable[tuple[object, float]]) -> None:
        self._stages.setdefault(scope, {}).update((str(item), stage) for item, stage in stages)

    def commit(self, scope: str, sha: str) -> None:
        self._commits[scope] = sha

    def pull(self, scope: str, head: str, updated_at: float) -> None:
        """Of two sightings the older counts, since the verdict may rest on either."""
        if updated_at < self._updates.get(scope, inf):
            self._commits[scope], self._updates[scope] = head, updated_at

    def behind(self, reports: Iterable[Report]) -> list[Report]:
        distinct = set(reports)
        moves = {move for report in distinct if (move := self._move(report))}
        # Moves that cancel out, there and back, say nothing about where a branch should be.
        ends = Counter((move.scope, move.after) for move in moves) - Counter(
            (move.scope, move.before) for move in moves
        )
        late: list[Report] = [
            move
            for move in moves
            if self._commits.get(move.scope) == move.before
            and any(scope == move.scope and sha != move.before for scope, sha in ends)
        ]
        return late + [report for report in distinct if self._falls_short(report)]

    def _move(self, report: Report) -> Moved | None:
        # Times have whole seconds, so within one only the head can tell.
        if isinstance(report, Updated) and report.before and self._updates.get(report.scope) == report.at:
            return Moved(report.scope, report.before, report.head)
        return report if isinstance(report, Moved) else None

    def _falls_short(self, report: Report) -> bool:
        if isinstance(report, Reached) and report.scope in self._stages:
            return self._stages[report.scope].get(report.item, -1) < report.stage
        return isinstance(report, Updated) and self._updates.get(report.scope, report.at) < report.at
