"""Every reason why a pull request is not ready. The words for them are in `bot.render`."""

from typing import ClassVar, Literal

from msgspec import Struct

from bot.judge.commands import Wait
from bot.judge.snapshot import Candidate, Run
from bot.plan.demands import Difference
from bot.plan.model import Milestone, Problem

# In order of precedence: the first that applies wins.
STATES: dict[str, Literal["error", "failure", "pending", "success"]] = {
    "undecided": "error",
    "invalid_plan": "error",
    "unplanned": "failure",
    "stale_plan": "pending",
    "isolation_failed": "failure",
    "scope_drift": "failure",
    "waiting": "pending",
    "wait_expired": "failure",
    "stale_base": "pending",
    "checks_failed": "failure",
    "stale_evidence": "pending",
    "checks_pending": "pending",
    "review_blocked": "failure",
    "review_pending": "pending",
    "outcome_failed": "failure",
    "outcome_unverified": "pending",
    "out_of_sequence": "pending",
    "merge_ready": "success",
    "ordinary": "success",
}
RANK = {name: rank for rank, name in enumerate(STATES)}

Gate = Literal["plan", "isolation", "scope", "wait", "base", "checks", "review", "proof", "sequence"]


class Finding(Struct, frozen=True):
    verdict: ClassVar[str]
    gate: ClassVar[Gate]


class Unreadable(Finding, frozen=True):
    verdict, gate = "undecided", "plan"
    reason: str
    retry_at: float | None = None


class NeedsGitHub(Finding, frozen=True):
    """A working tree in which nothing is wrong, which is not yet ready."""

    verdict, gate = "undecided", "checks"


class StatusCapReached(Finding, frozen=True):
    """GitHub takes no more statuses on this commit; only a new commit helps."""

    verdict, gate = "undecided", "plan"


class _InvalidPlan(Finding, frozen=True):
    verdict, gate = "invalid_plan", "plan"


class BadTrailer(_InvalidPlan, frozen=True):
    line: str
    reason: str


class NoPlansRepository(_InvalidPlan, frozen=True):
    pass


class PinNotOnDefaultBranch(_InvalidPlan, frozen=True):
    commit: str


class ManifestMissing(_InvalidPlan, frozen=True):
    change: str
    nearest: str | None


class PlanInvalid(_InvalidPlan, frozen=True):
    where: Literal["pinned", "current", "policy", "proposed"]
    problems: tuple[Problem, ...]


class StepUnknown(_InvalidPlan, frozen=True):
    """The trailer names no step of this repository, or names none where there are several."""

    given: str | None
    choices: tuple[str, ...]


class Unresolved(_InvalidPlan, frozen=True):
    what: Literal["coordinator", "decision owner", "base", "contract_revision", "repository", "approver"]
    name: str


class RoleGateFailed(_InvalidPlan, frozen=True):
    role: str
    role_gate: str
    explanation: str


class _Unplanned(Finding, frozen=True):
    verdict, gate = "unplanned", "plan"


class PinOnlyInDescription(_Unplanned, frozen=True):
    change: str
    commit: str | None  # None: the description says `Change: none`
    step: str | None


class TouchesOwnedPaths(_Unplanned, frozen=True):
    change: str
    step: str
    coordinator: str
    paths: tuple[str, ...]


class AgentWithoutPin(_Unplanned, frozen=True):
    change: str
    step: str
    coordinator: str


class PolicyRequiresPin(_Unplanned, frozen=True):
    pass


class _StalePlan(Finding, frozen=True):
    verdict, gate = "stale_plan", "plan"


class PlanChanged(_StalePlan, frozen=True):
    differences: tuple[Difference, ...]


class ChangeEnded(_StalePlan, frozen=True):
    how: Literal["closed", "deleted", "finished"]


class _Isolation(Finding, frozen=True):
    verdict, gate = "isolation_failed", "isolation"


class WrongAuthor(_Isolation, frozen=True):
    agent: str


class OutsideFork(_Isolation, frozen=True):
    pass


class StepHeld(_Isolation, frozen=True):
    holder: Candidate


class ForeignPush(_Isolation, frozen=True):
    by: str
    their_step: str
    commit: str


class ContainsOtherStep(_Isolation, frozen=True):
    other: Candidate
    their_step: str


class SharedWorkspace(_Isolation, frozen=True):
    workspace: str
    other: Candidate


class RoleRefused(_Isolation, frozen=True):
    role: str  # the one that the step names
    given: str | None  # the `Role` trailer
    reason: Literal["no_trailer", "other_role", "missing", "draft", "retired", "paths"]
    expected: str | None = None  # the trailer that `start` would give
    paths: tuple[str, ...] = ()


class _Drift(Finding, frozen=True):
    verdict, gate = "scope_drift", "scope"


class PathsOutOfScope(_Drift, frozen=True):
    reason: Literal["unowned", "forbidden", "protected"]
    paths: tuple[str, ...]


