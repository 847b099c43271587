"""Rulesets and classic branch protection."""

from typing import Literal

import msgspec

from bot.sandbox.errors import Refusal, invalid
from bot.sandbox.ids import encode
from bot.sandbox.model import Json
from bot.sandbox.rest.call import REQUIRED, Call, found, route
from bot.sandbox.shapes import accounts, commits
from bot.sandbox.world import rules
from bot.sandbox.world.state import require_writable

_FIELDS = {
    "name": str,
    "enforcement": Literal["disabled", "active", "evaluate"],
    "target": Literal["branch", "tag", "push"],
    "conditions": dict[str, dict[str, list[str]]],
    "bypass_actors": list[Json],
    "rules": list[Json],
}


class _Check(msgspec.Struct):
    context: str
    integration_id: int = 0


class _RequiredChecks(msgspec.Struct):
    required_status_checks: list[_Check]
    strict_required_status_checks_policy: bool


class _RequiredReviews(msgspec.Struct):
    required_approving_review_count: int
    dismiss_stale_reviews_on_push: bool
    require_code_owner_review: bool
    require_last_push_approval: bool
    required_review_thread_resolution: bool


def _summary(call: Call, ruleset: Json) -> Json:
    page = f"{accounts.repo_page(call.world, call.repo)}/rules/{ruleset['id']}"
    return {key: ruleset[key] for key in ("id", "name", "target", "enforcement")} | {
        "node_id": encode("Ruleset", ruleset["id"]),
        "source_type": "Repository",
        "source": call.repo.full_name,
        "_links": {"html": {"href": page}},
    }


def _whole(call: Call, ruleset: Json) -> Json:
    """Only those who could change a ruleset see who may bypass it."""
    hidden = () if call.caller.may("administration", "write", call.repo) else ("bypass_actors",)
    return {key: value for key, value in ruleset.items() if key not in hidden} | _summary(call, ruleset)


def _ruleset(call: Call) -> Json:
    return found(call.repo.rulesets.get(call.number("ruleset_id")))


def _submitted(call: Call, current: Json | None) -> Json:
    require_writable(call.repo)
    required = () if current else ("name", "enforcement")
    given = {
        key: call.field(key, kind, REQUIRED if key in required else None) for key, kind in _FIELDS.items()
    }
    if any(each["name"] == given["name"] and each is not current for each in call.repo.rulesets.values()):
        raise invalid("Ruleset", "name", "Name must be unique")
    for key, needed in (("rules", "type"), ("bypass_actors", "actor_type")):
        if not all(needed in each for each in given[key] or ()):
            raise Refusal(422, f'Invalid request.\n\nInvalid property /{key}: "{needed}" wasn\'t supplied.')
    try:
        for rule, shape in (("required_status_checks", _RequiredChecks), ("pull_request", _RequiredReviews)):
            for parameters in rules.parameters(given["rules"] or [], rule):
                msgspec.convert(parameters, shape)
    except msgspec.ValidationError as error:
        raise Refusal(422, f"Invalid request.\n\nInvalid property /rules: {error}.") from error
    return {key: value for key, value in given.items() if value is not None}


@route("GET ~/rulesets")
def list_rulesets(call: Call) -> list[Json]:
    return [_summary(call, ruleset) for ruleset in call.page(list(call.repo.rulesets.values()))]


@route("POST ~/rulesets", "administration", status=201)
def create_ruleset(call: Call) -> Json:
    return _whole(call, call.world.add_ruleset(call.repo, {"conditions": {}} | _submitted(call, None)))


@route("GET ~/rulesets/{ruleset_id}")
def get_ruleset(call: Call) -> Json:
    return _whole(call, _ruleset(call))


@route("PUT ~/rulesets/{ruleset_id}", "administration")
def update_ruleset(call: Call) -> Json:
    ruleset = _ruleset(call)
    ruleset.update(_submitted(call, ruleset))
    return _whole(call, ruleset)


@route("DELETE ~/rulesets/{ruleset_id}", "administration", status=204)
def delete_ruleset(call: Call) -> None:
    del call.repo.rulesets[_ruleset(call)["id"]]


@route("GET ~/rules/branches/{branch}")
def list_branch_rules(call: Call) -> list[Json]:
    return list(call.page(rules.ruleset_rules(call.repo, call.params["branch"])))


def _tip(call: Call) -> str:
    if sha := call.repo.git.tip(call.params["branch"]):
        return sha
    raise Refusal(404, "Branch not found")


def _required_checks(protection: Json) -> Json:
    checks = rules.classic_checks(protection)
    return {"contexts": [check["context"] for check in checks], "checks": checks}


@route("GET ~/branches/{branch}", "contents")
def get_branch(call: Call) -> Json:
    """Shows any reader the checks that classic protection requires, and nothing of rulesets."""
    world, repo, name, sha = call.world, call.repo, call.params["branch"], _tip(call)
    protection = repo.protections.get(name, {})
    level = "everyone" if protection.get("enforce_admins") else "non_admins"
    required = _required_checks(protection)
    required["enforcement_level"] = level if protection.get("required_status_checks") else "off"
    return commits.short_branch(world, repo, name, sha) | {
        "commit": commits.commit(world, repo, repo.git.commit(sha)),
        "protection": {"enabled": name in repo.protections, "required_status_checks": required},
        "protection_url": f"{call.url}/protection",
        "_links": {"self": str(call.url), "html": f"{accounts.repo_page(world, repo)}/tree/{name}"},
    }


@route("GET ~/branches/{branch}/protection", "administration")
def get_protection(call: Call) -> Json:
    _tip(call)
    protection, url = call.repo.protections.get(call.params["branch"]), str(call.url)
    if protection is None:
        raise Refusal(404, "Branch not protected")
    shape: Json = {
        "url": url,
        "enforce_admins": {"url": url, "enabled": bool(protection.get("enforce_admins"))},
    }
    shape |= {
        key: {"enabled": bool(protection.get(key))} for key in ("allow_force_pushes", "allow_deletions")
    }
    if required := protection.get("required_status_checks"):
        settings = {"strict": bool(required.get("strict")), "url": url, "contexts_url": url}
        shape["required_status_checks"] = _required_checks(protection) | settings
    if reviews := protection.get("required_pull_request_reviews"):
        defaults = {"url": url, "dismiss_stale_reviews": False, "require_code_owner_reviews": False}
        shape["required_pull_request_reviews"] = defaults | reviews
    return shape


@route("PUT ~/branches/{branch}/protection", "administration")
def set_protection(call: Call) -> Json:
    _tip(call)
    for key in ("required_status_checks", "required_pull_request_reviews", "restrictions"):
        call.field(key, Json | None)
    call.field("enforce_admins", bool | None)
    call.repo.protections[call.params["branch"]] = call.exchange.body
    return dict(get_protection(call))


@route("DELETE ~/branches/{branch}/protection", "administration", status=204)
def delete_protection(call: Call) -> None:
    get_protection(call)
    del call.repo.protections[call.params["branch"]]
