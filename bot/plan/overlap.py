"""Finds a path that two sets of patterns both match. Every path reported has been checked against both."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

from bot.plan.globs import Glob, Rule, example_name, name_regex, parse_rule
from bot.plan.patterns import Patterns

MAX_WORK = 300_000

_Parts = tuple[str | Glob | None, ...]
_ANYTHING_BELOW: _Parts = (None, Glob("*", "", ""))


class TooManyPatterns(Exception):
    """Comparing the patterns would take too long."""


def overlaps(claims: Sequence[Patterns], rivals: Callable[[int, int], bool]) -> dict[tuple[int, int], str]:
    """A shared path for each pair of claims, by their places (lower first), for which `rivals` holds."""
    # Two rules can meet only if the literal start of one leads to the other's.
    by_stem: dict[tuple[str, ...], dict[int, list[Rule]]] = {}
    work = 0
    for place, claim in enumerate(claims):
        if any(
            rivals(min(place, other), max(place, other)) for other in range(len(claims)) if other != place
        ):
            work += 5 * len(claim.lines)
            if work > MAX_WORK:
                raise TooManyPatterns
            for line in claim.lines:
                rule = parse_rule(line, claim.grant)
                if not rule.negated:
                    by_stem.setdefault(rule.stem, {}).setdefault(place, []).append(rule)
    found: dict[tuple[int, int], str] = {}
    for stem, owners in by_stem.items():
        above = [owner for length in range(len(stem) + 1) for owner in by_stem.get(stem[:length], {}).items()]
        for (one, rules), (other, other_rules) in product(owners.items(), above):
            pair = (min(one, other), max(one, other))
            work += 1
            wanted = one != other and pair not in found and rivals(*pair)
            for a, b in product(rules, other_rules) if wanted else ():
                work += _weight(a) * _weight(b)
                if work > MAX_WORK:
                    break
                paths = list(_common_paths(a, b))
                if shared := paths and claims[one].select(claims[other].select(paths)):
                    found[pair] = shared[0]
                    break
            if work > MAX_WORK:
                raise TooManyPatterns
    return found


def _weight(rule: Rule) -> int:
    return len(rule.parts) + sum(len(part.text) // 16 for part in rule.parts if isinstance(part, Glob))


def _common_paths(a: Rule, b: Rule) -> Iterator[str]:
    for left, right in product(_forms(a), _forms(b)):
        if names := _unify(left, right):
            yield "/".join(names)


def _forms(rule: Rule) -> list[_Parts]:
    return [rule.parts] * rule.files + [rule.parts + _ANYTHING_BELOW] * rule.folders


def _unify(left: _Parts, right: _Parts) -> tuple[str, ...] | None:
    if _common_name(left[-1], right[-1]) is None:
        return None

    @cache
    def rest(i: int, j: int) -> tuple[str, ...] | None:
        if i == len(left) or j == len(right):
            return () if (i, j) == (len(left), len(right)) else None
        a, b = left[i], right[j]
        if a is None and (names := rest(i + 1, j)) is not None:
            return names
        if b is None and (names := rest(i, j + 1)) is not None:
            return names
        if (name := _common_name(a, b)) is None:
            return None
        names = rest(i + (a is not None), j + (b is not None))
        return None if names is None else (name, *names)

    return rest(0, 0)


def _common_name(a: str | Glob | None, b: str | Glob | None) -> str | None:
    parts = [part for part in (a, b) if part is not None]
    globs = [part for part in parts if isinstance(part, Glob)]
    names = {part for part in parts if isinstance(part, str)}
    if len(names) > 1:
        return None
    examples = [example_name(glob.text) for glob in globs]
    tries = names or examples + [first + second for first, second in product(examples, repeat=2)]
    return next(
        (name for name in tries if all(name_regex(g.text).fullmatch(name + "/") for g in globs)), None
    )
