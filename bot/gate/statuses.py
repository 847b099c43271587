"""Writes the commit status: only on change, never past GitHub's cap, and never from an outdated run."""

from typing import Any

from msgspec.structs import replace

from bot.engine import Again
from bot.gate.office import Office
from bot.gate.records import StatusRecord
from bot.github.errors import GitHubError, NotFound, Refused
from bot.judge.findings import STATES, HeadLeft, StatusCapReached, Unreadable
from bot.judge.runs import CONTEXT
from bot.judge.snapshot import Pull
from bot.judge.verdict import Verdict
from bot.read import topics
from bot.read.evidence import STATUSES, Posted
from bot.read.lag import Reached, Report
from bot.read.repos import Repo
from bot.render.status import describe
from bot.store import kinds

# GitHub takes 1,000 for a commit and context. The rest is a margin for writes that were never confirmed.
LAST_STATUS = 990
LAG_RETRIES = 8  # about four minutes in all; an event that never shows was undone
LAG_PATIENCE = 2  # retries for which a green may stand although an event about it cannot be read yet


class Superseded(Exception):
    """Something happened during this run, and another follows."""


def undecided(repo: Repo, sha: str, reason: str, like: Verdict | None = None) -> Verdict:
    pull = Pull(owner=repo.owner, repo=repo.name, number=0, author="", head=sha, target="", default_branch="")
    # The reason may name a private repository.
    return Verdict(
        pull=like.pull if like else pull,
        commit=sha,
        findings=(Unreadable(reason),),
        discreet=not repo.private,
    )


class Lag:
    """How far a reading is behind the webhooks that caused it."""

    def __init__(self, office: Office, missing: list[Report]) -> None:
        attempt = office.job.attempt
        missing = missing if attempt < LAG_RETRIES else []
        self.retry = Again(office.clock() + min(2**attempt, 60), retry=True) if missing else None
        # A comment that does not show may just have been deleted.
        self.bars_green = any(
            not (isinstance(each, Reached) and topics.is_comments(each.scope)) for each in missing
        )
        self._overdue = attempt >= LAG_PATIENCE

    def allowed(self, repo: Repo, verdict: Verdict) -> Verdict | None:
        """What may be published for now, if anything."""
        if not (verdict.green and self.bars_green):
            return verdict
        reason = "GitHub's API does not show an event that it has reported"
        return undecided(repo, verdict.commit, reason, verdict) if self._overdue else None


def rival_statuses(repo: Repo, verdict: Verdict) -> set[str]:
    """Topics that tell of someone else, or a stalled worker, writing over this verdict."""
    return {
        topics.own_status(repo.id, verdict.commit, state)
        for state in STATES.values()
        if state != verdict.state
    }


async def last_sent(office: Office, repo: Repo, sha: str) -> StatusRecord | None:
    return await office.get(kinds.STATUS, kinds.key_in(repo.id, sha), StatusRecord)


async def _note_sent(office: Office, key: str, record: StatusRecord) -> None:
    await office.put(kinds.STATUS, key, record, office.job.subject.key if admits(record.description) else "")


def admits(description: str | None) -> bool:
    """Whether it is the green of planned work, which rests on evidence that can go stale."""
    return (description or "").startswith("merge_ready")


async def admitted_commits(office: Office) -> set[str]:
    """Those on which this job's subject wrote `merge_ready`, and nothing has been written since."""
    records = await office.all(kinds.STATUS, StatusRecord, tag=office.job.subject.key)
    return {kinds.split_key(key)[1] for key in records}


async def publish(
    office: Office,
    repo: Repo,
    verdict: Verdict,
    posted: Posted | None,
    url: str | None,
    *,
    or_else: Verdict | None = None,
) -> str:
    """Returns the description that stands. `or_else` is an older wording that is not worth replacing."""
    sha, description = verdict.commit, describe(verdict)
    sent = await last_sent(office, repo, sha)
    ours = posted is not None and posted.by == await office.services.app.login()
    # Both must agree: a read may lag behind our own last write, and anyone with access may write over it.
    standing = (
        posted.description
        if posted and ours and (sent is None or sent.description == posted.description)
        else None
    )
    if (
        standing
        and posted
        and url in (None, posted.url)
        and (standing == description or (or_else and standing == describe(or_else)))
    ):
        return standing

    count = sent.count if sent else 0
    if posted and not (sent and ours):
        count = sum(
            [
                each["context"].lower() == CONTEXT
                async for each in office.github.pages(STATUSES, sha=sha, **repo.at)
            ]
        )
    if count >= LAST_STATUS:
        verdict = replace(verdict, findings=(StatusCapReached(),))
        description = describe(verdict)
        if standing == description:
            return standing

    record = StatusRecord(verdict.state, description, count + 1)
    key = kinds.key_in(repo.id, sha)
    if verdict.green:
        await _note_sent(office, key, record)  # first, so that a crash cannot hide a green from us
    if await office.job.superseded() if verdict.green else not await office.job.owned():
        if verdict.green:
            await (_note_sent(office, key, sent) if sent else office.delete(kinds.STATUS, key))
        raise Superseded
    withdraws = not verdict.green and "success" in (posted and posted.state, sent and sent.state)
    body: dict[str, Any] = {"context": CONTEXT, "state": verdict.state, "description": description}
    await (office.github.at("urgent") if withdraws else office.github).post(
        "/repos/{owner}/{repo}/statuses/{sha}",
        body | ({"target_url": url} if url else {}),
        sha=sha,
        **repo.at,
    )
    if not verdict.green:
        await _note_sent(office, key, record)
    return description


async def vacate(office: Office, repo: Repo, pull: Pull, sha: str) -> None:
    """Withdraw the green of a commit that the pull request has left."""
    sent = await last_sent(office, repo, sha)
    if sent is None or admits(sent.description):
        try:
            await publish(
                office, repo, Verdict(pull=pull, commit=sha, findings=(HeadLeft(),)), None, pull.url
            )
        except (NotFound, Refused):  # the commit is gone, or takes no more statuses
            await office.delete(kinds.STATUS, kinds.key_in(repo.id, sha))


def reason_for(error: Exception) -> str:
    return (
        str(error) if isinstance(error, GitHubError) else "Headbound failed; its operator's log has the cause"
    )


async def give_up_for_now(
    office: Office, repo: Repo, sha: str, reason: str, url: str | None, *, green_only: bool
) -> Verdict | None:
    """After a failed read. A green cannot be vouched for, since something asked for it to be read again."""
    sent = await last_sent(office, repo, sha)
    was_green = sent is not None and sent.state == "success"
    if (green_only and not was_green) or (sent and sent.description.startswith("undecided")):
        return None
    verdict = undecided(repo, sha, reason)
    await publish(office, repo, verdict, None, url)
    return verdict
