"""Reads a version's repeated runs on a golden set, one JSON object to a line."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Struct

MAX_MEASURES = 200
MAX_METRIC = 1e100  # its square must stay finite


class BadRuns(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class _Line(Struct, forbid_unknown_fields=True):
    # An unknown key is refused: a number that was meant to be compared must not pass unseen.
    input: str | int
    outcome: Annotated[str, msgspec.Meta(min_length=1)]
    metrics: dict[str, float | None] = {}
    run: str | int | None = None
    details: msgspec.Raw = msgspec.Raw()


class GoldenRun(Struct, frozen=True):
    outcome: str
    metrics: dict[str, float] = {}


RunsByInput = dict[str, list[GoldenRun]]


def read_runs(lines: Iterable[str]) -> RunsByInput:
    runs: RunsByInput = defaultdict(list)
    measures: set[str] = set()
    numbered: dict[tuple[str, str], int] = {}
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = msgspec.json.decode(text, type=_Line)
        except (msgspec.DecodeError, RecursionError) as error:
            expected = '{"input": "case-1", "outcome": "done", "metrics": {"tokens": 900}}'
            raise BadRuns(number, f"{error}; write one object a line, as in {expected}") from None
        if line.run is not None:
            first = numbered.setdefault((str(line.input), str(line.run)), number)
            if first != number:
                raise BadRuns(number, f"this run of this input is also on line {first}; remove one")
        outcome = line.outcome.strip().lower()
        metrics = {name: value for name, value in line.metrics.items() if value is not None}
        if any(abs(value) > MAX_METRIC for value in metrics.values()):
            raise BadRuns(number, f"a metric is beyond the limit of {MAX_METRIC}")
        measures |= {outcome, *metrics}
        if len(measures) > MAX_MEASURES:
            raise BadRuns(
                number, f"over {MAX_MEASURES} outcomes and metrics; `outcome` is a class, not free text"
            )
        runs[str(line.input)].append(GoldenRun(outcome, metrics))
    return dict(runs)
