"""`headbound start`: a worktree and a branch for one step, in which every commit gets its trailers."""

import argparse
import re
import secrets
import shlex
from pathlib import Path

from bot.cli.common import CommandError, one_line, print_json
from bot.cli.options import add_common, add_repo, fetch, open_plans, plainly, repo_name, require_where, warn
from bot.local import workspace as workspaces
from bot.local.clone import Clone
from bot.local.plans import open_step
from bot.plan.model import Step
from bot.plan.pin import NAME
from bot.render.brief import envelope


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", metavar="CHANGE")
    parser.add_argument("step", metavar="STEP")
    parser.add_argument("--path", type=Path, help="where the worktree goes (default: beside the clone)")
    parser.add_argument("--branch", help="default: headbound/CHANGE/WORKSPACE")
    parser.add_argument(
        "--workspace", metavar="NAME", help="for the Workspace trailer (default: a unique one)"
    )
    parser.add_argument("--run", metavar="ID", help="for the Run trailer: your own id for this attempt")
    parser.add_argument(
        "--contract", type=Path, metavar="PATH", help="a clone of the contract's repository, for `check`"
    )
    parser.add_argument("--no-fetch", action="store_true", help="use the clones as they were last fetched")
    add_repo(parser)
    add_common(
        parser,
        "headbound start invoice-currency-v2 billing-api-compatible --path ../api-work",
        {
            0: "the worktree is ready",
            2: "nothing was made: the workspace is taken, or the step cannot start here",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    for option, value in (("--workspace", args.workspace), ("--run", args.run)):
        if value is not None and not re.fullmatch(NAME, value):
            raise CommandError(f"{option} must be up to 100 letters, digits, dots, dashes and underscores")
    clone = Clone()
    clone.require_history()
    where, repo = require_where(args, clone), repo_name(args, clone)
    with open_plans(where, clone, fresh=not args.no_fetch) as source:
        plan, manifest, step = open_step(source, args.change, args.step)
    if step.repo != repo:
        raise CommandError(
            f"step {step.name} belongs to {step.repo}, and this is {repo}; run this in a clone of {step.repo} "
            f"(if it was renamed, add --repo {step.repo})"
        )
    workspace = args.workspace or f"{step.name[:90]}-{secrets.token_hex(3)}"
    brief = envelope(plan, manifest, step, workspace=workspace, run=args.run)
    if step.role and brief.role == step.role:
        raise CommandError(
            f"role {step.role} is missing, invalid or has no `main` version; ask {manifest.coordinator}"
        )
    if not args.no_fetch:
        fetch(clone)
    target = step.branch or clone.default_branch
    tip = _starting_point(clone, step, target)
    path = (args.path or clone.home.parent / f"{manifest.change_id}-{workspace}").resolve()
    branch = args.branch or f"headbound/{manifest.change_id}/{workspace}"
    workspaces.refuse_if_taken(clone, workspace, path, branch, tip)
    for other, pin in workspaces.started(clone).items():
        if (pin.change, pin.step) == (manifest.change_id, step.name):
            warn(f"{other} is for this step too, and only the oldest open pull request holds a step")

    plans = (
        str(where) if isinstance(where, Path) else f"{where.owner}/{where.repo}:{where.folder}".rstrip(":")
    )
    settings = {"plans": plans, "repo": repo} | (
        {"contract": str(args.contract.resolve())} if args.contract else {}
    )
    workspaces.create(clone, path, branch, tip, brief.trailers, settings)
    if args.json:
        made = {"path": str(path), "branch": branch, "target": target, "commit": tip, "workspace": workspace}
        print_json("start", made | {"brief": brief})
        return 0
    print(one_line(f"Made branch {branch} from {target} at {tip[:7]}. Every commit there gets:"))
    print("".join(f"  {one_line(line)}\n" for line in brief.trailers), end="")
    print(f"Next:\n  cd {one_line(shlex.quote(str(path)))}\n  headbound brief")
    return 0


def _starting_point(clone: Clone, step: Step, target: str) -> str:
    """The target's tip: it contains the base, and is fresh enough under every mode."""
    tip = clone.require_tip(target)
    if step.base and clone.git.resolve(tip, step.base) is None:
        raise CommandError(
            f"the plan's base {step.base} is not in the history of {target}; run `git fetch`, or have the plan corrected"
        )
    return tip
