"""The job for one merge group: a verdict for the queue's own commit, covering all that it would merge."""

from contextlib import suppress
from operator import itemgetter

from msgspec.structs import replace

from bot.engine import Again
from bot.gate import statuses
from bot.gate.office import Office
from bot.github.errors import GitHubError, InstallationGone
from bot.judge.sharing import after_reverts, judge_group
from bot.judge.snapshot import Evidence, Revert, Snapshot
from bot.judge.verdict import Verdict
from bot.ledger.recording import rows_for
from bot.read import topics
from bot.read.claims import undone_by_pull
from bot.read.evidence import Checks, read_checks, read_evidence
from bot.read.pull import Context, Reading, read_pull
from bot.read.repos import Repo
from bot.read.session import Incomplete, both, every
from bot.store import kinds


async def evaluate_group(office: Office) -> Again | None:
    job = office.job
    repo_id, sha = kinds.split_key(job.subject.key)
    group = await office.get(kinds.GROUP, job.subject.key, kinds.GroupRecord)
    repo = await office.repository(repo_id)
    if group is None or repo is None or "destroyed" in job.notes:
        return await _let_go(office)
    context = office.context(office.memory.get(("queue", repo_id)) or ())
    try:
        found = await _judge(office, context, repo, sha, group.target)
    except InstallationGone:
        raise
    except Exception as error:
        with suppress(GitHubError):
            await statuses.give_up_for_now(
                office, repo, sha, statuses.reason_for(error), None, green_only=not job.attempt
            )
        raise
    if found is None:
        announced = "checks_requested" in job.notes and job.attempt < statuses.LAG_RETRIES
        return Again(office.clock() + 2**job.attempt, retry=True) if announced else await _let_go(office)

    session, (verdict, checks) = context.session, found
    office.memory.put(("queue", repo_id), tuple(session.asked), 100)
    lag = statuses.Lag(office, session.seen.behind(office.reports))
    watched = session.topics | {topics.PLAN} | (statuses.rival_statuses(repo, verdict) if verdict else set())
    await job.watch(watched, urgent=bool(verdict and verdict.green))
    if verdict and (allowed := lag.allowed(repo, verdict)):
        await statuses.publish(
            office, repo, allowed, checks.posted, None if verdict.green else verdict.pull.url
        )
    return lag.retry


async def _let_go(office: Office) -> Again | None:
    await office.job.watch((), urgent=False)
    await office.delete(kinds.GROUP, office.job.subject.key)
    return None


def _in_turn(repo: Repo, members: list[tuple[Snapshot, Evidence]]) -> list[tuple[Snapshot, Evidence]]:
    """Each lands on top of those before it, and so after whatever they revert."""
    reverts: tuple[Revert, ...] = ()
    placed = []
    for snapshot, evidence in members:
        pull = snapshot.pull
        placed.append((after_reverts(snapshot, reverts), evidence))
        if undoes := undone_by_pull(pull.branch, snapshot.diff.commits, repo):
            reverts += (Revert(pull.head, frozenset({pull.head, f"#{pull.number}"}), undoes),)
    return placed


async def _judge(
    office: Office, context: Context, repo: Repo, sha: str, target: str
) -> tuple[Verdict | None, Checks] | None:
    """None where the queue has no such group. No verdict where the gate has nothing to say."""
    session = context.session
    entries, checks = await both(
        session.nodes("queue", ref=target, **repo.at), read_checks(session, repo, sha)
    )
    last = next((each for each in entries if each["headCommit"] and each["headCommit"]["oid"] == sha), None)
    if last is None:
        return None
    # GitHub may wait for the last group of a batch alone, so this one answers for all ahead of it.
    ahead = sorted(
        (each for each in entries if each["position"] <= last["position"]), key=itemgetter("position")
    )
    numbers = [each["pullRequest"]["number"] for each in ahead]
    session.topics.update(
        topic
        for number in numbers
        for topic in (topics.pull(repo.id, number), topics.comments(repo.id, number))
    )
    readings = await every(read_pull(context, repo.owner, repo.name, number) for number in numbers)
    if None in readings:
        raise Incomplete("a pull request in the merge queue cannot be read")
    unmerged = [reading for reading in readings if reading and reading.node["state"] != "MERGED"]
    if not unmerged or any(reading.snapshot is None for reading in unmerged):
        return None

    async def member(reading: Reading) -> tuple[Snapshot, Evidence]:
        assert reading.snapshot
        if reading.plan is None:
            return reading.snapshot, Evidence(sha)
        return reading.snapshot, await read_evidence(
            session, reading.repo, checks, reading.wanted, reading.plan.policy
        )

    plan, members = unmerged[0].plan, _in_turn(repo, await every(map(member, unmerged)))
    verdict = judge_group(plan, members)
    if plan:
        snapshot, evidence = members[-1]
        rows = rows_for(plan, replace(snapshot, evidence=evidence), judge_group(plan, members[-1:]))
        await office.services.store.ledger.record(office.installation, rows)
    return None if plan is None and verdict.green else verdict, checks
