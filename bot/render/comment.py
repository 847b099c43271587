"""The one comment on a pull request."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from bot.judge.verdict import Hotfix, Verdict
from bot.render import graph
from bot.render.explain import explain, standing
from bot.render.explanation import MOST_DETAILS, Action, Explanation, GateRow, Item, Remark, Standing, as_json
from bot.render.markdown import cell, fenced, folded, inline
from bot.render.text import Text, code, joined, quote, say, short

MARKER = "<!-- headbound:verdict -->"
# GitHub takes 65,536 characters. Counting bytes is safe however it counts.
LIMIT = 65_000
RECEIPT_LIMIT = 20_000

_ICONS = {"passed": "✅", "failed": "❌", "stale": "🔄", "pending": "⏳"}
_FOOTER = (
    "<sub>Headbound admits a pull request on evidence for its exact commit, against a plan. "
    "It keeps this comment up to date; `/help` lists its commands.</sub>"
)
_CUT = "*Some parts are left out to fit GitHub's limit. `headbound status` prints them.*"


def wanted(verdict: Verdict) -> bool:
    """Whether to create a comment. One that exists is kept up to date regardless."""
    return (
        verdict.name != "ordinary"
        or verdict.kind == "plan"
        or any(isinstance(n, Hotfix) for n in verdict.notes)
    )


def render(verdict: Verdict, *, brief: str | None = None, train: str | None = None) -> str:
    """`brief` and `train` are plain text. Both tell of the plan, so a discreet comment leaves them out."""
    explanation = explain(verdict)
    opening = [
        f"{MARKER}\n### {_ICONS[standing(explanation.verdict)]} {inline(explanation.headline)}",
        inline(_subject(explanation)),
    ]
    blocks = [inline(explanation.summary), *_findings(explanation)]
    if train and not verdict.discreet:
        blocks.append(f"**Train:** {inline(quote(train, 1000))}")
    blocks += [*_notes(explanation), _gates(explanation.gates)]
    if sequence := graph.mermaid(explanation):
        blocks.append(fenced(sequence, "mermaid"))
    blocks.append(_section("Reviewers: these must stay true", explanation.invariants))
    blocks.append(_section("Open debt, until cleanup lands", explanation.debt))
    if brief and not verdict.discreet and not verdict.pull.public:
        blocks.append(folded("The brief for this step", fenced(brief.strip(), "markdown")))
    closing = [folded("This verdict as JSON", fenced(_receipt(explanation), "json")), _FOOTER]
    room = LIMIT - sum(map(_size, [*opening, _CUT, *closing]))
    return "\n\n".join([*opening, *_fitting(blocks, room), *closing]) + "\n"


def _size(block: str) -> int:
    return len(block.encode()) + 2


def _fitting(blocks: list[str], room: int) -> list[str]:
    """Drops whole blocks, because a cut through a code span would set its text loose."""
    kept, wanted_blocks = [], [block for block in blocks if block]
    for block in wanted_blocks:
        if _size(block) <= room:
            kept.append(block)
            room -= _size(block)
    return kept if len(kept) == len(wanted_blocks) else [*kept, _CUT]


def _subject(explanation: Explanation) -> Text:
    parts = [say("{} on commit {}", explanation.verdict, short(explanation.commit))]
    if explanation.change:
        change = say("change {}", code(explanation.change, explanation.plan_url))
        parts.append(say("step {} of {}", explanation.step, change) if explanation.step else change)
    return joined(parts, " · ")


def _bullets(lines: Sequence[Text], more: int = 0) -> str:
    return "\n".join(f"- {inline(line)}" for line in (*lines, *([say("and {} more", more)] if more else [])))


def _indented(marker: str, body: str) -> str:
    return marker + "\n".join(line and " " * len(marker) + line for line in body.split("\n")).lstrip()


def _action(action: Action, lead: str, *, with_command: bool = True) -> list[str]:
    who = "" if action.actor.kind == "nobody" else f" → {inline(action.actor.label)}"
    sentence = f"**{lead}{who}:** {inline(action.text)}"
    if not (action.command and with_command):
        return [sentence]
    if action.where == "comment":
        return [f"{sentence} Comment:", fenced(action.command)]
    return [sentence, fenced(action.command, "sh")]


def _also(item: Item) -> str:
    """Tighter than the first finding. Reviewers need no command: they are on the page already."""
    lead = f"{_ICONS[standing(item.verdict)]} **{item.verdict}:** {inline(item.fact)}"
    actions = _action(item.action, "Next", with_command=item.action.actor.kind != "reviewer")
    actions += _action(item.otherwise, "Or") if item.otherwise else []
    listing = f"{_bullets(item.details, item.more_details)}\n\n" if item.details else ""
    return _indented("- ", f"{lead}\n{listing}" + "\n".join(actions))


def _findings(explanation: Explanation) -> list[str]:
    if not explanation.findings:
        return []
    first, *others = explanation.findings
    return [
        inline(first.fact),
        _bullets(first.details, first.more_details),
        *_action(first.action, "Next"),
        *(_action(first.otherwise, "Or") if first.otherwise else ()),
        "#### Also needed" if others else "",
        *map(_also, others),
        _bullets((), explanation.more_findings),
    ]


def _remark(remark: Remark) -> str:
    return _indented("- ", f"{inline(remark.text)}\n{_bullets(remark.details, remark.more_details)}".strip())


def _notes(explanation: Explanation) -> list[str]:
    return ["#### Notes", *map(_remark, explanation.notes)] if explanation.notes else []


def _evidence(row: GateRow) -> Text:
    shown = [
        say(
            "{}\u00a0{}{}",
            say(_ICONS[each.state]),
            code(each.name, each.url),
            say(" on {}", short(each.commit)) if each.state == "stale" and each.commit else (),
        )
        for each in row.exhibits
    ]
    more = [say("{} more", row.more_exhibits)] if row.more_exhibits else []
    return joined([*shown, *more], ", ") or row.summary


def _gates(rows: Sequence[GateRow]) -> str:
    if len(rows) < 2:
        return ""
    quiet = [row for row in rows if row.state == "passed" and not row.exhibits]
    lines = [_table_row(row.title, row.state, cell(_evidence(row))) for row in rows if row not in quiet]
    if quiet:
        lines.append(_table_row(", ".join(row.title for row in quiet), "passed", "Nothing in the way"))
    return "\n".join(["| Gate | State | Evidence |", "|:--|:--|:--|", *lines])


def _table_row(gates: str, state: Standing, evidence: str) -> str:
    return f"| {gates} | {_ICONS[state]}\u00a0{state} | {evidence} |"


def _section(title: str, lines: Sequence[Text]) -> str:
    shown = lines[:MOST_DETAILS]
    return f"#### {title}\n\n{_bullets(shown, len(lines) - len(shown))}" if lines else ""


def _receipt(explanation: Explanation) -> str:
    """The plan's own sentences are above already. A long receipt loses its gates, then findings."""
    receipt = replace(explanation, invariants=(), debt=(), notes=(), steps=())
    while True:
        fields = as_json(receipt)
        lines = [
            f"  {json.dumps(key)}: {_json_value(value)}"
            for key, value in fields.items()
            if key not in ("invariants", "debt", "notes", "steps")
        ]
        text = "{\n" + ",\n".join(lines) + "\n}"
        if _size(text) <= RECEIPT_LIMIT or not (receipt.gates or receipt.findings):
            return text
        kept = receipt.findings if receipt.gates else receipt.findings[: len(receipt.findings) // 2]
        more = receipt.more_findings + len(receipt.findings) - len(kept)
        receipt = replace(receipt, gates=(), findings=kept, more_findings=more)


def _json_value(value: object) -> str:
    """One line for each finding and gate: easy to read, and a third of the size of fully indented JSON."""
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(f"    {json.dumps(each, ensure_ascii=False)}" for each in value) + "\n  ]"
    return json.dumps(value, ensure_ascii=False)
