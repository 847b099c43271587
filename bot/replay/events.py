"""Every event of a scenario, as a value. docs/replay.md says what each does."""

from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Struct

from bot.judge.findings import STATES
from bot.plan.shapes import Choice, ListOf, MapOf, Number, Text
from bot.replay.fields import (
    ACCESS,
    CONCLUSIONS,
    LABEL,
    LOGIN,
    MAX_GENERATED,
    NAME,
    PATH,
    Actor,
    CommentLabel,
    CommitLabel,
    Duration,
    Files,
    Flag,
    Line,
    Lines,
    MaybeCount,
    MaybeFlag,
    Name,
    Names,
    NewLabel,
    Paths,
    Person,
    Phrases,
    PullLabel,
    Replacement,
    Revision,
    Verbatim,
    Words,
)

ACTIONS = "github-actions"
WebhookAction = Literal["drop", "hold", "deliver", "reverse", "twice"]


class Event(Struct, frozen=True, kw_only=True):
    """An empty `by` stands for the first person."""

    short: ClassVar[str | None] = None  # the key that a lone value stands for
    labels: ClassVar[tuple[Names, ...]] = (Names.COMMIT,)  # what its `as` can be used as
    one_of: ClassVar[tuple[str, ...]] = ()  # keys of which exactly one is written
    only_with: ClassVar[tuple[tuple[str, str], ...]] = ()  # a key, and the one that it needs

    file: str = "<event>"
    line: int = 0


class Commit(Event, frozen=True, kw_only=True):
    repo: Name
    branch: Revision = "main"
    from_: Revision = ""
    as_: NewLabel = ""
    by: Actor = ""
    message: Words = ""
    trailers: Annotated[dict[str, str], MapOf(Text(), Verbatim())] = {}
    write: Files = {}
    replace: Annotated[dict[str, tuple[str, str]], MapOf(PATH, Replacement())] = {}
    delete: Paths = ()
    rename: Annotated[dict[str, str], MapOf(PATH, PATH)] = {}
    generate: Annotated[dict[str, int], MapOf(Text(), Number(1, MAX_GENERATED))] = {}
    executable: Paths = ()
    submodule: Annotated[dict[str, str], MapOf(PATH, LABEL), Names.COMMIT] = {}
    merge: Revision = ""
    revert: CommitLabel = ""
    fork: Flag = False
    moves_approvals: Flag = False


class Branch(Event, frozen=True, kw_only=True):
    repo: Name
    name: Revision
    at: Revision = "main"
    by: Actor = ""
    fork: Flag = False


class DeleteBranch(Event, frozen=True, kw_only=True):
    repo: Name
    name: Revision
    by: Actor = ""


class Open(Event, frozen=True, kw_only=True):
    labels = (Names.PULL, Names.COMMIT)
    repo: Name
    branch: Revision
    as_: NewLabel = ""
    by: Actor = ""
    into: Revision = "main"
    title: Line = ""
    body: Words = ""
    draft: Flag = False
    fork: Flag = False


class OnPull(Event, frozen=True, kw_only=True):
    short = "pr"
    pr: PullLabel
    by: Actor = ""


class Edit(OnPull, frozen=True, kw_only=True):
    into: Revision = ""
    body: Annotated[str | None, Verbatim()] = None
    draft: MaybeFlag = None


class Close(OnPull, frozen=True, kw_only=True):
    pass


class Reopen(OnPull, frozen=True, kw_only=True):
    pass


class Merge(OnPull, frozen=True, kw_only=True):
    as_: NewLabel = ""
    method: Annotated[str, Choice(("squash", "merge", "rebase"))] = "squash"


class Revert(OnPull, frozen=True, kw_only=True):
    labels = (Names.PULL, Names.COMMIT)
    as_: NewLabel = ""


class Enqueue(OnPull, frozen=True, kw_only=True):
    as_: NewLabel = ""


class Dequeue(OnPull, frozen=True, kw_only=True):
    pass


class Check(Event, frozen=True, kw_only=True):
    at: CommitLabel
    name: Lines
    result: Annotated[str, Choice((*CONCLUSIONS, "queued", "in_progress"))] = "success"
    by: Actor = ACTIONS
    workflow: Line = "ci"
    rerun: Flag = False
    finish: Flag = False
    took: Annotated[int, Duration()] = 0
    forged: Flag = False
    text: Words = ""


class Status(Event, frozen=True, kw_only=True):
    at: CommitLabel
    name: Lines
    result: Annotated[str, Choice(("success", "failure", "error", "pending"))] = "success"
    by: Actor = ""


