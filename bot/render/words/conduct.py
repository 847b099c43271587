"""Findings about who works where, and when: isolation and waits."""

from bot.judge import findings as f
from bot.judge.commands import Wait
from bot.judge.verdict import Verdict
from bot.render.actions import (
    NOBODY,
    actor,
    author,
    comment_action,
    coordinator,
    gh_pr,
    pull_link,
    repin,
    shell,
)
from bot.render.explanation import Action, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import Text, agree, code, listed, mention, moment, quote, say, short


def _start_afresh(verdict: Verdict, text: Text) -> Action:
    named = verdict.pin and verdict.step and verdict.step.name
    command = shell("headbound", "start", verdict.pin.change, named) if verdict.pin and named else ""
    return Action(author(verdict), text, command)


@FINDINGS.each(f.WrongAuthor)
def _wrong_author(finding: f.WrongAuthor, verdict: Verdict) -> Item:
    return Item(
        title=say("This step is assigned to {}", finding.agent),
        fact=say(
            "Only {} may open its pull request, and {} opened this one.", finding.agent, verdict.pull.author
        ),
        action=Action(
            author(verdict), say("Close it and leave the step to its agent."), gh_pr(verdict, "close")
        ),
        otherwise=Action(
            coordinator(verdict), say("Hand the step over by changing its `agent` in the plan.")
        ),
    )


@FINDINGS.each(f.OutsideFork)
def _outside_fork(finding: f.OutsideFork, verdict: Verdict) -> Item:
    return Item(
        title=say("A fork from outside cannot take a step of the plan"),
        fact=say("{} has no write access here and is not the step's agent.", verdict.pull.author),
        action=Action(
            coordinator(verdict), say("Name them as the step's `agent`, or close this pull request.")
        ),
    )


@FINDINGS.each(f.StepHeld)
def _step_held(finding: f.StepHeld, verdict: Verdict) -> Item:
    holder = pull_link(finding.holder)
    return Item(
        title=say("{} already holds this step", holder),
        fact=say("A step has one open pull request, and {} by {} came first.", holder, finding.holder.author),
        action=Action(
            author(verdict),
            say("Close this one, unless the older one is about to close."),
            gh_pr(verdict, "close"),
        ),
    )


@FINDINGS.each(f.ForeignPush)
def _foreign_push(finding: f.ForeignPush, verdict: Verdict) -> Item:
    return Item(
        title=say("Another step's agent pushed to this branch"),
        fact=say(
            "{}, the agent of step {}, pushed {}.", finding.by, finding.their_step, short(finding.commit)
        ),
        action=_start_afresh(
            verdict, say("Move your own work to a new branch, and replace this pull request.")
        ),
    )


@FINDINGS.each(f.ContainsOtherStep)
def _contains_other_step(finding: f.ContainsOtherStep, verdict: Verdict) -> Item:
    other = finding.other
    return Item(
        title=say("This branch contains the unmerged work of step {}", finding.their_step),
        fact=say(
            "It contains {}, the head of {}, and would merge it too.", short(other.head), pull_link(other)
        ),
        action=Action(
            author(verdict),
            say("Rebase without those commits and force-push, or wait until that pull request has merged."),
            shell("git", "rebase", "--onto", f"origin/{verdict.pull.target}", other.head),
        ),
    )


@FINDINGS.each(f.SharedWorkspace)
def _shared_workspace(finding: f.SharedWorkspace, verdict: Verdict) -> Item:
    return Item(
        title=say("Workspace {} is shared with other work", finding.workspace),
        fact=say(
            "{} by {} names the same workspace under another author or run, so their edits may have mixed.",
            pull_link(finding.other),
            finding.other.author,
        ),
        action=_start_afresh(verdict, say("Continue in a workspace of your own, and push from there.")),
    )


