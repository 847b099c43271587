"""Whether a pull request without a pin needs one."""

from bot.judge import findings as f
from bot.judge.claims import steps_of_pull
from bot.judge.progress import standing_merge
from bot.judge.scope import scope_approval
from bot.judge.snapshot import ChangeFacts, Plan, Pull, Snapshot, is_bot
from bot.judge.verdict import Hotfix, Outcome, ScopeApproved
from bot.plan.model import Manifest, Step
from bot.plan.pin import BadPin, NoChange, Pin, find_pin


def possible_claims(plan: Plan, pull: Pull, paths: tuple[str, ...]) -> list[tuple[Manifest, Step]]:
    """The steps that would need a pin of this pull request, unless they have merged."""
    if pull.author in plan.policy.exempt:
        return []
    return [
        (manifest, step)
        for manifest in changes_here(plan, pull)
        for step in steps_of_pull(manifest, pull)
        if not step.cleanup
        and (step.branch or pull.default_branch) == pull.target
        and (pull.author in manifest.agents or step.owns.select(paths))
    ]


def planners(plan: Plan) -> tuple[str, ...]:
    return plan.policy.planners or (f.ADMINISTRATORS,)


def members_of(snapshot: Snapshot, names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(
        login for name in names if name in snapshot.groups for login in snapshot.groups[name].members
    )


def scope_approvers(plan: Plan, pull: Pull, claims: list[tuple[Manifest, Step]]) -> tuple[str, ...]:
    """Who may lift a demand for a pin that no single change makes."""
    if claims:
        return tuple(dict.fromkeys(manifest.coordinator for manifest, _ in claims))
    return tuple(dict.fromkeys((*(each.coordinator for each in changes_here(plan, pull)), *planners(plan))))


def changes_here(plan: Plan, pull: Pull) -> list[Manifest]:
    named = (plan.open_changes.get(name, ()) for name in sorted({pull.repo, *pull.aliases}))
    return list({manifest.change_id: manifest for manifests in named for manifest in manifests}.values())


def _mentionable(snapshot: Snapshot, name: str) -> str:
    group = snapshot.groups.get(name)
    return f"{snapshot.pull.owner}/{name}" if group and group.is_team and "/" not in name else name


def judge_unpinned(plan: Plan, snapshot: Snapshot, out: Outcome) -> None:
    pull, paths = snapshot.pull, snapshot.diff.paths
    if pull.author in plan.policy.exempt:
        return
    possible = possible_claims(plan, pull, paths)
    claims = [
        (manifest, step)
        for manifest, step in possible
        if standing_merge(manifest, step, snapshot.changes.get(manifest.change_id, ChangeFacts()))[0] is None
    ]
    if isinstance(snapshot.pin, NoChange) and _may_hotfix(plan, pull, claims):
        coordinators = dict.fromkeys(
            (manifest.change_id, _mentionable(snapshot, manifest.coordinator)) for manifest, _ in claims
        )
        owned = sorted({path for _, step in claims for path in step.owns.select(paths)})
        out.notes.append(Hotfix(tuple(coordinators), tuple(owned)))
        return

    anyone = scope_approvers(plan, pull, possible)
    demands: list[tuple[f.Finding, tuple[str, ...]]] = []
    for manifest, step in claims:
        change, coordinator, owned = manifest.change_id, manifest.coordinator, step.owns.select(paths)
        finding = (
            f.TouchesOwnedPaths(change, step.name, coordinator, tuple(owned))
            if owned
            else f.AgentWithoutPin(change, step.name, coordinator)
        )
        demands.append((finding, (coordinator,)))
    # A pull request to the plan alone cannot carry a pin, so `block` does not ask it for one.
    if plan.policy.unplanned == "block" and not _only_plan(snapshot):
        demands.append((f.PolicyRequiresPin(), anyone))
    described = find_pin(pull.body, plan.manifests, has_subject=False) if snapshot.pin is None else None
    if isinstance(described, Pin):
        demands.insert(
            0, (f.PinOnlyInDescription(described.change, described.commit, described.step), anyone)
        )
    elif isinstance(described, NoChange) and demands and _may_hotfix(plan, pull, claims):
        demands.insert(0, (f.PinOnlyInDescription("none", None, None), anyone))
    elif isinstance(described, BadPin):
        out.findings.append(f.BadTrailer(described.line, described.reason))

    for demand, approvers in demands:
        if approval := scope_approval(plan, snapshot, members_of(snapshot, approvers)):
            out.notes.append(ScopeApproved(approval))
        else:
            out.findings.append(demand)


def _only_plan(snapshot: Snapshot) -> bool:
    return snapshot.proposal is not None and len(snapshot.proposal.paths) == len(snapshot.diff.paths)


def _may_hotfix(plan: Plan, pull: Pull, claims: list[tuple[Manifest, Step]]) -> bool:
    is_agent = not plan.policy.solo and any(pull.author in manifest.agents for manifest, _ in claims)
    return plan.policy.unplanned == "allow" and not is_bot(pull.author) and not is_agent
