"""Everything that the sandbox remembers. Entities are mutable and compare by identity.

Times are whole epoch seconds, as GitHub's are. Lists are oldest first.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from bot.sandbox.git import Git

Json = dict[str, Any]
ACCESS_LEVELS = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False, repr=False)
class Account:
    id: int
    login: str  # a bot's ends in [bot]
    type: Literal["User", "Organization", "Bot"]
    deleted: bool = False
    members: dict[Account, str] = field(default_factory=dict)  # access to all of this account's repositories
    teams: dict[str, Team] = field(default_factory=dict)  # by slug
    app: App | None = None  # the App that a bot acts for

    @property
    def shown(self) -> Account:
        """Who REST names: a deleted user's work is the ghost's. GraphQL gives null instead."""
        return GHOST if self.deleted else self

    def __repr__(self) -> str:
        return f"<{self.type} {self.login}>"


GHOST = Account(10137, "ghost", "User")


@dataclass(eq=False)
class Team:
    id: int
    org: Account
    slug: str
    parent: Team | None = None
    members: dict[Account, str] = field(default_factory=dict)  # "active", or "pending" while invited

    def membership(self, user: Account) -> str | None:
        """The user's state in this team, counting child teams."""
        children = (team for team in self.org.teams.values() if team.parent is self)
        states = {self.members.get(user), *(child.membership(user) for child in children)}
        return next((state for state in ("active", "pending") if state in states), None)


@dataclass(eq=False, repr=False)
class App:
    id: int
    slug: str
    bot: Account
    owner: Account
    created_at: float
    permissions: dict[str, str]
    events: list[str]
    client_id: str
    client_secret: str
    webhook_url: str | None = None
    webhook_secret: str | None = None
    webhook_content_type: str = "json"
    callback_urls: list[str] = field(default_factory=list)
    installations: list[Installation] = field(default_factory=list)


@dataclass(eq=False)
class Installation:
    id: int
    app: App
    account: Account
    created_at: float
    permissions: dict[str, str]  # as accepted, which can be less than the App now asks for
    events: list[str]
    selected: list[Repo] | None = None  # None: all of the account's repositories
    suspended_at: float | None = None
    suspended_by: Account | None = None

    def covers(self, repo: Repo) -> bool:
        return repo.owner is self.account and (self.selected is None or repo in self.selected)


@dataclass(eq=False, repr=False)
class Repo:
    id: int
    owner: Account
    name: str
    git: Git
    created_at: float
    pushed_at: float
    private: bool = True
    default_branch: str = "main"
    parent: Repo | None = None
    archived: bool = False
    deleted: bool = False
    collaborators: dict[Account, str] = field(default_factory=dict)
    team_access: dict[Team, str] = field(default_factory=dict)
    pulls: dict[int, Pull] = field(default_factory=dict)  # by number
    activity: list[Activity] = field(default_factory=list)
    statuses: dict[str, list[Status]] = field(default_factory=dict)  # by commit
    suites: dict[str, list[CheckSuite]] = field(default_factory=dict)  # by commit
    deployments: list[Deployment] = field(default_factory=list)
    environments: dict[str, Environment] = field(default_factory=dict)  # by lower-case name
    rulesets: dict[int, Json] = field(default_factory=dict)  # in REST's own shape
    protections: dict[str, Json] = field(default_factory=dict)  # branch -> body of the classic PUT
    queues: dict[str, list[QueueEntry]] = field(default_factory=dict)  # by target branch
    dispatches: list[Dispatch] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    def access(self, user: Account) -> str:
        """The user's role here, one of ACCESS_LEVELS. Bots hold none: their App's permissions apply."""
        if user.deleted:
            return "none"
        levels = [
            "admin" if user is self.owner else "none" if self.private else "read",
            self.owner.members.get(user, "none"),
            self.collaborators.get(user, "none"),
            *(level for team, level in self.team_access.items() if team.membership(user) == "active"),
        ]
        return max(levels, key=ACCESS_LEVELS.index)

    def allows(self, user: Account, level: str) -> bool:
        return ACCESS_LEVELS.index(self.access(user)) >= ACCESS_LEVELS.index(level)

    def people(self) -> list[Account]:
        """Everyone who was given access, which a public repository's readers were not."""
        in_teams = (user for team in self.team_access for user in team.org.members if team.membership(user))
        everyone = dict.fromkeys([self.owner, *self.owner.members, *self.collaborators, *in_teams])
        return [user for user in everyone if user.type == "User" and not user.deleted]

    def latest_statuses(self, sha: str) -> list[Status]:
        return list({status.context.lower(): status for status in self.statuses.get(sha, ())}.values())

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"


@dataclass(eq=False)
class Activity:
    id: int
    kind: str  # push, force_push, branch_creation, branch_deletion, pr_merge, merge_queue_merge
    ref: str
    before: str  # forty zeros where there is none
    after: str
    actor: Account
    at: float


