"""The user's own git, so that their configuration, filters and credentials all apply."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

# git sets these for a hook. They describe the hook's repository, and would mislead git about any other.
_OF_ONE_REPOSITORY = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "SHALLOW_FILE"),
    )
)


class LocalError(Exception):
    """One line, with the cause and the fix."""


class GitFailed(LocalError):
    def __init__(self, verb: str, complaint: str) -> None:
        lines = [line for line in complaint.splitlines() if line.strip() and not line.startswith("hint:")]
        fatal = [line for line in lines if line.startswith(("fatal:", "error:"))]
        self.reason = (fatal or lines[::-1] or ["it gave no reason"])[0].removeprefix("fatal: ")
        super().__init__(f"git {verb} failed: {self.reason}")


class Running:
    """A git that has been started, so that several can work at once."""

    def __init__(self, process: subprocess.Popen[bytes], verb: str) -> None:
        self._process, self._verb = process, verb

    def output(self, stdin: bytes = b"", *, or_none: bool = False, timeout: float | None = None) -> bytes:
        """With `or_none`, exit code 1, by which git says that there is no such thing, is an empty answer."""
        try:
            output, complaint = self._process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            self._process.terminate()
            self._process.wait()
            raise GitFailed(self._verb, f"no answer in {timeout:g} s") from None
        if self._process.returncode not in (0, int(or_none)):
            raise GitFailed(self._verb, (complaint or output).decode(errors="replace"))
        return output

    def names(self) -> list[str]:
        """The entries of a `-z` listing."""
        return os.fsdecode(self.output()).split("\0")[:-1]


class Git:
    def __init__(self, path: Path, *, ambient: bool = False) -> None:
        """`ambient`: this is the repository that the command was run in, perhaps by a hook."""
        self.path = path
        self._environment = {
            **{key: value for key, value in os.environ.items() if ambient or key not in _OF_ONE_REPOSITORY},
            "GIT_NO_REPLACE_OBJECTS": "1",  # GitHub knows nothing of them
            "GIT_TERMINAL_PROMPT": "0",
            "LANGUAGE": "en",
        }

    def start(self, *arguments: str) -> Running:
        pipe = subprocess.PIPE
        command = ["git", "-C", str(self.path), *arguments]
        try:
            process = subprocess.Popen(command, env=self._environment, stdin=pipe, stdout=pipe, stderr=pipe)
        except FileNotFoundError:
            raise LocalError("git is not on the PATH; install git 2.32 or later") from None
        return Running(process, next(word for word in arguments if word[0] != "-" and "=" not in word))

    def __call__(self, *arguments: str, stdin: bytes = b"", or_none: bool = False) -> str:
        return os.fsdecode(self.start(*arguments).output(stdin, or_none=or_none)).removesuffix("\n")

    def commit(self, revision: str) -> str | None:
        wanted = f"{revision}^{{commit}}"
        return self("rev-parse", "--verify", "--quiet", "--end-of-options", wanted, or_none=True) or None

    def ids(self, expressions: Sequence[str]) -> list[str | None]:
        """The object that each of `commit:path` or `:path` names."""
        return [
            line if " " not in line else None
            for line in self._batch("--batch-check=%(objectname)", expressions).decode().splitlines()
        ]

    def blobs(self, expressions: Sequence[str]) -> list[bytes | None]:
        output, at = self._batch("--batch=%(objecttype) %(objectsize)", expressions), 0
        found: list[bytes | None] = []
        for _ in expressions:
            end = output.index(b"\n", at)
            kind, _space, size = output[at:end].rpartition(b" ")
            at = end + 1 + (int(size) + 1 if size.isdigit() else 0)
            found.append(output[end + 1 : at - 1] if kind == b"blob" else None)
        return found

    def _batch(self, mode: str, expressions: Sequence[str]) -> bytes:
        asked = os.fsencode("".join(f"{each}\n" for each in expressions))
        return asked and self.start("cat-file", mode).output(asked)

    def contains(self, descendants: Sequence[str], ancestor: str) -> bool:
        return ancestor in descendants or not self("rev-list", "-1", ancestor, "--not", *descendants, "--")

    def look_up(self, prefix: str) -> list[str]:
        """The commits with this id. A branch or tag of that name is no answer."""
        found = self("rev-parse", f"--disambiguate={prefix}").split()
        return [
            sha
            for sha, commit in zip(found, self.ids([f"{sha}^0" for sha in found]), strict=True)
            if sha == commit
        ]

    def resolve(self, tip: str, prefix: str) -> str | None:
        """The one commit in the history of `tip` that has this id."""
        if tip.startswith(prefix):
            return tip
        matches = [sha for sha in self.look_up(prefix) if self.contains([tip], sha)]
        return matches[0] if len(matches) == 1 else None

    def log(self, *arguments: str) -> list[tuple[str, str]]:
        """Each commit with its message, newest first and never before a descendant."""
        options = ("-z", "--format=%H %B", "--date-order", "--no-show-signature", "--encoding=UTF-8")
        entries = (each.partition(" ") for each in self.start("log", *options, *arguments, "--").names())
        return [(sha, message) for sha, _, message in entries]
