"""Findings about approvals."""

from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.render.actions import REVIEWER, actor, author, gh_pr
from bot.render.explanation import Action, Actor, ActorKind, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import Text, agree, code, listed, say, short


def _review(verdict: Verdict, who: Actor) -> Action:
    text = say("Review {}, and approve it if it is right.", short(verdict.pull.head))
    return Action(who, text, gh_pr(verdict, "review"))


def _lapse(approval: f.StaleApproval) -> Text:
    when = {
        "earlier_commit": say("{}", short(approval.commit)) if approval.commit else say("an earlier commit"),
        "before_push": say("before the push that made this head"),
        "push_unknown": say("before this head is known to have existed"),
        "retargeted": say("before the target branch was changed"),
        "before_pin": say("before `/pin`"),
    }[approval.reason]
    return say("{} approved {}", approval.by, when)


@FINDINGS.together(f.StaleApproval)
def _stale_approvals(approvals: list[f.StaleApproval], verdict: Verdict) -> Item:
    return Item(
        title=say("The approval is out of date and must be given again"),
        fact=say("An approval counts only for what the reviewer saw: {}.", listed(map(_lapse, approvals))),
        action=_review(verdict, actor("reviewer", *(approval.by for approval in approvals))),
    )


@FINDINGS.together(f.ChangesRequested)
def _changes_requested(requests: list[f.ChangesRequested], verdict: Verdict) -> Item:
    return Item(
        title=say("{} asked for changes", listed((request.by for request in requests), most=3)),
        fact=say(
            "The request of {} stands, whatever is pushed, until they approve or it is dismissed.",
            listed(code(request.by, request.url) for request in requests),
        ),
        action=Action(
            author(verdict),
            say("Answer the review, push, and ask for a new one."),
            gh_pr(verdict, "view", "--comments"),
        ),
    )


@FINDINGS.each(f.TooFewApprovals)
def _too_few(finding: f.TooFewApprovals, verdict: Verdict) -> Item:
    approvals = say("{} {}", finding.need, agree(finding.need, "approval", "approvals"))
    return Item(
        title=say("Waiting for review: {} needed", approvals),
        fact=say(
            "It has {} of {}, from people with write access who did not open it or push its head.",
            finding.have,
            approvals,
        ),
        action=_review(verdict, REVIEWER),
    )


@FINDINGS.each(f.OwnerApprovalMissing)
def _owner_missing(finding: f.OwnerApprovalMissing, verdict: Verdict) -> Item:
    names = [] if finding.owner == f.ADMINISTRATORS else [name.strip() for name in finding.owner.split(",")]
    owner = listed(names, "or") or say("one of the repository's administrators")
    reason = {
        "decision": "This touches the decision {}, which needs the approval of {}",
        "coordinator": "This revises change {}, which needs the approval of its coordinator, {}",
        "planners": "This changes {}, which needs the approval of a planner: {}",
        "permissions": "This widens the permissions of role {}, which needs the approval of {}",
    }[finding.role]
    kind: ActorKind = "coordinator" if finding.role in ("coordinator", "planners") else "reviewer"
    return Item(
        title=say("Waiting for approval from {}", owner),
        fact=say(reason + (":" if finding.paths else "."), finding.subject, owner),
        **details(finding.paths, code),
        action=_review(verdict, actor(kind, *names)),
    )
