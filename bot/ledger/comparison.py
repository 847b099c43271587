"""Two ways of working side by side, and whether the data can tell them apart."""

import math
from collections import Counter, defaultdict
from statistics import median

from msgspec import Struct

from bot.ledger.rows import Row

Z = 1.96  # 95% intervals
FEWEST = 6  # below this, a median has no 95% interval
Interval = tuple[float, float]


class RunResult(Struct, gc=False):
    """One run, or its part in one repository. Steps of a run depend on each other, so runs are the sample."""

    seconds: float | None = None  # None: unfinished
    worst_recovery: float | None = None
    cost: float | None = None
    human_minutes: float | None = None


class ModeFigures(Struct, frozen=True):
    runs: int
    finished: int
    median_seconds: float | None
    median_interval: Interval | None
    worst_recovery_seconds: float | None
    median_cost: float | None
    median_human_minutes: float | None


class ModeComparison(Struct, frozen=True):
    task_type: str | None  # None: runs that name none
    repository: str | None  # None: whole runs
    parallel: ModeFigures | None
    single_owner: ModeFigures | None
    faster: str | None
    statement: str


class VersionFigures(Struct, frozen=True):
    version: str
    stage: str | None  # when it was last judged
    steps: int
    failure_rate: float  # the share of steps that ever had a failing verdict
    failure_interval: Interval
    verdicts: dict[str, float]  # the share of steps that ever had each


class RoleComparison(Struct, frozen=True):
    role: str
    versions: tuple[VersionFigures, ...]
    statement: str


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None


def median_interval(values: list[float]) -> Interval | None:
    """The order statistics that enclose the true median, whatever the distribution."""
    rank = int((len(values) + 1 - Z * math.sqrt(len(values))) / 2)
    ordered = sorted(values)
    return (ordered[rank - 1], ordered[-rank]) if rank >= 1 else None


def share_interval(hits: int, total: int) -> Interval:
    """Wilson's score interval."""
    centre = hits + Z**2 / 2
    spread = Z * math.sqrt(hits * (total - hits) / total + Z**2 / 4)
    return max(0.0, (centre - spread) / (total + Z**2)), min(1.0, (centre + spread) / (total + Z**2))


def _lower(one: Interval, other: Interval) -> bool:
    return one[1] < other[0]


def _mode_figures(results: list[RunResult]) -> ModeFigures | None:
    if not results:
        return None
    times = [result.seconds for result in results if result.seconds is not None]
    return ModeFigures(
        len(results),
        len(times),
        median(times) if times else None,
        median_interval(times),
        max((each.worst_recovery for each in results if each.worst_recovery is not None), default=None),
        _median([result.cost for result in results]),
        _median([result.human_minutes for result in results]),
    )


def _faster(parallel: ModeFigures | None, single: ModeFigures | None) -> tuple[str | None, str]:
    if parallel is None or single is None:
        return None, f"Nothing to compare: there are no {'single_owner' if parallel else 'parallel'} runs."
    if parallel.median_interval is None or single.median_interval is None:
        return None, (
            f"The data cannot tell them apart: each mode needs {FEWEST} finished runs, "
            f"and they have {parallel.finished} and {single.finished}."
        )
    for name, one, other in (
        ("parallel", parallel.median_interval, single.median_interval),
        ("single_owner", single.median_interval, parallel.median_interval),
    ):
        if _lower(one, other):
            return name, f"{name} finished sooner: the 95% intervals of the medians do not overlap."
    return None, "The data cannot tell them apart: the 95% intervals of the medians overlap."


def compare_modes(cells: dict[tuple[str, str], dict[str, list[RunResult]]]) -> tuple[ModeComparison, ...]:
    comparisons = []
    for (task_type, repository), modes in sorted(cells.items()):
        sides = _mode_figures(modes.get("parallel", [])), _mode_figures(modes.get("single_owner", []))
        comparisons.append(ModeComparison(task_type or None, repository or None, *sides, *_faster(*sides)))
    return tuple(comparisons)


class RoleTally:
    """Live verdicts by role version."""

    def __init__(self) -> None:
        self._steps: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()
        self._verdicts: dict[str, Counter[str]] = defaultdict(Counter)
        self._stages: dict[str, tuple[float, str]] = {}

    def add_step(self, verdicts: list[Row]) -> None:
        for version in {row.role_version for row in verdicts} - {""}:
            rows = [row for row in verdicts if row.role_version == version]
            self._steps[version] += 1
            self._failed[version] += any(row.status == "failed" for row in rows)
            self._verdicts[version].update({row.outcome or row.status for row in rows})
            latest = (rows[-1].finished_at, rows[-1].purpose)
            self._stages[version] = max(latest, self._stages.get(version, latest))

    def comparisons(self) -> tuple[RoleComparison, ...]:
        roles = defaultdict(list)
        # Most recently judged first: an old main is still `main` in the rows that it left.
        for name in sorted(self._steps, key=lambda name: (-self._stages[name][0], name)):
            role, _, version = name.partition("@")
            steps, failed = self._steps[name], self._failed[name]
            shares = {verdict: count / steps for verdict, count in sorted(self._verdicts[name].items())}
            stage = self._stages[name][1] or None
            roles[role].append(
                VersionFigures(version, stage, steps, failed / steps, share_interval(failed, steps), shares)
            )
        return tuple(
            RoleComparison(role, tuple(each), _canaries(each)) for role, each in sorted(roles.items())
        )


def _canaries(versions: list[VersionFigures]) -> str:
    main = next((each for each in versions if each.stage == "main"), None)
    canaries = [each for each in versions if each.stage == "canary"]
    if main is None or not canaries:
        return f"Nothing to compare: there are no verdicts on a {'canary' if main else 'main version'}."
    return " ".join(_canary(canary, main) for canary in canaries)


def _canary(canary: VersionFigures, main: VersionFigures) -> str:
    if _lower(main.failure_interval, canary.failure_interval):
        return f"Canary {canary.version} fails more often than main {main.version}."
    if _lower(canary.failure_interval, main.failure_interval):
        return f"Canary {canary.version} fails less often than main {main.version}."
    return f"The data cannot tell canary {canary.version} from main {main.version}."
