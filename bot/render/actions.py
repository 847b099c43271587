"""Who acts, and the commands that they copy."""

import shlex
from collections.abc import Iterable

from bot.judge.snapshot import Candidate
from bot.judge.verdict import Verdict
from bot.plan.pin import Pin
from bot.render.explanation import Action, Actor, ActorKind
from bot.render.text import LONGEST_SPAN, Text, clip, code, say, short, visible

LONGEST_COMMAND = 4000

CI = Actor("ci")
NOBODY = Actor("nobody")
OPERATOR = Actor("operator")
REVIEWER = Actor("reviewer")


def actor(kind: ActorKind, *names: str) -> Actor:
    return Actor(kind, tuple(clip(visible(name), LONGEST_SPAN) for name in dict.fromkeys(names) if name))


def author(verdict: Verdict) -> Actor:
    return actor("agent", verdict.pull.author)


def coordinator(verdict: Verdict) -> Actor:
    return actor("coordinator", verdict.manifest.coordinator if verdict.manifest else "")


def is_local(verdict: Verdict) -> bool:
    """A working tree, which has no pull request to comment on yet."""
    return not verdict.pull.number


def pull_link(pull: Candidate) -> Text:
    return code(f"{pull.repo}#{pull.number}", pull.url)


def shell(*words: str) -> str:
    return copyable(shlex.join(words))


def copyable(command: str) -> str:
    """No command at all is better than one that does something other than what it shows."""
    return command if command.isprintable() and len(command) <= LONGEST_COMMAND else ""


def comment_action(who: Actor, text: Text, command: str) -> Action:
    return Action(who, text, copyable(command), "comment")


def trailers(pin: Pin) -> list[str]:
    optional = {"Step": pin.step, "Workspace": pin.workspace, "Run": pin.run, "Role": pin.role}
    return [f"Change: {pin.change}@{pin.commit}", *(f"{key}: {it}" for key, it in optional.items() if it)]


def empty_commit(subject: str, lines: Iterable[str] = ()) -> str:
    # --only keeps whatever is staged out of the commit.
    options = [word for line in lines for word in ("--trailer", line)]
    return shell("git", "commit", "--allow-empty", "--only", "-m", subject, *options)


def pin_command(verdict: Verdict, pin: Pin | None, **changes: str | None) -> str:
    """A commit that pins the current plan and keeps the other trailers. Empty where the plan is withheld."""
    if not pin or not verdict.plan_commit:
        return ""
    fields = {"step": pin.step, "workspace": pin.workspace, "run": pin.run, "role": pin.role} | changes
    change = fields.pop("change", None) or pin.change
    return empty_commit("Pin the plan", trailers(Pin(change, short(verdict.plan_commit), **fields)))


def repin(verdict: Verdict, text: Text, **changes: str | None) -> Action:
    return Action(author(verdict), text, pin_command(verdict, verdict.pin, **changes) or "headbound repin")


def approve_scope(verdict: Verdict, who: Actor) -> Action | None:
    if is_local(verdict):
        return None
    text = say("If the edit is intended, allow it for this commit only.")
    return comment_action(who, text, f"/approve-scope {verdict.pull.head}")


def gh_pr(verdict: Verdict, verb: str, *options: str) -> str:
    pull = verdict.pull
    if is_local(verdict):
        return ""
    return shell("gh", "pr", verb, pull.url or str(pull.number), *options)


def about_change(verdict: Verdict, command: str, *words: str) -> str:
    return shell("headbound", command, verdict.pin.change, *words) if verdict.pin else ""
