"""What a receipt must name to count for anything."""

from typing import Literal

from msgspec import Struct

from bot.judge.checks import possible_proofs
from bot.judge.seams import seam_proofs
from bot.plan.model import Manifest


class Target(Struct, frozen=True):
    """One use of a proof's name in a plan, with the steps that a receipt for it must name."""

    proof: str
    kind: Literal["seam", "plain", "observe", "remove_after"]
    steps: tuple[str, ...]

    @property
    def after_deployment(self) -> bool:
        return self.kind in ("observe", "remove_after")


def targets(manifest: Manifest) -> list[Target]:
    found = [Target(proof, "seam", steps) for proof, steps in seam_proofs(manifest)]
    for step in manifest.steps:
        # The last step takes a receipt for one of the change's proofs from whichever step it names.
        needs = (*possible_proofs(manifest, step), *manifest.proof)
        found += [Target(need.name, "plain", (step.name,)) for need in needs if not need.with_steps]
        found += [Target(step.observe, "observe", (step.name,))] if step.observe else []
    if manifest.remove_after:
        kept = tuple(step.name for step in manifest.steps if not step.cleanup)
        found.append(Target(manifest.remove_after, "remove_after", kept))
    return list(dict.fromkeys(found))
