"""The proof gate: the outcome that the plan asks for, shown by a check on the head or by a receipt."""

from collections.abc import Set

from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.checks import Record
from bot.judge.combination import moved, newest_current, receipts_for
from bot.judge.receipts import Receipt
from bot.judge.runs import ACTIONS, admitted, deciding, passes
from bot.judge.snapshot import PENDING, Run
from bot.judge.verdict import Exhibit, Outcome
from bot.plan.model import Need


def own_proofs(record: Record) -> list[Need]:
    """The step's list or, without one, those of the change's proofs that report on its head."""
    case = record.case
    if case.step.proof is not None:
        return list(case.step.proof)
    return [need for need in case.manifest.proof if _reports_here(record, need)]


def _reports_here(record: Record, need: Need) -> bool:
    case = record.case
    if not need.with_steps and need.name in record.earlier[0]:
        return True
    return bool(_current(case, need, {case.step.name, *need.with_steps}))


def judge_proofs(record: Record, out: Outcome) -> None:
    case = record.case
    needs = own_proofs(record)
    for need in needs:
        judge_proof(record, need, out)
    if case.step != case.manifest.last_step:
        return
    for need in case.manifest.proof:
        if any(own.name == need.name and set(own.with_steps) >= set(need.with_steps) for own in needs):
            continue
        if _reports_here(record, need):
            judge_proof(record, need, out)
        else:
            _judge_anywhere(record, need, out)


def judge_proof(record: Record, need: Need, out: Outcome) -> None:
    case = record.case
    steps = {case.step.name, *need.with_steps}
    run = None
    if not need.with_steps:
        record.note_ignored(need, out)
        run = record.result(need)
        if run and passes(run, need) and (overspent := record.overspent(need)):
            out.findings.append(overspent)
    _conclude(record, need, run, steps, f.ProofPending(need.name, need.with_steps), out)


def _judge_anywhere(record: Record, need: Need, out: Outcome) -> None:
    record.note_ignored(need, out)
    runs = [] if need.with_steps else _on_other_steps(record.case, need)
    passed = runs[0] if runs and all(passes(run, need) for run in runs) else None
    missing = f.ProofPending(need.name, need.with_steps, anywhere=True)
    _conclude(record, need, passed, set(need.with_steps), missing, out)
    failed = next((run for run in runs if run.result != PENDING and not passes(run, need)), None)
    if failed and out.findings and out.findings[-1] is missing:
        out.findings[-1] = replace(missing, failed_elsewhere=failed)


def _on_other_steps(case: Case, need: Need) -> list[Run]:
    runs = []
    for name, progress in case.progress.items():
        pull, evidence = progress.merged or progress.holder, case.facts.evidence.get(name)
        if name != case.step.name and pull and evidence and evidence.commit == pull.head:
            runs.append(deciding(admitted(evidence, case.plan.policy, pull.author).get(need.name, ()), need))
    return [run for run in runs if run]


def _eligible(case: Case) -> list[Receipt]:
    author = case.snapshot.pull.author
    return [receipt for receipt in case.facts.receipts if receipt.by != author or author == ACTIONS]


def _current(case: Case, need: Need, steps: Set[str]) -> list[Receipt]:
    receipts = (receipt for receipt in _eligible(case) if receipt.at > case.snapshot.pinned_at)
    return newest_current(case.manifest, receipts, need.name, steps, case.commits)


def _conclude(
    record: Record, need: Need, run: Run | None, steps: Set[str], missing: f.ProofPending, out: Outcome
) -> None:
    """A check and a receipt are each enough, but neither outweighs the other's failure."""
    case, name, head = record.case, need.name, record.case.snapshot.pull.head
    receipts = _current(case, need, steps)
    refuting = next((receipt for receipt in receipts if not receipt.passed), None)
    older = receipts_for(case.manifest, _eligible(case), name, steps)
    finding: f.Finding | None = None
    if run and run.result != PENDING and not passes(run, need):
        finding, exhibit = (
            f.ProofFailed(name, run.result, run.url),
            Exhibit("proof", name, "failed", run.commit, run.url),
        )
    elif refuting:
        finding, exhibit = (
            f.ProofFailed(name, "failure", refuting.url),
            Exhibit("proof", name, "failed", head, refuting.url),
        )
    elif run and run.result == PENDING:
        finding, exhibit = missing, Exhibit("proof", name, "pending")
    elif run:
        exhibit = Exhibit("proof", name, "passed", run.commit, run.url)
    elif receipts:
        exhibit = Exhibit("proof", name, "passed", head, receipts[-1].url)
    elif older and record.evidence.commit == head:
        revision = older[-1].statement.contract_revision
        other_revision = None if revision == case.manifest.contract_revision else revision
        finding = f.StaleReceipt(name, moved(older[-1], case.commits), other_revision, older[-1].url)
        exhibit = Exhibit(
            "proof", name, "stale", older[-1].statement.commits.get(case.step.name), older[-1].url
        )
    elif not need.with_steps and (stale := record.stale(need)):
        finding, exhibit = (
            f.StaleProof(name, stale.commit),
            Exhibit("proof", name, "stale", stale.commit, stale.url),
        )
    else:
        finding, exhibit = missing, Exhibit("proof", name, "pending")
    out.exhibits.append(exhibit)
    if finding:
        out.findings.append(finding)
