"""Everything that the judgement may know, as frozen values.

Logins are lower case, an App's ends in `[bot]`, and a deleted user is `ghost`. Repository names are lower
case and have no owner. Commit ids are whole.
"""

from functools import cached_property
from math import inf
from typing import Literal

from msgspec import Struct

from bot.judge.commands import Command
from bot.judge.receipts import BadReceipt, Receipt
from bot.plan.model import LoggedDecision, Manifest, Policy, Problem
from bot.plan.pin import BadPin, NoChange, Pin
from bot.roles.model import Role

GHOST = "ghost"
PENDING = "pending"
NO_COMMIT = "0" * 40


def is_bot(login: str) -> bool:
    return login.endswith("[bot]")


class Plan(Struct, frozen=True, kw_only=True, dict=True):
    """The coordinating repository at the tip of its default branch."""

    repo: str
    folder: str = ""  # empty, or ends in a slash
    commit: str
    url: str = ""
    private: bool = True
    policy: Policy = Policy()
    policy_problems: tuple[Problem, ...] = ()
    # A file that is broken now is listed with its last valid revision, if it had one.
    manifests: dict[str, Manifest] = {}
    broken: dict[str, tuple[Problem, ...]] = {}
    decision_logs: dict[str, tuple[LoggedDecision, ...]] = {}
    roles: dict[str, Role] = {}

    @cached_property
    def open_changes(self) -> dict[str, list[Manifest]]:
        """By each repository that they name, so that a verdict's cost does not follow the plan's size."""
        found: dict[str, list[Manifest]] = {}
        for manifest in self.manifests.values():
            for repo in () if manifest.closed else manifest.repos:
                found.setdefault(repo, []).append(manifest)
        return found


class Commit(Struct, frozen=True):
    sha: str
    message: str


class Push(Struct, frozen=True):
    before: str
    after: str
    by: str | None  # None: all that is known is that the head existed by this time
    at: float
    only_updates: bool = False  # it brought the target in and left the change itself as it was


def push_ref(branch: str, number: int, from_fork: bool) -> str:
    """Pushes to a fork send no webhook of their own, so they are recorded under the pull request."""
    return f"refs/pull/{number}/head" if from_fork else f"refs/heads/{branch}"


class Review(Struct, frozen=True):
    id: int
    by: str
    state: Literal["approved", "changes_requested", "dismissed"]
    commit: str | None
    at: float
    writer: bool
    url: str = ""


class Run(Struct, frozen=True, kw_only=True):
    """One check run or commit status."""

    id: int
    name: str
    commit: str
    by: str
    kind: Literal["job", "check", "status"]  # job: a real job of an Actions workflow
    result: str  # PENDING, or a conclusion in lower case
    suite: int = 0
    suite_created_at: float = 0
    workflow: str = ""  # the same for every run of one workflow file
    started_at: float | None = None
    finished_at: float | None = None
    url: str = ""


def began(run: Run) -> float:
    return inf if run.started_at is None else run.started_at


class WorkflowRun(Struct, frozen=True, kw_only=True):
    """One run of an Actions workflow. It may have no jobs, yet or at all."""

    suite: int
    workflow: str
    name: str
    by: str
    result: str
    created_at: float
    url: str = ""


class Evidence(Struct, frozen=True):
    commit: str
    runs: tuple[Run, ...] = ()
    workflows: tuple[WorkflowRun, ...] = ()


class Pull(Struct, frozen=True, kw_only=True):
    owner: str
    repo: str
    aliases: frozenset[str] = frozenset()  # former names that the plan still uses
    number: int
    url: str = ""
    title: str = ""
    public: bool = False
    author: str
    outsider: bool = False  # it comes from the fork of someone without write access
    draft: bool = False
    body: str = ""
    created_at: float = 0
    head: str
    branch: str = ""
    target: str
    default_branch: str
    retargeted_at: float = 0

    def is_in(self, repo: str) -> bool:
        return repo == self.repo or repo in self.aliases


class Diff(Struct, frozen=True, kw_only=True):
    """The head against its target, bound to those two commits."""

    tip: str
    merge_base: str
    behind: int = 0
    commits: tuple[Commit, ...] = ()  # oldest first
    paths: tuple[str, ...] = ()  # both sides of a rename


