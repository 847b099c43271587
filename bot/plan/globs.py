"""One gitignore line, taken apart into the names that it matches."""

import re
import warnings
from functools import lru_cache

from msgspec import Struct

ANY_FOLDERS = "**"
_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)


class Glob(Struct, frozen=True):
    """A pattern for one name, with the literal text that every match has."""

    text: str
    prefix: str
    suffix: str
    longest: str = ""

    def fits(self, name: str) -> bool:
        return name_regex(self.text).fullmatch(name + "/") is not None

    @property
    def has_one_star(self) -> bool:
        return self.text == f"{self.prefix}*{self.suffix}"

    def fits_one_star(self, name: str) -> bool:
        """`fits` for the usual glob, which needs no regular expression."""
        return name.startswith(self.prefix) and name.endswith(self.suffix, len(self.prefix))


class Rule(Struct, frozen=True):
    parts: tuple[str | Glob | None, ...]  # a literal name, a glob, or None for any number of folders
    negated: bool
    files: bool
    folders: bool  # matching a folder takes in all that is below it

    @property
    def stem(self) -> tuple[str, ...]:
        """The literal names that every match starts with."""
        names = []
        for part in self.parts:
            if not isinstance(part, str):
                break
            names.append(part)
        return tuple(names)


def parse_rule(line: str, grant: bool) -> Rule:
    """Raises ValueError, with the cause, for a line that git would skip or that could match nothing."""
    if line.startswith("#"):
        raise ValueError("a leading `#` makes it a comment; write `\\#` for a name that starts with one")
    negated = line.startswith("!")
    body = line.removeprefix("!")
    only_folders = body.endswith("/")
    body = body.removesuffix("/")
    names = [ANY_FOLDERS if len(name) > 1 and not name.strip("*") else name for name in body.split("/")]
    anchored = len(names) > 1
    if anchored and not names[0]:
        del names[0]
    if any(name in ("", ".", "..") for name in names):
        raise ValueError(
            "no path has an empty, `.` or `..` part; write it from the repository's root, "
            "as in `src/api`, or `**` for everything"
        )
    if names[-1] == ANY_FOLDERS:
        names.append("*")
    parts = [None if name == ANY_FOLDERS else _parse_name(name) for name in names]
    narrow = grant and not negated
    literal = isinstance(parts[-1], str)
    if not anchored and not (narrow and literal):
        parts.insert(0, None)
    return Rule(
        parts=tuple(part for i, part in enumerate(parts) if part is not None or parts[i + 1] is not None),
        negated=negated,
        files=not only_folders,
        folders=only_folders or literal or not narrow,
    )


def _parse_name(name: str) -> str | Glob:
    if not set(name) & set("*?[\\"):
        return name
    literals = [""]
    for token in _TOKEN.findall(name):
        if token == "[":
            raise ValueError("a `[` is never closed; write `\\[` for the character itself")
        if token == "\\" or (token[0] == "\\" and token[1].isalnum()):
            raise ValueError("`\\` only escapes punctuation; separate folders with `/`")
        if token[0] == "[":
            _check_range(token)
        if token[0] in "*?[":
            literals.append("")
        else:
            literals[-1] += token[-1]
    if len(literals) == 1:
        return literals[0]
    return Glob(name, literals[0], literals[-1], max(literals, key=len))


def _check_range(token: str) -> None:
    # pathspec reads these two differently from git.
    if "[:" in token[1:] or "\\" in token:
        raise ValueError("classes and escapes inside `[...]` are not supported; list the characters")
    try:
        name_regex(token)
    except re.error:
        raise ValueError(f"`{token}` is not a valid range") from None


@lru_cache(maxsize=4096)
def name_regex(glob: str) -> re.Pattern[str]:
    """Matches, in full, a name followed by `/`, in time bounded by the product of the two lengths."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # most plans never need it

    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(f"/{glob}/")
    assert regex is not None
    first, *pieces = regex.split("[^/]*")
    # Between two stars the earliest match is as good as any, so the engine need never go back on it.
    middle = "".join(f"(?>[^/]*?{piece})" for piece in pieces[:-1])
    last = f"[^/]*{pieces[-1]}" if pieces else ""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `[[]` looks like a nested set
        return re.compile(first + middle + last)


@lru_cache(maxsize=4096)
def example_name(glob: str) -> str:
    """A name that the glob is likely to match."""
    name = ""
    for token in _TOKEN.findall(glob):
        if token[0] in "*?[":
            name += next((c for c in "x0" + token[1:-1] if name_regex(token).fullmatch(c + "/")), "x")
        else:
            name += token[-1]
    return name
