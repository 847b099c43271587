"""Answers to commands in comments."""

from collections.abc import Iterable

from bot.judge.commands import Refusal
from bot.render.markdown import inline
from bot.render.text import code

MOST_REFUSALS = 5

HELP = """\
Headbound reads these commands at the start of a line, in a new comment:

| Command | Who | Effect |
|---|---|---|
| `/recheck` | Author or writer | Reads everything again |
| `/wait @owner 4h reason; resume: condition` | Author or writer | Stops for an answer, until a deadline |
| `/resume` | The wait's owner or starter, or the coordinator | Ends the wait |
| `/approve-scope <sha> [reason]` | Coordinator, not the author | Allows the edits of that head only |
| `/pin <change>@<sha> [step]` | A writer who is a person | Joins a plan where no commit has a pin |
| `/land`, `/land stop` | Coordinator, a person | Starts or stops merging the steps in order |
| `/help` | Author or writer | Lists these |

No command waives a check, a review or a proof.
"""


def refused(refusals: Iterable[Refusal]) -> str:
    """One short reply, however many commands the comment held."""
    lines = [
        f"{inline(code('/' + refusal.command.removeprefix('/')))} was not accepted: {refusal.reason}"
        for refusal in list(dict.fromkeys(refusals))[:MOST_REFUSALS]
    ]
    return "\n\n".join(
        [*lines, "<sub>Try again in a new comment: edited ones do not count. See `/help`.</sub>"]
    )
