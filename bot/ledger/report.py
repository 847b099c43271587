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
from bot.ledger.stages import VERIFICATION


def report(rows: Iterable[Row]) -> Report:
    """Every figure. The order of the rows does not matter, and a repeated row counts once."""
    tally = _Tally()
    for run in runs.by_run(rows):
        tally.add_run(run)
    found = tally.report()
    return replace(found, missing={name: why for name, why in NEEDS.items() if getattr(found, name) is None})


class _StepResult(Struct, gc=False):
    rows: list[Row]
    milestones: steps.Milestones
    worst_recovery: float | None


class _Tally(Struct):
    # A key is absent from `sums` until some row bears on it, which is how "no data" differs from zero.
    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: Counter[str] = field(default_factory=Counter)
    to_passing: list[float] = []
    to_ready: list[float] = []
    recovery_times: list[float] = []
    worst: steps.Recovery | None = None
    handoff_kinds: Counter[str] = field(default_factory=Counter)
    handoffs_not_ok: Counter[str] = field(default_factory=Counter)
    handoff_losses: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    cells: dict[tuple[str, str], dict[str, list[RunResult]]] = {}
    roles: RoleTally = field(default_factory=RoleTally)

    def add_run(self, run: list[Row]) -> None:
        self.counts["runs"] += 1
        self.counts["rows"] += len(run)
        results = [self._add_step(step, run[-1].finished_at) for step in runs.by_step(run).values()]
        moving, together = runs.progress(run)
        self.sums["moving"] += runs.length(moving)
        self.sums["together"] += runs.length(together)
        self._add_repeats(run)
        mode = task_type = ""
        for row in run:
            mode, task_type = row.mode or mode, row.task_type or task_type
            if row.cost is not None:
                self.sums["cost"] += row.cost
            if row.human_minutes is not None:
                self.sums["human_minutes"] += row.human_minutes
        if mode:
            parts = defaultdict(list, {"": results})
            for result in results:
                for repository in {row.repository for row in result.rows} - {""}:
                    parts[repository].append(result)
            for repository, part in parts.items():
                cell = self.cells.setdefault((task_type, repository), {})
                cell.setdefault(mode, []).append(_run_result(part))

    def _add_repeats(self, run: list[Row]) -> None:
        checks = [row for row in run if row.stage in VERIFICATION and row.input_artifact]
        if checks:
            self.sums["verifying"] += sum([row.finished_at - row.started_at for row in checks])
            self.sums["repeating"] += sum([row.finished_at - row.started_at for row in runs.repeats(checks)])

    def _add_step(self, step: list[Row], run_end: float) -> _StepResult:
        stages = defaultdict(list)
        for row in step:
            stages[row.stage].append(row)
        passed = steps.passes(stages)
        reached = steps.milestones(stages, passed)
        if reached.pushed is not None:
            self.counts["pushed"] += 1
            for at, times in ((reached.verified, self.to_passing), (reached.ready, self.to_ready)):
                if at is not None:
                    times.append(max(0.0, at - reached.pushed))
        if reached.accepted is not None:
            self.counts["reviewed"] += 1
            self.counts["accepted"] += reached.accepted
        if "handoff" in stages:
            self._add_handoffs(stages["handoff"])
        if "verdict" in stages or "wait" in stages or "proof" in stages:
            self._add_signals(step, stages, run_end)
        return _StepResult(step, reached, self._add_recoveries(step, passed))

    def _add_recoveries(self, step: list[Row], passed: list[tuple[float, str]]) -> float | None:
        times = []
        for recovery in steps.recoveries(step, passed):
            if recovery.seconds is None:
                self.counts["unrecovered"] += 1
                continue
            times.append(recovery.seconds)
            if self.worst is None or recovery.seconds > (self.worst.seconds or 0):
                self.worst = recovery
        self.recovery_times += times
        return max(times) if times else None

    def _add_handoffs(self, handoffs: list[Row]) -> None:
        self.counts["handoffs"] += len(handoffs)
        for row in handoffs:
            if row.status != "ok":
                self.handoff_kinds[row.failure_kind or "unclassified"] += 1
                self.handoffs_not_ok[steps.handoff_name(row)] += 1
        for name, seconds in steps.handoff_losses(handoffs):
            self.handoff_losses[name] += seconds

    def _add_signals(self, step: list[Row], stages: dict[str, list[Row]], run_end: float) -> None:
        verdicts, stops = stages.get("verdict", []), stages.get("wait", [])
        if verdicts:
            self.roles.add_step(verdicts)
            self.sums["drifts"] += len(
                {row.input_artifact for row in verdicts if row.outcome == "scope_drift"}
            )
        if verdicts or stops:
            self.sums["contract_stops"] += sum([row.purpose == "contract" for row in stops])
            blocked = [span for reason, span in runs.waits(step, run_end) if reason == "dependency"]
            if verdicts or blocked:
                self.sums["blocked"] += runs.length(runs.union(blocked))
        rejections = steps.seam_rejections(stages)
        if rejections or "proof" in stages:
            self.sums["seam_rejections"] += rejections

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


def _run_result(results: list[_StepResult]) -> RunResult:
    rows = [row for result in results for row in result.rows]
    pushed = [result.milestones for result in results if result.milestones.pushed is not None]
    ends = [each.merged if each.ready is None else each.ready for each in pushed]
    if not pushed:
        ends = [each.rows[-1].finished_at if each.rows[-1].status == "ok" else None for each in results]
    known = [end for end in ends if end is not None]
    costs = [row.cost for row in rows if row.cost is not None]
    minutes = [row.human_minutes for row in rows if row.human_minutes is not None]
    return RunResult(
        max(known) - min([row.started_at for row in rows]) if len(known) == len(ends) else None,
        max([each.worst_recovery for each in results if each.worst_recovery is not None], default=None),
        sum(costs) if costs else None,
        sum(minutes) if minutes else None,
    )
