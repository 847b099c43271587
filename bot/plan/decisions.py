"""Reads a change's decision log."""

from bot.plan.document import Problems, read_document
from bot.plan.formats import DECISION_LOG
from bot.plan.inherited import read_patterns
from bot.plan.model import LoggedDecision


def read_decision_log(data: bytes, file: str) -> tuple[LoggedDecision, ...]:
    """Raises document.Invalid, with every error."""
    problems = Problems(file)
    root = read_document(data, problems)
    entries = (DECISION_LOG.read(root, "decision log", problems) if root else None) or ()
    for entry in entries:
        entry["affected_artifact"] = read_patterns(entry, "affected_artifact", problems)
    problems.raise_if_any()
    return tuple(LoggedDecision(**entry) for entry in entries)
