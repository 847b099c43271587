"""What has happened to a change, in sentences."""

from collections.abc import Iterable
from heapq import nlargest
from operator import attrgetter

from msgspec import Struct

from bot.judge.findings import STATES
from bot.ledger.rows import Row
from bot.read.history import Revision
from bot.render.explain import standing
from bot.render.text import Text, code, quote, say, short

MOST_EVENTS = 300

_TONES = {"ok": "passed", "failed": "failed", "retry": "pending", "superseded": "stale"}
_ENDINGS = {"ok": "passed", "failed": "failed", "retry": "broke off", "superseded": "was cancelled"}


class Event(Struct, frozen=True):
    at: float
    text: Text
    tone: str = "plain"
    step: str = ""


def events(rows: Iterable[Row], revisions: Iterable[Revision]) -> list[Event]:
    """The newest, first."""
    # Of two at one time, a verdict is the consequence.
    told = (row for row in rows if row.stage != "verified")
    newest = nlargest(MOST_EVENTS, told, lambda row: (row.finished_at, row.stage == "verdict"))
    found = [Event(row.finished_at, *_tell(row), row.step) for row in newest]
    found += [
        Event(each.at, say("The plan moved to {}: {}", short(each.commit), quote(each.subject)))
        for each in revisions
    ]
    return nlargest(MOST_EVENTS, found, attrgetter("at"))


def _tell(row: Row) -> tuple[Text, str]:
    who = code(row.agent) if row.agent else say("Someone")
    on = say(" on {}", short(row.input_artifact)) if row.input_artifact else ()
    name = code(row.name) if row.name else ()
    tone = _TONES[row.status]
    match row.stage:
        case "push" if row.output_artifact:
            return say("{} pushed {}", who, short(row.output_artifact)), "plain"
        case "verdict" if row.outcome in STATES:
            return say("{} became {}{}", name, row.outcome, on), standing(row.outcome)
        case "check" | "proof" | "gate":
            noun = {"check": "Check", "proof": "Proof", "gate": "In the merge queue,"}[row.stage]
            return say("{} {} {}{}", say(noun), name, say(_ENDINGS[row.status]), on), tone
        case "review":
            return say(
                "{} {}{}", who, say("approved" if row.status == "ok" else "asked for changes"), on
            ), tone
        case "wait" if row.name:
            return say("{} began to wait for {}", who, name), "pending"
        case "command" if row.name:
            return say("{} commented {}", who, f"/{row.name}"), "plain"
        case "merge" if row.outcome == "bypassed":
            return say("{} merged {}, bypassing the gate", who, name), "failed"
        case "merge":
            return say("{} merged {}", who, name), tone
        case "deployment" if row.input_artifact:
            template = "{} was deployed to {}" if row.status == "ok" else "The deployment of {} to {} failed"
            return say(template, short(row.input_artifact), name), tone
    return say("{}: {} {}, {}", who, quote(row.stage), name, quote(row.status)), tone
