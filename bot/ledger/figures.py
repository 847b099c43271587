"""The report as a value. A figure with no data behind it is None, and `missing` says what it needs."""

from msgspec import Struct

from bot.ledger.comparison import ModeComparison, RoleComparison
from bot.ledger.steps import Recovery


class Durations(Struct, frozen=True):
    median_seconds: float
    worst_seconds: float
    steps: int
    not_reached: int  # pushed, and not there yet


class Acceptance(Struct, frozen=True):
    rate: float
    accepted: int
    steps: int


class Handoffs(Struct, frozen=True):
    total: int
    not_ok: int
    by_kind: dict[str, int]  # transport, comprehension, freshness and unclassified


class HandoffLoss(Struct, frozen=True):
    name: str
    seconds_lost: float
    not_ok: int


class TimeShare(Struct, frozen=True):
    share: float
    seconds: float
    of_seconds: float


class Recoveries(Struct, frozen=True):
    median_seconds: float
    worst: Recovery
    recovered: int
    unrecovered: int


class Report(Struct, frozen=True, kw_only=True):
    rows: int
    runs: int
    time_to_passing: Durations | None
    time_to_merge_ready: Durations | None
    first_review_acceptance: Acceptance | None
    handoff_failure_rate: float | None
    handoffs: Handoffs | None
    costliest_handoff: HandoffLoss | None
    duplicate_verification: TimeShare | None
    recovery: Recoveries | None
    contract_stops: int | None
    out_of_scope_patches: int | None
    seam_rejections: int | None
    dependency_wait_seconds: float | None
    overlap: TimeShare | None
    cost: float | None
    human_minutes: float | None
    missing: dict[str, str] = {}
    modes: tuple[ModeComparison, ...] = ()
    roles: tuple[RoleComparison, ...] = ()


NEEDS = {
    "time_to_passing": "no step has a push and then passing checks and proofs",
    "time_to_merge_ready": "no step has a push and then a merge_ready verdict",
    "first_review_acceptance": "no review rows",
    "handoff_failure_rate": "no handoff rows, which agent runtimes import",
    "handoffs": "no handoff rows, which agent runtimes import",
    "costliest_handoff": "no handoff that went wrong",
    "duplicate_verification": "no check or proof rows with an input_artifact and a duration",
    "recovery": "no failure followed by a useful push or run",
    "contract_stops": "no wait rows with a purpose, and no verdict rows with an outcome",
    "out_of_scope_patches": "no verdict rows with an outcome",
    "seam_rejections": "no proof rows",
    "dependency_wait_seconds": "no verdict rows with an outcome, and no wait whose purpose is dependency",
    "overlap": "no work with a duration",
    "cost": "no row has a cost",
    "human_minutes": "no row has human_minutes",
}
