"""Matches many paths against many rules, at a cost that follows the paths and not their product.

The rules form a tree of names. A path walks down it, and each folder is walked once for all its files.
"""

from collections.abc import Callable, Iterable, Sequence

from bot.plan.globs import Glob, Rule

FEW_RULES = 4  # up to which searching each path for their text is quicker than walking it

# By the outermost character of a glob's literal text, then its length, then the text.
_ByEnd = dict[str, dict[int, dict[str, list["_Branch"]]]]


class _Branch:
    __slots__ = ("anywhere", "children", "deep", "ends", "fits", "inner", "prefixes", "repeats", "suffixes")

    def __init__(self, fits: Callable[[str], bool] = bool, repeats: bool = False) -> None:
        self.fits = fits  # whether a name matches the glob that leads here
        self.repeats = repeats  # stands for `**`
        self.ends: list[int] = []  # the rules that end here
        self.children: dict[str | Glob, _Branch] = {}
        self.deep: _Branch | None = None
        self.prefixes: _ByEnd = {}
        self.suffixes: _ByEnd = {}
        self.inner: _ByEnd = {}  # globs with a wildcard at both ends
        self.anywhere: list[_Branch] = []  # globs with no literal text

    def grow(self, part: str | Glob | None) -> "_Branch":
        if part is None:
            self.deep = self.deep or _Branch(repeats=True)
            return self.deep
        if part not in self.children:
            self.children[part] = _Branch()
            if isinstance(part, Glob):
                self.children[part].fits = part.fits_one_star if part.has_one_star else part.fits
                self._bucket(part).append(self.children[part])
        return self.children[part]

    def _bucket(self, glob: Glob) -> list["_Branch"]:
        if len(glob.prefix) > len(glob.suffix):
            index, end, text = self.prefixes, glob.prefix[0], glob.prefix
        elif glob.suffix:
            index, end, text = self.suffixes, glob.suffix[-1], glob.suffix
        elif glob.longest:
            index, end, text = self.inner, glob.longest[0], glob.longest
        else:
            return self.anywhere
        return index.setdefault(end, {}).setdefault(len(text), {}).setdefault(text, [])


def _follow(branches: Iterable[_Branch], name: str) -> list[_Branch]:
    found = []
    for branch in branches:
        if name in branch.children:
            found.append(branch.children[name])
        likely = branch.anywhere
        if branch.suffixes and (by_length := branch.suffixes.get(name[-1:])):
            for length, by_text in by_length.items():
                if more := by_text.get(name[-length:]):
                    likely = likely + more
        if branch.prefixes and (by_length := branch.prefixes.get(name[:1])):
            for length, by_text in by_length.items():
                if more := by_text.get(name[:length]):
                    likely = likely + more
        if branch.inner:
            likely = likely + _within(branch.inner, name)
        for child in likely:
            if child.fits(name):
                found.append(child)
    return found


def _within(index: _ByEnd, name: str) -> list[_Branch]:
    found: dict[str, list[_Branch]] = {}
    for first in index if len(index) < len(name) else index.keys() & name:
        start = name.find(first)
        while start >= 0:
            for length, by_text in index[first].items():
                if (text := name[start : start + length]) in by_text:
                    found[text] = by_text[text]
            start = name.find(first, start + 1)
    return [branch for branches in found.values() for branch in branches] if found else []


class _Folder:
    __slots__ = ("_rest", "below", "branches", "hits", "matched")

    def __init__(self, reached: Iterable[_Branch], hits: frozenset[int], matched: bool) -> None:
        both = (branch for each in reached for branch in (each, each.deep) if branch and branch.children)
        self.branches = tuple(dict.fromkeys(both))
        self.hits = hits  # the rules that matched it or a folder above
        self.matched = matched  # the answer for a file that no rule matches by itself
        self.below: dict[str, _Folder] = {}
        self._rest: _Folder | None = None

    @property
    def rest(self) -> "_Folder":
        """Stands for every folder in it that no rule names."""
        if self._rest is None:
            staying = [branch for branch in self.branches if branch.repeats]
            same = len(staying) == len(self.branches)
            self._rest = self if same else _Folder(staying, self.hits, self.matched)
        return self._rest


