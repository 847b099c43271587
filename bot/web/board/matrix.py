"""Each proof against each step's current commit."""

from collections.abc import Iterable

from msgspec import Struct

from bot.judge.combination import newest_current, receipts_for
from bot.judge.progress import live_since
from bot.ledger.rows import Row
from bot.plan.model import Manifest
from bot.render.explanation import ExhibitRow
from bot.render.text import web_address
from bot.web.board.changes import Change, StepView


class Line(Struct, frozen=True):
    proof: str
    cells: tuple[ExhibitRow | None, ...]  # for each step shown; None where the proof has no part
    anywhere: bool  # the change needs it, on whichever step


def matrix(change: Change, rows: Iterable[Row]) -> list[Line]:
    manifest = change.manifest
    if manifest is None:
        return []
    commits = {step.name: step.commit for step in change.steps if step.commit}
    # Checks on a merged head are in no open verdict any more.
    runs = {
        (row.name, row.step): row
        for row in rows
        if row.stage == "proof"
        and row.input_artifact == commits.get(row.step)
        and not row.purpose.startswith("receipt")
    }
    lines = []
    for proof, needed in _needs(manifest).items():
        cells = tuple(
            _cell(change, manifest, step, proof, needed, commits, runs.get((proof, step.name)))
            for step in change.shown
        )
        anywhere = any(need.name == proof and not need.with_steps for need in manifest.proof)
        if anywhere or any(cells):
            lines.append(Line(proof, cells, anywhere))
    return lines


def _needs(manifest: Manifest) -> dict[str, dict[str, set[str]]]:
    """By proof and step, the steps that a receipt must name."""
    needs: dict[str, dict[str, set[str]]] = {}

    def add(proof: str, steps: set[str], asker: str | None = None) -> None:
        of_proof = needs.setdefault(proof, {})
        for step in steps:
            if step == asker or step not in of_proof:
                of_proof[step] = steps

    for step in manifest.steps:
        for need in step.proof or ():
            add(need.name, {step.name, *need.with_steps}, step.name)
    for need in manifest.proof:
        add(need.name, set(need.with_steps))
    for step in manifest.steps:
        if step.observe:
            add(step.observe, {step.name}, step.name)
    if manifest.remove_after:
        add(manifest.remove_after, {step.name for step in manifest.steps if not step.cleanup})
    return needs


def _cell(
    change: Change,
    manifest: Manifest,
    step: StepView,
    proof: str,
    needed: dict[str, set[str]],
    commits: dict[str, str],
    run: Row | None,
) -> ExhibitRow | None:
    gates = step.holder.explanation.gates if step.holder and not step.progress.merged else ()
    for exhibit in (each for gate in gates if gate.gate == "proof" for each in gate.exhibits):
        # One that passed on another step's commit belongs in that step's column.
        if exhibit.name == proof and (exhibit.state != "passed" or exhibit.commit == step.commit):
            return exhibit
    if run and run.status == "failed":
        return ExhibitRow(proof, "failed", run.input_artifact)
    receipts, steps = change.record.receipts, needed.get(step.name, {step.name})
    if current := newest_current(manifest, receipts, proof, steps, commits):
        receipt = min(current, key=lambda each: each.passed)
        url = web_address(receipt.url)
        if not receipt.passed:
            return ExhibitRow(proof, "failed", step.commit, url)
        since = live_since(step.plan, step.progress)
        early = proof in (step.plan.observe, manifest.remove_after) and (since is None or receipt.at <= since)
        return ExhibitRow(proof, "stale" if early else "passed", step.commit, url)
    if run and run.status == "ok" and len(steps) == 1:
        return ExhibitRow(proof, "passed", run.input_artifact)
    if older := receipts_for(manifest, receipts, proof, steps):
        return ExhibitRow(proof, "stale", older[-1].statement.commits[step.name], web_address(older[-1].url))
    return ExhibitRow(proof, "pending") if step.name in needed else None
