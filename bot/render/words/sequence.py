"""Findings about the order in which steps land."""

from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.render.actions import CI, about_change, coordinator, pull_link
from bot.render.explanation import Action, Item
from bot.render.phrasebook import FINDINGS
from bot.render.text import code, listed, say, short


@FINDINGS.each(f.DependencyUnmet)
def _dependency_unmet(finding: f.DependencyUnmet, verdict: Verdict) -> Item:
    step, detail, lead = finding.step, finding.detail, coordinator(verdict)
    pull = pull_link(finding.pull) if finding.pull else say("that pull request")
    state, action = {
        "not_started": (
            say("It has no pull request yet"),
            Action(
                lead,
                say("Have that step started. This prints its brief:"),
                about_change(verdict, "brief", step),
            ),
        ),
        "open": (
            say("{} is still open", pull),
            Action(lead, say("Land {} first. This pull request is then judged again.", pull)),
        ),
        "reverted": (
            say("Its merge was taken back{}", say(" by {}", short(detail)) if detail else ()),
            Action(lead, say("Have that step landed again, or revert the revert.")),
        ),
        "old_contract": (
            say("It merged under contract revision {}", detail)
            if detail
            else say("It merged with a pin that cannot be resolved"),
            Action(
                lead,
                say("Have it redone, or list that revision under its `carried` if the merge still holds."),
            ),
        ),
        "not_deployed": (
            say("It has merged, but is not live in {}", detail),
            Action(CI, say("Deploy it to {}. This pull request is then judged again.", detail)),
        ),
        "never_deploys": (
            say("Its repository has never deployed{}", say(" to {}", detail) if detail else ()),
            Action(
                lead, say("Have its deployments reported to GitHub, or correct `environment` or `after`.")
            ),
        ),
        "not_observed": (
            say("It has no passing receipt {}", detail)
            if detail
            else say("It names no receipt in `observe`"),
            Action(CI, say("Record that receipt with `headbound attest`."))
            if detail
            else Action(lead, say("Give that step an `observe`.")),
        ),
    }[finding.reason]
    needs = say(finding.needs)
    return Item(
        title=say("Step {} must be {} first", step, needs),
        fact=say("Step {} in {} must be {} before this one merges. {}.", step, finding.repo, needs, state),
        action=action,
    )


@FINDINGS.each(f.RemoveAfterUnmet)
def _remove_after(finding: f.RemoveAfterUnmet, verdict: Verdict) -> Item:
    state = {
        "missing": "There is none yet, and time alone does not replace it.",
        "failed": "The latest one failed.",
        "before_deployment": "The latest one does not follow the deployment of them all.",
    }[finding.reason]
    return Item(
        title=say("Cleanup waits for evidence of {}", finding.name),
        fact=say(
            "Cleanup needs a passing receipt {} for {}, written after deployment. {}",
            code(finding.name, finding.url),
            listed(finding.steps) or say("the earlier steps"),
            say(state),
        ),
        action=Action(
            CI,
            say("Once it holds, record that with `headbound attest`, for the commits that this prints."),
            about_change(verdict, "combination"),
        ),
    )
