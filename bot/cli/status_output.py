"""What `headbound status` prints."""

from collections.abc import Sequence

import msgspec

from bot.cli.common import one_line, paint, print_json, wants_colour
from bot.local.standing import ChangeStanding, PullStanding, StepStanding
from bot.render import terminal
from bot.render.debt import open_debt
from bot.render.explanation import as_json
from bot.render.text import Text, plain, short


def show_pull(pull: PullStanding, notes: Sequence[str], in_json: bool) -> None:
    told, posted = pull.explanation, pull.posted
    if told and posted and not posted.description.startswith(f"{told.verdict}:"):
        notes = [
            *notes,
            f"GitHub goes by the posted status, which says: {posted.description}. The App may not have caught up, "
            "or it knows of a command whose comment has since been edited or deleted.",
        ]
    if in_json:
        print_json("status", _pull_json(pull) | {"caveats": notes})
        return
    print(one_line(f"{pull.name} {pull.url}"))
    print(
        terminal.render(told, wants_colour())
        if told
        else f"{paint(pull.state, 'bold')}: at head {short(pull.head)}"
    )
    for note in notes:
        print(f"\nNote: {one_line(note)}")


def _pull_json(pull: PullStanding) -> dict[str, object]:
    told, name = pull.explanation, pull.name
    about = {"repository": f"{name.owner}/{name.repo}", "number": name.number, "url": pull.url}
    verdict = {key: value for key, value in as_json(told).items() if key != "schema"} if told else {}
    return {
        "pull": about | {"state": pull.state, "head": pull.head},
        "verdict": None,
        **verdict,
        "needs_agent": bool(told and told.needs_agent),
        "posted": pull.posted and msgspec.structs.asdict(pull.posted),
    }


def show_change(change: ChangeStanding, in_json: bool) -> None:
    manifest = change.manifest
    debt = open_debt(manifest, [step.progress for step in change.steps])
    if in_json:
        about = {"change": manifest.change_id, "state": change.state, "plan_commit": change.plan_commit}
        about |= {"contract_revision": manifest.contract_revision, "coordinator": manifest.coordinator}
        steps = [_step_json(step) for step in change.steps]
        print_json("change", about | {"steps": steps, "debt": list(map(plain, debt))})
        return
    print(f"{paint(manifest.change_id, 'bold')}: {change.state}")
    print(
        one_line(
            f"  contract revision {manifest.contract_revision}, plan {short(change.plan_commit)}, coordinator {manifest.coordinator}"
        )
    )
    rows = [("Step", "State", "Pull request", "Commit", "Verdict"), *map(_row, change.steps)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
    for step in change.steps:
        if remarks := _remarks(step):
            print(
                f"\n{paint(step.progress.name, 'bold')}",
                *(f"  {one_line(each)}" for each in remarks),
                sep="\n",
            )
    _show_debt(debt)


def _show_debt(debt: Sequence[Text]) -> None:
    if debt:
        print(f"\n{paint('Open debt', 'bold')}", *(f"  - {terminal.line(each)}" for each in debt), sep="\n")


def _row(step: StepStanding) -> tuple[str, ...]:
    progress, verdict = step.progress, step.pull and step.pull.verdict
    pull = progress.holder or progress.merged
    return (
        progress.name,
        progress.state,
        f"{pull.repo}#{pull.number}" if pull else "-",
        short(pull.head) if pull else "-",
        verdict.name if verdict else "undecided" if step.unread else "-",
    )


def _remarks(step: StepStanding) -> list[str]:
    progress, told, remarks = step.progress, step.pull and step.pull.explanation, []
    if told:
        remarks.append(plain(told.headline))
        for action in (item.action for item in told.findings[:1]):
            remarks.append(f"Next ({plain(action.actor.label)}): {plain(action.text)}")
            remarks += [f"    {action.command}"] if action.command else []
    if step.unread:
        remarks.append(f"Not judged: {step.unread}")
    if progress.taken_back == "reverted":
        remarks.append(f"Its merge was undone by {short(progress.taken_back_by) or 'a force-push'}")
    elif progress.taken_back:
        remarks.append(
            f"It merged under contract revision {progress.taken_back_by}, which `carried` does not list"
        )
    if progress.bypassed:
        remarks.append("It merged without a green status")
    if failed := progress.failed_deployment:
        remarks.append(f"Its deployment to {failed.environment} failed {failed.url}".strip())
    return remarks


def _step_json(step: StepStanding) -> dict[str, object]:
    progress = step.progress
    return {
        "name": progress.name,
        "repository": progress.repo,
        "state": progress.state,
        "after": progress.after,
        "cleanup": progress.cleanup,
        "commit": progress.commit,
        "merged": progress.merged and progress.merged.url,
        "bypassed": progress.bypassed,
        "taken_back": progress.taken_back,
        "deployment_failed": progress.failed_deployment is not None,
        "open": step.pull and _pull_json(step.pull),
        "unread": step.unread,
    }
