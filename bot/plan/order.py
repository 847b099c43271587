"""The order of a change's steps."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from bot.plan.model import Step


def in_sequence(steps: Sequence[Step]) -> tuple[Step, ...]:
    """As written, but each after all that it waits for, and cleanup last. Raises graphlib.CycleError."""
    rank = {step.name: (step.cleanup, place) for place, step in enumerate(steps)}
    sorter = TopologicalSorter({step.name: [after.step for after in step.after] for step in steps})
    sorter.prepare()
    ready: list[str] = []
    ordered = []
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()], key=rank.__getitem__)
        name = ready.pop(0)
        ordered.append(steps[rank[name][1]])
        sorter.done(name)
    return tuple(ordered)


def predecessors(steps: Sequence[Step]) -> dict[str, frozenset[str]]:
    """For steps in sequence: all that each one waits for, directly or not."""
    before: dict[str, frozenset[str]] = {}
    for step in steps:
        direct = list(before) if step.cleanup else [after.step for after in step.after]
        before[step.name] = frozenset(direct).union(*(before[name] for name in direct))
    return before


def same_target(one: Step, other: Step) -> bool:
    """Whether two steps merge into one branch, taking `main` and `master` for the default."""
    branches = {one.branch, other.branch}
    return one.repo == other.repo and (len(branches) == 1 or branches in ({None, "main"}, {None, "master"}))
