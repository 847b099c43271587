"""Pull requests, their conversation, and the merge queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bot.sandbox.errors import Refusal
from bot.sandbox.git import HEADS
from bot.sandbox.graphql import commits
from bot.sandbox.graphql.asker import Asker, Fields
from bot.sandbox.graphql.connections import Connection, by_id, ordered
from bot.sandbox.graphql.errors import Problem, not_found
from bot.sandbox.model import Account, Comment, Json, Pull, QueueEntry, Repo, TimelineEvent
from bot.sandbox.world import rules

MAX_COMMITS = 250
MAX_FILES = 3000

_ORDERS = {
    "CREATED_AT": lambda pull: pull.created_at,
    "UPDATED_AT": lambda pull: pull.updated_at,
    "COMMENTS": lambda pull: len(pull.comments),
}
_REACTIONS = {
    "+1": "THUMBS_UP",
    "-1": "THUMBS_DOWN",
    **{name: name.upper() for name in ("laugh", "hooray", "confused", "heart", "rocket", "eyes")},
}


def find(repo: Repo, asker: Asker, number: int) -> Pull:
    if pull := asker.require("pull_requests", repo).pulls.get(number):
        return pull
    raise not_found(f"to a PullRequest with the number of {number}")


def listed(
    repo: Repo,
    asker: Asker,
    states: list[str] | None = None,
    order_by: Json | None = None,
    base_ref_name: str | None = None,
    head_ref_name: str | None = None,
) -> Connection:
    found = (
        pull
        for pull in asker.require("pull_requests", repo).pulls.values()
        if not states or _state(pull, asker) in states
        if base_ref_name in (None, pull.base_ref) and head_ref_name in (None, pull.head_ref)
    )
    order = order_by or {"field": "CREATED_AT", "direction": "ASC"}
    return ordered(found, _ORDERS[order["field"]], order["direction"])


def _state(pull: Pull, _: Asker) -> str:
    return "MERGED" if pull.merged_at else pull.state.upper()


def _url(pull: Pull, asker: Asker, anchor: str = "") -> str:
    return asker.url(pull.repo, f"/pull/{pull.number}{anchor}")


def _head_repo(pull: Pull, asker: Asker) -> Repo | None:
    return pull.head_repo if asker.caller.sees(pull.head_repo) else None


def _files(pull: Pull, _: Asker) -> Connection:
    changes = pull.repo.git.diff(pull.fork_point, pull.head_sha)
    return Connection(
        changes[:MAX_FILES],
        lambda it: {"path": it.path, "changeType": "deleted" if it.status == "removed" else it.status},
        total=len(changes),
    )


def _own_commits(pull: Pull) -> list[Json]:
    own = pull.repo.git.commits(pull.head_sha, pull.fork_point)
    return [{"__typename": "PullRequestCommit", "commit": commits.GitObject(pull.repo, each)} for each in own]


def _commits(pull: Pull, asker: Asker) -> Connection:
    """Reports differ on whether REST's cap holds here. We take the harder case: the head may be missing."""
    asker.require("contents", pull.repo)
    own = _own_commits(pull)
    return Connection(own[:MAX_COMMITS], total=len(own))


def _timeline(pull: Pull, asker: Asker, item_types: list[str] | None = None) -> Connection:
    """Of the timeline's many kinds of event, only those in our schema. The total ignores the filter."""
    kinds = {"base_ref_changed", "head_ref_force_pushed"}
    if item_types:
        kinds &= {name.removesuffix("_EVENT").lower() for name in item_types}
    own = _own_commits(pull)
    entities: list[Any] = [event for event in pull.timeline if event.kind in kinds]
    if not item_types:
        entities = sorted([*entities, *pull.comments, *pull.reviews], key=lambda each: each.id)
    return Connection(
        entities if item_types else own + entities,
        lambda item: _event(pull, asker, item) if isinstance(item, TimelineEvent) else item,
        total=len(own) + len(pull.timeline) + len(pull.comments) + len(pull.reviews),
    )


def _event(pull: Pull, asker: Asker, event: TimelineEvent) -> Json:
    common = {"actor": event.actor, "createdAt": event.at}
    if event.kind == "base_ref_changed":
        names = {"previousRefName": event.before, "currentRefName": event.after}
        return {"__typename": "BaseRefChangedEvent", **common, **names}
    before, after = (commits.commit(asker, pull.repo, sha) for sha in (event.before, event.after))
    return {"__typename": "HeadRefForcePushedEvent", **common, "beforeCommit": before, "afterCommit": after}


def _reaction_groups(comment: Comment, asker: Asker) -> list[Json]:
    own = {reaction.content for reaction in comment.reactions if reaction.author is asker.caller.account}
    return [{"content": name, "viewerHasReacted": content in own} for content, name in _REACTIONS.items()]


