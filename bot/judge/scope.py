"""The scope gate: every changed path is the step's to change."""

from collections.abc import Collection, Sequence
from itertools import filterfalse
from typing import Literal

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.commands import ApproveScope
from bot.judge.snapshot import Plan, Pull, Snapshot
from bot.judge.verdict import NameMatchesNothing, Outcome, ScopeApproved
from bot.plan.model import Step
from bot.plan.patterns import Patterns

# These can forge evidence or reviews, so owning them is not enough.
BUILT_IN_PROTECTED = Patterns(("/.github", "CODEOWNERS"))
_PLAN_ENTRIES = ("changes", "roles", "headbound.yml", "headbound.yaml")


def plan_files(plan: Plan, pull: Pull, paths: tuple[str, ...]) -> list[str]:
    if not pull.is_in(plan.repo):
        return []
    return [
        path
        for path in paths
        if path.startswith(plan.folder) and path.removeprefix(plan.folder).partition("/")[0] in _PLAN_ENTRIES
    ]


def absent_names(step: Step, top_level: set[str], paths: tuple[str, ...]) -> tuple[str, ...]:
    """Bare names in `owns` that are no top-level file or folder, before or after the change."""
    present = top_level | {path.partition("/")[0] for path in paths}
    return tuple(name for name in step.owns.bare_names if name not in present)


def scope_approval(plan: Plan, snapshot: Snapshot, approvers: frozenset[str]) -> ApproveScope | None:
    """The approver's standing is judged now, so that one who has left takes the approval along."""
    pull = snapshot.pull
    for command in snapshot.commands:
        if not isinstance(command, ApproveScope) or command.commit != pull.head:
            continue
        may = plan.policy.solo if command.by == pull.author else command.by in approvers
        if may and command.at > max(pull.retargeted_at, snapshot.pinned_at):
            return command
    return None


def _without(paths: Sequence[str], unwanted: Collection[str]) -> Sequence[str]:
    return list(filterfalse(set(unwanted).__contains__, paths)) if unwanted else paths


def judge_scope(case: Case, out: Outcome) -> None:
    plan, snapshot, step = case.plan, case.snapshot, case.step
    paths = snapshot.diff.paths
    protected = {
        *BUILT_IN_PROTECTED.select(paths),
        *plan.policy.protected.select(paths),
        *plan_files(plan, snapshot.pull, paths),
    }
    unprotected = _without(paths, protected)
    forbidden = step.forbidden.select(unprotected)
    allowed = _without(unprotected, forbidden)
    strays: dict[Literal["unowned", "forbidden", "protected"], Collection[str]] = {
        "unowned": _without(allowed, step.owns.select(allowed)),
        "forbidden": forbidden,
        "protected": protected,
    }
    drift: list[f.Finding] = [
        f.PathsOutOfScope(why, tuple(sorted(found))) for why, found in strays.items() if found
    ]
    if contract := case.manifest.contract:
        drift += [
            f.CopyDiffers(copy.path, copy.original, contract.repo)
            for copy in contract.copies
            if copy.repo == step.repo and copy.path in snapshot.pinned.differing_copies
        ]
    out.notes.extend(NameMatchesNothing(name) for name in snapshot.pinned.absent_names)

    coordinator = snapshot.groups.get(case.manifest.coordinator)
    if drift and coordinator and (approval := scope_approval(plan, snapshot, coordinator.members)):
        out.notes.append(ScopeApproved(approval))
    else:
        out.findings.extend(drift)
