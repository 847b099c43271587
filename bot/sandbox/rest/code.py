"""Commits, comparisons, trees, files, branches and the activity log."""

import base64
import itertools
import posixpath
from urllib.parse import quote

import pygit2
from pygit2.enums import FileMode

from bot.clock import to_iso
from bot.sandbox.errors import Refusal, not_found
from bot.sandbox.git import HEADS
from bot.sandbox.ids import encode
from bot.sandbox.model import Json
from bot.sandbox.rest.call import Call, found, route
from bot.sandbox.shapes import accounts, commits

_TREE_ENTRY_BYTES = 28  # beside its name, as git stores it; GitHub does not say how it counts
_PERIOD_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 90, "year": 365}


def _require_commits(call: Call) -> None:
    if not call.repo.git.refs:
        raise Refusal(409, "Git Repository is empty.")


@route("GET ~/commits/{ref}", "contents")
def get_commit(call: Call) -> Json | bytes:
    _require_commits(call)
    world, repo = call.world, call.repo
    sha = world.commit_id(repo, call.params["ref"])
    if ".sha" in call.exchange.headers.get("accept", ""):
        return sha.encode()
    commit, most = repo.git.commit(sha), call.limits.compare_files
    changes = call.page(commits.changes(repo, commit)[: call.limits.pull_files], call.page_size(most, most))
    files = [commits.changed_file(world, repo, sha, change) for change in changes]
    return commits.commit(world, repo, commit) | {"files": files}


@route("GET ~/commits", "contents")
def list_commits(call: Call) -> list[Json]:
    _require_commits(call)
    repo = call.repo
    head = found(repo.git.resolve(call.query.get("sha", HEADS + repo.default_branch)))
    history = repo.git.commits(head)[::-1]
    if path := call.query.get("path"):

        def version(commit: pygit2.Commit) -> pygit2.Oid | None:
            entry = repo.git.entry(str(commit.id), path)
            return None if entry is None else entry.id

        history = [it for it in history if version(it) not in ([*map(version, it.parents)] or [None])]
    return [commits.commit(call.world, repo, commit) for commit in call.page(history)]


def _compared(call: Call, name: str) -> str:
    """One side of a comparison. `owner:branch` names a branch of that owner's fork."""
    owner, _, revision = name.rpartition(":")
    repo = call.repo
    if owner and owner.lower() != repo.owner.login.lower():
        forks = (each for each in call.world.repos.values() if each.parent is repo)
        repo = found(next((fork for fork in forks if fork.owner.login.lower() == owner.lower()), None))
    return found(repo.git.resolve(revision))


@route("GET ~/compare/{basehead}", "contents")
def compare(call: Call) -> Json:
    world, repo, git = call.world, call.repo, call.repo.git
    base_name, _, head_name = call.params["basehead"].partition("...")
    base, head = _compared(call, base_name), _compared(call, head_name)
    merge_base = git.merge_base(base, head)
    if merge_base is None:
        raise Refusal(404, f"No common ancestor between {base_name} and {head_name}.")
    ahead, behind = git.commits(head, base), len(git.commits(base, head))
    is_paged = "page" in call.query or "per_page" in call.query
    listed = call.page(ahead) if is_paged else ahead[-call.limits.compare_commits :]
    page = f"{accounts.repo_page(world, repo)}/compare/{base}...{head}"
    reply = {
        "status": ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical"),
        "ahead_by": len(ahead),
        "behind_by": behind,
        "total_commits": len(ahead),
        "base_commit": commits.commit(world, repo, git.commit(base)),
        "merge_base_commit": commits.commit(world, repo, git.commit(merge_base)),
        "commits": [commits.commit(world, repo, commit) for commit in listed],
        "url": str(call.url),
        "html_url": page,
        "permalink_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
    }
    if call.page_number == 1:  # cut with no sign of it, and never paged
        changes = git.diff(merge_base, head)[: call.limits.compare_files]
        reply["files"] = [commits.changed_file(world, repo, head, change) for change in changes]
    return reply


@route("GET ~/git/trees/{tree_sha}", "contents")
def get_tree(call: Call) -> Json:
    _require_commits(call)
    git, url = call.repo.git, accounts.repo_url(call.world, call.repo)
    revision, _, path = call.params["tree_sha"].partition(":")
    named = found(git.entry(found(git.resolve(revision)), path) if path else git.find(revision))
    if isinstance(named, pygit2.Blob):
        raise Refusal(422, "Invalid object requested. SHA must identify a commit or a tree.")
    tree = named.peel(pygit2.Tree)
    # Any value of `recursive` turns it on, even 0.
    walk = git.walk_tree(tree) if "recursive" in call.query else ((str(each.name), each) for each in tree)
    entries: list[Json] = []
    size, truncated = 0, False
    for name, entry in walk:
        size += len(name) + _TREE_ENTRY_BYTES
        if truncated := len(entries) >= call.limits.tree_entries or size > call.limits.tree_bytes:
            break
        shape: Json = {
            "path": name,
            "mode": f"{entry.filemode:06o}",
            "type": entry.type_str,
            "sha": str(entry.id),
        }
        if isinstance(entry, pygit2.Blob):
            shape["size"] = entry.size
        if entry.filemode != FileMode.COMMIT:
            shape["url"] = f"{url}/git/{entry.type_str}s/{entry.id}"
        entries.append(shape)
    return {
        "sha": str(named.id),
        "url": f"{url}/git/trees/{named.id}",
        "tree": entries,
        "truncated": truncated,
    }


