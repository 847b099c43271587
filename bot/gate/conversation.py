"""Writes to a pull request's conversation: the one comment, reactions and replies."""

import logging
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bot.gate.office import Office
from bot.gate.records import PullRecord
from bot.github.errors import NotFound, RateLimited, Refused
from bot.judge.commands import Help
from bot.read.comments import Comment, reply_marker
from bot.read.pull import Reading
from bot.read.recorded import Answer, CommandLog
from bot.read.repos import Repo
from bot.read.session import digest
from bot.render import replies
from bot.store import kinds

log = logging.getLogger(__name__)

# Seconds in which a comment whose reply was lost may still turn up. Until then no other is sent.
IN_DOUBT = 20
_COMMENTS = "/repos/{owner}/{repo}/issues/{number}/comments"
_COMMENT = "/repos/{owner}/{repo}/issues/comments/{id}"


async def edit_comment(office: Office, repo: Repo, comment: int, body: str) -> None:
    await office.github.patch(_COMMENT, {"body": body}, id=comment, **repo.at)


class Conversation:
    """`record` and `commands` follow what is written; `retry_at` says when something is left to do."""

    def __init__(self, office: Office, reading: Reading, record: PullRecord) -> None:
        self.office, self.reading, self.record, self.commands = office, reading, record, reading.log
        self.retry_at: float | None = None
        self._where: dict[str, Any] = {**reading.repo.at, "number": reading.pull.number}
        ours = [
            each
            for each in reading.comments
            if each.ours and (each.replies_to is None or each.id == record.comment)
        ]
        self._found: Comment | None = next((each for each in ours if record.comment in (None, each.id)), None)
        self._surplus = [each for each in ours if each is not self._found]
        if self._found:
            self._adopt(self._found.id, self._found.url, self._found.body)
        elif record.comment and self._in_view(record.comment):
            # Deleted, or too new to show. Editing it tells which.
            self.record = replace(record, comment_digest="")

    def _in_view(self, comment: int) -> bool:
        comments = self.reading.comments
        return len(comments) >= self.reading.node["said"]["totalCount"] or comments[0].id < comment

    def _adopt(self, comment: int, url: str, body: str) -> None:
        # A read may lag behind our own edit, so the comment is taken as known only if both agree.
        agreed = self.record.comment is None or self.record.comment_digest == digest(body.strip())
        self.record = replace(
            self.record,
            comment=comment,
            comment_url=url,
            comment_digest=digest(body.strip()) if agreed else "",
            commenting_at=None,
        )

    def says(self, body: str) -> bool:
        """And says it once: a worker that was paused may have added a comment that had been sent again."""
        return self.record.comment_digest == digest(body.strip()) and not self._surplus

    async def show(self, body: str) -> None:
        """Edits the one comment, or creates it."""
        github = self.office.github
        if self.says(body) or not await self.office.job.owned():
            return
        try:
            for surplus in self._surplus:
                with suppress(NotFound):
                    await github.delete(_COMMENT, id=surplus.id, **self.reading.repo.at)
            if comment := self.record.comment:
                self.record = replace(self.record, comment_digest="")  # unknown, should the reply be lost
                with suppress(NotFound):
                    await edit_comment(self.office, self.reading.repo, comment, body)
                    self.record = replace(self.record, comment_digest=digest(body.strip()))
                    return
                self.record = replace(self.record, comment=None, comment_url=None)
            await self._create(body)
        except Refused as refusal:  # a locked conversation; the status still tells
            log.warning("GitHub refused the comment: %s", refusal)

    async def _create(self, body: str) -> None:
        if self._in_doubt(self.record.commenting_at):
            return
        await self._save(replace(self.record, commenting_at=self.office.clock()))
        try:
            made = await self.office.github.post(_COMMENTS, {"body": body}, **self._where)
        except (RateLimited, Refused):
            await self._save(replace(self.record, commenting_at=None))
            raise
        known = replace(self.record, comment=made["id"], comment_url=made["html_url"], commenting_at=None)
        await self._save(replace(known, comment_digest=digest(body.strip())))

    def _in_doubt(self, sent_at: float | None) -> bool:
        if sent_at is None or self.office.clock() >= sent_at + IN_DOUBT:
            return False
        self.retry_at = sent_at + IN_DOUBT
        return True

    async def _save(self, record: PullRecord) -> None:
        self.record = record
        # Without its pulse, a run that ends here is repeated by the sweep at the latest.
        await self.office.put(
            kinds.PULL, self.office.job.subject.key, replace(record, pulse=None), str(self.reading.repo.id)
        )

    async def answer(self) -> None:
        """A reaction for what was accepted, a reply for `/help` and for what was refused."""
        for answer in self.commands.unanswered:
            with suppress(NotFound, Refused):  # deleted, or locked
                if answer.accepted:
                    await self.office.github.post(
                        f"{_COMMENT}/reactions",
                        {"content": "+1"},
                        repeatable=True,
                        id=answer.comment,
                        **self.reading.repo.at,
                    )
                if not await self._reply(answer):
                    continue
            await self._update(answer, None)

    async def _reply(self, answer: Answer) -> bool:
        """Returns whether nothing more is owed."""
        parts = [replies.refused(answer.refusals)] if answer.refusals else []
        parts += [replies.HELP] if any(isinstance(each, Help) for each in answer.accepted) else []
        if not parts or any(each.replies_to == answer.comment for each in self.reading.comments):
            return True
        if self._in_doubt(answer.replied_at) or not await self.office.job.owned():
            return False
        await self._update(answer, replace(answer, replied_at=self.office.clock()))
        await self.office.github.post(
            _COMMENTS, {"body": "\n\n".join([reply_marker(answer.comment), *parts])}, **self._where
        )
        return True

    async def _update(self, answer: Answer, to: Answer | None) -> None:
        answers = (to if each.comment == answer.comment else each for each in self.commands.unanswered)
        self.commands = replace(self.commands, unanswered=tuple(filter(None, answers)))
        await self.office.save_commands(self.reading.repo.id, self.reading.pull.number, self.commands)


def without_old_answers(commands: CommandLog, reacted: set[int], comments: list[Comment]) -> CommandLog:
    """After a lost database: what was answered before is not answered again, and a refusal stays one."""
    replied = {each.replies_to for each in comments}
    return replace(
        commands,
        commands=tuple(
            each for each in commands.commands if each.comment in reacted or each.comment not in replied
        ),
        unanswered=tuple(each for each in commands.unanswered if each.comment not in reacted | replied),
    )
