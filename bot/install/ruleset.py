"""The ruleset that `headbound protect` keeps. Pure: it only says what should be there."""

import copy
from collections.abc import Sequence
from typing import Any

from bot.install.rules import is_ours
from bot.judge.runs import CONTEXT

NAME = "Headbound"
DEFAULT_BRANCH = "~DEFAULT_BRANCH"
# Role 5 is the repository's administrators. They may override when merging a pull request, which GitHub
# records, but not by pushing: an agent that holds an administrator's token would do that unawares.
ADMINISTRATORS = {"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "pull_request"}

Ruleset = dict[str, Any]


def wanted(
    existing: Ruleset | None, *, app_id: int, refs: Sequence[str], up_to_date: bool
) -> tuple[Ruleset, list[str]]:
    """The ruleset to send, and each change in words. Whatever others added to it is kept."""
    old = copy.deepcopy(existing or {})
    changes = []
    if existing and old["enforcement"] != "active":
        changes.append(f"enforce it (it is set to {old['enforcement']})")

    conditions = old.get("conditions") or {}
    names = conditions.setdefault("ref_name", {})
    included, excluded = names.setdefault("include", []), names.setdefault("exclude", [])
    for ref in refs:
        if ref not in included or ref in excluded:
            branch = "the default branch" if ref == DEFAULT_BRANCH else ref.removeprefix("refs/heads/")
            changes.append(f"apply to {branch}")
            names["include"] = included = list(dict.fromkeys([*included, ref]))
            names["exclude"] = excluded = [each for each in excluded if each != ref]

    rules = old.get("rules") or []
    changes += _require_status(rules, app_id, up_to_date)

    bypass = old.get("bypass_actors")
    if not bypass:
        changes.append("let administrators merge a pull request regardless, for an outage")
    ruleset = {
        "name": old.get("name", NAME),
        "target": "branch",
        "enforcement": "active",
        "conditions": conditions,
        "rules": rules,
        "bypass_actors": bypass or [ADMINISTRATORS],
    }
    return ruleset, changes


def _require_status(rules: list[dict[str, Any]], app_id: int, up_to_date: bool) -> list[str]:
    rule = next((rule for rule in rules if rule["type"] == "required_status_checks"), None)
    if rule is None:
        # A new branch has no pull request, so nothing would ever report on it.
        parameters = {
            "required_status_checks": [],
            "strict_required_status_checks_policy": False,
            "do_not_enforce_on_create": True,
        }
        rules.append(rule := {"type": "required_status_checks", "parameters": parameters})

    changes = []
    checks = rule["parameters"]["required_status_checks"]
    if [check.get("integration_id") for check in checks if is_ours(check)] != [app_id]:
        others = [check for check in checks if not is_ours(check)]
        checks[:] = [*others, {"context": CONTEXT, "integration_id": app_id}]
        changes.append(f"require the {CONTEXT} status, from App {app_id} only")
    if rule["parameters"]["strict_required_status_checks_policy"] != up_to_date:
        rule["parameters"]["strict_required_status_checks_policy"] = up_to_date
        changes.append(f"{'require' if up_to_date else 'stop requiring'} branches to be up to date")
    return changes
