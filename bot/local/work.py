"""The work to be judged: a commit, the index, or the files as they are."""

import os
from collections.abc import Sequence
from typing import Literal

from bot.local.clone import Clone
from bot.local.git import LocalError

Extent = Literal["commit", "staged", "files"]

# Every way in which a setting could hide a path is turned off. Edits inside a submodule are not ours.
_NAMES = ("--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-relative", "--ignore-submodules=dirty")


def paths_between(clone: Clone, old: str, new: str) -> tuple[str, ...]:
    return tuple(clone.git.start("diff-tree", "-r", *_NAMES, old, new, "--").names())


class Work:
    def __init__(self, clone: Clone, extent: Extent, revision: str = "HEAD") -> None:
        clone.require_history()
        if extent != "commit" and not clone.has_files:
            raise LocalError("there are no checked-out files here; run this in a work tree")
        head = clone.git.commit(revision)
        if head is None:
            raise LocalError(
                f"{revision} names no commit; check out a branch that has one, or correct the name"
            )
        self.clone, self.extent, self.head = clone, extent, head
        # In the middle of a merge, what is coming in is not this branch's own change.
        merging = clone.git_dir / "MERGE_HEAD"
        self.parents = [
            head,
            *(merging.read_text().split() if extent != "commit" and merging.exists() else ()),
        ]
        self._unstaged: set[str] = set()

    def paths(self, merge_base: str) -> tuple[str, ...]:
        """What differs from the merge base. An edit counts if it is in the index or in the files."""
        git = self.clone.git
        if self.extent == "commit":
            return paths_between(self.clone, merge_base, self.head)
        staged = git.start("diff-index", "--cached", "--ita-invisible-in-index", *_NAMES, merge_base, "--")
        if self.extent == "files":
            edited = git.start("-c", "diff.autoRefreshIndex=true", "diff", *_NAMES)
            untracked = git.start("ls-files", "-z", "--others", "--exclude-standard")
            # A repository inside this one is listed as a folder, and would be added as a submodule.
            self._unstaged = {*edited.names(), *(path.removesuffix("/") for path in untracked.names())}
        return tuple(sorted(self._unstaged.union(staged.names())))

    def blobs(self, paths: Sequence[str]) -> list[str | None]:
        """The id that each file has, or would have once committed. Call `paths` first."""
        under = self.head if self.extent == "commit" else ":0"
        known = self.clone.git.ids([f"{under}:{path}" for path in paths])
        return [
            self._hash(path) if path in self._unstaged else oid
            for path, oid in zip(paths, known, strict=True)
        ]

    def _hash(self, path: str) -> str | None:
        git, file = self.clone.git, self.clone.root / path
        if file.is_symlink():
            return git("hash-object", "--stdin", stdin=os.fsencode(os.readlink(file)))
        return git("hash-object", "--", path) if file.is_file() else None
