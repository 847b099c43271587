"""A pull request to the plan: is it valid, whom does it disturb, and who must agree."""

from collections.abc import Iterator
from typing import Literal

from bot.judge import findings as f
from bot.judge.approvals import Votes, head_push
from bot.judge.claims import may_hold, step_of
from bot.judge.runs import admitted, deciding, passes
from bot.judge.snapshot import PENDING, Plan, Proposal, Snapshot
from bot.judge.unpinned import members_of, planners
from bot.judge.verdict import Exhibit, Outcome, PlanImpact, PlanWarning, RoleGateOpen, RoleGatePassed, Solo
from bot.plan.demands import differences
from bot.plan.model import Need
from bot.roles.gates import GateResult, review

Consent = tuple[tuple[str, ...], Literal["coordinator", "planners"], str]


def consents(plan: Plan, proposal: Proposal) -> Iterator[Consent]:
    """Who must agree, in which capacity, to what. It is the revision being replaced that names them."""
    for change in dict.fromkeys((*proposal.manifests, *proposal.decision_logs)):
        if current := plan.manifests.get(change):
            yield (current.coordinator,), "coordinator", change
        else:
            yield planners(plan), "planners", change
    for subject in (*proposal.roles, *proposal.other_files):
        yield planners(plan), "planners", subject


def role_gates(plan: Plan, proposal: Proposal) -> Iterator[tuple[str, GateResult]]:
    if proposal.errors:
        return
    carried = [(pull.pin.role or "").partition("@") for pull in proposal.open_work if not pull.outsider]
    for name, role in proposal.roles.items():
        in_use = {version for role_name, _, version in carried if role_name == name}
        yield from ((name, result) for result in review(plan.roles.get(name), role, in_use=in_use))


def judge_proposal(plan: Plan, snapshot: Snapshot, proposal: Proposal, out: Outcome) -> None:
    if proposal.errors:
        out.findings.append(f.PlanInvalid("proposed", proposal.errors))
    else:
        out.notes.extend(_impact(plan, proposal))
    out.notes.extend(PlanWarning(warning) for warning in proposal.warnings)
    for manifest in proposal.manifests.values():
        if manifest and not manifest.closed and manifest.coordinator not in snapshot.groups:
            out.findings.append(f.Unresolved("coordinator", manifest.coordinator))

    votes = Votes(snapshot, out)
    for names, role, subject in consents(plan, proposal):
        # Were a coordinator who has left the only one to agree, the manifest could never be mended.
        if not members_of(snapshot, names):
            names, role = (
                (planners(plan) if members_of(snapshot, planners(plan)) else (f.ADMINISTRATORS,)),
                "planners",
            )
        members = members_of(snapshot, names)
        if plan.policy.solo and not snapshot.pull.outsider:
            out.notes.append(Solo())
        elif not _written_by(snapshot, members):
            votes.require(1, members, f.OwnerApprovalMissing(", ".join(names), role, subject))
    for name, result in role_gates(plan, proposal):
        _judge_role_gate(plan, snapshot, votes, name, result, out)


def _written_by(snapshot: Snapshot, members: frozenset[str]) -> bool:
    """Authorship stands in for approval only while nobody else has pushed."""
    pushers = {push.by for push in snapshot.pushes if not push.only_updates}
    return head_push(snapshot) is not None and {snapshot.pull.author, *pushers} <= members


def _impact(plan: Plan, proposal: Proposal) -> Iterator[PlanImpact]:
    for pull in proposal.open_work:
        change = pull.pin.change
        current = plan.manifests.get(change)
        step = step_of(current, pull) if current and change in proposal.manifests else None
        if current and step and may_hold(pull.author, pull.outsider, step.agent):
            proposed = proposal.manifests[change]
            if proposed is None or proposed.closed:
                yield PlanImpact(change, step.name, pull, (), ended=True)
            else:
                yield PlanImpact(change, step.name, pull, differences(current, proposed, step.name))


def _judge_role_gate(
    plan: Plan, snapshot: Snapshot, votes: Votes, name: str, result: GateResult, out: Outcome
) -> None:
    role = f"{name}@{result.version}" if result.version else name
    found_before = len(out.findings)
    if result.outcome == "failed":
        out.findings.append(f.RoleGateFailed(role, result.gate, result.explanation))
        return
    if result.outcome == "needs_proof":
        _judge_role_proof(plan, snapshot, Need(result.needs), out)
    elif result.outcome == "needs_approval" and not plan.policy.solo:
        if owner := snapshot.groups.get(result.needs):
            votes.require(1, owner.members, f.OwnerApprovalMissing(result.needs, "permissions", role))
        else:
            out.findings.append(f.Unresolved("approver", result.needs))
    note = RoleGatePassed if len(out.findings) == found_before else RoleGateOpen
    out.notes.append(note(role, result.gate, result.explanation))


def _judge_role_proof(plan: Plan, snapshot: Snapshot, need: Need, out: Outcome) -> None:
    run = deciding(admitted(snapshot.evidence, plan.policy, snapshot.pull.author).get(need.name, ()), need)
    if run is None or run.result == PENDING:
        out.findings.append(f.ProofPending(need.name))
        out.exhibits.append(Exhibit("proof", need.name, "pending"))
    elif passes(run, need):
        out.exhibits.append(Exhibit("proof", need.name, "passed", run.commit, run.url))
    else:
        out.findings.append(f.ProofFailed(need.name, run.result, run.url))
        out.exhibits.append(Exhibit("proof", need.name, "failed", run.commit, run.url))
