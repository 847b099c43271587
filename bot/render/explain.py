"""Chooses the words for a verdict, once for every surface."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.judge.findings import STATES, Finding, Gate
from bot.judge.verdict import Exhibit, Hotfix, Verdict
from bot.render import words
from bot.render.debt import open_debt
from bot.render.discretion import redacted
from bot.render.explanation import (
    MOST_DETAILS,
    ExhibitRow,
    Explanation,
    GateRow,
    Item,
    Remark,
    Standing,
    StepRow,
)
from bot.render.phrasebook import FINDINGS, NOTES
from bot.render.text import LONGEST_SPAN, Text, clip, code, quote, say, short, visible, web_address

MOST_FINDINGS = 50

# Each gate's title, and what it means that it has passed.
_GATES: dict[Gate, tuple[str, str]] = {
    "plan": ("Plan", "The plan is valid and current"),
    "isolation": ("Isolation", "No other work is mixed in"),
    "scope": ("Scope", "Every changed file is allowed"),
    "wait": ("Waits", "No open question"),
    "base": ("Base", "The branch is fresh enough"),
    "checks": ("Checks", "None outstanding"),
    "review": ("Review", "None outstanding"),
    "proof": ("Proofs", "None outstanding"),
    "sequence": ("Sequence", "Nothing has to land first"),
}


def explain(verdict: Verdict) -> Explanation:
    """Holds nothing that changes without the verdict's meaning changing, since each change costs a write."""
    if verdict.discreet:
        verdict = redacted(verdict)
    groups = FINDINGS.gather(verdict.findings)
    items = [_item(group, verdict) for group in groups[:MOST_FINDINGS]]
    headline, summary = _lead(items, verdict)
    pin, manifest = verdict.pin, verdict.manifest
    return Explanation(
        verdict=verdict.name,
        state=verdict.state,
        commit=verdict.commit,
        headline=headline,
        summary=summary,
        kind=verdict.kind,
        change=_name(pin.change) if pin else None,
        pin=pin.commit if pin else None,
        step=_name(verdict.step.name) if verdict.step and verdict.step.name else None,
        role=_name(pin.role) if pin and pin.role else None,
        contract_revision=_name(manifest.contract_revision) if manifest else None,
        plan_url=web_address(verdict.plan_url),
        findings=tuple(items),
        more_findings=len(groups) - len(items),
        notes=_remarks(verdict),
        gates=tuple(_gate(gate, verdict) for gate in _GATES if gate in verdict.gates),
        steps=tuple(
            StepRow(_name(step.name), _name(step.repo), tuple(map(_name, step.after)), step.state)
            for step in verdict.steps
        ),
        invariants=tuple(quote(each, 1000) for each in manifest.invariants) if manifest else (),
        debt=open_debt(manifest, verdict.steps) if manifest else (),
    )


def headline_of(verdict: Verdict) -> tuple[str, Text]:
    """The explanation's verdict and headline, without wording the rest."""
    if verdict.discreet:
        verdict = redacted(verdict)
    first = [_item(group, verdict) for group in FINDINGS.gather(verdict.findings)[:1]]
    return verdict.name, _lead(first, verdict)[0]


def _lead(items: list[Item], verdict: Verdict) -> tuple[Text, Text]:
    if not items:
        return _green(verdict)
    if verdict.kind != "group":
        return items[0].title, ()
    return say("{} (pull request {})", items[0].title, code(f"#{verdict.pull.number}", verdict.pull.url)), ()


def _name(name: str) -> str:
    return clip(visible(name), LONGEST_SPAN)


def _item(group: list[Finding], verdict: Verdict) -> Item:
    return replace(FINDINGS.word(group, verdict), verdict=group[0].verdict, gate=group[0].gate)


def _remarks(verdict: Verdict) -> tuple[Remark, ...]:
    groups = NOTES.gather(verdict.notes)
    remarks = [NOTES.word(group, verdict) for group in groups[:MOST_FINDINGS]]
    if len(groups) > len(remarks):
        remarks.append(Remark(say("{} more notes are left out.", len(groups) - len(remarks))))
    return tuple(remarks)


def _green(verdict: Verdict) -> tuple[Text, Text]:
    head = short(verdict.commit)
    if verdict.kind == "group":
        return say("This merge group is ready"), say("Its pull requests are green, and so is {}.", head)
    if verdict.step:
        return say("Ready to merge"), say("Every gate has passed on {}. A new push needs new evidence.", head)
    if verdict.kind == "plan":
        return say("This change to the plan may merge"), say("It is valid, and needs no further approval.")
    if any(isinstance(note, Hotfix) for note in verdict.notes):
        return say("A hotfix, outside any plan"), say("Headbound does not hold it back.")
    return say("Not part of a planned change"), say("Headbound does not hold it back.")


def _gate(gate: Gate, verdict: Verdict) -> GateRow:
    title, passed = _GATES[gate]
    findings = [finding for finding in verdict.findings if finding.gate == gate]
    exhibits = _exhibits([each for each in verdict.exhibits if each.gate == gate], verdict)
    name = findings[0].verdict if findings else None
    summary = _item(FINDINGS.gather(findings)[0], verdict).title if findings else say(passed)
    shown = tuple(exhibits[:MOST_DETAILS])
    return GateRow(gate, title, standing(name), name, summary, shown, len(exhibits) - len(shown))


def standing(name: str | None) -> Standing:
    """Stale is not failed, and neither is waiting."""
    if name is None or STATES[name] == "success":
        return "passed"
    if name.startswith("stale_"):
        return "stale"
    return "pending" if STATES[name] == "pending" or name == "undecided" else "failed"


def _exhibits(exhibits: Sequence[Exhibit], verdict: Verdict) -> list[ExhibitRow]:
    """What is running reads the same as what is missing. What passed comes last, and is cut first."""
    rows = []
    for each in exhibits:
        if each.state != "pending":
            rows.append(ExhibitRow(_name(each.name), each.state, each.commit, web_address(each.url)))
        elif not (each.gate == "checks" and words.evidence.is_discovered(each.name, verdict)):
            rows.append(ExhibitRow(_name(each.name), each.state))
    return sorted(dict.fromkeys(rows), key=lambda row: (row.state == "passed", row.name))