class Candidate(Struct, frozen=True, kw_only=True):
    """A pull request that carries a pin."""

    repo: str
    number: int
    url: str = ""
    author: str
    outsider: bool = False
    head: str
    target: str
    created_at: float = 0
    pin: Pin


class Revert(Struct, frozen=True):
    """Commits and pull requests are both named here, the latter as `#12`."""

    commit: str
    names: frozenset[str]
    undoes: frozenset[str]


class Merge(Struct, frozen=True, kw_only=True):
    candidate: Candidate
    commit: str
    commits: tuple[str, ...] = ()  # the pull request's own
    at: float
    by: str = GHOST
    contract_revision: str | None  # of the plan that it pinned; None where the pin does not resolve
    bypassed: bool = False
    on_branch: bool = True  # False after a force-push removed it
    later_reverts: tuple[Revert, ...] = ()  # every revert on the branch since, oldest first


class Deployment(Struct, frozen=True, kw_only=True):
    id: int
    commit: str
    environment: str
    result: str
    by: str
    at: float
    url: str = ""


class Rollout(Struct, frozen=True, kw_only=True):
    """What a step's environment runs, as far as people and CI deployed it."""

    ever_deployed: bool = False
    live: Deployment | None = None
    contains_step_since: float | None = None
    failed: Deployment | None = None  # the newest attempt that contains the step, if it failed


class StepFacts(Struct, frozen=True, kw_only=True):
    branch: str = ""  # the step's target, with the default filled in
    merges: tuple[Merge, ...] = ()  # into that branch, oldest first
    rollout: Rollout = Rollout()


class ChangeFacts(Struct, frozen=True, kw_only=True):
    """What GitHub shows of one change, across its repositories."""

    candidates: tuple[Candidate, ...] = ()  # open in those repositories, whichever change they pin
    steps: dict[str, StepFacts] = {}
    unreadable: tuple[str, ...] = ()  # repositories that do not exist, or that the App cannot see
    evidence: dict[str, Evidence] = {}  # on steps' current commits, by step
    receipts: tuple[Receipt, ...] = ()
    bad_receipts: tuple[BadReceipt, ...] = ()


class Group(Struct, frozen=True):
    """A team or a single login, as a plan names it."""

    members: frozenset[str]
    is_team: bool = False


class Pinned(Struct, frozen=True, kw_only=True):
    """What the pin resolves to. Reading stops at the first thing that does not resolve."""

    commit: str | None = None  # None: not in the history of the coordinating default branch
    manifest: Manifest | None = None
    problems: tuple[Problem, ...] = ()
    base: str | None = None  # the current step's `base`, resolved
    has_base: bool = True
    missing_paths: tuple[str, ...] = ()  # what the target changed since the merge base; `paths` only
    absent_names: tuple[str, ...] = ()  # bare names in `owns` that are no top-level file or folder
    contract_found: bool = True
    differing_copies: tuple[str, ...] = ()


class Proposal(Struct, frozen=True, kw_only=True):
    """The plan as a pull request to it would leave it. None stands for a deleted or invalid file."""

    paths: tuple[str, ...] = ()  # the plan's files that it changes
    manifests: dict[str, Manifest | None] = {}
    decision_logs: tuple[str, ...] = ()
    roles: dict[str, Role | None] = {}
    other_files: tuple[str, ...] = ()  # the policy, and whatever else lies in the plan's folders
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    open_work: tuple[Candidate, ...] = ()


class Snapshot(Struct, frozen=True, kw_only=True):
    now: float
    pull: Pull
    diff: Diff
    pin: Pin | NoChange | BadPin | None = None
    pinned_at: float = 0  # when `/pin` gave the pin; evidence begun before then does not count
    pinned: Pinned = Pinned()
    pushes: tuple[Push, ...] = ()  # oldest first
    reviews: tuple[Review, ...] = ()  # oldest first
    commands: tuple[Command, ...] = ()  # accepted ones, oldest first
    evidence: Evidence = Evidence("")
    earlier: tuple[Evidence, ...] = ()  # on earlier heads, newest first
    changes: dict[str, ChangeFacts] = {}
    groups: dict[str, Group] = {}  # a name that does not resolve is absent
    proposal: Proposal | None = None
    local: bool = False  # a working tree: only plan, scope and base can be judged