class CopyDiffers(_Drift, frozen=True):
    path: str
    original: str
    repo: str


class _Waiting(Finding, frozen=True):
    verdict, gate = "waiting", "wait"


class Draft(_Waiting, frozen=True):
    pass


class Waiting(_Waiting, frozen=True):
    wait: Wait


class WaveFull(_Waiting, frozen=True):
    size: int
    steps: tuple[str, ...]


class PullClosed(_Waiting, frozen=True):
    """The last pull request with this head was closed unmerged."""


class HeadLeft(_Waiting, frozen=True):
    """The last pull request with this head has another now."""


class WaitExpired(Finding, frozen=True):
    verdict, gate = "wait_expired", "wait"
    wait: Wait


class _StaleBase(Finding, frozen=True):
    verdict, gate = "stale_base", "base"


class WrongTarget(_StaleBase, frozen=True):
    expected: str


class LacksBase(_StaleBase, frozen=True):
    base: str
    tip: str
    wait_for: tuple[str, ...]  # unmet dependencies: updating now would have to be repeated


class Behind(_StaleBase, frozen=True):
    """Word it so that it stays true when the target moves further: that alone causes no rewrite."""

    tip: str
    paths: tuple[str, ...]  # under `paths` freshness, what the missing commits touch
    wait_for: tuple[str, ...]


class _ChecksFailed(Finding, frozen=True):
    verdict, gate = "checks_failed", "checks"


class CheckFailed(_ChecksFailed, frozen=True):
    name: str
    result: str
    url: str
    last_good: str | None = None


class RetriesExceeded(_ChecksFailed, frozen=True):
    name: str
    kind: Literal["transient", "semantic"]
    used: int
    budget: int
    failure: Run
    last_good: str | None = None


class _Stale(Finding, frozen=True):
    verdict = "stale_evidence"


class StaleCheck(_Stale, frozen=True):
    """`commit` is the head itself when the run began before `/pin`."""

    gate = "checks"
    name: str
    commit: str


class StaleProof(_Stale, frozen=True):
    gate = "proof"
    name: str
    commit: str


class Moved(Struct, frozen=True):
    step: str
    was: str
    now: str | None  # None: the step has no commit now


class StaleReceipt(_Stale, frozen=True):
    """With nothing moved and the same revision, it was written before `/pin`."""

    gate = "proof"
    name: str
    moved: tuple[Moved, ...]
    contract_revision: str | None  # the receipt's, where it is not the current one
    url: str


class StaleApproval(_Stale, frozen=True):
    gate = "review"
    by: str
    commit: str | None
    reason: Literal["earlier_commit", "before_push", "push_unknown", "retargeted", "before_pin"]


class CheckPending(Finding, frozen=True):
    verdict, gate = "checks_pending", "checks"
    name: str | None  # None: the step lists no checks, and none has passed


class ChangesRequested(Finding, frozen=True):
    verdict, gate = "review_blocked", "review"
    by: str
    url: str


class _ReviewPending(Finding, frozen=True):
    verdict, gate = "review_pending", "review"


class TooFewApprovals(_ReviewPending, frozen=True):
    have: int
    need: int


class OwnerApprovalMissing(_ReviewPending, frozen=True):
    owner: str  # several planners are joined by commas; ADMINISTRATORS stands for the default
    role: Literal["decision", "coordinator", "planners", "permissions"]
    subject: str  # the decision, change, file or role
    paths: tuple[str, ...] = ()


ADMINISTRATORS = "the repository's administrators"


class ProofFailed(Finding, frozen=True):
    verdict, gate = "outcome_failed", "proof"
    name: str
    result: str
    url: str


class ProofPending(Finding, frozen=True):
    verdict, gate = "outcome_unverified", "proof"
    name: str
    with_steps: tuple[str, ...] = ()  # a seam proof, which only a receipt meets
    anywhere: bool = False  # a change's proof, which may pass on any step's commit
    failed_elsewhere: Run | None = None


class _OutOfSequence(Finding, frozen=True):
    verdict, gate = "out_of_sequence", "sequence"


class DependencyUnmet(_OutOfSequence, frozen=True):
    step: str
    repo: str
    needs: Milestone
    reason: Literal[
        "not_started", "open", "reverted", "old_contract", "not_deployed", "never_deploys", "not_observed"
    ]
    detail: str = ""  # the revert's commit, the old revision, the environment, or the receipt's name
    pull: Candidate | None = None


class RemoveAfterUnmet(_OutOfSequence, frozen=True):
    name: str
    steps: tuple[str, ...]
    reason: Literal["missing", "failed", "before_deployment"]
    url: str = ""


class BlockedByOther(Finding, frozen=True):
    """A pull request that shares this head, or is in this merge group, has a worse verdict."""

    gate = "isolation"
    number: int
    url: str
    their_verdict: str

    @property
    def verdict(self) -> str:  # type: ignore[override]
        return self.their_verdict
