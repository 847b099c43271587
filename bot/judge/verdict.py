"""The result of a judgement: all that the status, the comment, the board and the CLI may say."""

from typing import Literal

from msgspec import Struct

from bot.judge.commands import ApproveScope
from bot.judge.findings import RANK, STATES, Finding, Gate
from bot.judge.snapshot import Candidate, Deployment, Pull
from bot.plan.demands import Difference
from bot.plan.model import LoggedDecision, Manifest, Problem, Step
from bot.plan.pin import Pin

StepState = Literal[
    "planned",
    "in_progress",
    "locally_verified",
    "integration_verified",
    "merge_ready",
    "merged",
    "deployed",
    "observed",
]


class Note(Struct, frozen=True):
    """Something to say that blocks nothing."""


class IgnoredEvidence(Note, frozen=True):
    name: str
    by: str
    reason: Literal["author", "untrusted", "not_a_job"]


class IgnoredApproval(Note, frozen=True):
    by: str
    reason: Literal["author", "pusher", "bot", "no_write_access"]


class IgnoredReceipt(Note, frozen=True):
    reason: str
    url: str


class ScopeApproved(Note, frozen=True):
    approval: ApproveScope


class NameMatchesNothing(Note, frozen=True):
    name: str


class DeploymentNotVerified(Note, frozen=True):
    step: str
    environment: str


class MergeBypassed(Note, frozen=True):
    step: str
    pull: Candidate


class Solo(Note, frozen=True):
    pass


class Hotfix(Note, frozen=True):
    """`Change: none`. Each entry is a change that it cuts across, with its coordinator."""

    coordinators: tuple[tuple[str, str], ...]
    paths: tuple[str, ...]


class RoleDeprecated(Note, frozen=True):
    role: str


class DecisionApplies(Note, frozen=True):
    entry: LoggedDecision


class PlanWarning(Note, frozen=True):
    problem: Problem


class PlanImpact(Note, frozen=True):
    """With no differences and not ended, the open pull request stands."""

    change: str
    step: str
    pull: Candidate
    differences: tuple[Difference, ...]
    ended: bool = False


class RoleGatePassed(Note, frozen=True):
    role: str
    role_gate: str
    explanation: str


class RoleGateOpen(Note, frozen=True):
    """Explains the proof or approval that a finding asks for."""

    role: str
    role_gate: str
    explanation: str


class Exhibit(Struct, frozen=True):
    """One piece of evidence that the verdict needs, and where it stands."""

    gate: Gate
    name: str  # a check, a proof, or a reviewer
    state: Literal["passed", "failed", "stale", "pending"]
    commit: str | None = None
    url: str = ""


class StepProgress(Struct, frozen=True, kw_only=True):
    """An open step is `in_progress` here; `progress.refine` tells more from its own verdict."""

    name: str
    repo: str
    after: tuple[str, ...]
    state: StepState
    cleanup: bool = False
    holder: Candidate | None = None  # the open pull request, which may be a follow-up fix
    merged: Candidate | None = None
    merged_at: float | None = None
    bypassed: bool = False
    deploys: bool = False
    deployed_at: float | None = None
    failed_deployment: Deployment | None = None
    taken_back: Literal["reverted", "old_contract"] | None = None
    taken_back_by: str = ""  # the revert's commit, or the old revision

    @property
    def commit(self) -> str | None:
        """What a receipt must name: the head that was merged, or else the open one."""
        pull = self.merged or self.holder
        return pull.head if pull else None


class Verdict(Struct, frozen=True, kw_only=True):
    pull: Pull
    kind: Literal["pinned", "unpinned", "plan", "group"] = "unpinned"
    commit: str  # the commit judged: the head, or a merge group's own
    findings: tuple[Finding, ...] = ()  # in order of precedence
    notes: tuple[Note, ...] = ()
    gates: tuple[Gate, ...] = ()  # those that were judged; one with no finding has passed
    exhibits: tuple[Exhibit, ...] = ()
    pin: Pin | None = None
    plan_commit: str | None = None  # the coordinating tip, which a new pin should name
    plan_url: str = ""
    manifest: Manifest | None = None  # the current revision
    step: Step | None = None
    steps: tuple[StepProgress, ...] = ()
    # A public repository under a private plan: reveal only this pull request's own paths and checks.
    discreet: bool = False

    @property
    def name(self) -> str:
        if self.findings:
            return self.findings[0].verdict
        return "merge_ready" if self.step else "ordinary"

    @property
    def state(self) -> str:
        return STATES[self.name]

    @property
    def green(self) -> bool:
        return not self.findings


class Outcome(Struct):
    """What the gates have found so far."""

    findings: list[Finding] = []
    notes: list[Note] = []
    exhibits: list[Exhibit] = []


def by_precedence(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: RANK[finding.verdict]))
