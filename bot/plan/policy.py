"""Reads headbound.yml."""

from bot.plan.document import Problems
from bot.plan.formats import POLICY, read_versioned
from bot.plan.inherited import read_patterns, read_settings
from bot.plan.model import Policy

_AS_WRITTEN = ("unplanned", "solo", "exempt", "planners", "receipts_from")


def read_policy(data: bytes, file: str) -> Policy:
    """Raises document.Invalid, with every error. An empty file leaves the defaults."""
    problems = Problems(file)
    root = read_versioned(data, problems)
    fields = POLICY.read(root, "policy", problems) if root else None
    policy = Policy()
    if fields:
        evidence = fields.get("evidence_from", {})
        policy = Policy(
            **read_settings(fields, problems),
            **{key: fields[key] for key in _AS_WRITTEN if key in fields},
            evidence_apps=evidence.get("apps", policy.evidence_apps),
            evidence_users=evidence.get("users", policy.evidence_users),
            protected=read_patterns(fields, "protected", problems),
        )
        if not policy.evidence_apps and not policy.evidence_users:
            problems.add(evidence.line, "`evidence_from` trusts nobody, so no check could pass; name an App")
    problems.raise_if_any()
    return policy
