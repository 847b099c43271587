"""Rulesets and classic branch protection: which apply, and what they hold against a merge or a push."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from bot.sandbox.git import HEADS
from bot.sandbox.model import Account, Json, Pull, Repo

_PASSING = ("success", "neutral", "skipped")
_ROLE_IDS = {2: "maintain", 4: "write", 5: "admin"}


def ruleset_rules(repo: Repo, branch: str, actor: Account | None = None) -> list[Json]:
    """The rules of active rulesets on a branch, without those that `actor` may bypass."""
    return [
        rule
        | {"ruleset_id": ruleset["id"], "ruleset_source_type": "Repository", "ruleset_source": repo.full_name}
        for ruleset in repo.rulesets.values()
        if ruleset["enforcement"] == "active" and ruleset["target"] == "branch"
        if _targets(ruleset, repo, branch) and not (actor and bypasses(ruleset, repo, actor))
        for rule in ruleset["rules"]
    ]


def active_rules(repo: Repo, branch: str, actor: Account | None = None) -> list[Json]:
    return [*ruleset_rules(repo, branch, actor), *_classic_rules(repo, branch, actor)]


def parameters(rules: list[Json], kind: str) -> list[Json]:
    return [rule.get("parameters", {}) for rule in rules if rule["type"] == kind]


def bypasses(ruleset: Json, repo: Repo, actor: Account) -> bool:
    def is_actor(kind: str, number: int | None) -> bool:
        if kind == "RepositoryRole":
            return repo.allows(actor, _ROLE_IDS.get(number or 0, "admin"))
        if kind == "Team":
            teams = repo.owner.teams.values()
            return any(team.id == number and team.membership(actor) == "active" for team in teams)
        if kind == "OrganizationAdmin":
            return repo.owner.members.get(actor) == "admin"
        return kind == "Integration" and actor.app is not None and actor.app.id == number

    return any(is_actor(each["actor_type"], each.get("actor_id")) for each in ruleset["bypass_actors"])


def _targets(ruleset: Json, repo: Repo, branch: str) -> bool:
    def matches(pattern: str) -> bool:
        if pattern.startswith("~"):
            return pattern == "~ALL" or branch == repo.default_branch
        if pattern.endswith("/**/*"):
            return (HEADS + branch).startswith(pattern.removesuffix("**/*"))
        return PurePosixPath(f"/{HEADS}{branch}").match(f"/{pattern}")

    names = ruleset["conditions"].get("ref_name", {})
    return any(map(matches, names.get("include", ()))) and not any(map(matches, names.get("exclude", ())))


def classic_checks(protection: Json) -> list[Json]:
    required = protection.get("required_status_checks") or {}
    checks = required.get("checks") or [{"context": context} for context in required.get("contexts", ())]
    return [{"context": check["context"], "app_id": check.get("app_id")} for check in checks]


def _classic_rules(repo: Repo, branch: str, actor: Account | None) -> Iterator[Json]:
    """Classic protection, said as the rules that mean the same."""
    protection = repo.protections.get(branch)
    if protection is None:
        return
    if not protection.get("allow_force_pushes"):
        yield {"type": "non_fast_forward"}
    if not protection.get("allow_deletions"):
        yield {"type": "deletion"}
    if actor and repo.allows(actor, "admin") and not protection.get("enforce_admins"):
        return
    if required := protection.get("required_status_checks"):
        checks = [
            {"context": it["context"], "integration_id": it["app_id"]} for it in classic_checks(protection)
        ]
        settings = {
            "required_status_checks": checks,
            "strict_required_status_checks_policy": required.get("strict"),
        }
        yield {"type": "required_status_checks", "parameters": settings}
    if reviews := protection.get("required_pull_request_reviews"):
        stale = {"dismiss_stale_reviews_on_push": reviews.get("dismiss_stale_reviews")}
        yield {"type": "pull_request", "parameters": reviews | stale}


def unmet_checks(repo: Repo, sha: str, rules: list[Json]) -> dict[str, str]:
    """Each required context that has not passed on a commit: "expected", "pending" or "failing"."""
    unmet = {}
    for settings in parameters(rules, "required_status_checks"):
        for check in settings["required_status_checks"]:
            results = set(_results(repo, sha, check["context"], check.get("integration_id")))
            if not results:
                unmet[check["context"]] = "expected"
            elif blocking := results.difference(_PASSING):
                unmet[check["context"]] = "pending" if blocking == {"pending"} else "failing"
    return unmet


def _results(repo: Repo, sha: str, context: str, app_id: int | None) -> Iterator[str]:
    """A status and a check run that share the name must both pass."""

    def counts(account: Account) -> bool:
        return app_id in (None, -1) or (account.app is not None and account.app.id == app_id)

    statuses = [it for it in repo.statuses.get(sha, ()) if it.context.lower() == context.lower()]
    yield from [status.state for status in statuses if counts(status.creator)][-1:]
    runs = [run for suite in repo.suites.get(sha, ()) if counts(suite.app.bot) for run in suite.runs]
    named = sorted((run for run in runs if run.name == context), key=lambda run: run.id)
    yield from [run.conclusion or "pending" for run in named][-1:]


def merge_violations(pull: Pull, rules: list[Json], *, queueing: bool = False) -> Iterator[str]:
    repo = pull.repo
    if parameters(rules, "merge_queue") and not queueing:
        yield "Changes must be made through the merge queue"
    yield from _check_violations(repo, pull.head_sha, rules)
    checks = parameters(rules, "required_status_checks")
    strict = any(settings.get("strict_required_status_checks_policy") for settings in checks)
    if strict and not queueing and pull.fork_point != repo.git.tip(pull.base_ref):
        yield "The head branch is not up to date with the base branch."
    writers = (it for it in pull.reviews if it.state != "COMMENTED" and repo.allows(it.author, "write"))
    votes = list({review.author: review.state for review in writers}.values())
    for settings in parameters(rules, "pull_request"):
        needed = settings.get("required_approving_review_count", 0)
        if "CHANGES_REQUESTED" in votes:
            yield "Changes were requested by a reviewer with write access."
        elif votes.count("APPROVED") < needed:
            yield f"At least {needed} approving review is required by reviewers with write access."


def push_violations(repo: Repo, branch: str, after: str | None, actor: Account) -> Iterator[str]:
    rules, before = active_rules(repo, branch, actor), repo.git.tip(branch)
    if after is None:
        if parameters(rules, "deletion") or branch == repo.default_branch:
            yield "Cannot delete this branch"
        return
    if before and parameters(rules, "non_fast_forward") and not repo.git.contains(after, before):
        yield "Cannot force-push to this branch"
    if before and (parameters(rules, "pull_request") or parameters(rules, "merge_queue")):
        yield "Changes must be made through a pull request."
    yield from _check_violations(repo, after, rules)


def _check_violations(repo: Repo, sha: str, rules: list[Json]) -> Iterator[str]:
    for context, state in unmet_checks(repo, sha, rules).items():
        yield f'Required status check "{context}" is {state}.'
