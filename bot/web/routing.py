"""What each webhook asks to be read again. Only the fields named here are decoded."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from bot.clock import from_iso
from bot.judge.command_syntax import may_hold_command
from bot.judge.receipts import CHECK_NAME, read_statement
from bot.judge.runs import CONTEXT
from bot.judge.snapshot import GHOST, NO_COMMIT, Push, push_ref
from bot.plan.pin import NAME
from bot.read import topics
from bot.read.lag import Moved, Reached, Report, Reread, Updated, as_note
from bot.store import kinds
from bot.store.inbox import Delivery, Signal, Subject, Wake
from bot.store.records import Put

Effect = Wake | Signal | Put

_PULL_ACTIONS = frozenset(
    ("opened", "reopened", "synchronize", "edited", "closed", "ready_for_review", "converted_to_draft")
)


class _Id(Struct):
    id: int


class _Account(Struct):
    login: str = GHOST
    type: str = "User"


class _Repository(Struct):
    id: int
    full_name: str = ""
    private: bool = False
    default_branch: str = ""
    pushed_at: int | str | None = None


class _Event(Struct, kw_only=True):
    action: str = ""
    installation: _Id | None = None
    sender: _Account | None = None

    def effects(self, now: float) -> Iterator[Effect]:
        raise NotImplementedError

    @property
    def installed(self) -> int:
        return self.installation.id if self.installation else 0

    @property
    def actor(self) -> str:
        return self.sender.login.lower() if self.sender else GHOST

    def signal(self, topic: str, report: Report | None = None) -> Signal:
        return Signal(self.installed, topic, as_note(report) if report else None)

    def sweep(self) -> Wake:
        return Wake(Subject(self.installed, kinds.SWEEP, ""))


class _InRepository(_Event, kw_only=True):
    repository: _Repository

    def naming(self) -> Put:
        owner, _, name = self.repository.full_name.lower().partition("/")
        return Put(
            self.installed,
            kinds.REPOSITORY,
            str(self.repository.id),
            kinds.RepositoryRecord(owner, name, self.repository.private),
        )

    def wake(self, number: int, report: Report) -> Wake:
        return Wake(kinds.pull_subject(self.installed, self.repository.id, number), as_note(report))

    def pushed(self, ref: str, push: Push) -> Put:
        tag = kinds.key_in(self.repository.id, ref)
        return Put(self.installed, kinds.PUSH, f"{tag}:{push.before}:{push.after}", push, tag)

    def checked(self, sha: str, name: str, report: Reached) -> Iterator[Signal]:
        yield self.signal(topics.check(self.repository.id, sha, name), report)
        yield self.signal(topics.check(self.repository.id, sha), report)


class _Pushed(Struct):
    id: str


class _Push(_InRepository, kw_only=True):
    ref: str
    before: str
    after: str
    forced: bool = False
    commits: list[_Pushed] = []

    def effects(self, now: float) -> Iterator[Effect]:
        repo, branch = self.repository, self.ref.removeprefix("refs/heads/")
        if branch == self.ref or branch.startswith("gh-readonly-queue/"):
            return
        moved = Moved(topics.branch(repo.id, branch), self.before, self.after)
        yield self.signal(moved.scope, moved)
        if self.forced or NO_COMMIT in (self.before, self.after):
            yield self.signal(topics.rewrite(repo.id, branch), moved)
        if branch == repo.default_branch:
            # A pull request that had one of these commits now has another diff, and perhaps another pin.
            yield from (self.signal(topics.head(repo.id, commit.id), moved) for commit in self.commits)
            if self.before == NO_COMMIT:
                yield self.signal(topics.REPOSITORIES)
        if self.after != NO_COMMIT:
            at = max(now, repo.pushed_at if isinstance(repo.pushed_at, int) else 0)
            yield self.pushed(self.ref, Push(self.before, self.after, self.actor, at))


class _Head(Struct):
    sha: str
    repo: _Id | None = None


class _Pull(Struct):
    number: int
    updated_at: str
    head: _Head


class _PullRequest(_InRepository, kw_only=True):
    pull_request: _Pull
    before: str = ""
    changes: dict[str, msgspec.Raw] = {}

    def effects(self, now: float) -> Iterator[Effect]:
        repo, pull = self.repository.id, self.pull_request
        scope, at = topics.pull(repo, pull.number), from_iso(pull.updated_at)
        if self.action == "dequeued":
            yield self.signal(topics.queue(repo))
        if self.action not in _PULL_ACTIONS or self.changes.keys() == {"title"}:
            return
        report = Updated(scope, at, pull.head.sha, self.before)
        yield self.naming()
        yield self.wake(pull.number, report)
        yield self.signal(scope, report)
        yield from (
            self.signal(topics.head(repo, sha), report) for sha in (self.before, pull.head.sha) if sha
        )
        if (pull.head.repo is None or pull.head.repo.id != repo) and self.action in ("opened", "synchronize"):
            by = self.actor if self.before else None
            yield self.pushed(push_ref("", pull.number, True), Push(self.before, pull.head.sha, by, at))


class _Vote(Struct):
    id: int
    state: str


class _Review(_InRepository, kw_only=True):
    pull_request: _Pull
    review: _Vote

    def effects(self, now: float) -> Iterator[Effect]:
        if self.action != "edited" and self.review.state.lower() != "commented":
            scope = topics.reviews(self.repository.id, self.pull_request.number)
            yield self.signal(scope, Reached(scope, str(self.review.id), int(self.action == "dismissed")))


class _Issue(Struct):
    number: int
    pull_request: msgspec.Raw = msgspec.Raw()


class _Said(Struct):
    id: int
    body: str = ""
    user: _Account | None = None


class _Comment(_InRepository, kw_only=True):
    issue: _Issue
    comment: _Said

    def effects(self, now: float) -> Iterator[Effect]:
        comment, repo, number = self.comment, self.repository.id, self.issue.number
        if bytes(self.issue.pull_request) in (b"", b"null") or comment.user is None:
            return
        if self.action == "created":
            # Our own comments show commands to copy.
            ours = comment.user.type == "Bot" and comment.body.startswith("<!-- headbound:")
            if not ours and may_hold_command(comment.body):
                yield self.naming()
                report = Reached(topics.comments(repo, number), str(comment.id))
                yield self.wake(number, report)
                yield self.signal(report.scope, report)
        elif comment.user.type == "Bot" and comment.user.login.lower() != self.actor:
            yield self.signal(topics.own_comment(repo, comment.id), Reread())


class _Run(Struct):
    id: int
    name: str
    head_sha: str
    status: str
    node_id: str | None = None
    output: msgspec.Raw = msgspec.Raw(b"{}")  # can be long, and is decoded only for a receipt


class _Output(Struct):
    text: str = ""


class _CheckRun(_InRepository, kw_only=True):
    check_run: _Run

    def effects(self, now: float) -> Iterator[Effect]:
        run = self.check_run
        scope = topics.check(self.repository.id, run.head_sha, CHECK_NAME if run.name == CHECK_NAME else None)
        if self.action not in ("created", "completed"):
            return
        report = Reached(scope, str(run.id), int(run.status == "completed"), run.node_id)
        yield from self.checked(run.head_sha, run.name, report)
        if run.name == CHECK_NAME:
            with suppress(ValueError, msgspec.DecodeError):  # the comment names a malformed one
                change = read_statement(msgspec.json.decode(run.output, type=_Output).text).change
                if re.fullmatch(NAME, change):
                    yield self.signal(topics.receipts(change), report)


class _Suite(Struct):
    id: int
    head_sha: str
    updated_at: str


class _CheckSuite(_InRepository, kw_only=True):
    check_suite: _Suite

    def effects(self, now: float) -> Iterator[Effect]:
        suite = self.check_suite
        scope = topics.check(self.repository.id, suite.head_sha)
        yield self.signal(scope, Reached(scope, f"suite {suite.id}", from_iso(suite.updated_at)))


class _Status(_InRepository, kw_only=True):
    sha: str
    context: str
    state: str
    created_at: str

    def effects(self, now: float) -> Iterator[Effect]:
        repo, name = self.repository.id, self.context.lower()
        report = Reached(topics.check(repo, self.sha), f"status {name}", from_iso(self.created_at))
        if name == CONTEXT:
            yield self.signal(topics.own_status(repo, self.sha, self.state), report)
        else:
            yield from self.checked(self.sha, self.context, report)


class _Group(Struct):
    head_sha: str
    base_ref: str


class _MergeGroup(_InRepository, kw_only=True):
    merge_group: _Group

    def effects(self, now: float) -> Iterator[Effect]:
        group, key = self.merge_group, kinds.key_in(self.repository.id, self.merge_group.head_sha)
        yield self.naming()
        yield Put(
            self.installed, kinds.GROUP, key, kinds.GroupRecord(group.base_ref.removeprefix("refs/heads/"))
        )
        yield Wake(Subject(self.installed, kinds.GROUP, key), self.action)


class _Deployed(Struct):
    id: int
    environment: str = ""
    created_at: str = ""


class _DeploymentStatus(_InRepository, kw_only=True):
    deployment: _Deployed
    deployment_status: _Deployed

    def effects(self, now: float) -> Iterator[Effect]:
        scope = topics.deployment(self.repository.id, self.deployment.environment)
        yield self.signal(
            scope, Reached(scope, str(self.deployment.id), from_iso(self.deployment_status.created_at))
        )


class _RepositoryChanged(_InRepository, kw_only=True):
    changes: dict[str, msgspec.Raw] = {}

    def effects(self, now: float) -> Iterator[Effect]:
        if self.action == "edited" and "default_branch" not in self.changes:
            return
        yield self.naming()
        yield self.signal(topics.repository(self.repository.id))
        yield self.signal(topics.REPOSITORIES)
        if self.action in ("transferred", "unarchived"):
            yield self.sweep()


class _Installation(_Event, kw_only=True):
    repositories_removed: list[_Id] = []

    def effects(self, now: float) -> Iterator[Effect]:
        yield from (self.signal(topics.repository(repo.id)) for repo in self.repositories_removed)
        yield self.signal(topics.REPOSITORIES)
        yield Wake(Subject(self.installed, kinds.SWEEP, ""), self.action)


class _Membership(Struct):
    user: _Account | None = None


class _Access(_Event, kw_only=True):
    member: _Account | None = None
    membership: _Membership | None = None

    def effects(self, now: float) -> Iterator[Effect]:
        person = self.member or (self.membership and self.membership.user)
        if self.action != "member_invited":
            yield self.signal(topics.access(person.login.lower()) if person else topics.ACCESS)


_EVENTS: dict[str, type[_Event]] = {
    "push": _Push,
    "pull_request": _PullRequest,
    "pull_request_review": _Review,
    "issue_comment": _Comment,
    "check_run": _CheckRun,
    "check_suite": _CheckSuite,
    "status": _Status,
    "merge_group": _MergeGroup,
    "deployment_status": _DeploymentStatus,
    "repository": _RepositoryChanged,
    "installation": _Installation,
    "installation_repositories": _Installation,
    **dict.fromkeys(("member", "membership", "team", "organization"), _Access),
}
_DECODERS = {name: msgspec.json.Decoder(shape) for name, shape in _EVENTS.items()}
_ANY_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


def route(event: str, delivery_id: str, body: bytes, now: float) -> Delivery:
    """Raises ValueError or msgspec.DecodeError for a malformed body."""
    if event not in _DECODERS:
        _ANY_OBJECT.decode(body)
        return Delivery(delivery_id)
    payload = _DECODERS[event].decode(body)
    effects = list(payload.effects(now)) if payload.installation else []
    return Delivery(
        delivery_id,
        tuple(each for each in effects if isinstance(each, Wake)),
        tuple(each for each in effects if isinstance(each, Signal)),
        tuple(each for each in effects if isinstance(each, Put)),
    )
