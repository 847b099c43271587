"""Whether a receipt still describes the commits that a change consists of."""

from collections.abc import Iterable, Mapping, Set

from bot.judge.findings import Moved
from bot.judge.receipts import Receipt
from bot.plan.model import Manifest


def receipts_for(
    manifest: Manifest, receipts: Iterable[Receipt], proof: str, steps: Set[str]
) -> list[Receipt]:
    """Those that name the proof and at least these steps, oldest first."""
    named = (
        receipt
        for receipt in receipts
        if receipt.statement.change == manifest.change_id
        and receipt.statement.proof == proof
        and steps <= receipt.statement.commits.keys()
    )
    return sorted(named, key=lambda receipt: (receipt.at, receipt.id))


def moved(receipt: Receipt, commits: Mapping[str, str]) -> tuple[Moved, ...]:
    return tuple(
        Moved(step, was, commits.get(step))
        for step, was in receipt.statement.commits.items()
        if commits.get(step) != was
    )


def newest_current(
    manifest: Manifest, receipts: Iterable[Receipt], proof: str, steps: Set[str], commits: Mapping[str, str]
) -> list[Receipt]:
    """The last word from each environment, so that a pass in one cannot hide a failure in another."""
    newest = {
        (receipt.statement.environment or "").lower(): receipt
        for receipt in receipts_for(manifest, receipts, proof, steps)
        if receipt.statement.contract_revision == manifest.contract_revision and not moved(receipt, commits)
    }
    return list(newest.values())
