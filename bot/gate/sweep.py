"""The sweep of one installation: finds what changed without a webhook, and wakes only that."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from bot.clock import from_iso
from bot.gate.notices import distrust_token
from bot.gate.office import Office
from bot.gate.records import Asked, ChangeRecord, PullRecord, SweepRecord
from bot.github.errors import RateLimited, Refused, Unavailable
from bot.judge.runs import CONTEXT
from bot.read.claims import is_green
from bot.read.evidence import contexts_of
from bot.read.pulse import pulse_of
from bot.read.session import Ask, Incomplete, Node, Session, digest, every
from bot.store import kinds
from bot.store.inbox import Subject, Wake
from bot.store.records import Put

log = logging.getLogger(__name__)

REPOSITORIES_AT_ONCE = 25
PULLS_AT_ONCE = 250
FAILURES_BEFORE_SKIPPING = 2
SMALL_PAGE = 10  # of pull requests, where a full page takes GitHub too long
ASKS_AT_ONCE = 500
KEEP_CLOSED = 7 * 86400


async def sweep(office: Office) -> None:
    if "deleted" in office.job.notes:
        await office.services.forget(office.installation)
        return
    if office.job.notes:
        await distrust_token(office)  # its permissions or repositories may have changed
    began_at, last = office.clock(), await office.get(kinds.SWEEP, "", SweepRecord) or SweepRecord()
    repos = await office.list_repositories()
    if repos:
        await office.commit(
            Wake(office.subject(kinds.PLANS), next(iter(repos.values())).owner, priority="background")
        )

    # When the budget runs out, the next attempt carries on from here.
    remaining = sorted(repo for repo in repos if repo > last.resume_after or office.job.notes)
    async for chunk in _chunks(office, remaining):
        session = office.context().session
        found = await every(
            _sweep_or_skip(office, session, repo, repos[repo], records, last.began_at)
            for repo, records in chunk.items()
        )
        progress = office.record(kinds.SWEEP, "", SweepRecord(last.began_at, max(chunk)))
        await office.commit(progress, *(effect for effects in found for effect in effects))
    await _sweep_shared(office, set(repos))
    await office.put(kinds.SWEEP, "", SweepRecord(began_at))


async def _chunks(office: Office, repos: list[int]) -> AsyncIterator[dict[int, dict[str, PullRecord]]]:
    """Repositories with their records: enough to share requests, and few enough to take little memory."""
    chunk: dict[int, dict[str, PullRecord]] = {}
    for repo in repos:
        chunk[repo] = await office.all(kinds.PULL, PullRecord, tag=str(repo))
        full = len(chunk) == REPOSITORIES_AT_ONCE or sum(map(len, chunk.values())) >= PULLS_AT_ONCE
        if full or repo == repos[-1]:
            yield chunk
            chunk = {}


async def _sweep_or_skip(
    office: Office,
    session: Session,
    repo: int,
    name: kinds.RepositoryRecord,
    known: dict[str, PullRecord],
    since: float,
) -> list[Wake | Put]:
    """One repository that GitHub keeps failing to list must not keep the others from being swept."""
    for reader, size in ((session, 100), (office.context().session, SMALL_PAGE)):
        try:
            return await _sweep_repository(office, reader, repo, name, known, since, size)
        except (Incomplete, Refused, Unavailable) as error:
            if isinstance(error, RateLimited) or office.job.attempt < FAILURES_BEFORE_SKIPPING:
                raise
            reason = str(error)
    log.warning("The sweep cannot list the pull requests of %s/%s: %s", name.owner, name.name, reason)
    greens = (key for key, record in known.items() if record.green and record.needs_evidence)
    return [Wake(office.subject(kinds.PULL, key), priority="background") for key in greens]


async def _sweep_repository(
    office: Office,
    session: Session,
    repo: int,
    name: kinds.RepositoryRecord,
    known: dict[str, PullRecord],
    since: float,
    page_size: int,
) -> list[Wake | Put]:
    effects: list[Wake | Put] = []
    unseen = {key for key, record in known.items() if record.open}
    async for page in _pages(session, name, len(unseen), page_size):
        for node in page["merged"]["nodes"]:
            # It may have been opened, or reopened, and merged without a word.
            key = kinds.key_in(repo, node["number"])
            judged_at = known[key].judged_at if key in known else 0
            if since and (at := from_iso(node["mergedAt"])) >= since - 60 and at > judged_at:
                effects.append(Wake(office.subject(kinds.PULL, key)))
        for node in page["open"]["nodes"]:
            key = kinds.key_in(repo, node["number"])
            unseen.discard(key)
            effects += _compare(office, repo, key, node, known.get(key))
    if not since:
        # With no records, nothing else tells of one that was closed before its green was withdrawn.
        unseen.update(kinds.key_in(repo, number) for number in await _closed_greens(session, name))
    return effects + [Wake(office.subject(kinds.PULL, key), priority="background") for key in unseen]


async def _closed_greens(session: Session, name: kinds.RepositoryRecord) -> list[int]:
    closed = await session.ask("closed_pulls", owner=name.owner, repo=name.name)
    return [
        pull["number"]
        for pull in (closed["nodes"] if closed else ())
        for last in pull["commits"]["nodes"]
        if is_green(last["commit"])
    ]


async def _pages(
    session: Session, name: kinds.RepositoryRecord, expected: int, page_size: int
) -> AsyncIterator[Node]:
    """GitHub charges for the size of a page, not for what is on it."""
    size, cursor = min(expected + 2, page_size), None
    while page := await session.ask("pulses", owner=name.owner, repo=name.name, size=size, cursor=cursor):
        yield page
        session.forget("pulses", repo=name.name)
        if not page["open"]["pageInfo"]["hasNextPage"]:
            return
        size, cursor = page_size, page["open"]["pageInfo"]["endCursor"]


def _compare(
    office: Office, repo: int, key: str, node: Node, record: PullRecord | None
) -> Iterator[Wake | Put]:
    if group := (node["mergeQueueEntry"] or {}).get("headCommit"):
        group_key = kinds.key_in(repo, group["oid"])
        yield office.record(kinds.GROUP, group_key, kinds.GroupRecord(node["baseRefName"]))
        yield Wake(office.subject(kinds.GROUP, group_key))
    commit = next((each["commit"] for each in node["commits"]["nodes"]), None)
    contexts = contexts_of(commit) if commit else []
    status = next((each for each in contexts if each["context"].lower() == CONTEXT), None)
    pulse = pulse_of(
        node, node["reviews"]["nodes"], contexts, commit["checkSuites"]["nodes"] if commit else []
    )
    current = (
        record is not None
        and record.open
        and record.pulse is not None
        and record.pulse.shape == pulse.shape
        and (record.pulse.evidence == pulse.evidence or not record.needs_evidence)
        and record.follows_tip in (None, node["baseRef"] and node["baseRef"]["target"]["oid"])
        and record.status in (None, status and status["description"])
        and (record.status is None or record.green or not status or status["state"] != "SUCCESS")
    )
    if not current:
        unknown_green = record is None and status is not None and status["state"] == "SUCCESS"
        yield Wake(office.subject(kinds.PULL, key), priority="normal" if unknown_green else "background")


async def _sweep_shared(office: Office, repos: set[int]) -> None:
    """Teams, deployments, receipts and the like: each is asked once, however many verdicts rest on it."""
    records = office.services.store.records
    relying: dict[Ask, list[tuple[Subject, str]]] = defaultdict(list)

    def note(subject: Subject, asked: Asked) -> None:
        for ask, answer in asked:
            if answer and ask.is_current:
                relying[ask].append((subject, answer))

    outdated: set[Subject] = set()
    async for pull in records.scan(office.installation, kinds.PULL, PullRecord):
        gone = kinds.split_key(pull.key)[0] not in repos
        if gone or (not pull.value.open and pull.value.judged_at < office.clock() - KEEP_CLOSED):
            await office.delete(kinds.PULL, pull.key)
            if pull.value.open:
                outdated.add(office.subject(kinds.PULL, pull.key))
        else:
            note(office.subject(kinds.PULL, pull.key), pull.value.asked)
    async for change in records.scan(office.installation, kinds.CHANGE, ChangeRecord):
        note(office.subject(kinds.CHANGE, change.key), change.value.asked)

    asks = sorted(relying, key=lambda ask: ask.query)
    for start in range(0, len(asks), ASKS_AT_ONCE):
        chunk, session = asks[start : start + ASKS_AT_ONCE], office.context().session
        for ask, answer in zip(chunk, await every(_digest(session, ask) for ask in chunk), strict=True):
            outdated.update(subject for subject, then in relying[ask] if then != answer)
    await office.commit(*(Wake(subject, priority="background") for subject in outdated))


async def _digest(session: Session, ask: Ask) -> str:
    try:
        return digest(await session.answer(ask))
    except Incomplete:
        return ""
