"""Reads commands out of a comment."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from markdown_it import MarkdownIt

from bot.judge.commands import ApproveScope, Command, Help, Land, PinCommand, Recheck, Refusal, Resume, Wait

MOST_PER_COMMENT = 10
LONGEST_WAIT = 366 * 86400

_COMMAND = re.compile(
    r"^/(recheck|help|wait|resume|approve-scope|pin|land)(?:[^\S\n]+(.*))?$", re.I | re.M | re.A
)
_WAIT = re.compile(
    r"@(?P<owner>[\w.-]+(?:/[\w.-]+|\[bot\])?)[,:]?\s+"
    r"(?P<until>\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:?\d\d| UTC)?)?"
    r"|(?:\d{1,6}(?:\.\d+)? ?(?:m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?))+)"
    r"[,:]?\s+(?!\d\d:\d\d|UTC$)(?P<reason>\S.*)",
    re.I,
)
_DURATION_PART = re.compile(r"([\d.]+) ?([mhdw])[a-z]*", re.I)
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SHA = r"`?(?P<sha>[0-9a-f]{7,40})`?"
_APPROVE = re.compile(rf"{_SHA}(?:[,:]?\s+(?P<reason>.*))?", re.I)
_PIN = re.compile(rf"(?P<change>[\w.-]+)@{_SHA}(?:\s+(?P<step>[\w.-]+))?", re.I)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|code|pre)\b", re.I)
_INLINE_QUOTE = re.compile(r"(?<!`)(`{1,9})(?!`).{1,5000}?(?<!`)\1(?!`)|<!--.{0,5000}?-->", re.S)
_blocks = MarkdownIt("commonmark").disable("inline")


def _prose(body: str) -> Iterator[str]:
    """The top-level paragraphs: no quote, list, code block or HTML comment."""
    lines = body.split("\n")
    quoted = 0
    for token in _blocks.parse(body):
        if token.type == "html_block":
            quoted = max(
                quoted + sum(-1 if closes else 1 for closes in _QUOTING_TAG.findall(token.content)), 0
            )
        elif (
            token.type in ("paragraph_open", "heading_open") and token.level == 0 and token.map and not quoted
        ):
            paragraph = "\n".join(line.rstrip() for line in lines[token.map[0] : token.map[1]])
            yield _INLINE_QUOTE.sub(lambda span: span[0].replace("\n", " "), paragraph)


def _normalised(body: str) -> str:
    return body.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def may_hold_command(body: str) -> bool:
    return _COMMAND.search(_normalised(body)) is not None


def read_commands(body: str, *, by: str, at: float, comment: int, url: str = "") -> list[Command | Refusal]:
    if not may_hold_command(body):
        return []
    said = {"by": by, "at": at, "comment": comment, "url": url}
    matches = [match for paragraph in _prose(_normalised(body)) for match in _COMMAND.finditer(paragraph)]
    if len(matches) > MOST_PER_COMMENT:
        return [Refusal(matches[0][1].lower(), f"A comment can hold at most {MOST_PER_COMMENT} commands.")]
    return [_read(match[1].lower(), (match[2] or "").strip(), said) for match in matches]


def _read(name: str, rest: str, said: dict[str, Any]) -> Command | Refusal:
    match name:
        case "wait":
            return _read_wait(rest, said)
        case "approve-scope":
            if found := _APPROVE.fullmatch(rest):
                return ApproveScope(commit=found["sha"].lower(), reason=found["reason"] or "", **said)
            return Refusal(name, "Name the head commit that you looked at: `/approve-scope <sha> [reason]`.")
        case "pin":
            if found := _PIN.fullmatch(rest):
                return PinCommand(
                    change=found["change"], commit=found["sha"].lower(), step=found["step"], **said
                )
            return Refusal(
                name, "Write `/pin <change>@<sha> [step]`, with a commit of the coordinating repository."
            )
        case "land":
            if rest.lower() in ("", "stop"):
                return Land(stop=bool(rest), **said)
            return Refusal(name, "Write `/land` or `/land stop`, with nothing else on the line.")
        case "resume":
            return Resume(**said)
        case "recheck":
            return Recheck(**said)
    return Help(**said)


def _read_wait(rest: str, said: dict[str, Any]) -> Wait | Refusal:
    found = _WAIT.fullmatch(rest)
    reason, *condition = re.split(
        r"(?:^|;)\s?resume:", found["reason"] if found else "", maxsplit=1, flags=re.I
    )
    if not found or not reason.strip():
        return Refusal(
            "wait",
            "A wait needs an owner, a deadline and a reason: `/wait @owner 4h reason; resume: condition`.",
        )
    try:
        deadline = _deadline(found["until"], said["at"])
    except ValueError:
        return Refusal(
            "wait", "That date does not exist. Write a duration such as `4h`, or `YYYY-MM-DDTHH:MMZ`."
        )
    if not said["at"] < deadline <= said["at"] + LONGEST_WAIT:
        return Refusal("wait", "The deadline must lie ahead, by at most a year. A time with no zone is UTC.")
    owner = found["owner"].lower()
    return Wait(
        owner=owner, deadline=deadline, reason=reason.strip(), resume_when="".join(condition).strip(), **said
    )


def _deadline(text: str, now: float) -> float:
    if "-" not in text:
        return now + sum(
            float(count) * _SECONDS[unit.lower()] for count, unit in _DURATION_PART.findall(text)
        )
    moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