@FINDINGS.each(f.RoleRefused)
def _role_refused(finding: f.RoleRefused, verdict: Verdict) -> Item:
    given = finding.given or finding.role
    if finding.reason == "paths":
        return Item(
            title=say("Role {} may not edit some of these files", given),
            fact=say(
                "The permissions of {} do not reach {}:",
                given,
                agree(finding.paths, "this file", "these files"),
            ),
            **details(finding.paths, code),
            action=Action(author(verdict), say("Undo those edits and push.")),
        )
    fact = {
        "no_trailer": say("The step needs role {}, and the pin has no `Role` trailer.", finding.role),
        "other_role": say("The step needs role {}, and the pin names {}.", finding.role, given),
        "missing": say("The plan lists no version {}.", given),
        "draft": say("{} is still a draft.", given),
        "retired": say("{} is retired.", given),
    }[finding.reason]
    action = Action(coordinator(verdict), say("Give role {} a `main` version.", finding.role))
    if finding.expected:
        text = say("Do the work as {}, name that in the pin, and push.", finding.expected)
        action = repin(verdict, text, role=finding.expected)
    return Item(
        title=say("This work is not from an admitted version of role {}", finding.role),
        fact=fact,
        action=action,
    )


@FINDINGS.each(f.BlockedByOther)
def _blocked_by_other(finding: f.BlockedByOther, verdict: Verdict) -> Item:
    other = code(f"#{finding.number}", finding.url)
    if verdict.kind == "group":
        fact = say("{} is in this merge group, and its verdict is {}.", other, finding.their_verdict)
        advice = say("Follow the comment on {}, then queue it again.", other)
    else:
        fact = say(
            "{} has the same head, so the two share a status. Its verdict is {}.",
            other,
            finding.their_verdict,
        )
        advice = say("Close {} or follow its comment, or push a new commit here.", other)
    return Item(
        title=say("Held back by pull request {}", other), fact=fact, action=Action(author(verdict), advice)
    )


@FINDINGS.each(f.Draft)
def _draft(finding: f.Draft, verdict: Verdict) -> Item:
    return Item(
        title=say("This pull request is a draft"),
        fact=say("A draft is never ready to merge."),
        action=Action(
            author(verdict), say("When the work is done, mark it ready for review."), gh_pr(verdict, "ready")
        ),
    )


def _question(wait: Wait) -> Text:
    condition = say(" Resume when: “{}”", quote(wait.resume_when)) if wait.resume_when else ()
    return say("{} asked {}: “{}”{}", wait.by, mention(wait.owner), quote(wait.reason, 1000), condition)


@FINDINGS.each(f.Waiting)
def _waiting(finding: f.Waiting, verdict: Verdict) -> Item:
    wait = finding.wait
    return Item(
        title=say("Waiting for {} until {}", wait.owner, moment(wait.deadline)),
        fact=_question(wait),
        action=comment_action(actor("reviewer", wait.owner), say("Answer, then end the wait."), "/resume"),
    )


@FINDINGS.each(f.WaitExpired)
def _wait_expired(finding: f.WaitExpired, verdict: Verdict) -> Item:
    wait = finding.wait
    return Item(
        title=say("The wait for {} ran out at {}", wait.owner, moment(wait.deadline)),
        fact=_question(wait),
        action=comment_action(
            coordinator(verdict), say("Get the answer or decide, then end the wait."), "/resume"
        ),
        otherwise=Action(actor("agent", wait.by), say("Set a later deadline with a new `/wait`.")),
    )


@FINDINGS.each(f.WaveFull)
def _wave_full(finding: f.WaveFull, verdict: Verdict) -> Item:
    return Item(
        title=say("Waiting for a free place in the wave"),
        fact=say(
            "The plan allows {} {} in progress at once, and {} came first.",
            finding.size,
            agree(finding.size, "step", "steps"),
            listed(finding.steps),
        ),
        action=Action(NOBODY, say("This is judged again when a place comes free.")),
    )


@FINDINGS.each(f.PullClosed)
def _pull_closed(finding: f.PullClosed, verdict: Verdict) -> Item:
    return Item(
        title=say("The pull request was closed without merging"),
        fact=say("Its green is withdrawn, so that no other pull request can inherit it."),
        action=Action(NOBODY, say("Reopening it brings a new verdict.")),
    )


@FINDINGS.each(f.HeadLeft)
def _head_left(finding: f.HeadLeft, verdict: Verdict) -> Item:
    return Item(
        title=say("This commit is no longer the pull request's head"),
        fact=say("Its green is withdrawn, so that a push back to it does not find one."),
        action=Action(NOBODY, say("The new head has its own verdict.")),
    )
