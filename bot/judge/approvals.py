"""The review gate: who approved this very head, and who still has to."""

from typing import Literal

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.snapshot import GHOST, Push, Review, Snapshot, is_bot
from bot.judge.verdict import Exhibit, IgnoredApproval, Outcome, Solo
from bot.plan.model import Decision, Manifest, Step


def last_votes(reviews: tuple[Review, ...]) -> list[Review]:
    """A dismissed review still replaces the one before it."""
    last = {review.by: review for review in reviews if review.by != GHOST}
    return [review for review in last.values() if review.state != "dismissed"]


def head_push(snapshot: Snapshot) -> Push | None:
    return (
        snapshot.pushes[-1] if snapshot.pushes and snapshot.pushes[-1].after == snapshot.pull.head else None
    )


def head_pusher(pushes: tuple[Push, ...]) -> str | None:
    return next((push.by for push in reversed(pushes) if not push.only_updates), None)


def _disqualified(
    review: Review, snapshot: Snapshot
) -> Literal["author", "pusher", "bot", "no_write_access"] | None:
    if review.by == snapshot.pull.author:
        return "author"
    if is_bot(review.by):
        return "bot"
    if not review.writer:
        return "no_write_access"
    return "pusher" if head_push(snapshot) and review.by == head_pusher(snapshot.pushes) else None


def _lapsed(review: Review, snapshot: Snapshot) -> f.StaleApproval | None:
    push = head_push(snapshot)
    if review.commit != snapshot.pull.head:
        return f.StaleApproval(review.by, review.commit, "earlier_commit")
    # GitHub can move an approval to a later head, so its commit alone proves nothing.
    if push is None or review.at <= push.at:
        return f.StaleApproval(review.by, None, "before_push" if push and push.by else "push_unknown")
    if review.at <= snapshot.pull.retargeted_at:
        return f.StaleApproval(review.by, review.commit, "retargeted")
    if review.at <= snapshot.pinned_at:
        return f.StaleApproval(review.by, review.commit, "before_pin")
    return None


class Votes:
    """The standing reviews of one pull request. Requests for changes go straight to the outcome."""

    def __init__(self, snapshot: Snapshot, out: Outcome) -> None:
        self.out = out
        self.approvers: set[str] = set()
        self.lapsed: dict[str, tuple[f.StaleApproval, Review]] = {}
        for review in last_votes(snapshot.reviews):
            if review.state == "changes_requested":
                if review.writer:
                    out.findings.append(f.ChangesRequested(review.by, review.url))
                    out.exhibits.append(Exhibit("review", review.by, "failed", review.commit, review.url))
            elif reason := _disqualified(review, snapshot):
                out.notes.append(IgnoredApproval(review.by, reason))
            elif lapse := _lapsed(review, snapshot):
                self.lapsed[review.by] = lapse, review
            else:
                self.approvers.add(review.by)
                out.exhibits.append(Exhibit("review", review.by, "passed", review.commit, review.url))

    def require(self, count: int, among: frozenset[str] | None, missing: f.Finding) -> None:
        if len(self.approvers if among is None else self.approvers & among) >= count:
            return
        self.out.findings.append(missing)
        for login, (lapse, review) in self.lapsed.items():
            if among is None or login in among:
                self.out.findings.append(lapse)
                self.out.exhibits.append(Exhibit("review", login, "stale", lapse.commit, review.url))


def touched_decisions(
    manifest: Manifest, step: Step, paths: tuple[str, ...]
) -> list[tuple[Decision, tuple[str, ...]]]:
    return [
        (decision, tuple(touched))
        for decision in manifest.decisions
        if decision.repo in (None, step.repo) and (touched := decision.paths.select(paths))
    ]


def judge_reviews(case: Case, out: Outcome) -> None:
    votes = Votes(case.snapshot, out)
    if case.plan.policy.solo:
        if not votes.approvers:
            out.notes.append(Solo())
        return
    votes.require(case.step.approvals, None, f.TooFewApprovals(len(votes.approvers), case.step.approvals))
    for decision, paths in touched_decisions(case.manifest, case.step, case.snapshot.diff.paths):
        if owner := case.snapshot.groups.get(decision.owner):
            votes.require(
                1, owner.members, f.OwnerApprovalMissing(decision.owner, "decision", decision.name, paths)
            )
        else:
            out.findings.append(f.Unresolved("decision owner", decision.owner))
