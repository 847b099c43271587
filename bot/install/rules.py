"""What a branch demands before a merge, from its rulesets and its classic protection together."""

from typing import Any

import msgspec

from bot.github.client import GitHub
from bot.github.errors import NotFound, Refused
from bot.judge.runs import CONTEXT


class Repository(msgspec.Struct, frozen=True):
    full_name: str
    default_branch: str
    html_url: str
    archived: bool = False

    @property
    def where(self) -> dict[str, Any]:
        """Values for a "/repos/{owner}/{repo}" template."""
        return where(self.full_name)


class Requirement(msgspec.Struct, frozen=True):
    """One rule that requires our status."""

    source: str
    app_id: int | None  # None: anyone may post it
    up_to_date: bool | None  # None: GitHub shows this to administrators only


class BranchRules(msgspec.Struct, frozen=True):
    requirements: tuple[Requirement, ...]
    rule_types: frozenset[str]
    classic: bool
    # False where the account's plan has no rulesets for private repositories.
    offered: bool = True


def where(full_name: str) -> dict[str, Any]:
    owner, _, repo = full_name.partition("/")
    return {"owner": owner, "repo": repo}


def is_ours(check: dict[str, Any]) -> bool:
    return bool(check["context"].lower() == CONTEXT)


def needs_paid_plan(error: Refused) -> bool:
    return error.status == 403 and "upgrade to github" in error.message.lower()


async def read_rules(github: GitHub, repository: Repository, branch: str) -> BranchRules:
    """Needs no administration permission, so the App can ask too."""
    at = repository.where | {"branch": branch}
    try:
        rules = [rule async for rule in github.pages("/repos/{owner}/{repo}/rules/branches/{branch}", **at)]
    except Refused as error:
        if not needs_paid_plan(error):
            raise
        return BranchRules((), frozenset(), classic=False, offered=False)
    try:
        protection = (await github.get("/repos/{owner}/{repo}/branches/{branch}", **at)).get("protection", {})
    except NotFound:
        protection = {}  # A ruleset can cover a branch that does not exist yet.

    requirements = [
        Requirement(
            f"ruleset {rule.get('ruleset_id')} of {rule.get('ruleset_source', repository.full_name)}",
            check.get("integration_id"),
            rule["parameters"]["strict_required_status_checks_policy"],
        )
        for rule in rules
        if rule["type"] == "required_status_checks"
        for check in rule["parameters"]["required_status_checks"]
        if is_ours(check)
    ]
    classic = protection.get("required_status_checks", {})
    if classic.get("enforcement_level") != "off":
        requirements += [
            Requirement(
                "classic branch protection",
                None if check["app_id"] == -1 else check["app_id"],
                classic.get("strict"),
            )
            for check in classic.get("checks", ())
            if is_ours(check)
        ]
    types = frozenset(rule["type"] for rule in rules)
    return BranchRules(tuple(requirements), types, classic=bool(protection.get("enabled")))
