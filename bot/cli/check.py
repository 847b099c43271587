"""`headbound check`: the plan, scope and base gates, before anything is pushed."""

import argparse
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from bot.cli.common import CommandError, one_line, paint, print_json, wants_colour
from bot.cli.options import add_common, add_repo, open_plans, plainly, repo_name, require_where
from bot.judge import findings as f
from bot.judge.judge import ALL_GATES, LOCAL_GATES
from bot.local.clone import Clone
from bot.local.judging import Checked, Checker
from bot.local.plans import PlanSource, find_change, open_step
from bot.local.work import Extent, Work, paths_between
from bot.local.workspace import saved_pin
from bot.plan.pin import Pin
from bot.render import terminal
from bot.render.brief import envelope
from bot.render.explain import explain
from bot.render.explanation import Explanation, Remark, as_json
from bot.render.text import quote

NEEDS_GITHUB = [gate for gate in ALL_GATES if gate not in LOCAL_GATES]
CLEAN, WRONG, STALE = 0, 1, 3

_PUSHED = re.compile(r"(.+) ([0-9a-f]{40,64}) (\S+) [0-9a-f]{40,64}")


def configure(parser: argparse.ArgumentParser) -> None:
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument(
        "--staged", action="store_true", help="for a pre-commit hook: only what is about to be committed"
    )
    extent.add_argument(
        "--pre-push",
        nargs="*",
        metavar="ARG",
        help="for a pre-push hook: the branches on standard input; ARGs are ignored",
    )
    extent.add_argument("--commit", metavar="REV", help="only this commit, as the server would see it")
    parser.add_argument("--change", help="judge the work as part of this change, whatever its commits pin")
    parser.add_argument("--step", help="with --change, where this repository has several steps")
    parser.add_argument(
        "--target", metavar="BRANCH", help="what it will merge into (default: the step's branch)"
    )
    parser.add_argument("--contract", type=Path, metavar="PATH", help="a clone of the contract's repository")
    add_repo(parser)
    add_common(
        parser,
        "headbound check --plans ../plans",
        {
            CLEAN: "nothing is wrong so far; the other gates need GitHub",
            WRONG: "the work has a fault, such as a path out of scope",
            2: "it could not be judged",
            STALE: "the pin or the branch is only stale",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    if args.step and not args.change:
        raise CommandError("--step needs --change too")
    clone = Clone()
    works, repo = _works(args, clone), repo_name(args, clone)
    contract = args.contract or clone.config.get("headbound.contract")
    results: dict[str, Checked] = {}
    if works:
        with open_plans(
            require_where(args, clone), clone, contract=Path(contract) if contract else None
        ) as source:
            given = _given_pin(source, repo, args.change, args.step) if args.change else None
            for name, work in works.items():
                fallback = None if work.extent == "commit" else saved_pin(clone.git_dir)
                results[name] = Checker(work, source, repo, args.target).check(given=given, fallback=fallback)
    _show(args, results)
    codes = {_exit_code(checked) for checked in results.values()}
    if args.staged and (WRONG not in codes or _is_empty(clone)):
        return CLEAN  # the way out of both is a commit, so the hook must let that through
    return WRONG if WRONG in codes else max(codes, default=CLEAN)


def _works(args: argparse.Namespace, clone: Clone) -> dict[str, Work]:
    if args.pre_push is None:
        extent: Extent = "commit" if args.commit else "staged" if args.staged else "files"
        return {"": Work(clone, extent, args.commit or "HEAD")}
    lines = ["a terminal"] if sys.stdin.isatty() else sys.stdin.read().splitlines()
    works = {}
    for text in filter(None, lines):
        if not (pushed := _PUSHED.fullmatch(text)):
            raise CommandError(
                "--pre-push reads the refs that git gives a pre-push hook; elsewhere, use --commit"
            )
        if pushed[2].strip("0") and pushed[3].startswith("refs/heads/"):  # no deletion, and no tag
            works[pushed[3].removeprefix("refs/heads/")] = Work(clone, "commit", pushed[2])
    return works


def _is_empty(clone: Clone) -> bool:
    """Such a commit only carries trailers, which a pre-commit hook cannot see."""
    return not paths_between(clone, "HEAD", clone.git("write-tree"))


def _given_pin(source: PlanSource, repo: str, change: str, name: str | None) -> Pin:
    if name is None:
        manifest = find_change(source.plan(change), source.changes, source.label, change)
        names = [step.name for step in manifest.steps if step.repo == repo]
        if len(names) != 1:
            fix = (
                f"give --step, one of {', '.join(names)}" if names else "run this in one of its repositories"
            )
            raise CommandError(f"change {change} has {len(names)} steps in {repo}; {fix}")
        name = names[0]
    brief = envelope(*open_step(source, change, name))
    return Pin(change, brief.plan_commit, name, role=brief.role)


def _exit_code(checked: Checked) -> int:
    names = {each.verdict for each in checked.verdict.findings if not isinstance(each, f.NeedsGitHub)}
    return CLEAN if not names else STALE if all(name.startswith("stale_") for name in names) else WRONG


def _explanation(checked: Checked) -> Explanation:
    """How far the other steps have come is not known here."""
    told = explain(replace(checked.verdict, discreet=False))
    caveats = (Remark(quote(text, 2000)) for text in checked.caveats)
    gates = tuple(row for row in told.gates if row.gate in LOCAL_GATES or row.state == "failed")
    return replace(told, steps=(), debt=(), gates=gates, notes=(*told.notes, *caveats))


def _as_json(checked: Checked) -> dict[str, object]:
    fields = {key: value for key, value in as_json(_explanation(checked)).items() if key != "schema"}
    return {"ok": _exit_code(checked) == CLEAN, **fields} | {
        "target": checked.verdict.pull.target,
        "changed_paths": len(checked.paths),
        "caveats": checked.caveats,
        "needs_github": NEEDS_GITHUB,
    }


def _show(args: argparse.Namespace, results: dict[str, Checked]) -> None:
    if args.json and args.pre_push is not None:
        print_json("check-push", {"branches": {name: _as_json(each) for name, each in results.items()}})
    elif args.json:
        print_json("check", _as_json(results[""]))
    for name, checked in () if args.json else results.items():
        if name:
            print(paint(f"Branch {one_line(name)}", "bold"))
        print(terminal.render(_explanation(checked), wants_colour()))
        print(paint(f"  Not judged without GitHub: {', '.join(NEEDS_GITHUB)}", "dim"))
