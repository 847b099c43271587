"""Which check runs and statuses count as evidence, and which of them is the last word."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from bot.judge.receipts import CHECK_NAME
from bot.judge.reruns import jobs_to_come
from bot.judge.snapshot import PENDING, Evidence, Run, began
from bot.plan.model import Need, Policy

CONTEXT = "headbound"
ACTIONS = "github-actions[bot]"
TRANSIENT = frozenset({"timed_out", "cancelled", "startup_failure", "stale"})


def trusted_logins(policy: Policy) -> frozenset[str]:
    return frozenset({*(f"{slug}[bot]" for slug in policy.evidence_apps), *policy.evidence_users})


def objection(run: Run, policy: Policy, author: str) -> Literal["author", "untrusted", "not_a_job"] | None:
    # A real job is made by Actions itself, even where a workflow's token opened the pull request.
    if run.by == author and run.kind != "job":
        return "author"
    if run.by not in trusted_logins(policy):
        return "untrusted"
    return "not_a_job" if run.by == ACTIONS and run.kind != "job" else None


def is_ours(run: Run) -> bool:
    return run.name == CHECK_NAME or (run.kind == "status" and run.name.lower() == CONTEXT)


def admitted(evidence: Evidence, policy: Policy, author: str) -> dict[str, list[Run]]:
    by_name: dict[str, list[Run]] = defaultdict(list)
    for run in (*evidence.runs, *jobs_to_come(evidence)):
        if run.commit == evidence.commit and not is_ours(run) and objection(run, policy, author) is None:
            by_name[run.name].append(run)
    return dict(by_name)


def _attempts_of_job(runs: list[Run]) -> list[list[Run]]:
    """Ids do not give the order: a cancelled older workflow can create its job last."""
    attempts: list[tuple[tuple[float, int, int], list[Run]]] = []
    last_in_suite: dict[int, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.id):
        last = last_in_suite.get(run.suite)
        if last and any(other.finished_at is None or began(run) < other.finished_at for other in last):
            last.append(run)  # it overlaps, so it is a second job of the same name and no re-run
            continue
        last_in_suite[run.suite] = [run]
        order = began(run) if last else run.suite_created_at
        attempts.append(((order, bool(last), run.suite), last_in_suite[run.suite]))
    return [attempt for _, attempt in sorted(attempts, key=lambda each: each[0])]


def histories(runs: Iterable[Run]) -> list[list[list[Run]]]:
    """For each producer and workflow, the attempts at one name, oldest first."""
    lines: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for run in runs:
        lines[run.by, run.kind, run.workflow].append(run)
    return [
        _attempts_of_job(line) if kind == "job" else [[run] for run in sorted(line, key=lambda run: run.id)]
        for (_, kind, _), line in sorted(lines.items())
    ]


def passes(run: Run, need: Need) -> bool:
    return run.result == "success" or run.result in need.allow


def deciding(runs: Iterable[Run], need: Need) -> Run | None:
    """Of the newest runs, which must all pass: a failed one, else a running one, else a passed one."""
    newest = [run for history in histories(runs) for run in history[-1]]
    return min(newest, key=lambda run: (passes(run, need), run.result == PENDING), default=None)