def _has_queue(repo: Repo, branch: str) -> bool:
    return bool(rules.parameters(rules.ruleset_rules(repo, branch), "merge_queue") or repo.queues.get(branch))


def merge_queue(repo: Repo, asker: Asker, branch: str | None = None) -> Json | None:
    branch = branch or repo.default_branch
    if not _has_queue(repo, branch):
        return None
    return {"entries": by_id(asker.require("merge_queues", repo).queues.get(branch, []))}


def _position(entry: QueueEntry, _: Asker) -> int:
    """From 1, or 0 for an entry that has just left."""
    queue = entry.pull.repo.queues[entry.pull.base_ref]
    return queue.index(entry) + 1 if entry in queue else 0


def _entry_state(entry: QueueEntry, _: Asker) -> str:
    repo = entry.pull.repo
    unmet = rules.unmet_checks(repo, entry.head_sha, rules.active_rules(repo, entry.pull.base_ref))
    return "UNMERGEABLE" if "failing" in unmet.values() else "AWAITING_CHECKS" if unmet else "MERGEABLE"


@contextmanager
def _queueing(asker: Asker, node: str) -> Iterator[tuple[Pull, Account]]:
    pull = asker.node(node)
    if not isinstance(pull, Pull):
        raise not_found(f"to PullRequest node with the global id of '{node}'")
    asker.require("contents", pull.repo, "write")
    try:
        yield pull, asker.viewer
    except Refusal as refusal:
        raise Problem("UNPROCESSABLE", refusal.message) from None


def _enqueue(_: None, asker: Asker, input: Json) -> Json:
    with _queueing(asker, input["pullRequestId"]) as (pull, viewer):
        entry = asker.world.enqueue(pull, by=viewer, sha=input.get("expectedHeadOid"), enforce=True)
    return {"clientMutationId": input.get("clientMutationId"), "mergeQueueEntry": entry}


def _dequeue(_: None, asker: Asker, input: Json) -> Json:
    with _queueing(asker, input["id"]) as (pull, viewer):
        if not (entry := pull.queue_entry):
            raise Problem("UNPROCESSABLE", "Pull request is not in the queue")
        asker.world.dequeue(pull, by=viewer)
    return {"clientMutationId": input.get("clientMutationId"), "mergeQueueEntry": entry}


TYPES: dict[str, Fields] = {
    "Mutation": {"enqueuePullRequest": _enqueue, "dequeuePullRequest": _dequeue},
    "PullRequest": {
        "url": _url,
        "state": _state,
        "isDraft": "draft",
        "merged": lambda it, _: it.merged_at is not None,
        "mergeCommit": lambda it, asker: commits.commit(asker, it.repo, it.merge_commit_sha),
        "repository": "repo",
        "isCrossRepository": lambda it, _: it.head_repo is not it.repo,
        "headRepository": _head_repo,
        "headRepositoryOwner": lambda it, _: None if it.head_repo.owner.deleted else it.head_repo.owner,
        "headRefName": "head_ref",
        "headRefOid": "head_sha",
        "headRef": lambda it, asker: (
            _head_repo(it, asker) and commits.ref(asker, it.head_repo, HEADS + it.head_ref)
        ),
        "baseRefName": "base_ref",
        "baseRefOid": "base_sha",
        "baseRef": lambda it, asker: commits.ref(asker, it.repo, HEADS + it.base_ref),
        "changedFiles": lambda it, asker: _files(it, asker).total_count,
        "files": _files,
        "commits": _commits,
        "reviews": lambda it, _, states=None: by_id(
            [review for review in it.reviews if not states or review.state in states]
        ),
        "comments": lambda it, _: by_id(it.comments),
        "timelineItems": _timeline,
        "isMergeQueueEnabled": lambda it, _: _has_queue(it.repo, it.base_ref),
        "isInMergeQueue": lambda it, _: it.queue_entry is not None,
        "mergeQueueEntry": "queue_entry",
    },
    "PullRequestReview": {
        "url": lambda it, asker: _url(it.pull, asker, f"#pullrequestreview-{it.id}"),
        "createdAt": "submitted_at",
        "authorCanPushToRepository": lambda it, _: it.pull.repo.allows(it.author, "write"),
        "commit": lambda it, asker: commits.commit(asker, it.pull.repo, it.commit_id),
    },
    "IssueComment": {
        "url": lambda it, asker: _url(it.pull, asker, f"#issuecomment-{it.id}"),
        "lastEditedAt": "edited_at",
        "viewerDidAuthor": lambda it, asker: it.author is asker.caller.account,
        "reactionGroups": _reaction_groups,
    },
    "MergeQueueEntry": {
        "position": _position,
        "state": _entry_state,
        "baseCommit": lambda it, asker: commits.commit(asker, it.pull.repo, it.base_sha),
        "headCommit": lambda it, asker: commits.commit(asker, it.pull.repo, it.head_sha),
        "pullRequest": "pull",
    },
}
