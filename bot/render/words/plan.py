"""Findings about reading GitHub, the pin and the plan."""

from bot.judge import findings as f
from bot.judge.snapshot import is_bot
from bot.judge.verdict import Verdict
from bot.plan.demands import Difference
from bot.plan.model import Problem
from bot.plan.pin import Pin
from bot.render import actions
from bot.render.actions import NOBODY, OPERATOR, actor, author, coordinator, repin
from bot.render.explanation import Action, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import Text, agree, code, listed, quote, say, short

HOTFIX = actions.empty_commit("Declare a hotfix", ["Change: none"])


def problem_line(problem: Problem) -> Text:
    return say("{}: {}", f"{problem.file}:{problem.line}", quote(problem.message))


def difference_line(difference: Difference) -> Text:
    old, new = (code(value) if value else say("nothing") for value in (difference.old, difference.new))
    return say("{}: {} → {}", difference.key, old, new)


@FINDINGS.each(f.Unreadable)
def _unreadable(finding: f.Unreadable, verdict: Verdict) -> Item:
    return Item(
        title=say("Could not read GitHub in full, and will try again: {}", quote(finding.reason, 90)),
        fact=say("Nothing passes on a partial read. The cause: {}", quote(finding.reason)),
        action=Action(NOBODY, say("This is tried again until it works.")),
        otherwise=Action(OPERATOR, say("If it lasts, look for the fault."), "headbound doctor"),
    )


@FINDINGS.each(f.NeedsGitHub)
def _needs_github(finding: f.NeedsGitHub, verdict: Verdict) -> Item:
    return Item(
        title=say("Nothing is wrong so far; the other gates need GitHub"),
        fact=say("Isolation, waits, checks, review, proofs and sequence are judged on the pull request."),
        action=Action(
            author(verdict),
            say("Commit, push and open a pull request, then ask for its verdict."),
            "headbound status --wait",
        ),
    )


@FINDINGS.each(f.StatusCapReached)
def _status_cap(finding: f.StatusCapReached, verdict: Verdict) -> Item:
    return Item(
        title=say("This commit can take no more statuses; push a new one"),
        fact=say(
            "GitHub keeps 1,000 statuses for a commit and context, so this verdict can no longer change."
        ),
        action=Action(author(verdict), say("Push a new commit."), actions.empty_commit("Renew the status")),
    )


@FINDINGS.each(f.BadTrailer)
def _bad_trailer(finding: f.BadTrailer, verdict: Verdict) -> Item:
    return Item(
        title=say("A trailer in a commit message cannot be read"),
        fact=say("The line {} is no valid pin: {}", finding.line, quote(finding.reason)),
        action=Action(
            author(verdict),
            say("Push a commit with the trailer `Change: <change>@<plan commit>`. The newest pin decides."),
        ),
    )


@FINDINGS.each(f.NoPlansRepository)
def _no_plans(finding: f.NoPlansRepository, verdict: Verdict) -> Item:
    return Item(
        title=say("The repository of plans cannot be seen"),
        fact=say(
            "This pull request pins a plan, but the coordinating repository is missing or closed to the App."
        ),
        action=Action(
            OPERATOR, say("Install the App there, or correct `HEADBOUND_PLANS`."), "headbound doctor"
        ),
    )


@FINDINGS.each(f.PinNotOnDefaultBranch)
def _pin_off_branch(finding: f.PinNotOnDefaultBranch, verdict: Verdict) -> Item:
    return Item(
        title=say("The pinned plan {} is not on the plans' default branch", short(finding.commit)),
        fact=say(
            "Only merged plans are trusted, and {} names no commit in the history of that branch.",
            short(finding.commit),
        ),
        action=repin(verdict, say("Once the plan is merged, pin its current commit and push.")),
    )


@FINDINGS.each(f.ManifestMissing)
def _manifest_missing(finding: f.ManifestMissing, verdict: Verdict) -> Item:
    advice = say("Correct the change's name in the trailer, or have its manifest merged and pin that commit.")
    if finding.nearest == finding.change:
        action = repin(verdict, say("It was added later. Pin the current plan and push."))
    elif finding.nearest:
        action = repin(
            verdict, say("If you meant {}, pin that and push.", finding.nearest), change=finding.nearest
        )
    else:
        action = Action(author(verdict), advice)
    return Item(
        title=say("The plan has no change named {}", finding.change),
        fact=say("There is no {} at the pinned commit.", f"changes/{finding.change}.yml"),
        action=action,
    )


@FINDINGS.each(f.PlanInvalid)
def _plan_invalid(finding: f.PlanInvalid, verdict: Verdict) -> Item:
    subject = {
        "pinned": "The pinned manifest",
        "current": "The manifest on the default branch",
        "policy": "The policy",
        "proposed": "The proposed plan",
    }[finding.where]
    lint = "headbound lint ."
    if finding.where == "proposed":
        action = Action(author(verdict), say("Correct the files and push. This checks them offline:"), lint)
    elif finding.where == "pinned":
        action = repin(verdict, say("Once the manifest is corrected, pin the current plan and push."))
    else:
        action = Action(coordinator(verdict), say("Correct it. In the plans folder, this checks it:"), lint)
    count = len(finding.problems)
    return Item(
        title=say("{} is invalid", say(subject)),
        fact=say("{} has {} {}:", say(subject), count, agree(count, "error", "errors")),
        **details(finding.problems, problem_line),
        action=action,
    )


