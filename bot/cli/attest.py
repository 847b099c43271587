"""`headbound attest`: records from CI that a proof passed or failed for the commits that were built."""

import argparse
import asyncio
import os
from contextlib import AsyncExitStack

from bot.cli.attest_input import Built, read_built
from bot.cli.combination import targets_named
from bot.cli.common import CommandError, one_line, print_json
from bot.cli.options import add_common, clone_here, github_location, plainly, warn
from bot.github.client import user_client
from bot.github.errors import GitHubError, NotFound, Refused
from bot.judge.progress import current_commits, progress_of
from bot.judge.receipts import CHECK_NAME, SCHEMA, Statement, write_statement
from bot.local.online import change_reader, new_session, require_plans
from bot.local.plans import find_step
from bot.plan.document import quote
from bot.plan.location import Location
from bot.plan.model import Manifest, Step
from bot.plan.pin import Pin, find_pin
from bot.read.change import ChangeReader
from bot.read.history import look_up
from bot.read.plans import Plans, manifest_revisions
from bot.read.repos import Repo, read_repo
from bot.read.session import Session, every

READ_TOKEN = "HEADBOUND_READ_TOKEN"
RESULTS = {"passed": "success", "success": "success", "failed": "failure", "failure": "failure"}
IGNORED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", metavar="CHANGE")
    parser.add_argument("proof", metavar="PROOF", help="a name under `proof`, `observe` or `remove_after`")
    parser.add_argument("commits", nargs="*", metavar="STEP=COMMIT", help="what was built")
    parser.add_argument(
        "--result", required=True, choices=RESULTS, help="success and failure are a job's words for the same"
    )
    parser.add_argument(
        "--from",
        dest="built",
        metavar="FILE",
        help="what was built, as `combination --json` printed it; - reads it",
    )
    parser.add_argument(
        "--contract-revision", metavar="REVISION", help="what was built; needed with STEP=COMMIT"
    )
    parser.add_argument("--environment", help="where it ran; the newest receipt from each must pass")
    parser.add_argument(
        "--repo", metavar="OWNER/REPO", help="the workflow's repository (default: GITHUB_REPOSITORY)"
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="verify everything, and write nothing")
    add_common(
        parser,
        "headbound attest invoice-currency-v2 staging-invoice-flow --from built.json --result passed\n\n"
        "GH_TOKEN or GITHUB_TOKEN is the workflow's own, with `checks: write`. It sees no other private\n"
        f"repository, so set {READ_TOKEN} to a token with `contents: read` on the plans and the steps.",
        {
            0: "the receipt was written, whichever result it has",
            IGNORED: "it was written by an App that the policy does not trust, so it is ignored",
            2: "it was refused, or GitHub failed",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    built = read_built(args)
    owner, _, name = (args.repo or os.environ.get("GITHUB_REPOSITORY", "")).lower().partition("/")
    if not (owner and name):
        raise CommandError("this is no workflow run; set GITHUB_REPOSITORY, or give --repo OWNER/REPO")
    return asyncio.run(_attest(args, built, github_location(args, clone_here(), owner), owner, name))


async def _attest(args: argparse.Namespace, built: Built, location: Location, owner: str, name: str) -> int:
    async with AsyncExitStack() as stack:
        ours = theirs = new_session(await stack.enter_async_context(user_client()))
        if token := os.environ.get(READ_TOKEN, "").strip():
            theirs = new_session(await stack.enter_async_context(user_client(token)))
        home = await read_repo(ours, owner, name)
        if home is None:
            raise CommandError(f"the token cannot read {owner}/{name}; use that repository's workflow token")
        if owner != location.owner:
            raise CommandError(
                f"receipts for the plans of {location.owner} cannot come from {owner}; attest from there"
            )
        session, _ = await _reach(ours, theirs, owner, location.repo, "the plans")
        plans = await require_plans(session, location)
        reader = change_reader(theirs, plans, built.change)
        steps = _checked_steps(reader.manifest, built, args.proof)
        found = await every(_verify(ours, theirs, owner, step, built) for step in steps)
        statement = Statement(
            schema=SCHEMA,
            change=built.change,
            proof=args.proof,
            contract_revision=reader.manifest.contract_revision,
            commits={step.name: commit for step, (_, commit, _) in zip(steps, found, strict=True)},
            environment=args.environment or None,
            roles={step.name: role for step, (_, _, role) in zip(steps, found, strict=True) if role},
        )
        here = [
            (step.repo, commit)
            for step, (repo, commit, _) in zip(steps, found, strict=True)
            if repo.id == home.id
        ]
        anchor = await _anchor(session, plans, built.change, home, here)
        url, by = (
            (None, None)
            if args.dry_run
            else await _write(ours, home, anchor, statement, RESULTS[args.result])
        )
        outdated = await _outdated(reader, statement)

    for step, now in outdated.items():
        warn(
            f"this receipt does not count while step {step} is at {now[:7] if now else 'no pull request'}; it names {statement.commits[step][:7]}"
        )
    result = "passed" if RESULTS[args.result] == "success" else "failed"
    if args.json:
        place = {"repository": f"{home.owner}/{home.name}", "anchor": anchor, "url": url}
        print_json("attest", {"written": not args.dry_run, "result": result, **place, "receipt": statement})
    else:
        print(
            one_line(
                f"{'Would record' if args.dry_run else 'Recorded'} that {args.proof} {result}, on {home.name}@{anchor[:7]}: {url or ''}"
            ).rstrip(": ")
        )
        print("\n".join(f"  {step} {commit}" for step, commit in statement.commits.items()))
    if by and by not in plans.plan.policy.evidence_apps:
        raise CommandError(
            f"the receipt is ignored, since `evidence_from` does not trust {by}; use the workflow's own token",
            IGNORED,
        )
    return 0


def _checked_steps(manifest: Manifest, built: Built, proof: str) -> list[Step]:
    if manifest.closed:
        raise CommandError(
            f"change {manifest.change_id} is closed, so no receipt can count; there is nothing to attest"
        )
    named = {find_step(manifest, name).name for name in built.commits}
    lacking = min(
        ([step for step in each.steps if step not in named] for each in targets_named(manifest, proof)),
        key=len,
    )
    if lacking:
        raise CommandError(
            f"a receipt for {proof} must also name {', '.join(lacking)}; build and name each step that it covers"
        )
    if (
        built.contract_revision.lower() if manifest.contract else built.contract_revision
    ) != manifest.contract_revision:
        raise CommandError(
            f"contract revision {quote(built.contract_revision)} was built, and the plan's is "
            f"{quote(manifest.contract_revision)}; build the current combination"
        )
    return [step for step in manifest.steps if step.name in named]


async def _reach(ours: Session, theirs: Session, owner: str, name: str, what: str) -> tuple[Session, Repo]:
    for session in (ours, theirs):
        if repo := await read_repo(session, owner, name):
            return session, repo
    cause = (
        "a workflow's token sees no other private repository"
        if ours is theirs
        else "neither token can read it"
    )
    raise CommandError(
        f"cannot verify {what} in {owner}/{name}, as {cause}; set {READ_TOKEN} to a token with `contents: read` there"
    )


async def _verify(
    ours: Session, theirs: Session, owner: str, step: Step, built: Built
) -> tuple[Repo, str, str | None]:
    """The step's repository, its whole commit id, and the role version that its pin names."""
    session, repo = await _reach(ours, theirs, owner, step.repo, f"the commit of {step.name}")
    given = built.commits[step.name].lower()
    commit = await look_up(session, repo, given)
    if commit is None:
        raise CommandError(
            f"commit {given} of step {step.name} does not exist in {owner}/{repo.name}; name the pull request's head"
        )
    if step.role is None:
        return repo, commit, None
    recent = await session.github.get(
        "/repos/{owner}/{repo}/commits{?sha,per_page}", sha=commit, per_page=100, **repo.at
    )
    pins = (find_pin(each["commit"]["message"], ()) for each in recent)
    own = (
        pin
        for pin in pins
        if isinstance(pin, Pin) and pin.change == built.change and pin.step in (None, step.name)
    )
    return repo, commit, next((pin.role for pin in own), None)


async def _anchor(
    session: Session, plans: Plans, change: str, home: Repo, here: list[tuple[str, str]]
) -> str:
    """The commit on which the gate looks for it. `here` has the plan's name and the commit of each step at home."""
    sources = plans.plan.policy.receipts_from
    sources = (plans.repo.name,) if sources is None else sources
    if home.id == plans.repo.id and home.name in sources:
        return (await manifest_revisions(session, plans, change))[0].commit
    if not {home.name, *(name for name, _ in here)} & set(sources):
        raise CommandError(
            f"receipts from {home.name} do not count; attest from {' or '.join(sources) or 'a trusted repository'}, "
            f"or add {home.name} to the policy's `receipts_from`"
        )
    if not here:
        raise CommandError(
            f"a receipt from {home.name} goes on the commit of its own step; name that step too"
        )
    return here[-1][1]


async def _write(
    session: Session, home: Repo, anchor: str, statement: Statement, conclusion: str
) -> tuple[str, str]:
    """The receipt's address, and the App that GitHub takes for its author."""
    summary = "\n".join(f"- `{step}` at `{commit}`" for step, commit in statement.commits.items())
    output = {
        "title": f"{statement.proof[:100]} for {statement.change}",
        "summary": summary,
        "text": write_statement(statement),
    }
    body = {
        "name": CHECK_NAME,
        "head_sha": anchor,
        "status": "completed",
        "conclusion": conclusion,
        "output": output,
    }
    try:
        # Written twice, it says the same thing twice.
        written = await session.github.post(
            "/repos/{owner}/{repo}/check-runs", body, repeatable=True, **home.at
        )
    except (Refused, NotFound) as refusal:
        raise CommandError(
            f"GitHub refused the receipt ({refusal}); use the workflow's own token, with `permissions: checks: write`"
        ) from None
    return written["html_url"], written["app"]["slug"].lower()


async def _outdated(reader: ChangeReader, statement: Statement) -> dict[str, str | None]:
    """Steps that are at another commit. Only advice, so a token that cannot read pull requests goes without."""
    try:
        facts = await reader.pulls()
    except GitHubError:
        return {}
    current = current_commits(progress_of(reader.manifest, facts))
    return {
        step: current.get(step)
        for step, commit in statement.commits.items()
        if step in facts.steps and current.get(step) != commit
    }
