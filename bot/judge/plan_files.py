"""From the files of a plans folder to the `Plan` that is judged against."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from bot.judge.snapshot import Pinned, Plan
from bot.plan.decisions import read_decision_log
from bot.plan.document import Invalid
from bot.plan.folder import classify
from bot.plan.manifest import read_manifest
from bot.plan.model import LoggedDecision, Manifest, Policy, Problem
from bot.plan.policy import read_policy
from bot.roles.model import Role

Content = Manifest | Policy | Role | tuple[LoggedDecision, ...]
POLICY_FILES = ("headbound.yml", "headbound.yaml")


def manifest_files(change_id: str) -> tuple[str, str]:
    return f"changes/{change_id}.yml", f"changes/{change_id}.yaml"


def parse(path: str, data: bytes, policy: Policy) -> Content | Invalid:
    """`path` is relative to the plans folder, and one that `classify` knows."""
    found = classify(path)
    try:
        match found and found[0]:
            case "policy":
                return read_policy(data, path)
            case "manifest":
                return read_manifest(data, path, policy)
            case "decisions":
                return read_decision_log(data, path)
        from bot.roles.reading import (
            read_role,
        )  # its validator is slow to import, and most teams have no roles

        return read_role(data, path)
    except Invalid as invalid:
        return invalid.with_traceback(None)


def twin_problem(path: str) -> Problem:
    return Problem(path, 1, "this file exists as both `.yml` and `.yaml`, and only one can count; delete one")


def pinned_at(commit: str, found: Mapping[str, Content | Invalid]) -> Pinned:
    """`found` has those of a change's `manifest_files` that exist at the pinned commit."""
    match list(found.values()):
        case [Manifest() as manifest]:
            return Pinned(commit=commit, manifest=manifest)
        case [Invalid() as invalid]:
            return Pinned(commit=commit, problems=invalid.problems)
    return Pinned(commit=commit, problems=tuple(map(twin_problem, found)))


def assemble(shell: Plan, parsed: Mapping[str, Content | Invalid], last_valid: Mapping[str, Content]) -> Plan:
    """Fills `shell` in. `last_valid` has the earlier content of broken files, where there was any."""
    plan = replace(shell, manifests={}, broken={}, decision_logs={}, roles={})
    spellings = Counter(map(classify, parsed))
    for path, content in sorted(parsed.items()):
        kind, name = classify(path) or ("", "")
        problems = content.problems if isinstance(content, Invalid) else ()
        if spellings[classify(path)] > 1:
            problems = (twin_problem(path), *problems)
        if problems and kind == "manifest":
            plan.broken[name] = problems
        elif problems and kind == "policy":
            plan = replace(plan, policy_problems=problems)
        match last_valid.get(path) if isinstance(content, Invalid) else content:
            case Policy() as policy:
                plan = replace(plan, policy=policy)
            case Manifest() as manifest:
                plan.manifests[name] = manifest
            case Role() as role:
                plan.roles[name] = role
            case tuple() as log:
                plan.decision_logs[name] = log
    return plan
