"""Says one verdict on one pull request: the status, and the comment that it links to."""

from msgspec.structs import replace

from bot.gate import statuses
from bot.gate.conversation import Conversation
from bot.gate.office import Office
from bot.gate.records import TrainRecord
from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.read.pull import Reading
from bot.render import brief, comment
from bot.store import kinds


class Announcement:
    def __init__(self, office: Office, reading: Reading, conversation: Conversation) -> None:
        self.office, self.reading, self.conversation = office, reading, conversation
        self.description: str | None = None  # of the status, once it is known to stand

    async def make(self, own: Verdict, shown: Verdict) -> None:
        """The status goes first, unless it has yet to get a comment to link to and withdraws nothing."""
        reading, conversation = self.reading, self.conversation
        link = conversation.record.comment_url
        wanted = link is not None or (comment.wanted(own) and reading.snapshot is not None)
        if link or not wanted or (reading.checks.shows_green and not shown.green):
            await self._status(shown)
        try:
            if wanted:
                await self._comment(own)
        finally:  # trouble with the comment never holds the status up
            if self.description is None or link != conversation.record.comment_url:
                await self._status(shown)

    async def _status(self, shown: Verdict) -> None:
        reading = self.reading
        url = self.conversation.record.comment_url if shown.pull.number == reading.pull.number else None
        self.description = await statuses.publish(
            self.office, reading.repo, shown, reading.checks.posted, url, or_else=self._as_before(shown)
        )

    def _as_before(self, verdict: Verdict) -> Verdict:
        """With the tips that the comment names, where they are still true."""
        record = self.conversation.record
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

    async def _comment(self, verdict: Verdict) -> None:
        conversation, office = self.conversation, self.office
        plan, manifest, step, pin = self.reading.plan, verdict.manifest, verdict.step, verdict.pin
        envelope = train = None
        if plan and manifest and step and pin:
            stale = any(each.verdict == "stale_plan" for each in verdict.findings)
            envelope = brief.render(
                brief.envelope(plan, manifest, step, commit=None if stale else pin.commit)
            )
            record = await office.get(kinds.TRAIN, pin.change, TrainRecord) if office.settings.train else None
            train = record.message if record else None
        as_before = self._as_before(verdict)
        if as_before != verdict and conversation.says(comment.render(as_before, brief=envelope, train=train)):
            return
        await conversation.show(comment.render(verdict, brief=envelope, train=train))
        tip = next((each.tip for each in verdict.findings if isinstance(each, f.Behind | f.LacksBase)), None)
        conversation.record = replace(conversation.record, behind_tip=tip, plan_commit=verdict.plan_commit)
