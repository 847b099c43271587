"""The four gates on a change to a role: contract, behaviour, permissions and history."""

from collections.abc import Collection, Iterator
from typing import Literal

from msgspec import Struct

from bot.plan.patterns import Patterns
from bot.roles.model import SIDES, Permissions, Role, RoleVersion, Samples
from bot.roles.schemas import narrowings, rejections

Gate = Literal["contract", "behaviour", "permissions", "history"]
Outcome = Literal["passed", "failed", "needs_proof", "needs_approval"]
GATES: tuple[Gate, ...] = ("contract", "behaviour", "permissions", "history")
PARTS = ("contract", "implementation", "permissions", "model")


class GateResult(Struct, frozen=True):
    gate: Gate
    version: str  # empty: the role as a whole
    outcome: Outcome
    explanation: str  # plain text, which quotes the role file
    needs: str = ""  # the check that must pass on the head, or the team or login that must approve it
    baseline: str = ""  # the version that this one was compared with


def proof_name(role: str, version: str) -> str:
    return f"behaviour {role}@{version}"


def review(old: Role | None, new: Role | None, *, in_use: Collection[str] = ()) -> tuple[GateResult, ...]:
    """Judge an edit of one role file. None is no file; `in_use` is the versions that open work carries."""
    role = old or new
    if role is None:
        return ()
    # The owner is the one named before the edit, so that a pull request cannot choose its own approver.
    owner = role.permissions_owner
    results = [*_ownership(old, new), *_withdrawals(old, new, in_use)]
    for version in new.versions if new else ():
        before = old.version(version.version) if old else None
        if before and (changed := _changed_parts(before, version)):
            explanation = (
                f"Its {_listed(changed)} changed in place. Restore it and add the change as a new version."
            )
            results.append(GateResult("contract", version.version, "failed", explanation))
        elif version.admitted and not (before and before.admitted):
            assert new is not None
            results += _admission(new, version, _baseline(old, version), owner)
        elif before is None or before.stage != version.stage or before.share != version.share:
            results.append(GateResult("contract", version.version, "passed", _move(before, version)))
    return tuple(sorted(results, key=lambda result: GATES.index(result.gate)))


def _changed_parts(one: RoleVersion, other: RoleVersion) -> list[str]:
    return [part for part in PARTS if getattr(one, part) != getattr(other, part)]


def _listed(items: list[str], most: int = 5) -> str:
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def _move(before: RoleVersion | None, version: RoleVersion) -> str:
    stage = f"canary for {version.share}% of steps" if version.share else version.stage
    if before is None:
        return f"Added as {stage}. The other gates apply when it starts to take work."
    return f"Now {stage}; its four parts are unchanged."


def _baseline(old: Role | None, version: RoleVersion) -> RoleVersion | None:
    """What a rollback would return to: main, else the last version that takes work, or once did."""
    others = [each for each in reversed(old.versions) if each.version != version.version] if old else []
    order = ("main", "canary", "deprecated", "retired")
    return next((each for stage in order for each in others if each.stage == stage), None)


def _ownership(old: Role | None, new: Role | None) -> Iterator[GateResult]:
    if old is None:
        return
    owner = old.permissions_owner
    if new is None:
        reason = "The role is deleted, and its permissions lose their owner."
    elif new.permissions_owner != owner:
        reason = f"The owner of its permissions changes from {owner} to {new.permissions_owner}."
    else:
        return
    yield GateResult("permissions", "", "needs_approval", reason, owner)


def _withdrawals(old: Role | None, new: Role | None, in_use: Collection[str]) -> Iterator[GateResult]:
    for before in old.versions if old else ():
        after = new.version(before.version) if new else None
        if after and (after.admitted or not before.admitted):
            continue
        if before.admitted and before.version in in_use:
            explanation = (
                "Open work still carries it. Mark it deprecated until that work is merged or closed."
            )
            yield GateResult("history", before.version, "failed", explanation)
        elif after is None and before.admitted:
            explanation = "It is deleted while it takes work. Mark it retired first."
            yield GateResult("history", before.version, "failed", explanation)
        else:
            yield GateResult("history", before.version, "passed", "No open work depends on it.")


