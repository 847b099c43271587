"""What one step's rows tell. Every function takes them in the order in which they ended."""

from collections.abc import Iterator

from msgspec import Struct

from bot.ledger.rows import Row
from bot.ledger.stages import CHECKS, FAILURES, OPINIONS, VERIFICATION


class Milestones(Struct, gc=False):
    pushed: float | None = None
    verified: float | None = None
    ready: float | None = None
    merged: float | None = None
    accepted: bool | None = None  # by the first decisive review


class Recovery(Struct, frozen=True, gc=False):
    seconds: float | None  # None: it has not recovered
    run_id: str
    step: str
    stage: str
    name: str
    failed_at: float
    input_artifact: str
    last_good_commit: str | None


def passes(stages: dict[str, list[Row]]) -> list[tuple[float, str]]:
    """When each commit had passed its checks and proofs.

    The bot knows which are required, and says so. Elsewhere it takes every one that the step ever ran.
    """
    if "verdict" in stages or "verified" in stages:
        return [(row.finished_at, row.input_artifact) for row in stages.get("verified", ())]
    runs = [row for stage in VERIFICATION.intersection(stages) if stage != "gate" for row in stages[stage]]
    runs.sort(key=lambda row: (row.finished_at, row.stage, row.name))
    needed = len({(row.stage, row.name) for row in runs})
    passed: dict[str, set[tuple[str, str]]] = {}
    found = []
    for row in runs:
        if row.status == "ok":
            names = passed.setdefault(row.input_artifact, set())
            names.add((row.stage, row.name))
            if len(names) == needed:
                found.append((row.finished_at, row.input_artifact))
        elif row.status == "failed" and row.input_artifact in passed:
            passed[row.input_artifact].discard((row.stage, row.name))
    return found


def milestones(stages: dict[str, list[Row]], passed: list[tuple[float, str]]) -> Milestones:
    found = Milestones(verified=passed[0][0] if passed else None)
    for row in stages.get("push", ()):
        if row.status not in FAILURES:
            found.pushed = row.finished_at
            break
    for row in stages.get("verdict", ()):
        if row.outcome == "merge_ready":
            found.ready = row.finished_at
            break
    for row in stages.get("merge", ()):
        if row.status == "ok":
            found.merged = row.finished_at
            break
    for row in stages.get("review", ()):
        if row.status in ("ok", "failed"):
            found.accepted = row.status == "ok"
            break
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


def seam_rejections(stages: dict[str, list[Row]]) -> int:
    """Commits that passed their own checks and failed a proof."""
    rejected = {row.input_artifact for row in stages.get("proof", ()) if row.status == "failed"}
    # This verdict is given only where the checks have passed.
    certain = {row.input_artifact for row in stages.get("verdict", ()) if row.outcome == "outcome_failed"}
    if not rejected:
        return len(certain)
    latest = {
        (row.input_artifact, stage, row.name): row.status
        for stage in CHECKS.intersection(stages)
        for row in stages[stage]
    }
    checked = {commit for commit, _, _ in latest}
    red = {commit for (commit, _, _), status in latest.items() if status != "ok"}
    return len(certain | ((rejected & checked) - red))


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