class Review(OnPull, frozen=True, kw_only=True):
    state: Annotated[str, Choice(("approved", "changes_requested", "commented"))] = "approved"


class Dismiss(OnPull, frozen=True, kw_only=True):
    reviewer: Actor


class Comment(OnPull, frozen=True, kw_only=True):
    labels = (Names.COMMENT,)
    text: Words
    as_: NewLabel = ""


class EditComment(Event, frozen=True, kw_only=True):
    one_of = ("comment", "pr")
    comment: CommentLabel = ""
    pr: PullLabel = ""
    text: Words
    by: Actor = ""


class DeleteComment(Event, frozen=True, kw_only=True):
    short = "comment"
    one_of = ("comment", "pr")
    comment: CommentLabel = ""
    pr: PullLabel = ""
    by: Actor = ""


class Attest(Event, frozen=True, kw_only=True):
    change: Line
    proof: Line
    contract_revision: Line
    commits: Annotated[dict[str, str], MapOf(Text(), LABEL), Names.COMMIT]
    result: Annotated[str, Choice(CONCLUSIONS)] = "success"
    by: Actor = ACTIONS
    environment: Line = ""
    at: CommitLabel = ""


class Deploy(Event, frozen=True, kw_only=True):
    short = "at"
    at: CommitLabel
    environment: Line = "production"
    result: Annotated[
        str, Choice(("success", "failure", "error", "inactive", "in_progress", "queued", "pending"))
    ] = "success"
    by: Actor = ACTIONS


class Access(Event, frozen=True, kw_only=True):
    who: Person
    level: Annotated[str, ACCESS] = ""
    teams: Annotated[tuple[str, ...] | None, ListOf(NAME)] = None


class DeleteUser(Event, frozen=True, kw_only=True):
    short = "who"
    who: Person


class Repository(Event, frozen=True, kw_only=True):
    repo: Name
    rename: Name = ""
    transfer: Annotated[str, LOGIN] = ""
    public: MaybeFlag = None
    archived: MaybeFlag = None
    installed: MaybeFlag = None
    deleted: Flag = False
    requires: Lines = ()
    merge_queue: Flag = False


class Installation(Event, frozen=True, kw_only=True):
    short = "action"
    action: Annotated[str, Choice(("suspend", "unsuspend"))]


class Webhooks(Event, frozen=True, kw_only=True):
    short = "action"
    action: Annotated[WebhookAction, Choice(get_args(WebhookAction))]


class Clock(Event, frozen=True, kw_only=True):
    short = "advance"
    advance: Annotated[int, Duration()]


class Restart(Event, frozen=True, kw_only=True):
    short = "database"
    database: Annotated[str, Choice(("keep", "wipe"))]


class Say(Event, frozen=True, kw_only=True):
    short = "text"
    text: Words
    title: Line = ""


class Expect(Event, frozen=True, kw_only=True):
    one_of = ("pr", "at", "comment")
    only_with = (
        ("reacted", "comment"),
        ("replies", "comment"),
        ("merged", "pr"),
        ("queued", "pr"),
        ("as", "pr"),
    )
    pr: PullLabel = ""
    at: CommitLabel = ""
    comment: CommentLabel = ""
    verdict: Annotated[str, Choice((*STATES, "none"))] = ""
    mentions: Phrases = ()
    omits: Phrases = ()
    comments: MaybeCount = None
    writes: MaybeCount = None
    max_reads: MaybeCount = None
    replies: MaybeCount = None
    reacted: MaybeFlag = None
    merged: MaybeFlag = None
    queued: MaybeFlag = None
    dispatches: MaybeCount = None
    as_: NewLabel = ""


EVENTS: dict[str, type[Event]] = {
    "commit": Commit,
    "branch": Branch,
    "delete_branch": DeleteBranch,
    "open": Open,
    "edit": Edit,
    "close": Close,
    "reopen": Reopen,
    "merge": Merge,
    "revert": Revert,
    "enqueue": Enqueue,
    "dequeue": Dequeue,
    "check": Check,
    "status": Status,
    "review": Review,
    "dismiss": Dismiss,
    "comment": Comment,
    "edit_comment": EditComment,
    "delete_comment": DeleteComment,
    "attest": Attest,
    "deploy": Deploy,
    "access": Access,
    "delete_user": DeleteUser,
    "repository": Repository,
    "installation": Installation,
    "webhooks": Webhooks,
    "clock": Clock,
    "restart": Restart,
    "say": Say,
    "expect": Expect,
}
