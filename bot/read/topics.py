"""Names for kinds of event. A reading watches those that it depends on, and webhooks signal them.

Repositories appear by id, which survives a rename.
"""

ACCESS = "access"  # a team was changed as a whole
PLAN = "plan"  # the coordinating repository moved
REPOSITORIES = "repositories"  # any of them came into sight, or changed


def repository(repo: int) -> str:
    """It was removed, renamed, archived, made public or private, or given another default branch."""
    return f"repository:{repo}"


def pull(repo: int, number: int) -> str:
    return f"pull:{repo}:{number}"


def head(repo: int, sha: str) -> str:
    """Some pull request came to have this head, or ceased to."""
    return f"head:{repo}:{sha}"


def branch(repo: int, name: str) -> str:
    return f"branch:{repo}:{name}"


def rewrite(repo: int, name: str) -> str:
    """The branch was force-pushed, created or deleted."""
    return f"rewrite:{repo}:{name}"


def check(repo: int, sha: str, name: str | None = None) -> str:
    """With no name, any check, status or workflow on the commit."""
    return f"check:{repo}:{sha}" if name is None else f"check:{repo}:{sha}:{name[:300]}"


def own_status(repo: int, sha: str, state: str) -> str:
    return f"status:{repo}:{sha}:{state}"


def own_comment(repo: int, comment: int) -> str:
    return f"comment:{repo}:{comment}"


def queue(repo: int) -> str:
    return f"queue:{repo}"


def deployment(repo: int, environment: str) -> str:
    return f"deployment:{repo}:{environment.lower()}"


def access(login: str) -> str:
    return f"access:{login}"


def change(change_id: str) -> str:
    """A pull request joined the change, left it, or merged."""
    return f"change:{change_id}"


def step(change_id: str, name: str | None) -> str:
    """The same, for one step. With no name, for a pull request whose step is not known."""
    return f"step:{change_id}:{name or ''}"


def merges(change_id: str) -> str:
    return f"merges:{change_id}"


def receipts(change_id: str) -> str:
    """On whichever commit, since a manifest can get a new revision and stay the same."""
    return f"receipts:{change_id}"


def verdicts(change_id: str) -> str:
    """One of the change's pull requests got another verdict."""
    return f"verdicts:{change_id}"


def train(change_id: str) -> str:
    return f"train:{change_id}"


def workspace(name: str) -> str:
    return f"workspace:{name}"


def reviews(repo: int, number: int) -> str:
    return f"reviews:{repo}:{number}"


def comments(repo: int, number: int) -> str:
    return f"comments:{repo}:{number}"


def is_comments(topic: str) -> bool:
    return topic.startswith("comments:")


def is_about_open_pulls(topic: str) -> bool:
    return topic.startswith(("pull:", "change:"))
