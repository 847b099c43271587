"""The exact combinations that a change's seam proofs must be run on."""

from msgspec import Struct

from bot.judge.combination import newest_current
from bot.judge.progress import Progress, current_commits
from bot.judge.snapshot import ChangeFacts
from bot.plan.model import Manifest


class Seam(Struct, frozen=True):
    proof: str
    steps: tuple[str, ...]  # in sequence order
    commits: dict[str, str]  # a step with no commit yet is absent
    attested: bool


def seam_proofs(manifest: Manifest) -> list[tuple[str, tuple[str, ...]]]:
    """Each with the steps that its receipt must name."""
    named = [
        (need.name, {step.name, *need.with_steps})
        for step in manifest.steps
        for need in step.proof or ()
        if need.with_steps
    ]
    named += [(need.name, set(need.with_steps)) for need in manifest.proof if need.with_steps]
    in_order = (
        (proof, tuple(step.name for step in manifest.steps if step.name in steps)) for proof, steps in named
    )
    return list(dict.fromkeys(in_order))


def seams(manifest: Manifest, facts: ChangeFacts, progress: Progress) -> list[Seam]:
    commits = current_commits(progress)
    return [
        Seam(
            proof,
            steps,
            {step: commits[step] for step in steps if step in commits},
            bool(newest_current(manifest, facts.receipts, proof, set(steps), commits)),
        )
        for proof, steps in seam_proofs(manifest)
    ]
