"""Refs, commits, trees and blobs."""

from typing import NamedTuple

import pygit2

from bot.sandbox.git import HEADS
from bot.sandbox.graphql.asker import Asker, Fields
from bot.sandbox.graphql.connections import Connection
from bot.sandbox.graphql.errors import not_found
from bot.sandbox.model import Json, Repo

MAX_TEXT_BYTES = 512_000
MAX_HEADLINE = 72


class GitObject(NamedTuple):
    repo: Repo
    object: pygit2.Object | pygit2.Commit

    @property
    def sha(self) -> str:
        return str(self.object.id)

    @property
    def commit(self) -> pygit2.Commit:
        return self.object.peel(pygit2.Commit)


class Ref(NamedTuple):
    repo: Repo
    prefix: str
    name: str
    sha: str


class TreeEntry(NamedTuple):
    repo: Repo
    object: pygit2.Object
    path: str


def commit(asker: Asker, repo: Repo, sha: str | None) -> GitObject | None:
    return GitObject(repo, asker.require("contents", repo).git.commit(sha)) if sha else None


def ref(asker: Asker, repo: Repo, name: str) -> Ref | None:
    refs = asker.require("contents", repo).git.refs
    for qualified in (name, f"refs/{name}", HEADS + name, f"refs/tags/{name}"):
        if qualified in refs:
            _, kind, short = qualified.split("/", 2)
            return Ref(repo, f"refs/{kind}/", short, refs[qualified])
    return None


def find_object(
    repo: Repo, asker: Asker, oid: str | None = None, expression: str | None = None
) -> GitObject | None:
    """Null, with no error, for what is missing or ambiguous."""
    git = asker.require("contents", repo).git
    revision, has_path, path = (oid or expression or "").partition(":")
    found = git.find(repo.default_branch if revision == "HEAD" else revision)
    if has_path and found is not None:
        is_commit = isinstance(found, pygit2.Commit | pygit2.Tag)
        found = git.entry(str(found.id), path.rstrip("/")) if is_commit else None
        if found is not None and found.type_str == "commit":  # a submodule's commit lives elsewhere
            return None
    return None if found is None else GitObject(repo, found)


def _listed(repo: Repo, commits: list[pygit2.Commit]) -> Connection:
    return Connection(commits, lambda each: GitObject(repo, each))


def _compare(base: Ref, asker: Asker, head_ref: str) -> Json:
    repo, git = base.repo, base.repo.git
    head = git.resolve(head_ref)
    if not head:
        raise not_found(f"head ref '{head_ref}'")
    ahead, behind = git.repo.ahead_behind(head, base.sha)
    return {
        "aheadBy": ahead,
        "behindBy": behind,
        "status": (("IDENTICAL", "BEHIND"), ("AHEAD", "DIVERGED"))[ahead > 0][behind > 0],
        "baseTarget": commit(asker, repo, base.sha),
        "headTarget": commit(asker, repo, head),
        "commits": _listed(repo, git.commits(head, base.sha)),
    }


def _history(start: GitObject, _: Asker, path: str | None = None, since: float | None = None) -> Connection:
    history = start.repo.git.commits(start.sha)[::-1]
    if path:
        history = _touching(start.repo, history, path.rstrip("/"))
    return _listed(start.repo, [each for each in history if each.commit_time >= (since or 0)])


def _touching(repo: Repo, history: list[pygit2.Commit], path: str) -> list[pygit2.Commit]:
    """As `git log -- path`: where a merge took the path from one parent, only that parent is followed."""

    def version(oid: pygit2.Oid) -> object:
        entry = repo.git.entry(str(oid), path)
        return None if entry is None else (entry.id, entry.filemode)

    followed, touching = {history[0].id}, []
    for each in history:
        if each.id in followed:
            here = version(each.id)
            same = [parent for parent in each.parent_ids if version(parent) == here]
            followed.update(same[:1] or each.parent_ids)
            if not same and (here or each.parent_ids):
                touching.append(each)
    return touching


def _headline(it: GitObject, _: Asker) -> str:
    subject = it.commit.message.partition("\n")[0]
    return subject if len(subject) <= MAX_HEADLINE else subject[: MAX_HEADLINE - 3] + "…"


def _file(it: GitObject, _: Asker, path: str) -> TreeEntry:
    entry = it.repo.git.entry(it.sha, path) if path else None
    if entry is None:
        raise not_found(f"file for path '{path}'")
    return TreeEntry(it.repo, entry, path)


def _text(blob: GitObject, _: Asker) -> str | None:
    found = blob.object.peel(pygit2.Blob)
    return None if found.is_binary else found.data[:MAX_TEXT_BYTES].decode(errors="replace")


_OBJECT: Fields = {"oid": "sha", "abbreviatedOid": "object.short_id"}

TYPES: dict[str, Fields] = {
    "Ref": {"target": lambda it, asker: commit(asker, it.repo, it.sha), "compare": _compare},
    "Commit": {  # evidence.py adds to these
        **_OBJECT,
        "message": lambda it, _: it.commit.message.rstrip("\n"),
        "messageHeadline": _headline,
        "committedDate": "commit.commit_time",
        "authoredDate": "commit.author.time",
        "url": lambda it, asker: asker.url(it.repo, f"/commit/{it.sha}"),
        "author": "commit.author",
        "committer": "commit.committer",
        "parents": lambda it, _: _listed(it.repo, it.commit.parents),
        "tree": lambda it, _: GitObject(it.repo, it.commit.tree),
        "file": _file,
        "history": _history,
    },
    "GitActor": {"date": "time"},
    "Tree": {**_OBJECT, "entries": lambda it, _: [TreeEntry(it.repo, each, each.name) for each in it.object]},
    "TreeEntry": {
        "name": "object.name",
        "type": "object.type_str",
        "mode": lambda it, _: int(it.object.filemode),
        "oid": "object.id",
        "size": lambda it, _: it.object.size if it.object.type_str == "blob" else 0,
        "object": lambda it, _: None if it.object.type_str == "commit" else GitObject(it.repo, it.object),
    },
    "Blob": {
        **_OBJECT,
        "byteSize": "object.size",
        "isBinary": "object.is_binary",
        "isTruncated": lambda it, _: it.object.size > MAX_TEXT_BYTES,
        "text": _text,
    },
}