@dataclass(eq=False, repr=False)
class Pull:
    id: int
    number: int
    repo: Repo
    author: Account
    title: str
    body: str
    head_repo: Repo
    head_ref: str  # branch names, without refs/heads/
    head_sha: str
    base_ref: str
    base_sha: str  # stale, as on GitHub: the target's tip when the head or the target last changed
    created_at: float
    updated_at: float
    draft: bool = False
    state: Literal["open", "closed"] = "open"
    closed_at: float | None = None
    merged_at: float | None = None
    merged_by: Account | None = None
    merge_commit_sha: str | None = None
    reviews: list[Review] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    timeline: list[TimelineEvent] = field(default_factory=list)

    @property
    def fork_point(self) -> str:
        """Where the pull request's own commits and diff begin."""
        git = self.repo.git
        target = git.tip(self.base_ref) if self.state == "open" else None
        return git.merge_base(target or self.base_sha, self.head_sha) or self.base_sha

    @property
    def queue_entry(self) -> QueueEntry | None:
        return next((entry for entry in self.repo.queues.get(self.base_ref, ()) if entry.pull is self), None)

    def __repr__(self) -> str:
        return f"<Pull {self.repo.full_name}#{self.number}>"


@dataclass(eq=False)
class TimelineEvent:
    id: int
    # base_ref_changed (before and after are branches), head_ref_force_pushed (commits), head_ref_deleted,
    # closed, reopened, merged, ready_for_review, convert_to_draft, review_dismissed,
    # added_to_merge_queue, removed_from_merge_queue
    kind: str
    actor: Account
    at: float
    before: str | None = None
    after: str | None = None


@dataclass(eq=False)
class Review:
    id: int
    pull: Pull
    author: Account
    state: str  # APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED
    commit_id: str
    submitted_at: float
    body: str = ""


@dataclass(eq=False)
class Comment:
    id: int
    pull: Pull
    author: Account
    body: str
    created_at: float
    updated_at: float
    edited_at: float | None = None
    editor: Account | None = None
    reactions: list[Reaction] = field(default_factory=list)


@dataclass(eq=False)
class Reaction:
    id: int
    author: Account
    content: str  # REST's spelling: +1, eyes, rocket...
    created_at: float


@dataclass(eq=False)
class Status:
    id: int
    repo: Repo
    sha: str
    context: str
    state: str
    creator: Account
    created_at: float
    description: str | None = None
    target_url: str | None = None


@dataclass(eq=False)
class WorkflowRun:
    id: int
    workflow_id: int
    name: str
    path: str
    event: str
    number: int
    actor: Account
    attempt: int = 1


@dataclass(eq=False)
class CheckSuite:
    id: int
    repo: Repo
    sha: str
    app: App
    branch: str | None
    created_at: float
    updated_at: float
    workflow_run: WorkflowRun | None = None
    runs: list[CheckRun] = field(default_factory=list)
    ended_as: str | None = None  # the conclusion of a workflow that ended without starting a job
    jobs_to_come: set[str] = field(default_factory=set)  # a job with `needs` has no check run until its turn

    @property
    def latest_runs(self) -> list[CheckRun]:
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self) -> str:
        states = {run.status for run in self.latest_runs}
        if self.ended_as or (states == {"completed"} and not self.jobs_to_come):
            return "completed"
        return "in_progress" if states & {"in_progress", "completed"} else "queued"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        found = {self.ended_as, *(run.conclusion for run in self.latest_runs)}
        return next(conclusion for conclusion in CONCLUSIONS if conclusion in found)


# Worst first: a suite takes the worst conclusion among its runs.
CONCLUSIONS = (
    *("startup_failure", "action_required", "cancelled", "timed_out", "failure"),
    *("stale", "success", "neutral", "skipped"),
)
UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")


@dataclass(eq=False)
class CheckRun:
    id: int
    suite: CheckSuite
    name: str
    status: str
    conclusion: str | None
    started_at: float
    completed_at: float | None
    is_job: bool = False  # a real Actions job, not a run made through the API
    attempt: int = 1
    external_id: str = ""
    details_url: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None

    @property
    def steps(self) -> tuple[str, ...]:
        ran = self.is_job and self.status in ("in_progress", "completed") and self.conclusion != "skipped"
        return ("Set up job", f"Run {self.name}", "Complete job") if ran else ()


@dataclass(eq=False)
class Environment:
    id: int
    name: str
    created_at: float


@dataclass(eq=False)
class Deployment:
    id: int
    repo: Repo
    sha: str
    ref: str
    environment: str
    creator: Account
    created_at: float
    app: App | None = None  # through which it was made
    task: str = "deploy"
    statuses: list[DeploymentStatus] = field(default_factory=list)


@dataclass(eq=False)
class DeploymentStatus:
    id: int
    deployment: Deployment
    state: str
    creator: Account
    created_at: float
    description: str = ""
    log_url: str = ""


@dataclass(eq=False)
class QueueEntry:
    """One pull request's merge group. Its base is the group before it, or the target's tip."""

    id: int
    pull: Pull
    enqueuer: Account
    enqueued_at: float
    base_sha: str = ""
    head_sha: str = ""
    head_ref: str = ""  # refs/heads/gh-readonly-queue/BASE/pr-N-SHA


@dataclass(eq=False)
class Dispatch:
    workflow: str
    ref: str
    inputs: dict[str, str]
    actor: Account
    at: float


@dataclass(eq=False)
class Event:
    """Something that GitHub would send a webhook for. Listeners read it at once, before state moves on."""

    name: str
    action: str | None
    sender: Account
    subject: Any  # the entity that the event is about
    repo: Repo | None = None
    extra: Json = field(default_factory=dict)
