"""Findings about the diff and what it is based on."""

from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.render.actions import NOBODY, approve_scope, author, coordinator, gh_pr, shell
from bot.render.explanation import MOST_DETAILS, Action, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import agree, code, listed, say, short


def _undo(verdict: Verdict, paths: tuple[str, ...]) -> Action:
    shown = paths[:MOST_DETAILS]
    literal = ["--literal-pathspecs"] if any(set(path) & set("*?[:\\") for path in shown) else []
    merge_base = f"origin/{verdict.pull.target}...HEAD"
    command = shell("git", *literal, "restore", "-SW", f"--source={merge_base}", "--", *shown)
    text = say("Undo {}, commit and push.", agree(paths, "that edit", "those edits"))
    if len(paths) > MOST_DETAILS:
        text = say("{} This undoes the files listed, and `headbound check` then lists the next ones.", text)
    return Action(author(verdict), text, command)


@FINDINGS.each(f.PathsOutOfScope)
def _out_of_scope(finding: f.PathsOutOfScope, verdict: Verdict) -> Item:
    paths = finding.paths
    these = agree(paths, "this file", "these files")
    rest = len(paths) - 1
    others = say(" and {} more {} are", rest, agree(rest, "file", "files")) if rest else say(" is")
    owned = listed(verdict.step.owns.lines if verdict.step else ())
    lane = say("owns {}, and not", owned) if owned else say("does not own")
    state, fact = {
        "unowned": ("outside this step's scope", say("This step {} {}:", lane, these)),
        "forbidden": ("forbidden to this step", say("The plan forbids this step to edit {}:", these)),
        "protected": (
            "protected",
            say("Owned or not, an edit to {} could forge evidence:", these),
        ),
    }[finding.reason]
    return Item(
        title=say("{}{} {}", paths[0], others, say(state)) if paths else say("Files are {}", say(state)),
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
    why = "and the commits that it misses touch what this step relies on:"
    why = why if finding.paths else "so its checks do not show what would be merged."
    return Item(
        title=say("The branch is behind {}", target),
        fact=say("It lacks commit {} of {}, {}", short(finding.tip), target, say(why)),
        **details(finding.paths, code),
        action=_update(verdict, finding.wait_for),
    )
