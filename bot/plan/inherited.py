"""Values that the policy, a repository and a step can each set."""

from collections.abc import Iterator, Mapping
from typing import Any

from bot.plan.document import Problems, quote
from bot.plan.model import Generated, Need
from bot.plan.patterns import Patterns
from bot.plan.shapes import Fields

MAX_EXPANDED = 50_000


def read_settings(fields: Fields, problems: Problems) -> dict[str, Any]:
    """Those that are set, by their names in Step and Policy. `owns` needs Areas, and is left out."""
    settings = {key: fields[key] for key in ("base", "branch", "approvals", "freshness") if key in fields}
    if "forbidden" in fields:
        settings["forbidden"] = read_patterns(fields, "forbidden", problems)
    if "checks" in fields:
        settings["checks"] = read_needs(fields["checks"], problems)
    if "generated" in fields:
        generated: Fields = fields["generated"]
        settings["generated"] = tuple(
            Generated(Patterns((line,)), check) for line, check in generated.items()
        )
        for line in generated:
            if line.startswith("!"):
                problems.add(generated.line_of(line), f"{quote(line)} only excludes, so it matches nothing")
    return settings


def read_patterns(fields: Fields, key: str, problems: Problems) -> Patterns:
    lines = fields.get(key, ())
    if lines and all(line.startswith("!") for line in lines):
        problems.add(
            fields.line_of(key),
            f'{quote(key)} only excludes, so it matches nothing; put "**" before the rest',
        )
    return Patterns(lines)


def read_needs(entries: tuple[Fields, ...], problems: Problems) -> tuple[Need, ...]:
    needs: dict[str, Need] = {}
    for entry in entries:
        if "name" in entry:
            need = Need(entry["name"], unique(entry, "allow"), unique(entry, "with"))
            if needs.setdefault(need.name, need) != need:
                problems.add(entry.line, f"{quote(need.name)} is listed twice, on different terms; keep one")
    return tuple(needs.values())


def unique(fields: Fields, key: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fields.get(key, ())))


class Areas:
    """Replaces the names of areas in a grant with their patterns."""

    def __init__(self, areas: Mapping[str, tuple[str, ...]], problems: Problems) -> None:
        self._areas = areas
        self._problems = problems
        self._budget = MAX_EXPANDED

    def grant(self, fields: Fields) -> Patterns:
        written = read_patterns(fields, "owns", self._problems).lines
        lines = tuple(self._expand(written, (), fields.line_of("owns")))
        own = set(written) - set(self._areas)
        return Patterns(lines, grant=True, from_areas=tuple(line for line in lines if line not in own))

    def _expand(self, lines: tuple[str, ...], inside: tuple[str, ...], at: int) -> Iterator[str]:
        for line in lines:
            self._budget -= 1
            if self._budget < 0 or len(inside) > 10:
                limits = f"{MAX_EXPANDED:,} patterns, or 10 areas inside one another"
                self._problems.stop(at, f"`owns` expands past the limit of {limits}")
            name = line.removeprefix("!")
            # In `openapi: [openapi, spec]`, the second is the folder.
            if name not in self._areas or inside[-1:] == (name,):
                yield line
            elif name in inside:
                cycle = " -> ".join((*inside, name))
                self._problems.add(at, f"areas form a cycle: {cycle}; write `/{name}` for the folder")
            else:
                inner = self._expand(self._areas[name], (*inside, name), at)
                yield from inner if line == name else (f"!{each}" for each in inner if each[0] != "!")
