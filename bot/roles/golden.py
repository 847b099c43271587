"""Reads a version's repeated runs on a golden set, one JSON object to a line."""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize

import msgspec
from msgspec import Struct

MAX_MEASURES = 200
MAX_METRIC = 1e100  # its square must stay finite
_NOT_A_NUMBER = f"a metric is NaN or beyond the limit of {MAX_METRIC}; write null where there is no value"


class BadRuns(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class _Line(Struct, forbid_unknown_fields=True):
    # An unknown key is refused: a number that was meant to be compared must not pass unseen.
    input: str | int
    outcome: str
    metrics: dict[str, float | None] = {}
    run: str | int | None = None
    details: msgspec.Raw = msgspec.Raw()


class GoldenRun(Struct, frozen=True):
    outcome: str
    metrics: dict[str, float] = {}


RunsByInput = dict[str, list[GoldenRun]]


def outcome_class(text: str) -> str:
    """Outcomes often come from a model's own words: `Done.` is `done`."""
    return normalize("NFKC", text).strip().lower().rstrip(".")


def read_runs(lines: Iterable[str]) -> RunsByInput:
    runs: RunsByInput = defaultdict(list)
    measures: set[str] = set()
    numbered: dict[tuple[str, str], int] = {}
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = msgspec.json.decode(text, type=_Line, strict=False)  # 1.0 and "1" are numbers too
        except (msgspec.DecodeError, RecursionError) as error:
            if re.search(r":\s*(NaN|-?Infinity)\s*[,}]", text):  # as Python's json module writes them
                raise BadRuns(number, _NOT_A_NUMBER) from None
            expected = '{"input": "case-1", "outcome": "done", "metrics": {"tokens": 900}}'
            raise BadRuns(number, f"{error}; write one object a line, as in {expected}") from None
        if line.run is not None:
            first = numbered.setdefault((str(line.input), str(line.run)), number)
            if first != number:
                raise BadRuns(number, f"this run of this input is also on line {first}; remove one")
        if not (outcome := outcome_class(line.outcome)):
            raise BadRuns(number, "`outcome` is empty; give the run's class, such as done or crashed")
        metrics = {name: value for name, value in line.metrics.items() if value is not None}
        if not all(abs(value) <= MAX_METRIC for value in metrics.values()):
            raise BadRuns(number, _NOT_A_NUMBER)
        measures |= {outcome, *metrics}
        if len(measures) > MAX_MEASURES:
            raise BadRuns(
                number, f"over {MAX_MEASURES} outcomes and metrics; `outcome` is a class, not free text"
            )
        runs[str(line.input)].append(GoldenRun(outcome, metrics))
    return dict(runs)