def _clue(rule: Rule) -> str:
    """Text that is in every path which the rule matches."""
    return max((part.longest if isinstance(part, Glob) else part or "" for part in rule.parts), key=len)


def _holding_any(clues: list[str], paths: list[str]) -> list[str]:
    likely = {path for clue in clues for path in paths if clue in path}
    return [path for path in paths if path in likely]


class Matcher:
    def __init__(self, rules: Sequence[Rule], grant: bool) -> None:
        self._rules = rules
        self._has_exclusions = any(rule.negated for rule in rules)
        # Git never takes a path back out of a folder that matched. A grant must.
        self._folders_are_final = not (grant and self._has_exclusions)
        self._exclusions: dict[int, Matcher] = {}
        self._root = _Branch()
        for number, rule in enumerate(rules):
            branch = self._root
            for part in rule.parts:
                branch = branch.grow(part)
            branch.ends.append(number)
        self._clues = [_clue(rule) for rule in rules if not rule.negated]

    def select(self, paths: Iterable[str]) -> list[str]:
        if not self._rules:
            return []
        if len(self._clues) <= FEW_RULES:
            paths = _holding_any(self._clues, list(paths))
        root = _Folder([self._root], frozenset(), matched=False)
        # Paths nearly always come sorted, so the last folder and the one above it are worth remembering.
        folder, folder_path, outer, outer_path = root, "", root, ""
        selected = []
        for path in paths:
            parent, _, name = path.rpartition("/")
            if parent != folder_path:
                above, _, last = parent.rpartition("/")
                if above != outer_path:
                    outer = self._walk(root, above.split("/")) if above else root
                folder = self._walk(outer, (last,)) if parent else root
                folder_path, outer_path = parent, above
            matched = folder.matched
            if folder.branches and (reached := _follow(folder.branches, name)):
                hits = [n for branch in reached for n in branch.ends if self._rules[n].files]
                if hits:
                    matched = not self._has_exclusions or self._decide(folder.hits.union(hits))
            if matched:
                selected.append(path)
        return selected

    def covers(self, folder: Iterable[str]) -> bool:
        """Whether the folder with these names, or one above it, matches."""
        return self._walk(_Folder([self._root], frozenset(), matched=False), folder).matched

    def _walk(self, folder: _Folder, names: Iterable[str]) -> _Folder:
        for name in names:
            if not folder.branches:
                break
            inside = folder.below.get(name)
            if inside is None:
                reached = _follow(folder.branches, name)
                inside = folder.below[name] = self._enter(folder, reached) if reached else folder.rest
            folder = inside
        return folder

    def _enter(self, folder: _Folder, reached: list[_Branch]) -> _Folder:
        staying = [branch for branch in folder.branches if branch.repeats]
        new = [n for branch in reached for n in branch.ends if self._rules[n].folders]
        hits = folder.hits.union(new)
        matched = self._decide(hits) if new else folder.matched
        if self._folders_are_final:
            return _Folder(() if matched else reached + staying, frozenset(), matched)
        return _Folder(reached + staying, hits, matched)

    def _decide(self, hits: frozenset[int]) -> bool:
        if self._folders_are_final:
            return not self._rules[max(hits)].negated
        exclusions = [n for n in hits if self._rules[n].negated]
        if not exclusions:
            return True
        return any(
            all(n > exclusion and self._lies_inside(n, exclusion) for exclusion in exclusions)
            for n in hits
            if not self._rules[n].negated
        )

    def _lies_inside(self, grant: int, exclusion: int) -> bool:
        """Whether the grant spells out something within the exclusion, and so means to lift it."""
        if exclusion not in self._exclusions:
            rule = self._rules[exclusion]
            positive = Rule(rule.parts, negated=False, files=rule.files, folders=rule.folders)
            self._exclusions[exclusion] = Matcher([positive], grant=False)
        stem, parts = self._rules[grant].stem, self._rules[grant].parts
        if len(stem) == len(parts):
            return bool(self._exclusions[exclusion].select(["/".join(stem)]))
        return self._exclusions[exclusion].covers(stem)