def _admission(
    role: Role, version: RoleVersion, baseline: RoleVersion | None, owner: str
) -> Iterator[GateResult]:
    """All four gates, for a version that starts to take work."""

    def result(gate: Gate, outcome: Outcome, explanation: str, needs: str = "") -> GateResult:
        return GateResult(
            gate, version.version, outcome, explanation, needs, baseline.version if baseline else ""
        )

    if baseline is None:
        for gate in ("contract", "behaviour", "history"):
            yield result(gate, "passed", "A first version has nothing to be compared with.")
        yield result("permissions", "needs_approval", "These are the role's first permissions.", owner)
        return

    yield result("contract", *_contract(baseline, version))
    explanation = f"Golden-set runs must show no significant shift from version {baseline.version}."
    yield result("behaviour", "needs_proof", explanation, proof_name(role.name, version.version))
    if wider := list(_widenings(baseline.permissions, version.permissions)):
        explanation = f"Wider than version {baseline.version}: {_listed(wider, 20)}."
        yield result("permissions", "needs_approval", explanation, owner)
    else:
        yield result("permissions", "passed", f"No wider than version {baseline.version}.")
    # The edit may add samples to the baseline, but cannot drop those that it would fail on.
    edited = role.version(baseline.version) or baseline
    yield result("history", *_history(baseline, edited.samples, version))


def _contract(baseline: RoleVersion, version: RoleVersion) -> tuple[Outcome, str]:
    # Whoever fed the old version must be able to feed the new, and whoever read the old to read the new.
    breaks = [
        *narrowings(baseline.contract.input, version.contract.input, "input"),
        *narrowings(version.contract.output, baseline.contract.output, "output"),
    ]
    since = f"version {baseline.version}"
    if breaks and version.breaking:
        return "passed", f"Breaks the contract of {since}, as declared: {_listed(breaks)}."
    if breaks:
        return (
            "failed",
            f"Breaks the contract of {since}: {_listed(breaks)}. Undo that, or add breaking: true.",
        )
    changed = _changed_parts(baseline, version)
    return "passed", f"Compatible with {since}; " + (
        f"new {_listed(changed)}." if changed else "nothing differs."
    )


def _widenings(old: Permissions, new: Permissions) -> Iterator[str]:
    if old.paths is not None:
        yield from ["no limit on paths"] if new.paths is None else _wider_paths(old.paths, new.paths)
    for kind, label in (("tools", "tool"), ("network", "host"), ("secrets", "secret")):
        yield from (f"{label} {name}" for name in sorted(getattr(new, kind) - getattr(old, kind)))


def _wider_paths(old: Patterns, new: Patterns) -> Iterator[str]:
    """Only dropping grants and adding exclusions is sure to narrow."""
    before, after = set(old.lines), set(new.lines)
    yield from (f"path {line}" for line in new.lines if line not in before and not line.startswith("!"))
    yield from (f"path {line[1:]}" for line in old.lines if line not in after and line.startswith("!"))
    reordered = [line for line in new.lines if line in before] != [
        line for line in old.lines if line in after
    ]
    if reordered and any(line.startswith("!") for line in old.lines):
        yield "paths in another order around an exclusion"


def _history(baseline: RoleVersion, added: Samples, version: RoleVersion) -> tuple[Outcome, str]:
    faults = []
    for side in SIDES:
        old = getattr(baseline.samples, side)
        old += tuple(sample for sample in getattr(added, side) if sample not in old)
        for writer, samples, reader in (
            (baseline, old, version),
            (version, getattr(version.samples, side), baseline),
        ):
            if not samples:
                faults.append(f"version {writer.version} has no samples.{side}")
            faults += [
                f"version {reader.version} refuses {side} sample {position} of {writer.version} ({reason})"
                for position, reason in rejections(getattr(reader.contract, side), samples)
            ]
    if faults:
        return "failed", f"Rollout or rollback is not shown safe: {_listed(faults)}."
    return "passed", f"It reads the samples of version {baseline.version}, which reads its samples in turn."
