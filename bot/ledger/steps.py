"""What one step's rows tell. Every function takes them in the order in which they ended."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from bot.ledger.rows import Row
from bot.ledger.stages import CHECKS, FAILURES, OPINIONS, VERIFICATION

_check_order = attrgetter("finished_at", "stage", "name")
_check = attrgetter("stage", "name")


class Step(Struct, gc=False):
    """What is gathered in one pass over a step's rows. A million rows leave no time for many."""

    rows: list[Row]
    started: float
    verdicts: list[Row] = []
    checks: list[Row] = []  # and proofs
    handoffs: list[Row] = []
    waits: list[Row] = []
    repositories: set[str] = set()
    passed: list[tuple[float, str]] = []  # when each commit had passed its checks and proofs
    pushed: float | None = None
    ready: float | None = None
    merged: float | None = None
    accepted: bool | None = None  # by the first decisive review
    has_proof: bool = False
    has_failure: bool = False
    cost: float | None = None
    human_minutes: float | None = None
    worst_recovery: float | None = None


class Recovery(Struct, frozen=True, gc=False):
    seconds: float | None  # None: it has not recovered
    run_id: str
    step: str
    stage: str
    name: str
    failed_at: float
    input_artifact: str
    last_good_commit: str | None


def by_step(run: list[Row]) -> list[Step]:
    """Rows that name no step count as one step together."""
    found: dict[str, Step] = {}
    for row in run:
        step = found.get(row.step)
        if step is None:
            step = found[row.step] = Step([], row.started_at)
        step.rows.append(row)
        step.repositories.add(row.repository)
        if row.started_at < step.started:
            step.started = row.started_at
        if row.cost is not None:
            step.cost = (step.cost or 0.0) + row.cost
        if row.human_minutes is not None:
            step.human_minutes = (step.human_minutes or 0.0) + row.human_minutes
        stage, status = row.stage, row.status
        if status in FAILURES and stage not in OPINIONS:
            step.has_failure = True
        if stage in CHECKS:
            step.checks.append(row)
        elif stage == "verdict":
            step.verdicts.append(row)
            if step.ready is None and row.outcome == "merge_ready":
                step.ready = row.finished_at
        elif stage == "push":
            if step.pushed is None and status not in FAILURES:
                step.pushed = row.finished_at
        elif stage == "proof":
            step.checks.append(row)
            step.has_proof = True
        elif stage == "handoff":
            step.handoffs.append(row)
        elif stage == "wait":
            step.waits.append(row)
        elif stage == "review":
            if step.accepted is None and status in ("ok", "failed"):
                step.accepted = status == "ok"
        elif stage == "verified":
            step.passed.append((row.finished_at, row.input_artifact))
        elif stage == "merge" and step.merged is None and status == "ok":
            step.merged = row.finished_at
    for step in found.values():
        # The bot knows which checks are required, and says when they have passed.
        if step.checks and not step.verdicts and not step.passed:
            step.passed = _passes(step.checks)
    return list(found.values())


def _passes(checks: list[Row]) -> list[tuple[float, str]]:
    """When each commit had passed every check and proof that the step ever ran."""
    needed = len(set(map(_check, checks)))
    passed: dict[str, set[tuple[str, str]]] = {}
    found = []
    for row in sorted(checks, key=_check_order):
        if row.status == "ok":
            names = passed.get(row.input_artifact)
            if names is None:
                names = passed[row.input_artifact] = set()
            names.add((row.stage, row.name))
            if len(names) == needed:
                found.append((row.finished_at, row.input_artifact))
        elif row.status == "failed" and row.input_artifact in passed:
            passed[row.input_artifact].discard((row.stage, row.name))
    return found


def recoveries(step: list[Row], passed: list[tuple[float, str]]) -> Iterator[Recovery]:
    """From a failure until new work is pushed, or all that failed has run well."""
    first: Row | None = None
    failing: set[tuple[str, str]] = set()
    replaced: set[str] = set()
    good: list[str] = []
    last_good, passes_seen = None, 0
    for row in step:
        stage = row.stage
        if stage in OPINIONS:
            continue
        if row.status in FAILURES:
            if row.input_artifact in replaced and stage != "push":
                continue  # the work had already moved on
            failing.add((stage, row.name))
            if first is None:
                while passes_seen < len(passed) and passed[passes_seen][0] <= row.finished_at:
                    _remember(good, passed[passes_seen][1])
                    passes_seen += 1
                if row.input_artifact in good[-1:]:
                    good.pop()
                first, last_good = row, good[-1] if good else None
        elif row.status == "ok":
            if stage == "push":
                replaced.add(row.input_artifact or "none")
                replaced.discard(row.output_artifact)
                if (
                    first
                    and row.outcome != "update"
                    and row.output_artifact != (first.input_artifact or None)
                ):
                    failing.clear()
            elif not passed and stage not in VERIFICATION:
                _remember(good, row.output_artifact)
            if first:
                failing.discard((stage, row.name))
                if not failing:
                    yield _recovery(first, row.finished_at - first.finished_at, last_good)
                    first = None
    if first:
        yield _recovery(first, None, last_good)


def _remember(good: list[str], artifact: str) -> None:
    if artifact and artifact not in good[-1:]:
        good.append(artifact)


def _recovery(row: Row, seconds: float | None, last_good: str | None) -> Recovery:
    return Recovery(
        seconds, row.run_id, row.step, row.stage, row.name, row.finished_at, row.input_artifact, last_good
    )


def seam_rejections(step: Step) -> int:
    """Commits that passed their own checks and failed a proof."""
    rejected, certain = set(), set()
    for row in step.checks:
        if row.status == "failed" and row.stage == "proof":
            rejected.add(row.input_artifact)
    for row in step.verdicts:
        if row.outcome == "outcome_failed":  # given only where the checks have passed
            certain.add(row.input_artifact)
    if not rejected:
        return len(certain)
    latest = {
        (row.input_artifact, row.stage, row.name): row.status
        for row in step.checks
        if row.input_artifact in rejected and row.stage != "proof"
    }
    checked = {commit for commit, _, _ in latest}
    red = {commit for (commit, _, _), status in latest.items() if status != "ok"}
    return len(certain | (checked - red))


def handoff_losses(handoffs: list[Row]) -> Iterator[tuple[str, float]]:
    """The time from each handoff's first bad attempt until it succeeded, or was last tried."""
    troubled: dict[str, tuple[float, float]] = {}
    for row in handoffs:
        name = handoff_name(row)
        if row.status != "ok":
            start = troubled[name][0] if name in troubled else row.started_at
            troubled[name] = (start, row.finished_at)
        elif name in troubled:
            yield name, row.finished_at - troubled.pop(name)[0]
    for name, (start, end) in troubled.items():
        yield name, end - start


def handoff_name(row: Row) -> str:
    return row.name or row.agent
