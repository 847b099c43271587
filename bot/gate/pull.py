"""The job for one pull request: read, judge, publish, and remember what to watch."""

from contextlib import suppress

from msgspec.structs import replace

from bot.engine import Again
from bot.gate import statuses
from bot.gate.aftermath import Aftermath
from bot.gate.conversation import Conversation, without_old_answers
from bot.gate.office import Office
from bot.gate.records import PlansRecord, PullRecord, TrainRecord
from bot.gate.train import order_for
from bot.github.errors import GitHubError, InstallationGone, NotFound, RateLimited, Refused
from bot.judge import findings as f
from bot.judge.commands import Land, Recheck
from bot.judge.verdict import Verdict
from bot.read import topics
from bot.read.claims import claims_key
from bot.read.comments import reacted_to
from bot.read.judging import Judged, judge_pull
from bot.read.lag import Moved, Reread
from bot.read.listing import listing_key
from bot.read.pushes import log_key
from bot.read.recorded import CommandLog
from bot.read.repos import Repo
from bot.read.session import Ask, Session
from bot.render import brief, comment
from bot.store import kinds

# Runs that must fail in a row before a blocking status is replaced by `undecided`.
FAILURES_BEFORE_UNDECIDED = 2


async def evaluate_pull(office: Office) -> Again | None:
    repo_id, number = kinds.split_key(office.job.subject.key)
    record = await office.get(kinds.PULL, office.job.subject.key, PullRecord)
    name = await office.get(kinds.REPOSITORY, str(repo_id), kinds.RepositoryRecord)
    repo = Repo(id=repo_id, owner=name.owner, name=name.name) if name else None
    return await _Evaluation(office, repo, int(number), record).run() if repo else await _let_go(office)


async def _let_go(office: Office) -> Again | None:
    await office.job.watch((), urgent=False)
    for kind in (kinds.VERDICT, kinds.PULL):
        await office.delete(kind, office.job.subject.key)
    return None


