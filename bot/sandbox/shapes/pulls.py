"""Pull requests, reviews and comments."""

from bot.sandbox.model import Account, Comment, Json, Pull, Reaction, Repo, Review
from bot.sandbox.shapes.accounts import app, ids, links, repo_page, repo_url, repository, time, times, user
from bot.sandbox.world import World
from bot.sandbox.world.conversation import REACTIONS

_RELATED = "issue comments commits statuses review_comments review_comment"


def association(repo: Repo, account: Account) -> str:
    """Says nothing of access: organisation membership is private by default, and so does not show."""
    if account is repo.owner:
        return "OWNER"
    if account in repo.collaborators:
        return "COLLABORATOR"
    return "CONTRIBUTOR" if account in repo.owner.members else "NONE"


def _url(world: World, pull: Pull, kind: str = "pulls") -> str:
    return f"{repo_url(world, pull.repo)}/{kind}/{pull.number}"


def _page(world: World, pull: Pull) -> str:
    return f"{repo_page(world, pull.repo)}/pull/{pull.number}"


def _common(world: World, pull: Pull) -> Json:
    return {
        **ids(pull),
        "number": pull.number,
        "state": pull.state,
        "draft": pull.draft,
        "title": pull.title,
        "body": pull.body or None,
        "user": user(world, pull.author),
        "author_association": association(pull.repo, pull.author),
        "html_url": _page(world, pull),
        **times(pull.created_at, pull.updated_at),
        "closed_at": time(pull.closed_at),
        "locked": False,
        **dict.fromkeys(("assignee", "milestone", "active_lock_reason")),
        "assignees": [],
        "labels": [],
    }


def _end(world: World, repo: Repo, ref: str, sha: str) -> Json:
    shown = None if repo.deleted else repository(world, repo)
    owner = user(world, repo.owner)
    return {"label": f"{repo.owner.login}:{ref}", "ref": ref, "sha": sha, "user": owner, "repo": shown}


def simple_pull(world: World, pull: Pull) -> Json:
    url, page = _url(world, pull), _page(world, pull)
    related = links(url, _RELATED) | {"issue_url": _url(world, pull, "issues")}
    hrefs = {"self": url, "html": page} | {name: related[f"{name}_url"] for name in _RELATED.split()}
    return {
        **_common(world, pull),
        "head": _end(world, pull.head_repo, pull.head_ref, pull.head_sha),
        "base": _end(world, pull.repo, pull.base_ref, pull.base_sha),
        "merged_at": time(pull.merged_at),
        "merge_commit_sha": pull.merge_commit_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
        "url": url,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        **related,
        "_links": {name: {"href": href} for name, href in hrefs.items()},
    }


def pull_request(world: World, pull: Pull) -> Json:
    git, fork_point = pull.repo.git, pull.fork_point
    changes = git.diff(fork_point, pull.head_sha)
    return simple_pull(world, pull) | {
        "merged": pull.merged_at is not None,
        "merged_by": pull.merged_by and user(world, pull.merged_by),
        "mergeable": None,  # GitHub works this out in the background
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": 0,
        "commits": len(git.commits(pull.head_sha, fork_point)),
        "changed_files": len(changes),
        "additions": sum(change.additions for change in changes),
        "deletions": sum(change.deletions for change in changes),
    }


def pulls_of_check(world: World, repo: Repo, sha: str) -> list[Json]:
    """The open pull requests that a check names. Those from forks are left out."""
    home = {"id": repo.id, "name": repo.name, "url": repo_url(world, repo)}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": _url(world, pull),
            "head": {"ref": pull.head_ref, "sha": sha, "repo": home},
            "base": {"ref": pull.base_ref, "sha": pull.base_sha, "repo": home},
        }
        for pull in repo.pulls.values()
        if pull.head_sha == sha and pull.state == "open" and pull.head_repo is repo
    ]


def issue(world: World, pull: Pull) -> Json:
    """A pull request as comment events show it: with no head."""
    url = _url(world, pull, "issues")
    marker = {"url": _url(world, pull), "html_url": _page(world, pull), "merged_at": time(pull.merged_at)}
    return _common(world, pull) | {
        "pull_request": marker,
        "comments": len(pull.comments),
        "reactions": _reaction_counts(url, []),
        "url": url,
        "repository_url": repo_url(world, pull.repo),
        **links(url, "labels comments events"),
    }


def review(world: World, review: Review) -> Json:
    url, page = _url(world, review.pull), f"{_page(world, review.pull)}#pullrequestreview-{review.id}"
    return {
        **ids(review),
        "user": user(world, review.author),
        "state": review.state,
        "body": review.body,
        "commit_id": review.commit_id,
        "submitted_at": time(review.submitted_at),
        "author_association": association(review.pull.repo, review.author),
        "html_url": page,
        "pull_request_url": url,
        "_links": {"html": {"href": page}, "pull_request": {"href": url}},
    }


def comment(world: World, comment: Comment) -> Json:
    pull, author = comment.pull, comment.author
    url = f"{repo_url(world, pull.repo)}/issues/comments/{comment.id}"
    return {
        **ids(comment),
        "user": user(world, author),
        "body": comment.body,
        **times(comment.created_at, comment.updated_at),
        "author_association": association(pull.repo, author),
        "performed_via_github_app": author.app and app(world, author.app),
        "reactions": _reaction_counts(url, comment.reactions),
        "url": url,
        "html_url": f"{_page(world, pull)}#issuecomment-{comment.id}",
        "issue_url": _url(world, pull, "issues"),
    }


def reaction(world: World, it: Reaction) -> Json:
    return {
        **ids(it),
        "user": user(world, it.author),
        "content": it.content,
        "created_at": time(it.created_at),
    }


def _reaction_counts(url: str, reactions: list[Reaction]) -> Json:
    given = [each.content for each in reactions]
    return {"url": f"{url}/reactions", "total_count": len(given)} | {it: given.count(it) for it in REACTIONS}
