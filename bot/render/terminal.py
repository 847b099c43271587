"""An explanation for a terminal, or for an agent that reads its output."""

from collections.abc import Sequence

from bot.render.explain import standing
from bot.render.explanation import Action, Explanation, GateRow
from bot.render.text import Text, plain, short, visible

_COLOURS = {"passed": "32", "failed": "31", "stale": "33", "pending": "33", "strong": "1", "command": "36"}


def line(text: Text, *, links: bool = False) -> str:
    """Safe to print. With `links`, each address follows its text."""
    return visible("".join(f"{span.text} <{span.url}>" if links and span.url else span.text for span in text))


def render(explanation: Explanation, colour: bool) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour else text

    def action(lead: str, each: Action) -> list[str]:
        who = paint(f"{lead} ({line(each.actor.label)}):", "strong")
        how = " Comment on the pull request:" if each.command and each.where == "comment" else ""
        command = [f"      {paint(visible(each.command), 'command')}"] if each.command else []
        return [f"  {who} {line(each.text)}{how}", *command]

    def heading(name: str, title: Text) -> str:
        return f"{paint(name, standing(name))}: {paint(line(title), 'strong')}"

    subject = {"commit": short(explanation.commit), "change": explanation.change, "step": explanation.step}
    lines = [
        heading(explanation.verdict, explanation.headline),
        "  " + visible(", ".join(f"{key} {value}" for key, value in subject.items() if value)),
    ]
    if explanation.summary:
        lines.append(f"  {line(explanation.summary)}")
    for index, item in enumerate(explanation.findings):
        lines += ["", heading(item.verdict, item.title)] if index else []
        lines += [f"  {line(item.fact, links=True)}", *_details(item.details, item.more_details)]
        lines += action("Next", item.action) + (action("Or", item.otherwise) if item.otherwise else [])
    if explanation.more_findings:
        lines += ["", f"and {explanation.more_findings:,} more findings"]
    for note in explanation.notes:
        lines += ["", f"Note: {line(note.text, links=True)}", *_details(note.details, note.more_details)]
    lines += [""] if explanation.gates else []
    lines += [
        f"  {row.title:<10} {paint(f'{row.state:<8}', row.state)} {_evidence(row)}"
        for row in explanation.gates
    ]
    return "\n".join(lines)


def _details(details: Sequence[Text], more: int) -> list[str]:
    return [f"    - {line(each, links=True)}" for each in details] + (
        [f"    - and {more:,} more"] if more else []
    )


def _evidence(row: GateRow) -> str:
    more = [f"{row.more_exhibits:,} more"] if row.more_exhibits else []
    return visible(
        ", ".join([*(f"{each.name} ({each.state})" for each in row.exhibits), *more]) or plain(row.summary)
    )
