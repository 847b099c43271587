"""The coordinating repository, who is trusted through it, and what each gated branch requires."""

import shlex
from collections.abc import AsyncIterator, Iterator, Mapping

from bot.github.client import GitHub
from bot.install.doctor.notes import Note, listed
from bot.install.plans import Plans
from bot.install.rules import BranchRules, Repository, read_rules
from bot.judge.runs import CONTEXT


async def check_plans(
    github: GitHub, plans: Plans, installed: Mapping[str, Repository], add_repositories: str
) -> AsyncIterator[Note]:
    """`installed` is by lower-case full name."""
    repository, policy, problems = installed[plans.home], plans.plan.policy, plans.problems()
    for problem in problems:
        message = f"{plans.plan.folder}{problem.file}:{problem.line}: {problem.message}"
        yield Note("fault", "plans", message, "Fix the file; `headbound lint` checks it offline.")
    if not problems:
        yield Note(
            "ok", "plans", f"The policy and the manifests are valid (changes: {len(plans.plan.manifests)})."
        )
    if absent := plans.targets().keys() - installed.keys():
        yield Note(
            "fault", "plans", f"The plans name {listed(absent)}, which the App cannot see.", add_repositories
        )

    rules = await read_rules(github, repository, repository.default_branch)
    if not rules.classic and "non_fast_forward" not in rules.rule_types:
        yield Note(
            "warning",
            "plans_history",
            f"{repository.default_branch} can be force-pushed, which would invalidate pins.",
            f"Block force pushes at {repository.html_url}/settings/rules",
        )

    writers = await _writers(github, repository)
    if len(writers) == 1 and policy.approvals and not policy.solo:
        yield Note(
            "warning",
            "solo",
            f"Only {writers[0]} can write here, and nobody may approve their own pull request.",
            "If your agents use your token, put `solo: true` in headbound.yml.",
        )
    for name in plans.receipt_sources():
        if name not in installed:
            message = f"receipts_from names {name}, which the App cannot see."
            yield Note("fault", "receipts", message, add_repositories)
            continue
        people = (
            listed(writers if name == plans.home else await _writers(github, installed[name])) or "no person"
        )
        yield Note(
            "info",
            "receipts",
            f"Whoever can push a workflow to {name} can write receipts: {people}; also its deploy keys "
            "with write access, and Apps with the workflows permission there.",
            "Keep agents' credentials out of that list, or narrow receipts_from.",
        )


async def check_branches(
    github: GitHub, repository: Repository, plans: Plans | None, app_id: int
) -> AsyncIterator[Note]:
    name = repository.full_name.lower()
    targeted = plans.targets().get(name, set()) if plans else set()
    holds_plans = plans is not None and plans.home == name
    strict = plans is not None and plans.strict
    default = repository.default_branch
    planned = {branch or default for branch in targeted}
    for branch in sorted(planned | {default}):
        rules = await read_rules(github, repository, branch)
        command = f"headbound protect {repository.full_name} --app-id {app_id}"
        if branch != default:
            command += f" --branch {shlex.quote(branch)}"
        if plans and plans.setting:
            command += f" --plans {shlex.quote(plans.setting)}"
        if rules.requirements:
            for note in _judge_requirements(rules, branch, app_id, strict and branch in planned, command):
                yield note
        else:
            yield _not_required(rules, branch, holds_plans and branch == default, branch in planned, command)


def _not_required(rules: BranchRules, branch: str, holds_plans: bool, planned: bool, command: str) -> Note:
    fix = f"When you have seen it work, run: {command}"
    if not rules.offered:
        fix = "Upgrade the account's GitHub plan or make the repository public: until then it has no rules."
    if holds_plans:
        consequence = "plans can be changed without their coordinator"
    elif planned:
        consequence = "a step can merge whatever its verdict"
    else:
        return Note("info", "protection", f"{branch} does not require {CONTEXT}; no plan targets it.", fix)
    return Note("warning", "protection", f"{branch} does not require {CONTEXT}, so {consequence}.", fix)


def _judge_requirements(
    rules: BranchRules, branch: str, app_id: int, strict: bool, command: str
) -> Iterator[Note]:
    foreign = [each for each in rules.requirements if each.app_id not in (None, app_id)]
    for each in foreign:
        message = f"On {branch}, {each.source} wants {CONTEXT} from App {each.app_id}, which is not this one."
        yield Note("fault", "protection", message, f"Remove that requirement, and run: {command}")
    if foreign:
        return
    if all(each.app_id is None for each in rules.requirements):
        message = f"{branch} takes {CONTEXT} from anyone, so any writer can post a green."
        yield Note("fault", "protection", message, f"Run: {command}")
        return
    yield Note("ok", "protection", f"{branch} requires {CONTEXT}, from this App only.")
    lax = all(each.up_to_date is False for each in rules.requirements)
    if strict and lax and "merge_queue" not in rules.rule_types:
        message = f"Freshness is strict, but a branch behind {branch} can merge until its green is withdrawn."
        yield Note("warning", "up_to_date", message, f"Run: {command}")


async def _writers(github: GitHub, repository: Repository) -> list[str]:
    people = github.pages("/repos/{owner}/{repo}/collaborators", **repository.where)
    return [person["login"] async for person in people if person["permissions"]["push"]]
