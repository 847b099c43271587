"""Tells what happens in a rig: what people and CI do, and each verdict and comment that the bot writes."""

import shutil
import textwrap
from collections.abc import Callable
from typing import Literal, Self

from bot.replay import events
from bot.replay.observe import CONTEXT
from bot.replay.plain_text import plain_lines
from bot.replay.rig import Rig
from bot.sandbox.model import Activity, Comment, DeploymentStatus, Event, Pull, Review, Status

Style = Literal["red", "green", "yellow", "blue", "bold", "dim"]
_STYLES: dict[str, Style] = {"success": "green", "pending": "yellow", "failure": "red", "error": "red"}
_MARGIN = " " * 4


class Narrator:
    """With `whole_comments` every comment has its other findings and its table, not only the first."""

    def __init__(self, rig: Rig, paint: Callable[[str, Style], str], *, whole_comments: bool) -> None:
        self._rig = rig
        self._paint = paint
        self._whole_comments = whole_comments
        self._width = max(60, min(shutil.get_terminal_size((100, 0)).columns, 110))
        self._happened: list[Event] = []
        self._verdicts: dict[Pull, str] = {}
        self._chapters = 0
        self._after_aside = False

    def __enter__(self) -> Self:
        self._rig.world.listeners.append(self._happened.append)
        return self

    def __exit__(self, *exception: object) -> None:
        self._rig.world.listeners.remove(self._happened.append)

    async def tell(self, event: events.Event) -> None:
        """Plays an event. Raises Unmet, so that the words never run ahead of what the bot did."""
        self._introduce(event)
        await self._rig.play(event)
        for happened in self._happened:
            if isinstance(happened.subject, Status):
                self._verdict(happened.subject)
            elif words := self._deed(happened):
                self._aside(words)
        self._happened.clear()

    def chapter(self, title: str) -> None:
        self._chapters += 1
        self._print(self._paint(f"== {self._chapters}. {title} ".ljust(self._width, "="), "bold"))

    def _introduce(self, event: events.Event) -> None:
        match event:
            case events.Say():
                if event.title:
                    self.chapter(event.title)
                self._print(textwrap.fill(event.text, self._width))
            case events.Check():
                sha = self._rig.sha(event.at)[:7]
                self._aside(f"CI on {sha}, {' and '.join(event.name)}: {event.result.replace('_', ' ')}")
            case events.Attest():
                commits = (f"{step} {self._rig.sha(label)[:7]}" for step, label in event.commits.items())
                self._aside(f"CI attests {event.proof} for {' + '.join(commits)}")
            case events.Commit() if event.repo == self._rig.stage.plans_name:
                for path, text in event.write.items():
                    self._box(f"{event.repo}/{path}", self._rig.expand(text).splitlines())

    def _deed(self, event: Event) -> str | None:
        who, subject = event.sender.login, event.subject
        match subject:
            case Activity() if event.repo and subject.kind != "pr_merge" and event.sender.type == "Bot":
                message = event.repo.git.commit(subject.after).message.partition("\n")[0]
                return f'{who} pushes {subject.after[:7]} to {event.repo.name}: "{message}"'
            case Pull() if event.action == "opened":
                return f"{who} opens {_name(subject)}"
            case Pull() if event.action == "closed" and subject.merged_at:
                return f"{who} merges {_name(subject)}"
            case Review():
                return f"{who} reviews {_name(subject.pull)}: {subject.state.lower()}"
            case Comment() if event.sender is not self._rig.stage.app.bot:
                return f"{who} comments on {_name(subject.pull)}: {subject.body}"
            case DeploymentStatus(deployment=deployment) if self._verdicts:
                return f"{deployment.repo.name} {deployment.sha[:7]} is deployed to {deployment.environment}"
        return None

    def _verdict(self, status: Status) -> None:
        pull = next((each for each in status.repo.pulls.values() if each.head_sha == status.sha), None)
        verdict, _, reason = (status.description or "").partition(": ")
        if pull is None or status.context != CONTEXT or self._verdicts.get(pull) == verdict:
            return
        whole = self._whole_comments or not self._verdicts
        self._verdicts[pull] = verdict
        subject = f"{self._paint(_name(pull), 'bold')} at {status.sha[:7]}"
        title = f"{subject}  {self._paint(verdict, _STYLES[status.state])}: {reason}"
        own = (comment.body for comment in pull.comments if comment.author is status.creator)
        self._box(title, plain_lines(next(own, ""), self._width - len(_MARGIN) - 2, whole=whole))

    def _box(self, title: str, lines: list[str]) -> None:
        edge = self._paint("|", "dim")
        self._print(f"  {title}", *(f"{_MARGIN}{edge} {line}".rstrip() for line in lines))

    def _aside(self, words: str) -> None:
        self._print(self._paint(f"  * {words}", "dim"), is_aside=True)

    def _print(self, *lines: str, is_aside: bool = False) -> None:
        """A blank line parts everything but one aside from the next."""
        gap = [] if is_aside and self._after_aside else [""]
        self._after_aside = is_aside
        print(*gap, *lines, sep="\n", flush=True)


def _name(pull: Pull) -> str:
    return f"{pull.repo.name}#{pull.number}"
