"""A plan after reading: every default and inherited value is filled in.

Logins, teams, repository names and commit ids are lower case, and carry no leading `@`.
"""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from bot.plan.patterns import Patterns

Freshness = Literal["strict", "paths", "loose"]
Milestone = Literal["merged", "deployed", "observed"]


class Need(Struct, frozen=True):
    """A check or a proof. With `with_steps` it is a seam proof."""

    name: str
    allow: tuple[str, ...] = ()
    with_steps: tuple[str, ...] = ()


class After(Struct, frozen=True):
    step: str
    # None: deployed if that step's repository has ever deployed, otherwise merged.
    state: Milestone | None = None


class Generated(Struct, frozen=True):
    paths: Patterns
    check: str


class Step(Struct, frozen=True, kw_only=True):
    name: str
    repo: str
    base: str | None = None
    branch: str | None = None  # None: the default branch
    owns: Patterns = Patterns()  # areas are expanded
    forbidden: Patterns = Patterns()
    generated: tuple[Generated, ...] = ()
    checks: tuple[Need, ...] | None = None  # None: every trusted workflow on the head
    approvals: int = 1
    freshness: Freshness = "strict"
    agent: str | None = None
    role: str | None = None
    accept: tuple[str, ...] = ()
    after: tuple[After, ...] = ()
    carried: tuple[str, ...] = ()
    proof: tuple[Need, ...] | None = None  # None: the change's proofs that report on the head
    environment: str | None = "production"  # None: a library, which never deploys
    observe: str | None = None
    cleanup: bool = False


class Copy(Struct, frozen=True):
    repo: str
    path: str
    original: str


class Contract(Struct, frozen=True):
    repo: str
    paths: Patterns = Patterns()
    copies: tuple[Copy, ...] = ()


class Decision(Struct, frozen=True):
    name: str
    owner: str
    paths: Patterns
    repo: str | None = None


class Flag(Struct, frozen=True):
    name: str
    owner: str
    remove_after: str


class Promise(Struct, frozen=True):
    """One entry of `compatibility`."""

    kind: str
    text: str


class RetryBudget(Struct, frozen=True):
    transient: int | None = None  # None: unlimited
    semantic: int | None = None


class Manifest(Struct, frozen=True, kw_only=True, dict=True):
    change_id: str
    contract_revision: str
    coordinator: str
    steps: tuple[Step, ...]  # in sequence order: each comes after all that it depends on
    closed: bool = False
    invariants: tuple[str, ...] = ()
    contract: Contract | None = None
    decisions: tuple[Decision, ...] = ()
    compatibility: tuple[Promise, ...] = ()
    flags: tuple[Flag, ...] = ()
    mode: Literal["parallel", "single_owner"] = "parallel"
    wave: int | None = None
    retry: RetryBudget | None = None
    remove_after: str | None = None
    proof: tuple[Need, ...] = ()

    def step(self, name: str) -> Step | None:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, Step]:
        return {step.name: step for step in reversed(self.steps)}

    @cached_property
    def repos(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step.repo for step in self.steps))

    @property
    def agents(self) -> frozenset[str]:
        return frozenset(step.agent for step in self.steps if step.agent)

    @property
    def last_step(self) -> Step | None:
        """The last step before cleanup, which answers for the change's own proofs."""
        return next((step for step in reversed(self.steps) if not step.cleanup), None)


class LoggedDecision(Struct, frozen=True):
    """One entry of `changes/<change_id>.decisions.yml`."""

    decision: str
    evidence: str = ""
    affected_artifact: Patterns = Patterns()
    rejected_alternative: str = ""
    invalidate_when: str = ""


class Policy(Struct, frozen=True, kw_only=True):
    # What a step inherits when neither it nor its repository says otherwise.
    approvals: int = 1
    freshness: Freshness = "strict"
    checks: tuple[Need, ...] | None = None
    forbidden: Patterns = Patterns()
    generated: tuple[Generated, ...] = ()

    unplanned: Literal["allow", "block"] = "allow"
    evidence_apps: tuple[str, ...] = ("github-actions",)  # slugs, without [bot]
    evidence_users: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ("dependabot[bot]", "renovate[bot]")
    protected: Patterns = Patterns()  # adds to the built-in list
    planners: tuple[str, ...] | None = None  # None: the coordinating repository's administrators
    receipts_from: tuple[str, ...] | None = None  # None: the coordinating repository
    solo: bool = False


class Problem(Struct, frozen=True):
    """An error or a warning. The message holds the cause and the suggestion."""

    file: str
    line: int
    message: str
