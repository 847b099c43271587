"""Requiring the status in one repository, with an administrator's own token."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

import msgspec

from bot.clock import from_iso
from bot.github.client import GitHub
from bot.github.errors import NotFound, Refused
from bot.install import ruleset
from bot.install.plans import plans_home, read_plans
from bot.install.rules import Repository, is_ours, needs_paid_plan, read_rules, where
from bot.judge.runs import CONTEXT

PULLS_SEARCHED = 30
RECENT_DAYS = 7
# Any workflow can post under this name.
ACTIONS = "github-actions[bot]"


class NotReady(Exception):
    """Why the status should not be required yet, and the fix."""


class Sighting(msgspec.Struct, frozen=True):
    """A verdict that shows the App at work in the repository."""

    app_id: int
    login: str
    pull_request: int
    # False where GitHub would not say which App the login belongs to.
    confirmed: bool


class Proposal(msgspec.Struct, frozen=True):
    repository: Repository
    seen: Sighting
    ruleset_id: int | None
    ruleset: ruleset.Ruleset
    changes: list[str]
    warnings: list[str]


async def propose(
    github: GitHub,
    name: str,
    *,
    app_id: int | None,
    login: str | None,
    plans: str | None,
    branches: Sequence[str],
    up_to_date: bool | None,
) -> Proposal:
    """Reads only. `login` is the App's, if known. With `up_to_date` None, the policy decides."""
    repository = await _administered(github, name)
    seen = await _sighting(github, repository, app_id, login)
    owner = repository.where["owner"]
    found, home = await read_plans(github, owner, plans), plans_home(owner, plans)
    if found is None:
        raise NotReady(
            f"{owner} has no plans in {home}, and without them most pull requests get no status; "
            "create it with a first commit, or pass the server's HEADBOUND_PLANS as --plans"
        )
    if up_to_date is None:
        if found.plan.policy_problems:
            raise NotReady(f"the policy in {home} is invalid; run `headbound lint` there and fix it")
        up_to_date = found.strict

    existing = await _existing(github, repository)
    refs = [f"refs/heads/{branch}" for branch in branches] or [ruleset.DEFAULT_BRANCH]
    wanted, changes = ruleset.wanted(existing, app_id=seen.app_id, refs=refs, up_to_date=up_to_date)
    ruleset_id = existing["id"] if existing else None
    warnings = [] if seen.confirmed else [f"GitHub does not show whether {seen.login} is App {seen.app_id}."]
    for branch in branches or [repository.default_branch]:
        warnings += [
            f"On {branch}, {rule.source} wants {CONTEXT} from App {rule.app_id}; remove that, or nothing merges."
            for rule in (await read_rules(github, repository, branch)).requirements
            if rule.app_id not in (None, seen.app_id) and not rule.source.startswith(f"ruleset {ruleset_id} ")
        ]
    return Proposal(repository, seen, ruleset_id, wanted, changes, warnings)


async def apply(github: GitHub, proposal: Proposal) -> int:
    """Returns the ruleset's id."""
    template, at = "/repos/{owner}/{repo}/rulesets", proposal.repository.where
    if proposal.ruleset_id is None:
        return int((await github.post(template, proposal.ruleset, **at))["id"])
    await github.put(template + "/{ruleset_id}", proposal.ruleset, ruleset_id=proposal.ruleset_id, **at)
    return proposal.ruleset_id


async def _administered(github: GitHub, name: str) -> Repository:
    try:
        found = await github.get("/repos/{owner}/{repo}", **where(name))
    except NotFound:
        raise NotReady(f"{name} does not exist or your token cannot see it; check both") from None
    if not found.get("permissions", {}).get("admin"):
        raise NotReady(f"only an administrator of {name} can change its rules; use an administrator's token")
    if found["archived"]:
        raise NotReady(f"{name} is archived; unarchive it first")
    return msgspec.convert(found, Repository)


async def _existing(github: GitHub, repository: Repository) -> ruleset.Ruleset | None:
    template = "/repos/{owner}/{repo}/rulesets"
    try:
        listed = github.pages(template + "{?includes_parents}", includes_parents=False, **repository.where)
        named = [each async for each in listed if each["name"].lower() == ruleset.NAME.lower()]
    except Refused as error:
        if not needs_paid_plan(error):
            raise
        raise NotReady(
            f"this account's GitHub plan has no rulesets for private repositories; "
            f"upgrade it, or make {repository.full_name} public"
        ) from None
    if not named:
        return None
    found: ruleset.Ruleset = await github.get(
        template + "/{ruleset_id}", ruleset_id=named[0]["id"], **repository.where
    )
    if found.get("target", "branch") != "branch":
        raise NotReady(f"a {found['target']} ruleset is already named {found['name']}; rename it")
    return found


async def _sighting(github: GitHub, repository: Repository, app_id: int | None, ours: str | None) -> Sighting:
    """Requiring a status that never comes would block every merge."""
    owners: dict[str, int | None] = {}
    unconfirmed = None
    async for number, login in _recent_verdicts(github, repository):
        if ours not in (None, login):
            continue
        if login not in owners:
            owners[login] = app_id if ours else await _app_behind(github, login)
        owner = owners[login]
        if owner is not None and app_id in (None, owner):
            return Sighting(owner, login, number, confirmed=True)
        if owner is None and app_id is not None:
            unconfirmed = unconfirmed or Sighting(app_id, login, number, confirmed=False)
    if unconfirmed:
        return unconfirmed
    if owners and app_id is None:
        raise NotReady(f"GitHub hides which App {next(iter(owners))} is; pass its id as --app-id")
    raise NotReady(
        f"{f'App {app_id}' if app_id else 'Headbound'} has given no verdict in {repository.full_name} in the "
        f"last {RECENT_DAYS} days; open a pull request and wait for its status, or run `headbound doctor`"
    )


async def _recent_verdicts(github: GitHub, repository: Repository) -> AsyncIterator[tuple[int, str]]:
    """Pull requests and Apps where the App's newest status is a verdict; `error` may mean it cannot read."""
    since = github.site.clock() - RECENT_DAYS * 86400
    pulls: list[dict[str, Any]] = await github.get(
        "/repos/{owner}/{repo}/pulls?state=all&sort=updated&direction=desc{&per_page}",
        per_page=PULLS_SEARCHED,
        **repository.where,
    )
    for pull in pulls:
        posters = {ACTIONS}
        template = "/repos/{owner}/{repo}/commits/{ref}/statuses"
        async for status in github.pages(template, ref=pull["head"]["sha"], **repository.where):
            creator = status["creator"]
            if is_ours(status) and creator and creator["type"] == "Bot" and creator["login"] not in posters:
                posters.add(creator["login"])
                if status["state"] != "error" and from_iso(status["created_at"]) >= since:
                    yield pull["number"], creator["login"]


async def _app_behind(github: GitHub, login: str) -> int | None:
    try:
        return int((await github.get("/apps/{app_slug}", app_slug=login.removesuffix("[bot]")))["id"])
    except (NotFound, Refused):
        return None  # A private App is hidden from most tokens.
