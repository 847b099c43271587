"""The checks gate: what CI said about this very commit."""

from typing import Literal

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.runs import (
    TRANSIENT,
    admitted,
    deciding,
    histories,
    is_ours,
    objection,
    passes,
    trusted_logins,
)
from bot.judge.snapshot import PENDING, Evidence, Run, WorkflowRun, began
from bot.judge.verdict import Exhibit, IgnoredEvidence, Outcome
from bot.plan.model import Manifest, Need, Step

# Where a step lists no checks, a job that had nothing to do has not failed.
_IDLE = ("skipped", "neutral")


def listed_checks(step: Step, paths: tuple[str, ...]) -> list[Need]:
    needs = {need.name: need for need in step.checks or ()}
    for generated in step.generated:
        if generated.check not in needs and generated.paths.select(paths):
            needs[generated.check] = Need(generated.check)
    return list(needs.values())


def possible_proofs(manifest: Manifest, step: Step) -> tuple[Need, ...]:
    if step.proof is None:
        return manifest.proof
    return step.proof + (manifest.proof if step == manifest.last_step else ())


class Record:
    """The admitted evidence on one commit, and on those before it."""

    def __init__(self, case: Case, evidence: Evidence, earlier: tuple[Evidence, ...]) -> None:
        self.case, self.evidence = case, evidence
        policy, author, since = case.plan.policy, case.snapshot.pull.author, case.snapshot.pinned_at
        on_commit = admitted(evidence, policy, author)
        self.runs = {
            name: kept for name, runs in on_commit.items() if (kept := [r for r in runs if began(r) > since])
        }
        self.earlier = [on_commit, *(admitted(each, policy, author) for each in earlier)]

    def result(self, need: Need) -> Run | None:
        return deciding(self.runs.get(need.name, ()), need)

    def stale(self, need: Need) -> Run | None:
        return next((deciding(runs[need.name], need) for runs in self.earlier if need.name in runs), None)

    def last_good(self, need: Need) -> str | None:
        results = (deciding(runs.get(need.name, ()), need) for runs in self.earlier[1:])
        return next((run.commit for run in results if run and passes(run, need)), None)

    def note_ignored(self, need: Need, out: Outcome) -> None:
        policy, author = self.case.plan.policy, self.case.snapshot.pull.author
        for run in self.evidence.runs:
            if run.name == need.name and (reason := objection(run, policy, author)):
                out.notes.append(IgnoredEvidence(run.name, run.by, reason))

    def overspent(self, need: Need) -> f.RetriesExceeded | None:
        retry = self.case.manifest.retry
        if retry is None:
            return None
        budgets: dict[Literal["transient", "semantic"], int | None] = {
            "semantic": retry.semantic,
            "transient": retry.transient,
        }
        for history in histories(self.runs.get(need.name, ())):
            failures = [
                failure
                for attempt in history[:-1]
                if (
                    failure := next(
                        (r for r in attempt if r.result not in (PENDING, "success", *_IDLE)), None
                    )
                )
            ]
            for kind, budget in budgets.items():
                spent = [run for run in failures if (run.result in TRANSIENT) == (kind == "transient")]
                if budget is not None and len(spent) > budget:
                    return f.RetriesExceeded(
                        need.name, kind, len(spent), budget, spent[-1], self.last_good(need)
                    )
        return None


def judge_checks(record: Record, out: Outcome) -> None:
    case = record.case
    needs = listed_checks(case.step, case.snapshot.diff.paths)
    for need in needs:
        _judge_check(record, need, record.result(need), out)
    if case.step.checks is None:
        named = {need.name for need in (*needs, *possible_proofs(case.manifest, case.step))}
        _judge_every_workflow(record, named, out)


def _judge_check(record: Record, need: Need, run: Run | None, out: Outcome) -> None:
    record.note_ignored(need, out)
    if run is None and (stale := record.stale(need)):
        out.findings.append(f.StaleCheck(need.name, stale.commit))
        out.exhibits.append(Exhibit("checks", need.name, "stale", stale.commit, stale.url))
    elif run is None or run.result == PENDING:
        out.findings.append(f.CheckPending(need.name))
        out.exhibits.append(Exhibit("checks", need.name, "pending"))
    else:
        failure = (
            record.overspent(need)
            if passes(run, need)
            else f.CheckFailed(need.name, run.result, run.url, record.last_good(need))
        )
        if failure:
            out.findings.append(failure)
        out.exhibits.append(
            Exhibit("checks", need.name, "failed" if failure else "passed", run.commit, run.url)
        )


def _judge_every_workflow(record: Record, named: set[str], out: Outcome) -> None:
    already_found = len(out.findings)
    explained: set[int] = set()
    any_passed = False
    for name, runs in sorted(record.runs.items()):
        # Idle runs are left out, so that a skip cannot stand in for an earlier failure.
        run = deciding([run for run in runs if run.result not in _IDLE], Need(name))
        any_passed |= run is not None and run.result == "success"
        explained |= {run.suite for run in runs if run.result not in ("success", *_IDLE)}
        if run and name not in named:
            _judge_check(record, Need(name), run, out)

    for workflow in _newest_workflows(record):
        if workflow.suite in explained and (workflow.result != PENDING or len(out.findings) > already_found):
            continue
        if workflow.result == PENDING:
            out.findings.append(f.CheckPending(workflow.name))
        elif workflow.result not in ("success", *_IDLE):
            out.findings.append(f.CheckFailed(workflow.name, workflow.result, workflow.url))

    if not any_passed and len(out.findings) == already_found:
        earlier = next((runs for runs in record.earlier if runs.keys() - named - record.runs.keys()), {})
        for name in sorted(earlier.keys() - named - record.runs.keys()):
            _judge_check(record, Need(name), None, out)
        if not earlier:
            out.findings.append(f.CheckPending(None))
        for name in sorted({run.name for run in record.evidence.runs if not is_ours(run)}):
            record.note_ignored(Need(name), out)


def _newest_workflows(record: Record) -> list[WorkflowRun]:
    trusted = trusted_logins(record.case.plan.policy)
    in_order = sorted(record.evidence.workflows, key=lambda each: (each.created_at, each.suite))
    return list({each.workflow: each for each in in_order if each.by in trusted}.values())