@FINDINGS.each(f.StepUnknown)
def _step_unknown(finding: f.StepUnknown, verdict: Verdict) -> Item:
    title = say("The pin does not say which step this is")
    if finding.given:
        title = say("The change has no step {} in this repository", finding.given)
    if not finding.choices:
        return Item(
            title=say("The change has no step in this repository"),
            fact=say("The manifest gives {} no step.", verdict.pull.repo),
            action=Action(
                coordinator(verdict), say("Add a step for it, or tell the author which change to pin.")
            ),
        )
    first = finding.choices[0]
    return Item(
        title=title,
        fact=say("The `Step` trailer must name {}.", listed(finding.choices, "or")),
        action=repin(verdict, say("Name the step and push. For {}:", first), step=first),
    )


@FINDINGS.each(f.Unresolved)
def _unresolved(finding: f.Unresolved, verdict: Verdict) -> Item:
    expected = {
        "base": "a commit in the history of the step's branch",
        "contract_revision": "a commit of the contract's repository",
        "repository": "a repository that the App can see",
    }.get(finding.what, "a team, or a login with access")
    return Item(
        title=say("The plan's {} {} cannot be found", say(finding.what), finding.name),
        fact=say("{} must be {}.", finding.name, say(expected)),
        action=Action(
            coordinator(verdict), say("Correct the name in the plan, or grant the access that is missing.")
        ),
    )


@FINDINGS.each(f.RoleGateFailed)
def _role_gate_failed(finding: f.RoleGateFailed, verdict: Verdict) -> Item:
    return Item(
        title=say("Role {} fails its {} gate", finding.role, quote(finding.role_gate)),
        fact=say(
            "Role {}, {} gate: {}", finding.role, quote(finding.role_gate), quote(finding.explanation, 1000)
        ),
        action=Action(
            author(verdict), say("Correct the role and push. `headbound roles diff` runs the gates offline.")
        ),
    )


@FINDINGS.each(f.PinOnlyInDescription)
def _pin_in_description(finding: f.PinOnlyInDescription, verdict: Verdict) -> Item:
    command = HOTFIX
    if finding.commit:
        pin = Pin(finding.change, finding.commit, finding.step)
        command = actions.empty_commit("Pin the plan", actions.trailers(pin))
    return Item(
        title=say("The `Change` line is in the description, and belongs in a commit"),
        fact=say("A description can be edited after review, so only a commit's trailer counts as a pin."),
        action=Action(author(verdict), say("Put it in a commit and push."), command),
    )


def _join(verdict: Verdict, change: str, step: str) -> Action:
    command = actions.pin_command(verdict, Pin(change, "", step))
    return Action(author(verdict), say("If this work is step {}, pin the plan and push.", step), command)


@FINDINGS.each(f.TouchesOwnedPaths)
def _touches_owned(finding: f.TouchesOwnedPaths, verdict: Verdict) -> Item:
    otherwise = actions.approve_scope(verdict, actor("coordinator", finding.coordinator))
    return Item(
        title=say("This edits files that change {} is working on", finding.change),
        fact=say(
            "No commit here joins that plan, and its step {} owns {}:",
            finding.step,
            agree(finding.paths, "this file", "these files"),
        ),
        **details(finding.paths, code),
        action=_join(verdict, finding.change, finding.step),
        otherwise=(otherwise if is_bot(verdict.pull.author) else hotfix(verdict, finding.coordinator)),
    )


def hotfix(verdict: Verdict, approver: str = "") -> Action:
    text = say("If it is a person's unrelated fix, say so and push.")
    if approver:
        text = say("{} Coordinator {} can also allow it with `/approve-scope`.", text, approver)
    return Action(author(verdict), text, HOTFIX)


@FINDINGS.each(f.AgentWithoutPin)
def _agent_without_pin(finding: f.AgentWithoutPin, verdict: Verdict) -> Item:
    return Item(
        title=say("An agent of change {} must pin the plan", finding.change),
        fact=say(
            "{} works on {}, and no commit here has a `Change` trailer.", verdict.pull.author, finding.change
        ),
        action=_join(verdict, finding.change, finding.step),
        otherwise=actions.approve_scope(verdict, actor("coordinator", finding.coordinator)),
    )


@FINDINGS.each(f.PolicyRequiresPin)
def _policy_requires_pin(finding: f.PolicyRequiresPin, verdict: Verdict) -> Item:
    return Item(
        title=say("Every pull request here must belong to a plan"),
        fact=say("No commit here pins a change, and the policy admits no unplanned work."),
        action=Action(
            author(verdict),
            say("Ask a coordinator for a step, then push the trailer `Change: <change>@<plan commit>`."),
        ),
    )


@FINDINGS.each(f.PlanChanged)
def _plan_changed(finding: f.PlanChanged, verdict: Verdict) -> Item:
    return Item(
        title=say("The plan for this step has changed since it was pinned"),
        fact=say("The current plan demands something else of this step:"),
        **details(finding.differences, difference_line),
        action=repin(
            verdict,
            say("Adapt the work, pin the current plan and push. Checks and review then start afresh."),
        ),
        otherwise=Action(
            author(verdict),
            say("In a worktree made by `headbound start`, use this instead."),
            "headbound repin",
        ),
    )


@FINDINGS.each(f.ChangeEnded)
def _change_ended(finding: f.ChangeEnded, verdict: Verdict) -> Item:
    fact = {
        "closed": "Its manifest says `closed: true`.",
        "deleted": "Its manifest was deleted.",
        "finished": "Every step has landed.",
    }[finding.how]
    return Item(
        title=say("This change is finished" if finding.how == "finished" else "This change was abandoned"),
        fact=say("{} It admits no more work.", say(fact)),
        action=Action(
            author(verdict),
            say("Close this pull request, or push a commit that pins another change."),
            actions.gh_pr(verdict, "close"),
        ),
    )
