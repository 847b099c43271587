"""Statuses, check suites and runs, workflow runs and deployments."""

from operator import attrgetter

from bot.sandbox.git import HEADS
from bot.sandbox.graphql import commits
from bot.sandbox.graphql.asker import Asker, Fields
from bot.sandbox.graphql.commits import GitObject
from bot.sandbox.graphql.connections import Connection, by_id, ordered
from bot.sandbox.model import CheckRun, CheckSuite, Deployment, Json, Repo, Status


def _statuses(commit: GitObject, asker: Asker) -> list[Status] | None:
    return asker.require("statuses", commit.repo).latest_statuses(commit.sha) or None


def _combined_state(statuses: list[Status], _: Asker) -> str:
    states = {status.state for status in statuses}
    return "failure" if states & {"error", "failure"} else "pending" if "pending" in states else "success"


def _suites(commit: GitObject, asker: Asker, filter_by: Json | None = None) -> Connection:
    wanted = filter_by or {}
    return by_id(
        [
            suite
            for suite in asker.require("checks", commit.repo).suites.get(commit.sha, ())
            if wanted.get("appId") in (None, suite.app.id)
            if not wanted.get("checkName") or any(run.name == wanted["checkName"] for run in suite.runs)
        ]
    )


def _runs(suite: CheckSuite, _: Asker, filter_by: Json | None = None) -> Connection:
    wanted = filter_by or {}
    runs = suite.runs if wanted.get("checkType") == "ALL" else sorted(suite.latest_runs, key=attrgetter("id"))
    return by_id(
        [
            run
            for run in runs
            if wanted.get("appId") in (None, suite.app.id)
            if wanted.get("checkName") in (None, run.name)
            if wanted.get("status") in (None, run.status.upper())
        ]
    )


def _workflow_run(suite: CheckSuite, asker: Asker) -> Json | None:
    if not (run := suite.workflow_run):
        return None
    return {
        "databaseId": run.id,
        "event": run.event,
        "runNumber": run.number,
        "runAttempt": run.attempt,
        "createdAt": suite.created_at,
        "url": asker.url(asker.require("actions", suite.repo), f"/actions/runs/{run.id}"),
        "file": {"path": run.path},
        "workflow": {"databaseId": run.workflow_id, "name": run.name},
    }


def _run_url(run: CheckRun, asker: Asker) -> str:
    workflow = run.suite.workflow_run
    path = f"/actions/runs/{workflow.id}/job/{run.id}" if workflow and run.is_job else f"/runs/{run.id}"
    return asker.url(run.suite.repo, path)


def _steps(run: CheckRun, _: Asker) -> Connection:
    return Connection(
        [
            {"name": name, "number": number, "status": run.status, "conclusion": run.conclusion}
            for number, name in enumerate(run.steps, 1)
        ]
    )


def deployments(
    where: Repo | GitObject, asker: Asker, order_by: Json | None, environments: list[str] | None = None
) -> Connection:
    repo, sha = (where, None) if isinstance(where, Repo) else (where.repo, where.sha)
    names = {name.lower() for name in environments or ()}
    found = (
        each
        for each in asker.require("deployments", repo).deployments
        if sha in (None, each.sha) and (not names or each.environment.lower() in names)
    )
    return ordered(found, attrgetter("created_at"), order_by["direction"] if order_by else "ASC")


def _deployment_state(deployment: Deployment, _: Asker) -> str:
    state = deployment.statuses[-1].state if deployment.statuses else "pending"
    return "active" if state == "success" else state


TYPES: dict[str, Fields] = {
    "Commit": {
        **commits.TYPES["Commit"],
        "status": _statuses,
        "checkSuites": _suites,
        "deployments": deployments,
    },
    "Status": {
        "state": _combined_state,
        "contexts": lambda statuses, _: statuses,
        "context": lambda statuses, _, name: {it.context.lower(): it for it in statuses}.get(name.lower()),
    },
    "StatusContext": {},
    "CheckSuite": {
        "creator": lambda it, _: (
            it.workflow_run.actor if it.workflow_run and it.workflow_run.actor.type == "User" else None
        ),
        "branch": lambda it, asker: commits.ref(asker, it.repo, HEADS + it.branch) if it.branch else None,
        "commit": lambda it, asker: commits.commit(asker, it.repo, it.sha),
        "workflowRun": _workflow_run,
        "checkRuns": _runs,
    },
    "CheckRun": {
        "url": _run_url,
        "permalink": _run_url,
        "detailsUrl": lambda it, asker: _run_url(it, asker) if it.is_job else it.details_url,
        "checkSuite": "suite",
        "steps": _steps,
    },
    "App": {"name": "slug"},
    "Deployment": {
        "commitOid": "sha",
        "commit": lambda it, asker: commits.commit(asker, it.repo, it.sha),
        "state": _deployment_state,
        "latestStatus": lambda it, _: it.statuses[-1] if it.statuses else None,
        "statuses": lambda it, _: ordered(it.statuses, attrgetter("created_at"), "DESC"),
    },
    "DeploymentStatus": {"logUrl": lambda it, _: it.log_url or None},
    "Environment": {},
}
