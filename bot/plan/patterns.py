"""Path patterns: gitignore's, read more narrowly where they grant something."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

from msgspec import Struct

from bot.plan.globs import parse_rule
from bot.plan.matcher import Matcher


class Patterns(Struct, frozen=True, dict=True):
    """Lines that are matched against file paths, which are relative and separated by `/`."""

    lines: tuple[str, ...] = ()
    grant: bool = False
    from_areas: tuple[str, ...] = ()  # the lines that an area's name stood for

    def __bool__(self) -> bool:
        return bool(self.lines)

    def matches(self, path: str) -> bool:
        return bool(self._matcher.select((path,)))

    def select(self, paths: Iterable[str]) -> list[str]:
        """The paths that match, in the order given. Several times faster than `matches` on each."""
        return self._matcher.select(paths)

    @property
    def bare_names(self) -> tuple[str, ...]:
        """Grants that could have named an area, and so stand for one top-level file or folder."""
        if not self.grant:
            return ()
        from_areas = set(self.from_areas)
        return tuple(line for line in self.lines if line not in from_areas and not set(line) & set("/*?[!\\"))

    @cached_property
    def _matcher(self) -> Matcher:
        return _compile(self.lines, self.grant)


@lru_cache(maxsize=256)
def _compile(lines: tuple[str, ...], grant: bool) -> Matcher:
    return Matcher([parse_rule(line, grant) for line in lines], grant)
