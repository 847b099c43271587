"""Warnings: plans that load, but are unlikely to work as their author hopes."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from bot.plan.document import nearest, quote
from bot.plan.manifest import Source
from bot.plan.model import Problem, Step
from bot.plan.order import predecessors, same_target
from bot.plan.overlap import TooManyPatterns, overlaps
from bot.plan.patterns import Patterns

_Advice = Iterator[tuple[int, str]]


def advise(source: Source) -> list[Problem]:
    """Warnings about one change."""
    found = []
    for check in (_ownership, _loose_ends, _independence, _contract_order):
        try:
            found += [Problem(source.file, line, message) for line, message in check(source)]
        except TooManyPatterns:
            found.append(_not_compared(source))
    return list(dict.fromkeys(found))


def rival_changes(sources: Sequence[Source]) -> list[Problem]:
    """One warning for each pair of changes that claim the same path in a repository."""
    by_repo: dict[str, list[tuple[Source, Step]]] = {}
    for source in sources:
        for step in source.manifest.steps:
            if not step.cleanup:
                by_repo.setdefault(step.repo, []).append((source, step))
    return [problem for claims in by_repo.values() for problem in _rival_claims(claims)]


def _rival_claims(claims: list[tuple[Source, Step]]) -> list[Problem]:
    def rivals(i: int, j: int) -> bool:
        return claims[i][0] is not claims[j][0] and same_target(claims[i][1], claims[j][1])

    try:
        shared = overlaps([step.owns for _, step in claims], rivals)
    except TooManyPatterns:
        return [_not_compared(claims[-1][0])]
    found: dict[tuple[str, str], Problem] = {}
    for (i, j), path in sorted(shared.items()):
        (other, other_step), (source, step) = claims[i], claims[j]
        message = (
            f"{quote(step.name)} owns {quote(path)} in {quote(step.repo)}, and so does "
            f"{quote(other_step.name)} of the change {quote(other.manifest.change_id)}; "
            "split the paths, or close a change that is over"
        )
        found.setdefault((source.file, other.file), Problem(source.file, _owns_line(source, step), message))
    return list(found.values())


def _not_compared(source: Source) -> Problem:
    return Problem(source.file, 1, "there are too many wildcard patterns to check them all for overlaps")


def _owns_line(source: Source, step: Step, entry: str | None = None) -> int:
    fields = source.steps[step.name]
    return (fields if "owns" in fields else source.repositories[step.repo]).line_of("owns", entry)


def _owning(steps: Sequence[Step], claims: Sequence[Patterns]) -> list[list[Step]]:
    """For each claim, the steps that own some of it."""
    owners: list[list[Step]] = [[] for _ in claims]
    for i, j in sorted(
        overlaps([*claims, *(step.owns for step in steps)], lambda i, j: i < len(claims) <= j)
    ):
        owners[i].append(steps[j - len(claims)])
    return owners


def _ownership(source: Source) -> _Advice:
    areas = source.change.get("areas", {})
    used = {line.removeprefix("!") for lines in areas.values() for line in lines}
    for fields in (*source.repositories.values(), *source.steps.values()):
        used |= {line.removeprefix("!") for line in fields.get("owns", ())}
    bare = {name: step for step in source.manifest.steps for name in step.owns.bare_names}
    for area in [area for area in areas if area not in used][:20]:
        if name := nearest(area, bare):
            line = _owns_line(source, bare[name], name)
            yield line, f"{quote(name)} is no area, so it is a top-level path; did you mean {quote(area)}?"
        else:
            yield areas.line_of(area), f"no `owns` uses the area {quote(area)}; only `owns` knows areas"
    for step in source.manifest.steps:
        if not step.owns:
            yield source.steps[step.name].line, f"{quote(step.name)} has no `owns`, so it may change no file"
        for entry in step.owns.lines:
            if entry.lstrip("/").split("/")[0] in (".github", "CODEOWNERS"):
                advice = "is protected, so a change there needs `/approve-scope` although it is owned"
                yield _owns_line(source, step, entry), f"{quote(entry)} {advice}"


def _loose_ends(source: Source) -> _Advice:
    manifest = source.manifest
    repos = manifest.repos
    for name, fields in source.repositories.items():
        if name not in repos:
            yield fields.line, f"no step belongs to {quote(name)}; add one to `sequence`, or remove it"
    for key in ("flags", "compatibility"):
        if getattr(manifest, key) and not any(step.cleanup for step in manifest.steps):
            yield source.change.line_of(key), f"no step has `cleanup: true`, so nothing ends the `{key}`"
    areas = source.change.get("areas", {})
    for fields in (
        *source.repositories.values(),
        *source.steps.values(),
        *source.change.get("decisions", ()),
    ):
        for key in ("forbidden", "paths"):
            for name in fields.get(key, ()):
                if areas.get(name, (name,)) != (name,):
                    yield (
                        fields.line_of(key, name),
                        f"only `owns` knows areas, so in `{key}`, {quote(name)} is a file or folder "
                        "of that name; list the area's patterns",
                    )


def _independence(source: Source) -> _Advice:
    manifest = source.manifest
    before = predecessors(manifest.steps)

    def side_by_side(steps: Sequence[Step]) -> Iterator[tuple[Step, Step]]:
        return ((a, b) for a, b in combinations(steps, 2) if a.name not in before[b.name])

    parallel = {step.name for pair in side_by_side(manifest.steps) for step in pair}
    steps = [step for step in manifest.steps if step.name in parallel]
    for step in steps:
        if not (step.checks or step.proof or step.accept):
            yield (
                source.steps[step.name].line,
                f"{quote(step.name)} runs beside other steps but has no acceptance check of its own; "
                "give it `checks`, `proof` or `accept`",
            )
    owners = _owning(steps, [decision.paths for decision in manifest.decisions])
    for decision, owning in zip(manifest.decisions, owners, strict=True):
        touching = [step for step in owning if decision.repo in (None, step.repo)]
        if pair := next(side_by_side(touching), None):
            yield (
                source.steps[pair[1].name].line,
                f"{quote(pair[0].name)} and {quote(pair[1].name)} are not independent: both own paths of the "
                f"decision {quote(decision.name)}; order them with `after`, or leave it to one",
            )


def _contract_order(source: Source) -> _Advice:
    contract = source.manifest.contract
    if contract is None:
        return
    steps = [step for step in source.manifest.steps if not step.cleanup]
    before = predecessors(steps)
    providers = [step for step in steps if step.repo == contract.repo]
    if contract.paths:
        [providers] = _owning(providers, [contract.paths])
    copying = {copy.repo for copy in contract.copies}
    for step in steps if providers else ():
        consumes = step.repo != contract.repo and (step.repo in copying or not copying)
        if consumes and not any(provider.name in before[step.name] for provider in providers):
            yield (
                source.steps[step.name].line,
                f"the consumer {quote(step.name)} can land before {quote(providers[0].name)} provides the "
                f"contract; unless it works with the old one too, add `after: {providers[0].name}`",
            )
