"""The rows that an evaluation gives. Each is identified by its fact, so seeing it again adds nothing."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from bot.judge.commands import Command, Wait
from bot.judge.snapshot import PENDING, ChangeFacts, Evidence, Plan, Snapshot
from bot.judge.verdict import IgnoredEvidence, Verdict
from bot.ledger.rows import Row, identify
from bot.plan.model import Manifest, Step

BOT = "headbound"
RUN_STATUS = {
    "success": "ok",
    "neutral": "ok",
    "timed_out": "retry",
    "startup_failure": "retry",
    "cancelled": "superseded",
    "stale": "superseded",
}
VERDICT_STATUS = {"success": "ok", "failure": "failed", "error": "failed", "pending": "retry"}


class _Scribe(Struct):
    """Writes the rows of one step."""

    manifest: Manifest
    step: Step
    role: str | None = None

    def row(
        self,
        stage: str,
        fact: tuple[object, ...],
        agent: str,
        at: float,
        status: str = "ok",
        *,
        since: float | None = None,
        **columns: Any,
    ) -> Row:
        return Row(
            self.manifest.change_id,
            stage,
            agent,
            round(min(since or at, at), 3),
            round(at, 3),
            status,
            step=self.step.name,
            repository=self.step.repo,
            mode=self.manifest.mode,
            role_version=self.role or "",
            id=identify(self.manifest.change_id, self.step.name, stage, *fact),
            **columns,
        )


def rows_for(plan: Plan, snapshot: Snapshot, verdict: Verdict) -> list[Row]:
    """For `Ledger.record`, after a pull request is judged. Work outside any change leaves no rows."""
    manifest, step = verdict.manifest, verdict.step
    if manifest is None or step is None or verdict.pin is None or snapshot.pull.outsider:
        return []
    scribe = _Scribe(manifest, step, verdict.pin.role)
    if verdict.kind == "group":
        return list(_runs(scribe, verdict, snapshot.evidence, final=True))
    rows = [*_pushes_and_reviews(scribe, snapshot), *(_command(scribe, each) for each in snapshot.commands)]
    for evidence in (snapshot.evidence, *snapshot.earlier):
        rows += _runs(scribe, verdict, evidence, final=False)
    if facts := snapshot.changes.get(manifest.change_id):
        rows += change_rows(manifest, facts)
    if verdict.name != "undecided":
        rows += _judgement(scribe, plan, snapshot, verdict, rows)
    return rows


def change_rows(manifest: Manifest, facts: ChangeFacts) -> list[Row]:
    """Merges, deployments and receipts, which go on after a change's last pull request has closed."""
    return [row for step in manifest.steps for row in _landing(manifest, step, facts)]


def _pushes_and_reviews(scribe: _Scribe, snapshot: Snapshot) -> Iterator[Row]:
    for push in snapshot.pushes:
        yield scribe.row(
            "push",
            (push.after,),
            push.by or "",
            push.at,
            input_artifact=push.before if push.before.strip("0") else "",
            output_artifact=push.after,
            outcome="update" if push.only_updates else "",
        )
    for review in snapshot.reviews:
        # GitHub no longer says what a dismissed review was.
        if review.writer and review.state != "dismissed":
            status = "ok" if review.state == "approved" else "failed"
            columns: dict[str, Any] = {"input_artifact": review.commit or "", "outcome": review.state}
            yield scribe.row("review", (review.id,), review.by, review.at, status, **columns)


def _command(scribe: _Scribe, command: Command) -> Row:
    name = re.sub("(?<=.)(?=[A-Z])", "-", type(command).__name__.removesuffix("Command")).lower()
    fact = (command.comment, name)
    if isinstance(command, Wait):
        purpose = "contract" if re.search(r"\bcontract", command.reason, re.IGNORECASE) else ""
        return scribe.row("wait", fact, command.by, command.at, name=command.owner, purpose=purpose)
    return scribe.row("command", fact, command.by, command.at, name=name)


def _runs(scribe: _Scribe, verdict: Verdict, evidence: Evidence, *, final: bool) -> Iterator[Row]:
    stages = {
        each.name: "check" if each.gate == "checks" else "proof"
        for each in verdict.exhibits
        if each.gate in ("checks", "proof")
    }
    ignored = {(note.name, note.by) for note in verdict.notes if isinstance(note, IgnoredEvidence)}
    for run in evidence.runs:
        ended = run.finished_at or run.started_at
        if ended is None or run.result in (PENDING, "skipped"):
            continue
        if run.name in stages and (run.name, run.by) not in ignored:
            yield scribe.row(
                "gate" if final else stages[run.name],
                (run.kind == "status", run.id, ended),
                run.by,
                ended,
                RUN_STATUS.get(run.result, "failed"),
                since=run.started_at,
                input_artifact=run.commit,
                name=run.name,
                outcome=run.result,
                purpose=run.workflow,
            )


def _judgement(
    scribe: _Scribe, plan: Plan, snapshot: Snapshot, verdict: Verdict, seen: list[Row]
) -> Iterator[Row]:
    head, number = verdict.commit, snapshot.pull.number
    status = "superseded" if verdict.name.startswith("stale_") else VERDICT_STATUS[verdict.state]
    name, _, version_id = (scribe.role or "").partition("@")
    version = plan.roles[name].version(version_id) if name in plan.roles else None
    yield scribe.row(
        "verdict",
        (number,),
        BOT,
        snapshot.now,
        status,
        input_artifact=head,
        name=f"#{number}",
        outcome=verdict.name,
        purpose=version.stage if version else "",
    )
    if "checks" in verdict.gates and not any(each.gate in ("checks", "proof") for each in verdict.findings):
        passes = (row for row in seen if row.stage in ("check", "proof") and row.input_artifact == head)
        at = max((row.finished_at for row in passes), default=snapshot.now)
        yield scribe.row("verified", (head,), BOT, at, input_artifact=head)


def _landing(manifest: Manifest, step: Step, facts: ChangeFacts) -> Iterator[Row]:
    for receipt in facts.receipts:
        statement = receipt.statement
        if statement.change == manifest.change_id and step.name in statement.commits:
            yield _Scribe(manifest, step, statement.roles.get(step.name)).row(
                "proof",
                ("receipt", receipt.id),
                receipt.by,
                receipt.at,
                "ok" if receipt.passed else "failed",
                input_artifact=statement.commits[step.name],
                name=statement.proof,
                # Against other partners, the same proof on the same commit is not a repeat.
                purpose="receipt " + identify(statement.contract_revision, sorted(statement.commits.items())),
            )
    known = facts.steps.get(step.name)
    if known is None:
        return
    for merge in known.merges:
        yield _Scribe(manifest, step, merge.candidate.pin.role).row(
            "merge",
            (merge.commit,),
            merge.by,
            merge.at,
            input_artifact=merge.candidate.head,
            output_artifact=merge.commit,
            name=f"#{merge.candidate.number}",
            outcome="bypassed" if merge.bypassed else "",
        )
    rollout = known.rollout
    # Later deployments that still contain the step are other people's work.
    for deployment, at, status in (
        (rollout.live, rollout.contains_step_since, "ok"),
        (rollout.failed, rollout.failed.at if rollout.failed else None, "failed"),
    ):
        if deployment and at is not None:
            yield _Scribe(manifest, step).row(
                "deployment",
                (at, status),
                deployment.by,
                at,
                status,
                input_artifact=deployment.commit,
                name=deployment.environment,
            )
