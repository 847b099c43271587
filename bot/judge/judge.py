"""`judge`: the one judgement behind the server, the local check, the merge queue and the train."""

from difflib import get_close_matches
from typing import get_args

from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.approvals import judge_reviews
from bot.judge.case import Case
from bot.judge.checks import Record, judge_checks
from bot.judge.claims import choose_step, steps_of_pull
from bot.judge.isolation import judge_isolation, judge_role
from bot.judge.progress import is_finished, progress_of, refine, verified_state
from bot.judge.proofs import judge_proofs
from bot.judge.proposal import judge_proposal
from bot.judge.scope import judge_scope
from bot.judge.sequence import judge_sequence
from bot.judge.snapshot import ChangeFacts, Evidence, Plan, Snapshot
from bot.judge.timing import judge_base, judge_turn, judge_waits
from bot.judge.unpinned import judge_unpinned
from bot.judge.verdict import DecisionApplies, IgnoredReceipt, Outcome, Verdict, by_precedence
from bot.plan.demands import differences
from bot.plan.pin import BadPin, Pin

ALL_GATES: tuple[f.Gate, ...] = get_args(f.Gate)
LOCAL_GATES: tuple[f.Gate, ...] = ("plan", "scope", "base")


def judge(plan: Plan | None, snapshot: Snapshot) -> Verdict:
    """Lists every finding. `plan` is None where no coordinating repository is visible."""
    out = Outcome()
    pin, pull = snapshot.pin, snapshot.pull
    verdict = Verdict(pull=pull, commit=pull.head, gates=("plan",))
    if plan:
        verdict = replace(
            verdict, plan_commit=plan.commit, plan_url=plan.url, discreet=pull.public and plan.private
        )

    if isinstance(pin, BadPin):
        out.findings.append(f.BadTrailer(pin.line, pin.reason))
    elif isinstance(pin, Pin):
        verdict = replace(verdict, kind="pinned", pin=pin)
        if case := open_case(plan, snapshot, pin, out):
            verdict = _judge_case(case, verdict, out)
    elif plan:
        judge_unpinned(plan, snapshot, out)
        judge_waits(snapshot, out)
        if snapshot.proposal:
            judge_proposal(plan, snapshot, snapshot.proposal, out)
            verdict = replace(verdict, kind="plan", gates=("plan", "review"))
    if snapshot.local and not out.findings:
        out.findings.append(f.NeedsGitHub())
    return conclude(verdict, out)


def conclude(verdict: Verdict, out: Outcome) -> Verdict:
    judged = {*verdict.gates, *(each.gate for each in out.findings), *(each.gate for each in out.exhibits)}
    verdict = replace(
        verdict,
        findings=by_precedence(out.findings),
        notes=tuple(dict.fromkeys(out.notes)),
        exhibits=tuple(dict.fromkeys(out.exhibits)),
        gates=tuple(gate for gate in ALL_GATES if gate in judged),
    )
    state, own = verified_state(verdict), verdict.step and verdict.step.name
    return replace(
        verdict, steps=tuple(refine(step, state if step.name == own else None) for step in verdict.steps)
    )


def open_case(plan: Plan | None, snapshot: Snapshot, pin: Pin, out: Outcome) -> Case | None:
    """The plan gate. Returns None only after adding a finding."""
    found = _find_case(plan, snapshot, pin)
    if isinstance(found, f.Finding):
        out.findings.append(found)
        return None
    manifest, pinned = found.manifest, snapshot.pinned
    if pinned.manifest and (changed := differences(pinned.manifest, manifest, found.step.name)):
        out.findings.append(f.PlanChanged(changed))
    if is_finished(found.progress):
        out.findings.append(f.ChangeEnded("finished"))
    if not snapshot.local and manifest.coordinator not in snapshot.groups:
        out.findings.append(f.Unresolved("coordinator", manifest.coordinator))
    if not pinned.contract_found:
        out.findings.append(f.Unresolved("contract_revision", manifest.contract_revision))
    out.findings.extend(f.Unresolved("repository", name) for name in found.facts.unreadable)
    return found


def _find_case(plan: Plan | None, snapshot: Snapshot, pin: Pin) -> Case | f.Finding:
    pinned = snapshot.pinned
    if plan is None:
        return f.NoPlansRepository()
    if pinned.commit is None:
        return f.PinNotOnDefaultBranch(pin.commit)
    if pinned.problems:
        return f.PlanInvalid("pinned", pinned.problems)
    if pinned.manifest is None:
        return f.ManifestMissing(
            pin.change, next(iter(get_close_matches(pin.change, plan.manifests, 1)), None)
        )
    choices = steps_of_pull(pinned.manifest, snapshot.pull)
    pinned_step = choose_step(choices, pin)
    if pinned_step is None:
        return f.StepUnknown(pin.step, tuple(step.name for step in choices))
    if plan.policy_problems:
        return f.PlanInvalid("policy", plan.policy_problems)
    if pin.change in plan.broken:
        return f.PlanInvalid("current", plan.broken[pin.change])
    manifest = plan.manifests.get(pin.change)
    if manifest is None or manifest.closed:
        return f.ChangeEnded("closed" if manifest else "deleted")
    step = manifest.step(pinned_step.name)
    if step is None or not snapshot.pull.is_in(step.repo):
        return f.PlanChanged(differences(pinned.manifest, manifest, pinned_step.name))
    facts = snapshot.changes.get(pin.change, ChangeFacts())
    return Case(plan, snapshot, pin, manifest, step, facts, progress_of(manifest, facts))


def _judge_case(case: Case, verdict: Verdict, out: Outcome) -> Verdict:
    """A stale pin is judged against the current plan too, so that one push can fix all."""
    snapshot = case.snapshot
    judge_role(case, out)
    judge_scope(case, out)
    if not snapshot.local:
        on_head = (
            snapshot.evidence
            if snapshot.evidence.commit == snapshot.pull.head
            else Evidence(snapshot.pull.head)
        )
        record = Record(case, on_head, snapshot.earlier)
        judge_isolation(case, out)
        judge_turn(case, out)
        judge_checks(record, out)
        judge_reviews(case, out)
        judge_proofs(record, out)
        judge_sequence(case, out)
        if snapshot.proposal and not any(each.verdict == "scope_drift" for each in out.findings):
            # One change's coordinator may allow its scope, but cannot speak for the rest of the plan.
            judge_proposal(case.plan, snapshot, snapshot.proposal, out)
    judge_base(case, out)
    out.notes.extend(IgnoredReceipt(bad.reason, bad.url) for bad in case.facts.bad_receipts)
    out.notes.extend(
        DecisionApplies(entry)
        for entry in case.plan.decision_logs.get(case.pin.change, ())
        if entry.affected_artifact.select(snapshot.diff.paths)
    )
    return replace(
        verdict,
        manifest=case.manifest,
        step=case.step,
        steps=tuple(case.progress.values()),
        gates=LOCAL_GATES if snapshot.local else ALL_GATES,
    )