class _Evaluation:
    def __init__(self, office: Office, repo: Repo, number: int, record: PullRecord | None) -> None:
        self.office, self.repo, self.number = office, repo, number
        self.is_new, self.record = record is None, record or PullRecord()

    async def run(self) -> Again | None:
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
        asks = (
            tuple(ask for ask, _ in self.record.asked)
            or self.office.memory.get(("usual", self.repo.id))
            or ()
        )
        if self.record.needs_evidence and self._heads() != {self.record.head}:
            asks += (Ask.of("checks", oid=self.record.head, **self.repo.at),)
        return asks

    def _heads(self) -> set[str]:
        """The last head that was judged, and any that a webhook has announced since."""
        scope = topics.pull(self.repo.id, self.number)
        moves = [each for each in self.office.reports if isinstance(each, Moved) and each.scope == scope]
        return {self.record.head, *(move.after for move in moves[-1:])} - {""}

    async def _judge(self) -> tuple[Session, Judged | None]:
        office, repo = self.office, self.repo
        everything = self.is_new or self.record.commenting_at is not None or Reread() in office.reports
        context = office.context(self._expected())
        judged = await judge_pull(context, repo.owner, repo.name, self.number, all_comments=everything)
        if (
            judged
            and judged.reading.repo.id == repo.id
            and await self._record_commands(context.session, judged)
        ):
            context = office.context(tuple(context.session.asked))
            judged = await judge_pull(context, repo.owner, repo.name, self.number, all_comments=True)
        return context.session, judged

    async def _record_commands(self, session: Session, judged: Judged) -> bool:
        """Returns whether the pull request must be read again."""
        reading = judged.reading
        before, commands = reading.log_before, reading.log
        if before is None and commands.unanswered and self.is_new:
            commands = without_old_answers(
                commands, await reacted_to(session, reading.repo, self.number), reading.comments
            )
        if commands == (before or CommandLog()):
            return False
        known = {answer.comment for answer in before.unanswered} if before else set()
        new = [
            command
            for answer in commands.unanswered
            if answer.comment not in known
            for command in answer.accepted
        ]
        pin = reading.claim.pin if reading.claim else None
        # The order goes first: it is obeyed once, however often it is given.
        orders = (
            order_for(self.office, reading.repo.owner, pin.change, each)
            for each in new
            if isinstance(each, Land) and pin
        )
        await self.office.commit(*orders)
        await self.office.save_commands(reading.repo.id, self.number, commands)
        recheck = any(isinstance(command, Recheck) for command in new)
        if recheck:
            for key in (
                listing_key(reading.repo),
                claims_key(reading.repo),
                log_key(reading.repo, self.number),
            ):
                self.office.memory.drop(key)
        return recheck or commands != reading.log

    async def _admit_failure(self, error: Exception) -> None:
        office = self.office
        plans = await office.get(kinds.PLANS, "", PlansRecord)
        out_of_budget = isinstance(error, RateLimited)
        if out_of_budget and office.job.priority != "urgent":
            return
        gated = self.record.status is not None or (plans is not None and plans.commit is not None)
        green_only = out_of_budget or not gated or office.job.attempt < FAILURES_BEFORE_UNDECIDED
        reason = (
            str(error)
            if isinstance(error, GitHubError)
            else "Headbound failed; its operator's log has the cause"
        )
        for head in self._heads() if self.record.open else ():
            with suppress(GitHubError, statuses.Superseded):
                await statuses.give_up_for_now(
                    office, self.repo, head, reason, self.record.comment_url, green_only=green_only
                )

    async def _publish(self, session: Session, judged: Judged) -> Again | None:
        office, reading = self.office, judged.reading
        lag = statuses.Lag(office, session.seen.behind(office.reports))
        conversation = Conversation(office, reading, self.record)
        aftermath = Aftermath(office, session, judged)
        own, shown = await self._verdicts(judged)
        posted = reading.checks.posted
        was_green = posted is not None and posted.state == "success"
        # Before any write, so that an event which came during the read is known to have come.
        watched = aftermath.topics(self.record.comment)
        await office.job.watch(watched, urgent=was_green or bool(shown and shown.green))

        description, failure = None, None
        allowed = shown and lag.allowed(self.repo, shown)
        try:
            if own and allowed:
                own = own if allowed is shown else allowed
                description, failure = await self._write(conversation, judged, own, allowed, was_green)
            if failure is None:
                await conversation.answer()
        except GitHubError as error:
            if description is None and own and allowed:
                raise
            failure = error

        self.record = conversation.record
        await office.job.watch(aftermath.topics(self.record.comment), urgent=bool(shown and shown.green))
        await aftermath.save(self.record, description, settled=failure is None and lag.retry is None)
        if failure:
            raise failure
        deadlines = (
            [each.wait.deadline for each in own.findings if isinstance(each, f.Waiting)] if own else []
        )
        due = min(filter(None, [*deadlines, conversation.retry_at]), default=None)
        return lag.retry or (Again(due) if due else None)

    async def _verdicts(self, judged: Judged) -> tuple[Verdict | None, Verdict | None]:
        reading = judged.reading
        if reading.node["state"] != "CLOSED" or judged.sharing:
            return judged.own, judged.shown
        posted, sent = (
            reading.checks.posted,
            await statuses.last_sent(self.office, self.repo, reading.pull.head),
        )
        if "success" not in (posted and posted.state, sent and sent.state) or judged.merged_elsewhere:
            return None, None
        closed = Verdict(pull=reading.pull, commit=reading.pull.head, findings=(f.PullClosed(),))
        return closed, closed

    async def _write(
        self, conversation: Conversation, judged: Judged, own: Verdict, shown: Verdict, was_green: bool
    ) -> tuple[str, GitHubError | None]:
        """The status goes first, unless it needs a comment to link to. Trouble with the comment never holds it up."""
        reading = judged.reading
        is_own = shown.pull.number == self.number
        wanted = conversation.record.comment is not None or (
            comment.wanted(own) and reading.snapshot is not None
        )

        async def status() -> str:
            url = conversation.record.comment_url if is_own else None
            return await statuses.publish(
                self.office, self.repo, shown, reading.checks.posted, url, or_else=self._as_before(shown)
            )

        if own.green and await self.office.job.superseded():
            raise statuses.Superseded
        description = None
        if conversation.record.comment or not wanted or (was_green and not shown.green):
            description = await status()
        linked, failure = conversation.record.comment_url, None
        if wanted:
            try:
                await self._show(conversation, judged, own)
            except GitHubError as error:
                failure = error
        if description is None or linked != conversation.record.comment_url:
            description = await status()
        return description, failure

    def _as_before(self, verdict: Verdict) -> Verdict:
        """With the tips that the comment names, where they are still true."""
        record = self.record
        if record.head != verdict.commit:
            return verdict
        findings = tuple(
            replace(each, tip=record.behind_tip)
            if isinstance(each, f.Behind | f.LacksBase) and record.behind_tip
            else each
            for each in verdict.findings
        )
        pin_stands = verdict.step is not None and not any(each.gate == "plan" for each in findings)
        return replace(
            verdict, findings=findings, plan_commit=record.plan_commit if pin_stands else verdict.plan_commit
        )

    async def _show(self, conversation: Conversation, judged: Judged, verdict: Verdict) -> None:
        plan, manifest, step, pin = judged.reading.plan, verdict.manifest, verdict.step, verdict.pin
        envelope = train = None
        if plan and manifest and step and pin:
            stale = any(each.verdict == "stale_plan" for each in verdict.findings)
            envelope = brief.render(
                brief.envelope(plan, manifest, step, commit=None if stale else pin.commit)
            )
            running = (
                await self.office.get(kinds.TRAIN, pin.change, TrainRecord)
                if self.office.settings.train
                else None
            )
            train = running.message if running else None
        as_before = self._as_before(verdict)
        if as_before != verdict and conversation.says(comment.render(as_before, brief=envelope, train=train)):
            return
        await conversation.show(comment.render(verdict, brief=envelope, train=train))
        tip = next((each.tip for each in verdict.findings if isinstance(each, f.Behind | f.LacksBase)), None)
        conversation.record = replace(conversation.record, behind_tip=tip, plan_commit=verdict.plan_commit)
