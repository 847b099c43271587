"""Pull requests, reviews, comments and reactions."""

from typing import Literal

from bot.sandbox.errors import Refusal
from bot.sandbox.model import Comment, Json
from bot.sandbox.rest.call import Call, found, route
from bot.sandbox.shapes import commits, pulls

MAX_PULL_COMMITS = 250
_REVIEW_STATES = {"APPROVE": "approved", "REQUEST_CHANGES": "changes_requested", "COMMENT": "commented"}


@route("GET ~/pulls", "pull_requests")
def list_pulls(call: Call) -> list[Json]:
    query = call.query
    matching = [
        pull
        for pull in call.repo.pulls.values()
        if query.get("state", "open") in (pull.state, "all")
        and query.get("base", pull.base_ref) == pull.base_ref
        # A `head` without its owner is ignored.
        if ":" not in query.get("head", "")
        or query["head"] == f"{pull.head_repo.owner.login}:{pull.head_ref}"
    ]
    sort = query.get("sort", "created")
    if sort == "updated":
        matching.sort(key=lambda pull: pull.updated_at)
    if query.get("direction", "desc" if sort == "created" else "asc") == "desc":
        matching.reverse()
    return [pulls.simple_pull(call.world, pull) for pull in call.page(matching)]


@route("POST ~/pulls", "pull_requests", status=201)
def create_pull(call: Call) -> Json:
    world, repo = call.world, call.repo
    owner, _, branch = call.field("head", str).rpartition(":")
    pull = world.open_pull(
        repo,
        branch,
        by=call.actor,
        into=call.field("base", str),
        title=call.field("title", str),
        body=call.field("body", str, ""),
        draft=call.field("draft", bool, False),
        head_repo=found(world.find_repo(f"{owner}/{repo.name}")) if owner else repo,
    )
    return pulls.pull_request(world, pull)


@route("GET ~/pulls/{pull_number}", "pull_requests", "contents")
def get_pull(call: Call) -> Json:
    return pulls.pull_request(call.world, call.pull)


@route("GET ~/commits/{commit_sha}/pulls", "pull_requests")
def list_pulls_of_commit(call: Call) -> list[Json]:
    """The pull request that merged a commit of the default branch; otherwise the open ones that hold it."""
    repo, git = call.repo, call.repo.git
    sha, default = call.world.commit_id(repo, call.params["commit_sha"]), git.tip(repo.default_branch)
    landed = default is not None and git.contains(default, sha)
    holding = [
        pull
        for pull in repo.pulls.values()
        if (pull.merged_at if landed else pull.state == "open")
        if pull.merge_commit_sha == sha
        or (git.contains(pull.head_sha, sha) and not git.contains(pull.fork_point, sha))
    ]
    return [pulls.simple_pull(call.world, pull) for pull in call.page(holding)]


@route("GET ~/pulls/{pull_number}/files", "pull_requests")
def list_files(call: Call) -> list[Json]:
    pull = call.pull
    changes = call.repo.git.diff(pull.fork_point, pull.head_sha)[: call.limits.pull_files]
    return [commits.changed_file(call.world, call.repo, pull.head_sha, each) for each in call.page(changes)]


@route("GET ~/pulls/{pull_number}/commits", "pull_requests")
def list_pull_commits(call: Call) -> list[Json]:
    own = call.repo.git.commits(call.pull.head_sha, call.pull.fork_point)[:MAX_PULL_COMMITS]
    return [commits.commit(call.world, call.repo, commit) for commit in call.page(own)]


@route("GET ~/pulls/{pull_number}/reviews", "pull_requests")
def list_reviews(call: Call) -> list[Json]:
    return [pulls.review(call.world, review) for review in call.page(call.pull.reviews)]


@route("POST ~/pulls/{pull_number}/reviews", "pull_requests")
def create_review(call: Call) -> Json:
    state = _REVIEW_STATES[call.field("event", Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"])]
    body, commit = call.field("body", str, ""), call.field("commit_id", str, None)
    return pulls.review(
        call.world, call.world.review(call.pull, by=call.actor, state=state, body=body, commit=commit)
    )


@route("PUT ~/pulls/{pull_number}/merge", "contents")
def merge_pull(call: Call) -> Json:
    parts = (call.field("commit_title", str, ""), call.field("commit_message", str, ""))
    sha = call.world.merge(
        call.pull,
        by=call.actor,
        method=call.field("merge_method", str, "merge"),
        sha=call.field("sha", str, None),
        message="\n\n".join(parts).strip(),
        enforce=True,
    )
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("GET ~/issues/{issue_number}/comments", "pull_requests", "issues")
def list_comments(call: Call) -> list[Json]:
    shapes = (pulls.comment(call.world, comment) for comment in call.pull.comments)
    return list(call.page([shape for shape in shapes if shape["updated_at"] >= call.query.get("since", "")]))


@route("POST ~/issues/{issue_number}/comments", "pull_requests", status=201)
def create_comment(call: Call) -> Json:
    return pulls.comment(call.world, call.world.comment(call.pull, call.field("body", str), by=call.actor))


def _comment(call: Call, *, to_change: bool = False) -> Comment:
    comment = call.entity("comment_id", Comment, lambda comment: comment.pull.repo)
    is_reader = call.caller.kind == "user" and not call.repo.allows(call.actor, "write")
    if to_change and is_reader and comment.author is not call.actor:
        raise Refusal(403, "Must have write access to change another person's comment.")
    return comment


@route("GET ~/issues/comments/{comment_id}", "pull_requests", "issues")
def get_comment(call: Call) -> Json:
    return pulls.comment(call.world, _comment(call))


@route("PATCH ~/issues/comments/{comment_id}", "pull_requests")
def update_comment(call: Call) -> Json:
    comment = _comment(call, to_change=True)
    call.world.edit_comment(comment, call.field("body", str), by=call.actor)
    return pulls.comment(call.world, comment)


@route("DELETE ~/issues/comments/{comment_id}", "pull_requests", status=204)
def delete_comment(call: Call) -> None:
    call.world.delete_comment(_comment(call, to_change=True), by=call.actor)


@route("GET ~/issues/comments/{comment_id}/reactions", "pull_requests", "issues")
def list_reactions(call: Call) -> list[Json]:
    return [pulls.reaction(call.world, reaction) for reaction in call.page(_comment(call).reactions)]


@route("POST ~/issues/comments/{comment_id}/reactions", "pull_requests")
def create_reaction(call: Call) -> Json:
    comment = _comment(call)
    before = len(comment.reactions)
    reaction = call.world.react(comment, call.field("content", str), by=call.actor)
    return call.answer(201 if len(comment.reactions) > before else 200, pulls.reaction(call.world, reaction))
