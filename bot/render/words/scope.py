"""Findings about the diff and what it is based on."""

import shlex

from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.render.actions import NOBODY, approve_scope, author, coordinator, copyable, gh_pr, shell
from bot.render.explanation import MOST_DETAILS, Action, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import agree, code, listed, say, short


def _undo(verdict: Verdict, paths: tuple[str, ...]) -> Action:
    start = shell("git", "merge-base", "HEAD", f"origin/{verdict.pull.target}")
    files = shlex.join(paths[:MOST_DETAILS])
    command = f'git --literal-pathspecs restore --source="$({start})" --staged --worktree -- {files}'
    text = say("Undo {}, commit and push.", agree(paths, "that edit", "those edits"))
    if len(paths) > MOST_DETAILS:
        text = say("{} This undoes the files listed, and `headbound check` then lists the next ones.", text)
    return Action(author(verdict), text, copyable(command) if start else "")


@FINDINGS.each(f.PathsOutOfScope)
def _out_of_scope(finding: f.PathsOutOfScope, verdict: Verdict) -> Item:
    paths = finding.paths
    these = agree(paths, "this file", "these files")
    state, fact = {
        "unowned": ("outside this step's scope", say("The plan does not give this step {}:", these)),
        "forbidden": ("forbidden to this step", say("The plan forbids this step to edit {}:", these)),
        "protected": (
            "protected",
            say("No step may edit {} unasked, because it could forge its evidence:", these),
        ),
    }[finding.reason]
    return Item(
        title=say("{} {} {}", listed(paths, most=1), agree(paths, "is", "are"), say(state)),
        fact=fact,
        **details(paths, code),
        action=_undo(verdict, paths),
        otherwise=approve_scope(verdict, coordinator(verdict)),
    )


@FINDINGS.together(f.CopyDiffers)
def _copy_differs(copies: list[f.CopyDiffers], verdict: Verdict) -> Item:
    revision = code(verdict.manifest.contract_revision) if verdict.manifest else say("in the plan")
    return Item(
        title=say("A copy of the contract differs from the original"),
        fact=say("Each copy must match contract revision {} byte for byte:", revision),
        **details(copies, lambda copy: say("{} differs from {} in {}", copy.path, copy.original, copy.repo)),
        action=Action(author(verdict), say("Copy the original from that revision again, commit and push.")),
        otherwise=approve_scope(verdict, coordinator(verdict)),
    )


@FINDINGS.each(f.WrongTarget)
def _wrong_target(finding: f.WrongTarget, verdict: Verdict) -> Item:
    return Item(
        title=say("This step must merge into {}", finding.expected),
        fact=say("The pull request targets {}, and the plan says {}.", verdict.pull.target, finding.expected),
        action=Action(
            author(verdict),
            say("Change the target branch. Approvals must then be given again."),
            gh_pr(verdict, "edit", f"--base={finding.expected}"),
        ),
    )


def _update(verdict: Verdict, wait_for: tuple[str, ...]) -> Action:
    if wait_for:
        steps = listed(wait_for) if all(wait_for) else say("the earlier steps")
        return Action(
            NOBODY, say("Wait for {} before updating, or the update may have to be repeated.", steps)
        )
    merge = shell("git", "merge", "--no-edit", f"origin/{verdict.pull.target}")
    return Action(
        author(verdict), say("Update the branch and push."), merge and f"git fetch origin && {merge}"
    )


@FINDINGS.each(f.LacksBase)
def _lacks_base(finding: f.LacksBase, verdict: Verdict) -> Item:
    return Item(
        title=say("The branch starts before the plan's base"),
        fact=say(
            "It must contain the base, {}, and {} has reached {}.",
            short(finding.base),
            verdict.pull.target,
            short(finding.tip),
        ),
        action=_update(verdict, finding.wait_for),
    )


@FINDINGS.each(f.Behind)
def _behind(finding: f.Behind, verdict: Verdict) -> Item:
    target = verdict.pull.target
    ending = ". The missing commits touch files that this step relies on:" if finding.paths else "."
    return Item(
        title=say("The branch is behind {}", target),
        fact=say(
            "It lacks {} from {}, so it is untested against that{}", short(finding.tip), target, say(ending)
        ),
        **details(finding.paths, code),
        action=_update(verdict, finding.wait_for),
    )
