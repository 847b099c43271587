"""One bare git repository, addressed by hex commit ids."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import DeltaStatus, FileMode, SortMode

from bot.sandbox.errors import Refusal

ZERO = "0" * 40
HEADS = "refs/heads/"
_STATUSES = {DeltaStatus.ADDED: "added", DeltaStatus.DELETED: "removed", DeltaStatus.RENAMED: "renamed"}


class File(NamedTuple):
    """A file with its mode. A symlink's content is its target, and a submodule's is a commit id."""

    content: str | bytes
    mode: int = FileMode.BLOB


class FileChange(NamedTuple):
    path: str
    status: str  # added, removed, modified, renamed, changed
    sha: str
    previous_path: str | None
    additions: int
    deletions: int


class Git:
    def __init__(self, path: Path, default_branch: str, network: Git | None = None) -> None:
        """A fork shares its network's objects, which is why its commits resolve through the parent."""
        self.path = path
        (path / "refs").mkdir(parents=True)
        if network:
            (path / "objects").symlink_to((network.path / "objects").resolve())
        else:
            (path / "objects" / "pack").mkdir(parents=True)
        (path / "config").write_text("[core]\n\trepositoryformatversion = 0\n\tbare = true\n")
        self.set_default_branch(default_branch)
        self.repo = pygit2.Repository(str(path))
        self.refs: dict[str, str] = {}
        self.diff = functools.lru_cache(maxsize=256)(self._diff)

    def __deepcopy__(self, memo: object) -> Git:
        """Objects never change, so a copy of the refs is a view of the past."""
        past = copy.copy(self)
        past.refs = dict(self.refs)
        return past

    def set_default_branch(self, branch: str) -> None:
        (self.path / "HEAD").write_text(f"ref: {HEADS}{branch}\n")

    def set_ref(self, ref: str, sha: str | None) -> None:
        try:
            if sha:
                self.repo.references.create(ref, sha, force=True)
                self.refs[ref] = sha
            elif self.refs.pop(ref, None) and ref in self.repo.references:
                self.repo.references.delete(ref)
        except (ValueError, OSError, pygit2.GitError) as error:
            raise Refusal(422, f"{ref} is not a valid ref name.") from error

    @property
    def branches(self) -> dict[str, str]:
        return {
            ref.removeprefix(HEADS): sha for ref, sha in sorted(self.refs.items()) if ref.startswith(HEADS)
        }

    def tip(self, branch: str) -> str | None:
        return self.refs.get(HEADS + branch)

    def find(self, revision: str) -> pygit2.Object | None:
        """The object named by a ref or an id. As in git, a ref shadows a short id but not a full one."""
        if len(revision) != 40:
            names = (prefix + revision for prefix in ("", "refs/", "refs/tags/", HEADS))
            revision = next((self.refs[name] for name in names if name in self.refs), revision)
        if not re.fullmatch(r"[0-9a-fA-F]{4,40}", revision):
            return None
        try:
            return self.repo.get(revision)
        except ValueError:  # an ambiguous short id
            return None

    def resolve(self, revision: str) -> str | None:
        found = self.find(revision)
        return str(found.peel(pygit2.Commit).id) if isinstance(found, pygit2.Commit | pygit2.Tag) else None

    def commit(self, sha: str) -> pygit2.Commit:
        return self.repo[sha].peel(pygit2.Commit)

    def entry(self, sha: str, path: str) -> pygit2.Object | None:
        """The blob, tree or submodule at a path of a commit."""
        tree = self.commit(sha).tree
        try:
            return tree[path] if path else tree
        except KeyError:
            return None

    def read(self, sha: str, path: str) -> bytes | None:
        entry = self.entry(sha, path)
        return entry.data if isinstance(entry, pygit2.Blob) else None

    def walk_tree(self, tree: pygit2.Tree, prefix: str = "") -> Iterator[tuple[str, pygit2.Object]]:
        for entry in tree:
            yield f"{prefix}{entry.name}", entry
            if isinstance(entry, pygit2.Tree):
                yield from self.walk_tree(entry, f"{prefix}{entry.name}/")

    def merge_base(self, one: str, other: str) -> str | None:
        base = self.repo.merge_base(one, other)
        return str(base) if base else None

    def contains(self, head: str, ancestor: str) -> bool:
        return head == ancestor or self.repo.descendant_of(head, ancestor)

    def commits(self, head: str, *without: str) -> list[pygit2.Commit]:
        """The history of `head` that none of `without` has, oldest first."""
        walker = self.repo.walk(head, SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE)
        for sha in without:
            walker.hide(sha)
        return list(walker)

    def _diff(self, base: str | None, head: str) -> list[FileChange]:
        tree = self.commit(head).tree
        flags = pygit2.enums.DiffOption.INCLUDE_TYPECHANGE
        diff = self.commit(base).tree.diff_to_tree(tree, flags) if base else tree.diff_to_tree(swap=True)
        diff.find_similar(pygit2.enums.DiffFind.FIND_RENAMES)
        return [_file_change(patch) for patch in diff if patch]

    def edit_tree(
        self,
        tree: pygit2.Oid | None,
        write: Mapping[str, File],
        delete: Sequence[str],
        rename: Mapping[str, str],
    ) -> pygit2.Oid:
        index = pygit2.Index()
        if tree:
            index.read_tree(self.repo[tree].peel(pygit2.Tree))
        for path in (*rename, *delete):
            if path not in index:
                raise Refusal(422, f"There is no file {path} to move or delete.")
        moved = [pygit2.IndexEntry(new, index[old].id, index[old].mode) for old, new in rename.items()]
        for path in {*rename, *delete}:
            index.remove(path)
        for entry in [*moved, *(self._store(path, file) for path, file in sorted(write.items()))]:
            try:
                index.add(entry)
            except (OSError, ValueError, pygit2.GitError) as error:
                raise Refusal(422, f"git cannot hold a file at {entry.path}.") from error
        return index.write_tree(self.repo)

    def _store(self, path: str, file: File) -> pygit2.IndexEntry:
        data = file.content.encode() if isinstance(file.content, str) else file.content
        oid = pygit2.Oid(hex=data.decode()) if file.mode == FileMode.COMMIT else self.repo.create_blob(data)
        return pygit2.IndexEntry(path, oid, FileMode(file.mode))

    def merge_trees(self, base: str | None, ours: str, theirs: str) -> pygit2.Oid | None:
        """The three-way merge of commits' trees, or None on a conflict."""
        ancestor = self.commit(base).tree_id if base else self.repo.TreeBuilder().write()
        index = self.repo.merge_trees(ancestor, self.commit(ours).tree_id, self.commit(theirs).tree_id)
        return None if index.conflicts else index.write_tree(self.repo)

    def merge(self, ours: str, theirs: str) -> pygit2.Oid | None:
        return self.merge_trees(self.merge_base(ours, theirs), ours, theirs)

    def write_commit(
        self,
        tree: pygit2.Oid,
        parents: Sequence[str],
        message: str,
        author: pygit2.Signature,
        committer: pygit2.Signature | None = None,
    ) -> str:
        ids = [pygit2.Oid(hex=parent) for parent in parents]
        return str(self.repo.create_commit(None, author, committer or author, message, tree, ids))


def _file_change(patch: pygit2.Patch) -> FileChange:
    delta, (_, additions, deletions) = patch.delta, patch.line_stats
    old, new = delta.old_file, delta.new_file
    only_kind_changed = old.id == new.id or delta.status == DeltaStatus.TYPECHANGE
    status = _STATUSES.get(delta.status, "changed" if only_kind_changed else "modified")
    sha = str(old.id if status == "removed" else new.id)
    return FileChange(new.path, status, sha, old.path if status == "renamed" else None, additions, deletions)
