"""What the gate writes down, and the subjects that it runs. All but commands can be rebuilt from GitHub."""

from typing import Literal

from msgspec import Struct

from bot.judge.receipts import Receipt
from bot.judge.verdict import StepProgress, StepState
from bot.plan.model import Manifest, Problem
from bot.read.history import Revision
from bot.read.pulse import Pulse
from bot.read.session import Ask
from bot.render.explanation import Explanation

Asked = tuple[tuple[Ask, str], ...]


class PullRecord(Struct, frozen=True, kw_only=True):
    open: bool = True
    judged_at: float = 0
    head: str = ""
    head_seen_at: float = 0
    green: bool = False
    doubt: str | None = None  # why a green is to be withdrawn, where GitHub would not take that either
    # What other pull requests' verdicts depend on.
    claim: str = ""
    change: str | None = None
    step: str | None = None
    workspace: str | None = None
    standing: str = ""

    comment: int | None = None
    comment_url: str | None = None
    comment_digest: str = ""
    commenting_at: float | None = None  # when a first comment was sent that may or may not have arrived
    # As the comment has them. Neither moving on is worth a write.
    behind_tip: str | None = None
    plan_commit: str | None = None

    # How the sweep and the plans job tell that the verdict is out of date.
    pulse: Pulse | None = None
    needs_evidence: bool = False
    follows_tip: str | None = None
    status: str | None = None
    asked: Asked = ()
    plan_subjects: tuple[str, ...] = ()
    plan_version: str = ""


class StatusRecord(Struct, frozen=True):
    """The last status that we sent for a commit."""

    state: str
    description: str
    count: int


class VerdictRecord(Struct, frozen=True, kw_only=True):
    """An open pull request that has a comment, for the board. Tagged with its change."""

    repo_id: int
    repo: str
    number: int
    url: str
    title: str
    author: str
    created_at: float
    since: float  # when it got this verdict
    state: StepState | None  # None unless it holds its step
    explanation: Explanation  # not redacted: for those who can read the plan as well


class PlansRecord(Struct, frozen=True, kw_only=True):
    owner: str
    repo_id: int | None = None
    commit: str | None = None
    versions: dict[str, str] = {}  # by change


class ChangeRecord(Struct, frozen=True, kw_only=True):
    """A change, for the board. Its open pull requests are newer in their own records than in `steps`."""

    owner: str
    plans_repo_id: int
    plans_url: str
    manifest: Manifest | None  # None: it has never been valid
    problems: tuple[Problem, ...] = ()
    repo_ids: dict[str, int] = {}  # by the plan's name; an unreadable one is absent
    steps: tuple[StepProgress, ...] = ()
    finished: bool = False
    revisions: tuple[Revision, ...] = ()  # newest first
    receipts: tuple[Receipt, ...] = ()
    asked: Asked = ()


class Car(Struct, frozen=True):
    """A pull request as it was at `/land`."""

    repo: str
    number: int
    head: str
    merged: bool = False
    queued_at: float | None = None


class TrainRecord(Struct, frozen=True, kw_only=True):
    owner: str
    by: str
    started_at: float
    last_comment: int  # commands up to this one have been obeyed
    state: Literal["running", "stopped", "arrived"] = "running"
    cars: dict[str, Car] | None = None  # by step; None until the heads have been read
    message: str = ""


class DispatchRecord(Struct, frozen=True):
    at: float
    confirmed: bool


class SweepRecord(Struct, frozen=True):
    began_at: float = 0  # the last whole sweep
    resume_after: int = 0  # the last repository of one that was cut short


class DeliveriesRecord(Struct, frozen=True):
    checked_through: float = 0
