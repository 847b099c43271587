"""Completes an open pull request's snapshot with what the plan demands of it, pinned or not."""

from msgspec.structs import replace

from bot.judge.claims import choose_step, steps_of_pull
from bot.judge.commands import ApproveScope
from bot.judge.findings import ADMINISTRATORS
from bot.judge.proposal import consents, role_gates
from bot.judge.scope import absent_names, plan_files
from bot.judge.snapshot import Pinned, Plan, Proposal, Snapshot
from bot.judge.unpinned import changes_here, planners, possible_claims, scope_approvers
from bot.plan.model import Step
from bot.plan.pin import NoChange, Pin
from bot.read import topics
from bot.read.change import ChangeReader
from bot.read.diffs import changes
from bot.read.evidence import read_evidence
from bot.read.history import Ahead
from bot.read.people import read_groups
from bot.read.plans import Plans, read_pin
from bot.read.proposal import read_proposal
from bot.read.pushes import mark_updates, read_pushes
from bot.read.reading import Context, Reading, with_new_commands
from bot.read.session import Node, Session, both, digest, every
from bot.read.step import read_step, wanted_by


async def _with_paths(session: Session, reading: Reading, snapshot: Snapshot, ahead: Ahead) -> Snapshot:
    # The commits that the head is ahead by fix the merge base, so a target that moves costs no new diff.
    commits = digest([commit.sha for commit in ahead.commits])
    found = await changes(
        session,
        reading.repo,
        ahead.tip,
        snapshot.pull.head,
        same_as=commits,
        at_least=reading.node["changedFiles"],
    )
    return replace(snapshot, diff=replace(snapshot.diff, merge_base=found.merge_base, paths=found.paths))


async def _with_pushes(context: Context, reading: Reading, snapshot: Snapshot) -> Snapshot:
    session, repo = context.session, reading.repo
    for review in snapshot.reviews:
        session.topics.update((topics.ACCESS, topics.access(review.by)))
    session.topics.add(topics.reviews(repo.id, snapshot.pull.number))
    pushes = await read_pushes(session, context.recorded, repo, reading.node, snapshot.reviews)
    return replace(
        snapshot, pushes=await mark_updates(session, repo, snapshot.diff.tip, pushes, snapshot.reviews)
    )


async def read_pinned(
    context: Context, reading: Reading, plans: Plans, snapshot: Snapshot, pin: Pin, ahead: Ahead
) -> Reading:
    session, pull = context.session, reading.pull
    pinned = await read_pin(session, plans, pin)
    manifest = plans.plan.manifests.get(pin.change)
    coordinators = (manifest.coordinator,) if manifest else ()
    log = await with_new_commands(context, reading, coordinators, manifest, not snapshot.pinned_at)
    snapshot = replace(snapshot, pinned=pinned, commands=log.commands)
    chosen = pinned.manifest and choose_step(steps_of_pull(pinned.manifest, pull), pin)
    step = manifest.step(chosen.name) if manifest and chosen and not manifest.closed else None
    if manifest is None or step is None or not pull.is_in(step.repo):
        return replace(reading, log=log, snapshot=snapshot)

    session.topics.update(topics.head(reading.repo.id, commit.sha) for commit in ahead.commits)
    if pin.workspace:
        session.topics.add(topics.workspace(pin.workspace))
    snapshot, pushed = await both(
        _with_paths(session, reading, snapshot, ahead), _with_pushes(context, reading, snapshot)
    )
    snapshot = replace(
        snapshot, pushes=pushed.pushes, pinned=_with_absent_names(pinned, step, reading.node, snapshot)
    )
    change = ChangeReader(session, context.recorded, plans, manifest)
    snapshot = await read_step(change, reading.repo, step, snapshot, reading.checks)
    reading = replace(reading, log=log, wanted=wanted_by(manifest, step, snapshot.diff.paths))
    return replace(reading, snapshot=await _with_proposal(context, reading, plans, snapshot))


def _with_absent_names(pinned: Pinned, step: Step, node: Node, snapshot: Snapshot) -> Pinned:
    present = {
        entry["name"] for each in node["commits"]["nodes"] for entry in each["commit"]["tree"]["entries"]
    }
    return replace(pinned, absent_names=absent_names(step, present, snapshot.diff.paths))


async def read_unpinned(
    context: Context, reading: Reading, plans: Plans, snapshot: Snapshot, ahead: Ahead
) -> Reading:
    session, pull, plan = context.session, reading.pull, plans.plan
    to_plans = reading.repo.id == plans.repo.id and pull.target == pull.default_branch
    if to_plans or (changes_here(plan, pull) and pull.author not in plan.policy.exempt):
        snapshot = await _with_paths(session, reading, snapshot, ahead)
    claims = possible_claims(plan, pull, snapshot.diff.paths)
    approvers = scope_approvers(plan, pull, claims)
    log = await with_new_commands(context, reading, approvers, None, snapshot.pin is not None)
    claimants = {manifest.change_id: (manifest, step.repo) for manifest, step in claims}
    facts = await every(
        ChangeReader(session, context.recorded, plans, manifest).pulls([name])
        for manifest, name in claimants.values()
    )
    snapshot = replace(snapshot, commands=log.commands, changes=dict(zip(claimants, facts, strict=True)))

    involved = {command.by for command in log.commands if isinstance(command, ApproveScope)}
    names = set(approvers if involved or (claims and isinstance(snapshot.pin, NoChange)) else ())
    groups = await read_groups(session, names, [plans.repo, reading.repo], involved)
    snapshot = await _with_proposal(context, reading, plans, replace(snapshot, groups=groups))
    return replace(reading, log=log, snapshot=snapshot)


async def _with_proposal(context: Context, reading: Reading, plans: Plans, snapshot: Snapshot) -> Snapshot:
    session, pull, plan = context.session, reading.pull, plans.plan
    paths = plan_files(plan, pull, snapshot.diff.paths)
    if not paths or pull.target != pull.default_branch:
        return snapshot
    proposal, snapshot = await both(
        read_proposal(session, context.recorded, plans, pull.head, paths),
        _with_pushes(context, reading, snapshot),
    )
    owners, proofs = _asked_by(plan, proposal)
    wanted = replace(reading.wanted, names=reading.wanted.names | proofs)
    involved = {
        pull.author,
        *(each.by for each in (*snapshot.reviews, *snapshot.commands)),
        *(push.by for push in snapshot.pushes if push.by),
    }
    evidence, groups = await both(
        read_evidence(session, reading.repo, reading.checks, wanted, plan.policy),
        read_groups(session, owners, [plans.repo], involved),
    )
    return replace(snapshot, proposal=proposal, evidence=evidence, groups=snapshot.groups | groups)


def _asked_by(plan: Plan, proposal: Proposal) -> tuple[set[str], frozenset[str]]:
    """The groups and the proofs that a pull request to the plan may need."""
    gates = [result for _, result in role_gates(plan, proposal)]
    owners = {
        ADMINISTRATORS,
        *planners(plan),
        *(name for names, _, _ in consents(plan, proposal) for name in names),
        *(manifest.coordinator for manifest in proposal.manifests.values() if manifest),
        *(result.needs for result in gates if result.outcome == "needs_approval"),
    }
    return owners, frozenset(result.needs for result in gates if result.outcome == "needs_proof")
