"""Compares an `expect` with what the sandbox has received from the bot."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from bot.judge.findings import STATES
from bot.plan.document import quote
from bot.replay.events import Expect
from bot.replay.stage import Stage
from bot.sandbox.exchange import Exchange
from bot.sandbox.model import Comment, Pull, Repo, Status

CONTEXT = "headbound"
_STATUS_OR_COMMENT = re.compile(r"/(statuses/\w+|issues/\d+/comments|issues/comments/\d+)$")


class Seen(Struct, frozen=True):
    state: str | None
    description: str | None
    comments: tuple[str, ...]
    reads: int
    writes: int

    @property
    def verdict(self) -> str:
        return self.description.partition(": ")[0] if self.description else "none"


class Observation(Struct, frozen=True):
    expect: Expect
    seen: Seen
    unmet: tuple[str, ...]

    def __str__(self) -> str:
        seen, expect = self.seen, self.expect
        lines = [f"{expect.file}:{expect.line}: {complaint}" for complaint in self.unmet]
        lines.append(f"  status: {seen.state}, {seen.description}" if seen.state else "  no status")
        for comment in seen.comments:
            lines += ["  comment:", *(f"    {line}".rstrip() for line in _shown(comment))]
        return "\n".join(lines)


def _shown(comment: str) -> list[str]:
    return comment.replace("\u00a0", " ").splitlines()


def bot_status(stage: Stage, repo: Repo, sha: str) -> Status | None:
    statuses = reversed(repo.statuses.get(sha, ()))
    return next((it for it in statuses if it.creator is stage.app.bot and it.context == CONTEXT), None)


def look(stage: Stage, expect: Expect, requests: Sequence[Exchange]) -> Seen:
    """`requests` are those since the last `expect`."""
    pull = _pull(stage, expect)
    repo, sha = (pull.repo, pull.head_sha) if pull else stage.commit(expect.at)
    pulls = [pull] if pull else [each for each in repo.pulls.values() if each.head_sha == sha]
    status = bot_status(stage, repo, sha)
    own = [each for each in requests if each.identity.startswith(("installation:", "app:"))]
    return Seen(
        state=status.state if status else None,
        description=status.description if status else None,
        comments=tuple(it.body for each in pulls for it in each.comments if it.author is stage.app.bot),
        reads=sum(each.kind == "read" for each in own),
        writes=sum(each.kind == "write" and bool(_STATUS_OR_COMMENT.search(each.path)) for each in own),
    )


def unmet(stage: Stage, expect: Expect, seen: Seen) -> Iterator[str]:
    pull, comment = _pull(stage, expect), stage.comments.get(expect.comment)
    replies = _replies(stage, comment) if comment else []
    if expect.verdict and expect.verdict != seen.verdict:
        yield f"expected the verdict {expect.verdict}, saw {seen.verdict}"
    elif expect.verdict and seen.state != STATES.get(expect.verdict):
        yield f"expected the state {STATES.get(expect.verdict)} for {expect.verdict}, saw {seen.state}"

    texts = replies if comment else [seen.description or "", *seen.comments]
    for wanted in expect.mentions:
        if not any(wanted in text for text in texts):
            yield f"expected a mention of {quote(wanted)}"
    for unwanted in expect.omits:
        if any(unwanted in text for text in texts):
            yield f"expected no mention of {quote(unwanted)}"

    if expect.max_reads is not None and seen.reads > expect.max_reads:
        yield f"expected at most {expect.max_reads} reads, saw {seen.reads}"
    figures = {
        "comments": len(seen.comments),
        "writes": seen.writes,
        "replies": len(replies),
        "reacted": bool(comment and any(it.author is stage.app.bot for it in comment.reactions)),
        "merged": bool(pull and pull.merged_at),
        "queued": bool(pull and pull.queue_entry),
        "dispatches": sum(len(repo.dispatches) for repo in stage.world.repos.values()),
    }
    for key, actual in figures.items():
        if getattr(expect, key) not in (None, actual):
            yield f"expected {key}: {getattr(expect, key)}, saw {actual}".lower()


def _pull(stage: Stage, expect: Expect) -> Pull | None:
    return stage.comments[expect.comment].pull if expect.comment else stage.pulls.get(expect.pr)


def _replies(stage: Stage, comment: Comment) -> list[str]:
    """The bot's comments from this one up to the next of anyone else."""
    later = (each for each in comment.pull.comments if each.id > comment.id)
    return [each.body for each in takewhile(lambda each: each.author is stage.app.bot, later)]
