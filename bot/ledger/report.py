"""Adds a ledger up into a report, one run at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from msgspec import Struct, field
from msgspec.structs import replace

from bot.ledger import runs, steps
from bot.ledger.comparison import RoleTally, RunResult, compare_modes
from bot.ledger.figures import (
    NEEDS,
    Acceptance,
    Durations,
    HandoffLoss,
    Handoffs,
    Recoveries,
    Report,
    TimeShare,
)
from bot.ledger.rows import FAILURE_KINDS, Row
from bot.ledger.stages import WAITING_VERDICTS


def report(rows: Iterable[Row]) -> Report:
    """Every figure. The order of the rows does not matter, and a repeated row counts once."""
    return report_of_runs(runs.by_run(rows))


def report_of_runs(each_run: Iterable[list[Row]]) -> Report:
    tally = _Tally()
    for run in each_run:
        tally.add_run(run)
    found = tally.report()
    return replace(found, missing={name: why for name, why in NEEDS.items() if getattr(found, name) is None})


class _Tally(Struct):
    # A key is absent from `sums` until some row bears on it, which is how "no data" differs from zero.
    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    to_passing: list[float] = []
    to_ready: list[float] = []
    recovery_times: list[float] = []
    worst: steps.Recovery | None = None
    handoff_kinds: Counter[str] = field(default_factory=Counter)
    handoffs_not_ok: Counter[str] = field(default_factory=Counter)
    handoff_losses: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    cells: dict[tuple[str, str], dict[str, list[RunResult]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    roles: RoleTally = field(default_factory=RoleTally)

    def add_run(self, run: list[Row]) -> None:
        counts, sums = self.counts, self.sums
        counts["runs"] += 1
        counts["rows"] += len(run)
        its_steps = steps.by_step(run)
        for step in its_steps:
            self._add_step(step, run[-1].finished_at)
        moving, together = runs.progress(run)
        sums["moving"] += moving
        if together:
            sums["together"] += runs.length(together)
        verifying, repeats = runs.verification(run)
        sums["verifying"] += verifying
        for row in repeats:
            sums["repeating"] += row.finished_at - row.started_at
        mode = task_type = ""
        for row in run:
            mode, task_type = row.mode or mode, row.task_type or task_type
        if mode:
            self._add_to_mode(its_steps, mode, task_type)

    def _add_to_mode(self, its_steps: list[steps.Step], mode: str, task_type: str) -> None:
        whole = _run_result(its_steps)
        self.cells[task_type, ""][mode].append(whole)
        parts: dict[str, list[steps.Step]] = {}
        for step in its_steps:
            for repository in step.repositories:
                if repository:
                    parts.setdefault(repository, []).append(step)
        for repository, part in parts.items():
            result = whole if len(part) == len(its_steps) else _run_result(part)
            self.cells[task_type, repository][mode].append(result)

    def _add_step(self, step: steps.Step, run_end: float) -> None:
        if step.pushed is not None:
            self.counts["pushed"] += 1
            if step.passed:
                self.to_passing.append(max(0.0, step.passed[0][0] - step.pushed))
            if step.ready is not None:
                self.to_ready.append(max(0.0, step.ready - step.pushed))
        if step.accepted is not None:
            self.counts["reviewed"] += 1
            self.counts["accepted"] += step.accepted
        if step.cost is not None:
            self.sums["cost"] += step.cost
        if step.human_minutes is not None:
            self.sums["human_minutes"] += step.human_minutes
        if step.handoffs:
            self._add_handoffs(step.handoffs)
        if step.verdicts or step.waits:
            self._add_signals(step, run_end)
        if step.verdicts or step.has_proof:
            rejections = steps.seam_rejections(step)
            if rejections or step.has_proof:
                self.sums["seam_rejections"] += rejections
        if step.has_failure:
            self._add_recoveries(step)

    def _add_recoveries(self, step: steps.Step) -> None:
        for recovery in steps.recoveries(step.rows, step.passed):
            seconds, worst = recovery.seconds, self.worst
            if seconds is None:
                self.counts["unrecovered"] += 1
                continue
            self.recovery_times.append(seconds)
            if step.worst_recovery is None or seconds > step.worst_recovery:
                step.worst_recovery = seconds
            # On a tie, the answer must not depend on the order in which a database sorts runs.
            if worst is None or (seconds, worst.run_id) > (worst.seconds, recovery.run_id):
                self.worst = recovery

    def _add_handoffs(self, handoffs: list[Row]) -> None:
        self.counts["handoffs"] += len(handoffs)
        troubled = False
        for row in handoffs:
            if row.status != "ok":
                troubled = True
                self.handoff_kinds[row.failure_kind or "unclassified"] += 1
                self.handoffs_not_ok[steps.handoff_name(row)] += 1
        for name, seconds in steps.handoff_losses(handoffs) if troubled else ():
            self.handoff_losses[name] += seconds

    def _add_signals(self, step: steps.Step, run_end: float) -> None:
        drifted, stops = set(), 0
        judged = explained = versioned = depended = False
        for row in step.verdicts:
            if row.outcome:
                judged = True
                if row.outcome == "scope_drift":
                    drifted.add(row.input_artifact)
                depended = depended or WAITING_VERDICTS.get(row.outcome) == "dependency"
            versioned = versioned or row.role_version != ""
        for row in step.waits:
            if row.purpose:
                explained = True
                stops += row.purpose == "contract"
                depended = depended or row.purpose == "dependency"
        # A verdict with no outcome, or a wait with no purpose, cannot show that a signal is zero.
        if judged or explained:
            self.sums["contract_stops"] += stops
        if judged:
            self.sums["drifts"] += len(drifted)
            self.sums.setdefault("blocked", 0.0)
        if versioned:
            self.roles.add_step(step.verdicts)
        if depended and (
            blocked := [span for reason, span in runs.waits(step.rows, run_end) if reason == "dependency"]
        ):
            self.sums["blocked"] += runs.length(runs.union(blocked))

    def report(self) -> Report:
        counts, sums = self.counts, self.sums
        not_ok = self.handoff_kinds.total()
        by_kind = {kind: self.handoff_kinds[kind] for kind in (*FAILURE_KINDS, "unclassified")}
        reviewed, handoffs = counts["reviewed"], counts["handoffs"]
        return Report(
            rows=counts["rows"],
            runs=counts["runs"],
            time_to_passing=self._durations(self.to_passing),
            time_to_merge_ready=self._durations(self.to_ready),
            first_review_acceptance=(
                Acceptance(counts["accepted"] / reviewed, counts["accepted"], reviewed) if reviewed else None
            ),
            handoff_failure_rate=not_ok / handoffs if handoffs else None,
            handoffs=Handoffs(handoffs, not_ok, by_kind) if handoffs else None,
            costliest_handoff=self._costliest_handoff(),
            duplicate_verification=self._share("repeating", "verifying"),
            recovery=self._recoveries(),
            contract_stops=self._count("contract_stops"),
            out_of_scope_patches=self._count("drifts"),
            seam_rejections=self._count("seam_rejections"),
            dependency_wait_seconds=sums.get("blocked"),
            overlap=self._share("together", "moving"),
            cost=sums.get("cost"),
            human_minutes=sums.get("human_minutes"),
            modes=compare_modes(self.cells),
            roles=self.roles.comparisons(),
        )

    def _count(self, name: str) -> int | None:
        return int(self.sums[name]) if name in self.sums else None

    def _share(self, part: str, whole: str) -> TimeShare | None:
        seconds, total = self.sums[part], self.sums[whole]
        return TimeShare(seconds / total, seconds, total) if total else None

    def _durations(self, times: list[float]) -> Durations | None:
        if not times:
            return None
        return Durations(median(times), max(times), len(times), self.counts["pushed"] - len(times))

    def _recoveries(self) -> Recoveries | None:
        if self.worst is None:
            return None
        times = self.recovery_times
        return Recoveries(median(times), self.worst, len(times), self.counts["unrecovered"])

    def _costliest_handoff(self) -> HandoffLoss | None:
        losses = (
            HandoffLoss(name, lost, self.handoffs_not_ok[name]) for name, lost in self.handoff_losses.items()
        )
        return max(losses, key=lambda loss: (loss.seconds_lost, loss.not_ok, loss.name), default=None)


def _run_result(part: list[steps.Step]) -> RunResult:
    result = RunResult()
    starts, landings, endings = [], [], []
    for step in part:
        starts.append(step.started)
        if step.pushed is not None:
            landings.append(step.merged if step.ready is None else step.ready)
        last = step.rows[-1]
        endings.append(last.finished_at if last.status == "ok" else None)
        if step.worst_recovery is not None:
            result.worst_recovery = max(step.worst_recovery, result.worst_recovery or 0.0)
        if step.cost is not None:
            result.cost = (result.cost or 0.0) + step.cost
        if step.human_minutes is not None:
            result.human_minutes = (result.human_minutes or 0.0) + step.human_minutes
    ends = landings or endings
    if None not in ends:
        result.seconds = max(ends) - min(starts)  # type: ignore[type-var, operator]
    return result
