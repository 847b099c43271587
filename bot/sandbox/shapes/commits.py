"""Commits, changed files and branches."""

from urllib.parse import quote

import pygit2

from bot.clock import to_iso
from bot.sandbox.git import FileChange
from bot.sandbox.ids import encode
from bot.sandbox.model import Json, Repo
from bot.sandbox.shapes.accounts import repo_page, repo_url, user
from bot.sandbox.world import World, rules

_UNSIGNED = {"verified": False, "reason": "unsigned", "signature": None, "payload": None, "verified_at": None}


def _person(signature: pygit2.Signature) -> Json:
    return {"name": signature.name, "email": signature.email, "date": to_iso(signature.time)}


def pointer(world: World, repo: Repo, sha: str) -> Json:
    url, page = repo_url(world, repo), repo_page(world, repo)
    return {"sha": sha, "url": f"{url}/commits/{sha}", "html_url": f"{page}/commit/{sha}"}


def commit(world: World, repo: Repo, commit: pygit2.Commit) -> Json:
    url, sha = repo_url(world, repo), str(commit.id)
    author, committer = world.account_of(commit.author), world.account_of(commit.committer)
    return {
        **pointer(world, repo, sha),
        "node_id": encode("Commit", f"{repo.id}:{sha}"),
        "comments_url": f"{url}/commits/{sha}/comments",
        "author": author and user(world, author),
        "committer": committer and user(world, committer),
        "parents": [pointer(world, repo, str(parent)) for parent in commit.parent_ids],
        "commit": {
            "message": commit.message.rstrip("\n"),
            "author": _person(commit.author),
            "committer": _person(commit.committer),
            "tree": {"sha": str(commit.tree_id), "url": f"{url}/git/trees/{commit.tree_id}"},
            "url": f"{url}/git/commits/{sha}",
            "comment_count": 0,
            "verification": _UNSIGNED,
        },
    }


def simple_commit(commit: pygit2.Commit) -> Json:
    return {
        "id": str(commit.id),
        "tree_id": str(commit.tree_id),
        "message": commit.message.rstrip("\n"),
        "timestamp": to_iso(commit.commit_time),
        "author": {"name": commit.author.name, "email": commit.author.email},
        "committer": {"name": commit.committer.name, "email": commit.committer.email},
    }


def changes(repo: Repo, commit: pygit2.Commit) -> list[FileChange]:
    """What a commit changed, against its first parent."""
    return repo.git.diff(str(commit.parent_ids[0]) if commit.parent_ids else None, str(commit.id))


def changed_file(world: World, repo: Repo, head: str, change: FileChange) -> Json:
    page, path = repo_page(world, repo), quote(change.path)
    return {
        "filename": change.path,
        **({"previous_filename": change.previous_path} if change.previous_path else {}),
        "status": change.status,
        "sha": change.sha,
        "additions": change.additions,
        "deletions": change.deletions,
        "changes": change.additions + change.deletions,
        "blob_url": f"{page}/blob/{head}/{path}",
        "raw_url": f"{page}/raw/{head}/{path}",
        "contents_url": f"{repo_url(world, repo)}/contents/{path}?ref={head}",
    }


def short_branch(world: World, repo: Repo, name: str, sha: str) -> Json:
    protected = name in repo.protections or bool(rules.ruleset_rules(repo, name))
    tip = {"sha": sha, "url": f"{repo_url(world, repo)}/commits/{sha}"}
    return {"name": name, "commit": tip, "protected": protected}
