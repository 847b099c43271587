"""What is worth saying and blocks nothing."""

from bot.judge import verdict as v
from bot.judge.verdict import Verdict
from bot.render.actions import pull_link
from bot.render.explanation import Remark
from bot.render.phrasebook import NOTES, details
from bot.render.text import Text, code, link, listed, mention, quote, say, short
from bot.render.words.plan import difference_line, problem_line


@NOTES.together(v.IgnoredEvidence, by=lambda note: (note.by, note.reason))
def _ignored_evidence(notes: list[v.IgnoredEvidence], verdict: Verdict) -> Remark:
    why = {
        "author": "a pull request's author cannot vouch for it",
        "untrusted": "the policy's `evidence_from` does not list that source",
        "not_a_job": "from GitHub Actions, only real workflow jobs count",
    }[notes[0].reason]
    return Remark(say("Ignored {} from {}: {}.", listed(note.name for note in notes), notes[0].by, say(why)))


@NOTES.together(v.IgnoredApproval, by=lambda note: note.reason)
def _ignored_approvals(notes: list[v.IgnoredApproval], verdict: Verdict) -> Remark:
    why = {
        "author": "they opened this pull request",
        "pusher": "they pushed its head",
        "bot": "only people approve",
        "no_write_access": "they have no write access",
    }[notes[0].reason]
    return Remark(say("Ignored the approval of {}: {}.", listed(note.by for note in notes), say(why)))


@NOTES.each(v.IgnoredReceipt)
def _ignored_receipt(note: v.IgnoredReceipt, verdict: Verdict) -> Remark:
    return Remark(say("Ignored {}: {}", link("a receipt", note.url), quote(note.reason)))


@NOTES.each(v.ScopeApproved)
def _scope_approved(note: v.ScopeApproved, verdict: Verdict) -> Remark:
    approval = note.approval
    reason = say(": “{}”", quote(approval.reason)) if approval.reason else say(".")
    allowed = link("approved the scope", approval.url)
    return Remark(
        say("{} {} of {}, for that commit only{}", approval.by, allowed, short(approval.commit), reason)
    )


@NOTES.each(v.NameMatchesNothing)
def _name_matches_nothing(note: v.NameMatchesNothing, verdict: Verdict) -> Remark:
    return Remark(
        say(
            "{} in `owns` matches nothing: it is no area, and no top-level file or folder. "
            "To make it an area, add this to the manifest, with the real paths: {}",
            note.name,
            f"areas: {{{note.name}: [path/to/{note.name}/]}}",
        )
    )


@NOTES.each(v.DeploymentNotVerified)
def _deployment_not_verified(note: v.DeploymentNotVerified, verdict: Verdict) -> Remark:
    text = "For step {}, no deployment was verified: its repository never deployed to {}."
    return Remark(say(text, note.step, note.environment))


@NOTES.each(v.MergeBypassed)
def _merge_bypassed(note: v.MergeBypassed, verdict: Verdict) -> Remark:
    return Remark(
        say("Step {} bypassed the gate: {} merged without a green.", note.step, pull_link(note.pull))
    )


@NOTES.together(v.Solo)
def _solo(notes: list[v.Solo], verdict: Verdict) -> Remark:
    return Remark(say("Solo mode: no approval is needed, so nobody else reviewed this."))


@NOTES.each(v.Hotfix)
def _hotfix(note: v.Hotfix, verdict: Verdict) -> Remark:
    told = listed(say("{} (change {})", mention(lead), change) for change, lead in note.coordinators)
    text = say("This is a hotfix: it says `Change: none`.")
    if told:
        text = say("{}: this hotfix says `Change: none`, and open steps may have to take it in.", told)
    if note.paths:
        text = say("{} It edits files that a step owns:", text)
    return Remark(text, **details(note.paths, code))


@NOTES.each(v.RoleDeprecated)
def _role_deprecated(note: v.RoleDeprecated, verdict: Verdict) -> Remark:
    return Remark(say("Role {} is deprecated. Start new work on its main version.", note.role))


@NOTES.each(v.DecisionApplies)
def _decision_applies(note: v.DecisionApplies, verdict: Verdict) -> Remark:
    entry = note.entry
    parts = {
        "Evidence: {}": entry.evidence,
        "Rejected: {}": entry.rejected_alternative,
        "No longer holds when: {}": entry.invalidate_when,
    }
    lines = tuple(say(label, quote(text)) for label, text in parts.items() if text)
    return Remark(say("A logged decision covers files that this edits: {}", quote(entry.decision)), lines)


@NOTES.together(v.PlanWarning)
def _plan_warnings(notes: list[v.PlanWarning], verdict: Verdict) -> Remark:
    return Remark(say("Warnings about the plan:"), **details([note.problem for note in notes], problem_line))


def _is_stale(impact: v.PlanImpact) -> bool:
    return impact.ended or bool(impact.differences)


def _impact_line(impact: v.PlanImpact) -> Text:
    work = say("{}, step {} of {}", pull_link(impact.pull), impact.step, impact.change)
    why = say("the change ends") if impact.ended else listed(map(difference_line, impact.differences), most=4)
    return say("{}: {}", work, why) if why else work


@NOTES.together(v.PlanImpact, by=_is_stale)
def _plan_impact(notes: list[v.PlanImpact], verdict: Verdict) -> Remark:
    text = "These open pull requests stand, because nothing that is demanded of their steps changes:"
    if _is_stale(notes[0]):
        text = "Merging this makes these open pull requests stale:"
    return Remark(say(text), **details(notes, _impact_line))


def _role_gate(note: v.RoleGatePassed | v.RoleGateOpen) -> Text:
    return say("{}: {}", quote(note.role_gate.capitalize()), quote(note.explanation, 1000))


@NOTES.together(v.RoleGatePassed, by=lambda note: note.role)
def _role_gates_passed(notes: list[v.RoleGatePassed], verdict: Verdict) -> Remark:
    return Remark(say("Role {} passes these gates:", notes[0].role), **details(notes, _role_gate))


@NOTES.together(v.RoleGateOpen, by=lambda note: note.role)
def _role_gates_open(notes: list[v.RoleGateOpen], verdict: Verdict) -> Remark:
    return Remark(say("Role {} has yet to pass these gates:", notes[0].role), **details(notes, _role_gate))