def _encoded(blob: pygit2.Blob) -> Json:
    return {"content": base64.encodebytes(blob.data).decode(), "encoding": "base64"}


@route("GET ~/git/blobs/{file_sha}", "contents")
def get_blob(call: Call) -> Json | bytes:
    sha = call.params["file_sha"]
    if len(sha) != 40:
        raise Refusal(422, "The sha parameter must be exactly 40 characters and contain only [0-9a-f].")
    blob = call.repo.git.find(sha)
    if not isinstance(blob, pygit2.Blob):
        raise not_found()
    if call.wants_raw():
        return blob.data
    return {
        "sha": sha,
        "node_id": encode("Blob", sha),
        "size": blob.size,
        "url": str(call.url),
        **_encoded(blob),
    }


def _content(call: Call, sha: str, path: str, entry: pygit2.Object) -> Json:
    home, page = accounts.repo_url(call.world, call.repo), accounts.repo_page(call.world, call.repo)
    kinds = {FileMode.TREE: "dir", FileMode.LINK: "symlink", FileMode.COMMIT: "submodule"}
    links = {
        "self": f"{home}/contents/{quote(path)}?ref={sha}",
        "git": f"{home}/git/{entry.type_str}s/{entry.id}",
        "html": f"{page}/blob/{sha}/{quote(path)}",
    }
    return {
        "name": posixpath.basename(path),
        "path": path,
        "sha": str(entry.id),
        "type": kinds.get(entry.filemode, "file"),
        "size": entry.size if isinstance(entry, pygit2.Blob) else 0,
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": None,
        "_links": links,
    }


@route("GET ~/contents/{path}", "contents")
def get_content(call: Call) -> Json | list[Json] | bytes:
    git, path = call.repo.git, call.params["path"].strip("/")
    ref = call.query.get("ref", HEADS + call.repo.default_branch)
    if not (sha := git.resolve(ref)):
        raise Refusal(404, f"No commit found for the ref {ref}")
    entry = found(git.entry(sha, path))
    if isinstance(entry, pygit2.Tree):
        children = itertools.islice(entry, call.limits.directory_entries)
        return [_content(call, sha, posixpath.join(path, str(child.name)), child) for child in children]
    if not isinstance(entry, pygit2.Blob):
        return _content(call, sha, path, entry) | {"submodule_git_url": call.world.url}
    if entry.filemode == FileMode.LINK:
        link = entry.data.decode(errors="replace")
        target = git.entry(sha, posixpath.normpath(posixpath.join(posixpath.dirname(path), link)))
        if not isinstance(target, pygit2.Blob) or target.filemode == FileMode.LINK:
            return _content(call, sha, path, entry) | {"target": link}
        entry = target
    if call.wants_raw():
        return entry.data
    inline = (
        _encoded(entry) if entry.size <= call.limits.inline_bytes else {"content": "", "encoding": "none"}
    )
    return _content(call, sha, path, entry) | inline


@route("GET ~/git/ref/{ref}", "contents")
def get_ref(call: Call) -> Json:
    ref = f"refs/{call.params['ref']}"
    sha = found(call.repo.git.refs.get(ref))
    url = commits.pointer(call.world, call.repo, sha)["url"]
    target = {"type": call.repo.git.repo[sha].type_str, "sha": sha, "url": url}
    return {"ref": ref, "node_id": encode("Ref", ref), "url": str(call.url), "object": target}


@route("GET ~/branches", "contents")
def list_branches(call: Call) -> list[Json]:
    branches = call.page(list(call.repo.git.branches.items()))
    return [commits.short_branch(call.world, call.repo, name, sha) for name, sha in branches]


@route("GET ~/activity", "contents")
def list_activity(call: Call) -> list[Json]:
    query, world = call.query, call.world
    since = world.now() - _PERIOD_DAYS.get(query.get("time_period", ""), float("inf")) * 86400
    pushes = [
        push
        for push in call.repo.activity
        if query.get("ref", push.ref) in (push.ref, push.ref.removeprefix(HEADS)) and push.at >= since
        if query.get("activity_type", push.kind) == push.kind
        if query.get("actor", push.actor.login).lower() == push.actor.login.lower()
    ]
    ordered = pushes if query.get("direction") == "asc" else pushes[::-1]
    return [
        {
            **accounts.ids(push),
            "ref": push.ref,
            "before": push.before,
            "after": push.after,
            "activity_type": push.kind,
            "timestamp": to_iso(push.at),
            "actor": None if push.actor.deleted else accounts.user(world, push.actor),
        }
        for push in call.cursor_page(ordered, "after", lambda push: push.id)
    ]
