"""`headbound repin`: moves a branch to the current plan, and shows what that changes for its step."""

import argparse

from msgspec.structs import replace

from bot.cli.common import CommandError, print_json
from bot.cli.options import add_common, add_repo, open_plans, plainly, repo_name, require_where
from bot.judge.claims import choose_step, steps_in
from bot.judge.snapshot import Plan
from bot.local.clone import Clone
from bot.local.judging import pins_of
from bot.local.plans import find_change, open_step
from bot.local.work import Work
from bot.local.workspace import save_pin, saved_pin
from bot.plan.demands import Difference, differences
from bot.plan.model import Manifest, Step
from bot.plan.pin import Pin
from bot.render.actions import trailers
from bot.render.terminal import line
from bot.render.words.plan import difference_line
from bot.roles.model import assign


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--step", help="pin this step, where the pin's own was renamed or is missing")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only show what changed")
    parser.add_argument("--force", action="store_true", help="commit even if the old pin stands")
    parser.add_argument("-m", "--message", default="Pin the current plan", help="the commit's subject")
    parser.add_argument(
        "--no-fetch", action="store_true", help="use a clone of the plans as it was last fetched"
    )
    add_repo(parser)
    add_common(
        parser,
        "headbound repin && git push",
        {
            0: "the branch has a current pin, or this was a dry run",
            2: "there is no pin to move, or no step to move to",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    clone = Clone()
    work, saved, repo = Work(clone, "staged"), saved_pin(clone.git_dir), repo_name(args, clone)
    with open_plans(require_where(args, clone), clone, fresh=not args.no_fetch) as source:
        old = next((pin for pin in pins_of(work, source.changes) if isinstance(pin, Pin)), saved)
        if old is None:
            raise CommandError("no commit on this branch has a pin; begin with `headbound start CHANGE STEP`")
        then = source.pinned(old).manifest
        known = then or find_change(source.plan(old.change), source.changes, source.label, old.change)
        was = choose_step(steps_in(known, [repo]), old)
        if not (name := args.step or (was.name if was else old.step)):
            raise CommandError(f"the pin does not say which step of {old.change} this is; give --step")
        plan, manifest, step = open_step(source, old.change, name)
    if step.repo != repo:
        raise CommandError(
            f"step {step.name} belongs to {step.repo}, and this is {repo}; give another --step"
        )

    new = replace(old, commit=plan.commit, step=step.name, role=_role(plan, manifest, step, old.role))
    changed = (
        list(differences(then, manifest, step.name)) if then else [Difference("pin", old.commit, plan.commit)]
    )
    if was is None or was.name != step.name:
        changed = [
            Difference("step", old.step or "", step.name),
            *(each for each in changed if each.key != "step"),
        ]
    if new.role != old.role:
        changed.append(Difference("role version", old.role or "", new.role or ""))
    commit = None
    if (changed or args.force) and not args.dry_run:
        new = replace(new, workspace=saved.workspace, run=saved.run) if saved else new
        message = "\n".join([args.message, "", *trailers(new)])
        clone.git(
            "commit", "--quiet", "--allow-empty", "--only", "-m", message
        )  # --only leaves the index out
        commit = clone.git.commit("HEAD")
        if saved:
            save_pin(clone.git_dir, trailers(new))

    if args.json:
        print_json("repin", {"old": old, "new": new, "differences": changed, "commit": commit})
        return 0
    if changed:
        print(f"From {old.commit[:7]} to {plan.commit[:7]}, the plan changed for step {step.name}:")
        print("\n".join(f"  - {line(difference_line(each))}" for each in changed))
    else:
        print(
            f"The pin {old.commit[:7]} stands: the plan at {plan.commit[:7]} demands the same of {step.name}."
        )
    print(
        f"Commit {commit[:7]} has the new pin. Adapt the work, and push."
        if commit
        else "Nothing was committed."
    )
    return 0


def _role(plan: Plan, manifest: Manifest, step: Step, given: str | None) -> str | None:
    """The work was done as the given version, so that stays for as long as it is admitted."""
    role = plan.roles.get(step.role or "")
    if role is None:
        return given if step.role else None
    name, _, number = (given or "").partition("@")
    version = role.version(number) if name == step.role else None
    if not (version and version.admitted):
        version = assign(role, manifest.change_id, step.name)
    return f"{step.role}@{version.version}" if version else given
