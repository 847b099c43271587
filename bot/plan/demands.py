"""What a plan demands of one step, and how that differs between two revisions."""

from collections.abc import Iterable
from itertools import groupby

from msgspec import Struct

from bot.plan.model import Manifest, Need, Step
from bot.plan.patterns import Patterns

# A subject, then what qualifies it. Entries are compared as they are, never as the text shown.
_Entry = tuple[str, ...]
_Demand = tuple[_Entry, ...]


class Difference(Struct, frozen=True):
    key: str
    old: str
    new: str


def differences(old: Manifest, new: Manifest, step: str) -> tuple[Difference, ...]:
    """Empty if a pin to `old` still stands for this step. Whether the change is closed is not a demand."""
    was, now = old.step(step), new.step(step)
    if was is None or now is None:
        return (
            () if was is now else (Difference("step", step if was else "none", step if now else "removed"),)
        )
    before, after = _demands(old, was), _demands(new, now)
    if was.base and now.base and now.base.startswith(was.base):
        before["base"] = after["base"]  # the same commit, spelt out further
    return tuple(
        Difference(key, _show(before[key]), _show(after[key])) for key in before if before[key] != after[key]
    )


def _demands(manifest: Manifest, step: Step) -> dict[str, _Demand]:
    contract, retry = manifest.contract, manifest.retry
    return {
        "contract_revision": _one(manifest.contract_revision),
        "repo": _one(step.repo),
        "base": _one(step.base),
        "branch": _one(step.branch) or _one("the default branch"),
        "owns": _each(_lines(step.owns)),
        "forbidden": _each(_lines(step.forbidden)),
        "generated": _set((*_lines(each.paths), f"by {each.check}") for each in step.generated),
        "checks": _needs(step.checks, "every trusted workflow"),
        "approvals": _one(step.approvals),
        "freshness": _one(step.freshness),
        "agent": _one(step.agent),
        "role": _one(step.role),
        "accept": _each(sorted(set(step.accept))),
        "after": _set((each.step, each.state) if each.state else (each.step,) for each in step.after),
        "proof": _needs(step.proof, "those of the change that report"),
        "change proof": _change_proofs(manifest, step),
        "environment": _one(step.environment),
        "observe": _one(step.observe),
        "cleanup": _one("true" if step.cleanup else "false"),
        "remove_after": _one(manifest.remove_after if step.cleanup else None),
        "contract": ((contract.repo, *_lines(contract.paths)),) if contract else (),
        "copies": _set(
            (copy.path, f"of {copy.original}")
            for copy in (contract.copies if contract else ())
            if copy.repo == step.repo
        ),
        "decisions": _set(
            (each.name, f"owner {each.owner}", *_lines(each.paths))
            for each in manifest.decisions
            if each.repo in (None, step.repo)
        ),
        "invariants": _each(sorted(set(manifest.invariants))),
        "retry.transient": _one(retry and retry.transient) or _one("unlimited"),
        "retry.semantic": _one(retry and retry.semantic) or _one("unlimited"),
        "mode": _one(manifest.mode),
    }


def _change_proofs(manifest: Manifest, step: Step) -> _Demand:
    if step is manifest.last_step:
        return _set(map(_need, manifest.proof))
    if step.proof is None:
        return _set((*_need(need), "if it reports") for need in manifest.proof)
    return ()


def _needs(needs: tuple[Need, ...] | None, default: str) -> _Demand:
    return (("default", default),) if needs is None else _set(map(_need, needs))


def _need(need: Need) -> _Entry:
    allowed = (f"allow {conclusion}" for conclusion in sorted(need.allow))
    return (need.name, *allowed, *(f"with {step}" for step in sorted(need.with_steps)))


def _lines(patterns: Patterns) -> list[str]:
    """Order matters only between a line that includes and one that excludes."""
    runs = groupby(patterns.lines, key=lambda line: line.startswith("!"))
    return [line for _, run in runs for line in sorted(set(run))]


def _one(value: object) -> _Demand:
    return () if value is None else ((str(value),),)


def _each(texts: Iterable[str]) -> _Demand:
    return tuple((text,) for text in texts)


def _set(entries: Iterable[_Entry]) -> _Demand:
    return tuple(sorted(set(entries)))


def _show(demand: _Demand) -> str:
    return (
        ", ".join(f"{subject} ({', '.join(rest)})" if rest else subject for subject, *rest in demand)
        or "none"
    )
