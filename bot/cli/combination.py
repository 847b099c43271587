"""`headbound combination`: the exact commits that a pipeline must build."""

import argparse
import asyncio

from msgspec import Struct

from bot.cli.common import CommandError, one_line, print_json
from bot.cli.options import add_common, clone_here, github_location, plainly
from bot.github.client import user_client
from bot.judge.attestation import Target, targets
from bot.judge.combination import newest_current
from bot.judge.progress import Progress, current_commits, live_since, progress_of
from bot.judge.snapshot import ChangeFacts
from bot.local.online import change_reader, new_session, require_plans, whole_change
from bot.plan.document import quote, suggest
from bot.plan.location import Location
from bot.plan.model import Manifest

NOT_READY = 3


class StepCommit(Struct, frozen=True):
    name: str
    repository: str
    commit: str | None
    state: str
    pull: str | None


class Proof(Struct, frozen=True):
    name: str
    kind: str
    steps: tuple[str, ...]
    waits_for: tuple[str, ...]  # steps with no commit or, where it must follow one, no deployment
    receipt: str | None  # passed or failed, where one counts


class Combination(Struct, frozen=True):
    change: str
    proof: str | None
    contract_revision: str
    plan_commit: str
    ready: bool
    commits: dict[str, str]
    steps: list[StepCommit]
    proofs: list[Proof]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", metavar="CHANGE")
    parser.add_argument(
        "--proof", metavar="NAME", help="only the steps that a receipt for this proof must name"
    )
    add_common(
        parser,
        "headbound combination invoice-currency-v2 --proof staging-invoice-flow --json > built.json",
        {
            0: "the commits were printed",
            2: "the change or proof is unknown, or a repository cannot be read",
            NOT_READY: "there is nothing to build yet: a step has no commit, or is not deployed",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    found = asyncio.run(_read(github_location(args, clone_here()), args.change, args.proof))
    if args.json:
        print_json("combination", found)
    else:
        _show(found)
    return 0 if found.ready else NOT_READY


def targets_named(manifest: Manifest, proof: str) -> list[Target]:
    known = targets(manifest)
    if named := [target for target in known if target.proof == proof]:
        return named
    advice = (
        suggest(proof, dict.fromkeys(target.proof for target in known)) or "; add it to the manifest first"
    )
    raise CommandError(f"change {manifest.change_id} has no proof {quote(proof)}{advice}")


async def _read(location: Location, change: str, proof: str | None) -> Combination:
    async with user_client() as github:
        session = new_session(github)
        reader = change_reader(session, await require_plans(session, location), change)
        manifest = reader.manifest
        wanted = (
            targets_named(manifest, proof)
            if proof
            else [each for each in targets(manifest) if each.kind != "plain"]
        )
        facts = await whole_change(reader)
    progress = progress_of(manifest, facts)
    proofs = [_proof(manifest, facts, progress, target) for target in wanted]
    commits, names = current_commits(progress), list(progress)
    if proof:
        ready = [each for each in proofs if not each.waits_for]
        names = [name for name in progress if any(name in each.steps for each in ready or proofs)]
        commits = {name: commits[name] for name in names if ready}
    steps = []
    for step in map(progress.__getitem__, names):
        repo, pull = reader.repos[step.repo], step.merged or step.holder
        steps.append(
            StepCommit(
                step.name, f"{repo.owner}/{repo.name}", step.commit, step.state, pull.url if pull else None
            )
        )
    return Combination(
        change,
        proof,
        manifest.contract_revision,
        reader.plans.plan.commit,
        bool(commits),
        commits,
        steps,
        proofs,
    )


def _proof(manifest: Manifest, facts: ChangeFacts, progress: Progress, target: Target) -> Proof:
    commits = current_commits(progress)
    since = {
        step.name: live_since(step, progress[step.name]) if target.after_deployment else 0.0
        for step in manifest.steps
        if step.name in target.steps
    }
    waits_for = tuple(name for name, at in since.items() if at is None or name not in commits)
    receipts = newest_current(manifest, facts.receipts, target.proof, set(target.steps), commits)
    timely = all(at is not None and each.at > at for each in receipts for at in since.values())
    result = (
        "failed" if not all(each.passed for each in receipts) else "passed" if receipts and timely else None
    )
    return Proof(target.proof, target.kind, target.steps, waits_for, result)


def _show(found: Combination) -> None:
    print(one_line(f"{found.change}, contract revision {found.contract_revision}"))
    width = max(len(step.name) for step in found.steps)
    for step in found.steps:
        print(
            f"  {step.name:<{width}}  {step.commit or 'no commit yet':<40}  {step.repository} ({step.state})"
        )
    for proof in found.proofs:
        state = (
            f"waits for {', '.join(proof.waits_for)}"
            if proof.waits_for
            else proof.receipt or "no receipt yet"
        )
        print(one_line(f"Proof {proof.name} ({proof.kind}) on {', '.join(proof.steps)}: {state}"))
