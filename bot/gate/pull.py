"""The job for one pull request: read, judge, publish, and remember what to watch."""

from contextlib import suppress

from msgspec.structs import replace

from bot.engine import Again
from bot.gate import statuses
from bot.gate.aftermath import Aftermath, claim_topics
from bot.gate.announcement import Announcement
from bot.gate.commands import record_commands
from bot.gate.conversation import Conversation, edit_comment
from bot.gate.office import Office
from bot.gate.records import PlansRecord, PullRecord
from bot.github.errors import GitHubError, InstallationGone, NotFound, RateLimited, Refused
from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.read.judging import Judged, judge_pull
from bot.read.lag import Reread
from bot.read.listing import read_listing
from bot.read.pull import Reading
from bot.read.repos import Repo
from bot.read.session import Ask, Session
from bot.render import comment
from bot.store import kinds

# Runs that must fail in a row before a blocking status is replaced by `undecided`.
FAILURES_BEFORE_UNDECIDED = 2


async def evaluate_pull(office: Office) -> Again | None:
    repo_id, number = kinds.split_key(office.job.subject.key)
    record = await office.get(kinds.PULL, office.job.subject.key, PullRecord)
    repo = await office.repository(repo_id)
    return await _Evaluation(office, repo, int(number), record).run() if repo else await _let_go(office)


async def _let_go(office: Office) -> Again | None:
    await office.job.watch((), urgent=False)
    key = office.job.subject.key
    if (record := await office.get(kinds.PULL, key, PullRecord)) and record.open:
        await office.commit(*claim_topics(kinds.split_key(key)[0], record))
    for kind in (kinds.VERDICT, kinds.PULL):
        await office.delete(kind, key)
    return None


