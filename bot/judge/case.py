"""A pinned pull request together with the step that it is judged against."""

from msgspec import Struct

from bot.judge.progress import Progress, current_commits
from bot.judge.snapshot import ChangeFacts, Plan, Snapshot
from bot.plan.model import Manifest, Step
from bot.plan.pin import Pin


class Case(Struct, frozen=True):
    plan: Plan
    snapshot: Snapshot
    pin: Pin
    manifest: Manifest
    step: Step
    facts: ChangeFacts
    progress: Progress

    @property
    def commits(self) -> dict[str, str]:
        """The combination as it would be with this head."""
        return current_commits(self.progress) | {self.step.name: self.snapshot.pull.head}
