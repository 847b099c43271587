"""`headbound brief`: a step's task envelope."""

import argparse

from bot.cli.common import CommandError, print_json
from bot.cli.options import add_common, clone_here, open_plans, plainly, require_where
from bot.local.plans import open_step
from bot.local.workspace import saved_pin
from bot.render.brief import envelope, render


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", nargs="?", metavar="CHANGE", help="default: that of this worktree")
    parser.add_argument("step", nargs="?", metavar="STEP", help="default: that of this worktree")
    add_common(
        parser,
        "headbound brief invoice-currency-v2 billing-api-compatible > task.md",
        {
            0: "the brief was printed",
            2: "the change or step is unknown or closed, or the plans cannot be read",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    here = clone_here()
    own = saved_pin(here.git_dir) if here else None
    if own and (args.change not in (None, own.change) or args.step not in (None, own.step)):
        own = None
    change, name = (own.change, own.step) if own else (args.change, args.step)
    if not (change and name):
        raise CommandError("give CHANGE and STEP, or run this in a worktree that `headbound start` made")
    with open_plans(require_where(args, here), here) as source:
        plan, manifest, step = open_step(source, change, name)
    brief = envelope(
        plan, manifest, step, workspace=own.workspace if own else None, run=own.run if own else None
    )
    if args.json:
        print_json("brief", brief)
    else:
        print(render(brief), end="")
    return 0