class _Evaluation:
    def __init__(self, office: Office, repo: Repo, number: int, record: PullRecord | None) -> None:
        self.office, self.repo, self.number = office, repo, number
        self.record = record or PullRecord()

    async def run(self) -> Again | None:
        if self.record.doubt:
            # Before the read, which may be the very thing that makes GitHub turn us away.
            await self._say_undecided(self.record.doubt, green_only=True)
        try:
            session, judged = await self._judge()
        except InstallationGone:
            raise
        except Exception as error:
            await self._admit_failure(error)
            raise
        if judged is None or judged.reading.repo.id != self.repo.id:
            return await self._look_elsewhere()
        if judged.reading.repo.archived:
            return await _let_go(self.office)
        self.repo = judged.reading.repo
        try:
            return await self._publish(session, judged)
        except (NotFound, Refused):
            # A public repository stays readable after the App is removed from it.
            if self.repo.id in await self.office.list_repositories():
                raise
            return await _let_go(self.office)

    async def _look_elsewhere(self) -> Again | None:
        """It is too new to show, or its repository has another name, or either is gone."""
        covered = self.repo.id in await self.office.list_repositories()
        attempt = self.office.job.attempt
        if covered and attempt < statuses.LAG_RETRIES:
            return Again(self.office.clock() + 2**attempt - 1, retry=True)
        return await _let_go(self.office)

    def _expected(self) -> tuple[Ask, ...]:
        record = self.record
        asks = tuple(ask for ask, _ in record.asked) or self.office.memory.get(("usual", self.repo.id)) or ()
        if record.needs_evidence and self._heads() != {record.head}:
            asks += (Ask.of("checks", oid=record.head, **self.repo.at),)
        return asks

    def _heads(self) -> set[str]:
        """The last head that was judged, and the last that a webhook has announced since."""
        updates = self.office.updates_of(self.repo.id, self.number)
        return {self.record.head, *(update.head for update in updates[-1:])} - {""}

    async def _judge(self) -> tuple[Session, Judged | None]:
        office, repo, first_sight = self.office, self.repo, not self.record.judged_at
        everything = first_sight or self.record.commenting_at is not None or Reread() in office.reports
        context = office.context(self._expected())
        judged = await judge_pull(context, repo.owner, repo.name, self.number, all_comments=everything)
        found = judged.reading if judged and judged.reading.repo.id == repo.id else None
        if found and await record_commands(office, context.session, found, first_sight=first_sight):
            context = office.context(tuple(context.session.asked))
            judged = await judge_pull(context, repo.owner, repo.name, self.number, all_comments=True)
        return context.session, judged

    async def _admit_failure(self, error: Exception) -> None:
        office = self.office
        out_of_budget = isinstance(error, RateLimited)
        if not self.record.open or (out_of_budget and office.job.priority != "urgent"):
            return
        plans = await office.get(kinds.PLANS, "", PlansRecord)
        gated = self.record.status is not None or (plans is not None and plans.commit is not None)
        patient = out_of_budget or not gated or office.job.attempt < FAILURES_BEFORE_UNDECIDED
        await self._say_undecided(statuses.reason_for(error), green_only=patient)

    async def _say_undecided(self, reason: str, *, green_only: bool) -> None:
        office, record = self.office, replace(self.record, doubt=reason)
        with suppress(GitHubError):
            said = [
                await statuses.give_up_for_now(
                    office, self.repo, head, reason, record.comment_url, green_only=green_only
                )
                for head in sorted(self._heads(), key=lambda head: head != record.head)
            ]
            record = replace(record, doubt=None)
            if (ours := record.comment) and (verdict := next(filter(None, reversed(said)), None)):
                record = replace(record, comment_digest="")
                await edit_comment(office, self.repo, ours, comment.render(verdict))
        if record != self.record and await office.job.owned():
            self.record = record
            await office.put(kinds.PULL, office.job.subject.key, record, str(self.repo.id))

    async def _publish(self, session: Session, judged: Judged) -> Again | None:
        office, reading = self.office, judged.reading
        lag = statuses.Lag(office, session.seen.behind(office.reports))
        conversation = Conversation(office, reading, replace(self.record, doubt=None))
        announcement, aftermath = (
            Announcement(office, reading, conversation),
            Aftermath(office, session, judged),
        )
        own, shown = await self._verdicts(judged)
        allowed = shown and lag.allowed(self.repo, shown)
        green = bool(shown and shown.green)
        rivals = statuses.rival_statuses(self.repo, allowed or shown) if shown and reading.snapshot else set()
        # Before any write, so that an event which came during the read is known to have come.
        await office.job.watch(
            aftermath.topics(self.record.comment) | rivals, urgent=green or reading.checks.shows_green
        )

        failure = None
        try:
            if own and allowed:
                await announcement.make(own if allowed is shown else allowed, allowed)
            await self._withdraw_from_former_heads(session, reading)
            await conversation.answer()
        except GitHubError as error:
            failure = error
        if failure is None:
            await office.job.watch(aftermath.topics(conversation.record.comment) | rivals, urgent=green)
        # Even after a failure, since other pull requests must hear of this one.
        # One that waits for its turn under a rate limit will run again, and needs no reminder from the sweep.
        unsettled = lag.retry or (failure and not isinstance(failure, RateLimited))
        await aftermath.save(conversation.record, announcement.description, settled=not unsettled)
        if failure:
            raise failure
        deadlines = (
            [each.wait.deadline for each in own.findings if isinstance(each, f.Waiting)] if own else []
        )
        due = min(filter(None, [*deadlines, conversation.retry_at]), default=None)
        return lag.retry or (Again(due) if due else None)

    async def _withdraw_from_former_heads(self, session: Session, reading: Reading) -> None:
        """Nothing keeps such a green true, and a push back to it would find it standing."""
        office, repo = self.office, self.repo
        former = await statuses.admitted_commits(office)
        if statuses.admits(self.record.status):
            former.add(self.record.head)  # one that shared the head may have written it
        if former := former - {reading.pull.head}:
            in_use = {each.head for each in (await read_listing(session, repo)).pulls.values()}
            for sha in sorted(former - in_use):
                await statuses.vacate(office, repo, reading.pull, sha)

    async def _verdicts(self, judged: Judged) -> tuple[Verdict | None, Verdict | None]:
        """For the comment, and for the status."""
        reading = judged.reading
        if reading.node["state"] != "CLOSED" or judged.sharing or judged.merged_elsewhere:
            return judged.own, judged.shown
        sent = await statuses.last_sent(self.office, self.repo, reading.pull.head)
        if not (reading.checks.shows_green or (sent and sent.state == "success")):
            return None, None
        closed = Verdict(pull=reading.pull, commit=reading.pull.head, findings=(f.PullClosed(),))
        return closed, closed
