"""What a change leaves behind until its cleanup lands."""

from collections.abc import Sequence

from bot.judge.verdict import StepProgress
from bot.plan.model import Flag, Manifest, Promise
from bot.render.text import LONGEST_SPAN, Text, quote, say


def flag_line(flag: Flag) -> Text:
    return say("Flag {}: {} removes it after {}", flag.name, flag.owner, flag.remove_after)


def promise_line(promise: Promise, length: int = LONGEST_SPAN) -> Text:
    return say("Compatibility ({}): {}", quote(promise.kind), quote(promise.text, length))


def open_debt(manifest: Manifest, steps: Sequence[StepProgress]) -> tuple[Text, ...]:
    """With no cleanup step in the plan, nothing ever pays it."""
    cleanups = [step for step in steps if step.cleanup]
    if cleanups and all(step.state in ("merged", "deployed", "observed") for step in cleanups):
        return ()
    return (*map(flag_line, manifest.flags), *map(promise_line, manifest.compatibility))
