"""GitHub's API can answer from before the event that a webhook reported. This tells when it did."""

from collections import Counter
from collections.abc import Iterable

import msgspec
from msgspec import Struct

UPDATED = "updated"


class Reached(Struct, frozen=True, array_like=True, tag="reached"):
    """Within `scope`, the item exists and has come at least this far."""

    scope: str
    item: str
    stage: float = 0
    run_node: str | None = None  # a check run's node id, so that its steps can be fetched ahead


class Moved(Struct, frozen=True, array_like=True, tag="moved"):
    """A branch or a pull request went from one commit to another."""

    scope: str
    before: str
    after: str
    at: float | None = None  # for a pull request: one updated since may have moved back


class Reread(Struct, frozen=True, array_like=True, tag="reread"):
    """Somebody changed our comment, so the whole conversation is read again."""


Report = Reached | Moved | Reread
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

    def items(self, scope: str, stages: Iterable[tuple[object, float]]) -> None:
        self._stages.setdefault(scope, {}).update((str(item), stage) for item, stage in stages)

    def commit(self, scope: str, sha: str) -> None:
        self._commits[scope] = sha

    def behind(self, reports: Iterable[Report]) -> list[Report]:
        distinct = set(reports)
        moves = [report for report in distinct if isinstance(report, Moved)]
        # Moves that cancel out, there and back, say nothing about where the branch should be.
        ends = Counter((move.scope, move.after) for move in moves) - Counter(
            (move.scope, move.before) for move in moves
        )
        late: list[Report] = [
            move
            for move in moves
            if self._commits.get(move.scope) == move.before
            and (move.at is None or self._stages.get(move.scope, {}).get(UPDATED, 0) <= move.at)
            and any(scope == move.scope and sha != move.before for scope, sha in ends)
        ]
        return late + [
            report
            for report in distinct
            if isinstance(report, Reached)
            and report.scope in self._stages
            and self._stages[report.scope].get(report.item, -1) < report.stage
        ]
