"""Statuses, checks, Actions and deployments."""

import re
from collections.abc import Iterable
from typing import Literal

from bot.sandbox.errors import Refusal, invalid, not_found
from bot.sandbox.model import CheckRun, CheckSuite, Deployment, Json, WorkflowRun
from bot.sandbox.rest.call import REQUIRED, Call, found, route
from bot.sandbox.shapes import accounts, evidence

MAX_INPUTS = 25
MAX_ANNOTATIONS = 50
MAX_ACTIONS = 3
_Conclusion = Literal["action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"]


@route("POST ~/statuses/{sha}", "statuses", status=201)
def create_status(call: Call) -> Json:
    if not re.fullmatch(r"[0-9a-fA-F]{40}", call.params["sha"]):
        raise invalid("Status", "sha", "sha must be a 40 character SHA1")
    status = call.world.set_status(
        call.repo,
        call.params["sha"],
        call.field("context", str, "default"),
        call.field("state", str),
        by=call.actor,
        description=call.field("description", str | None, None),
        target_url=call.field("target_url", str | None, None),
    )
    return evidence.status(call.world, status)


@route("GET ~/commits/{ref}/statuses", "statuses")
def list_statuses(call: Call) -> list[Json]:
    statuses = call.repo.statuses.get(found(call.repo.git.resolve(call.params["ref"])), [])
    return [evidence.status(call.world, status) for status in call.page(statuses[::-1])]


@route("GET ~/commits/{ref}/status", "statuses")
def get_combined_status(call: Call) -> Json:
    world, repo = call.world, call.repo
    sha = found(repo.git.resolve(call.params["ref"]))
    latest = repo.latest_statuses(sha)
    states = {status.state for status in latest}
    return call.counted("statuses", latest, lambda status: evidence.simple_status(world, status)) | {
        "state": "failure"
        if states & {"error", "failure"}
        else "success"
        if states == {"success"}
        else "pending",
        "sha": sha,
        "repository": accounts.repository(world, repo),
        "commit_url": f"{accounts.repo_url(world, repo)}/commits/{sha}",
        "url": str(call.url),
    }


def _result(call: Call, otherwise: str) -> str:
    status = call.field("status", Literal["queued", "in_progress", "completed"], None)
    conclusion = call.field("conclusion", _Conclusion, REQUIRED if status == "completed" else None)
    return str(conclusion or status or otherwise)


def _output(call: Call) -> Json:
    output = call.field("output", Json, {})
    texts = {key: output[key] for key in ("title", "summary", "text") if key in output}
    if output and not (
        {"title", "summary"} <= texts.keys() and all(isinstance(it, str) for it in texts.values())
    ):
        raise Refusal(422, 'Invalid request.\n\n"output" needs the strings "title" and "summary".')
    if (
        len(output.get("annotations", ())) > MAX_ANNOTATIONS
        or len(call.field("actions", list, ())) > MAX_ACTIONS
    ):
        raise Refusal(
            422, f"Invalid request.\n\nAt most {MAX_ANNOTATIONS} annotations and {MAX_ACTIONS} actions."
        )
    return texts


@route("POST ~/check-runs", "checks", status=201)
def create_check_run(call: Call) -> Json:
    run = call.world.create_check_run(
        call.repo,
        call.field("head_sha", str),
        call.field("name", str),
        by=call.actor,
        result=_result(call, "queued"),
        external_id=call.field("external_id", str, ""),
        details_url=call.field("details_url", str, None),
        **_output(call),
    )
    return evidence.check_run(call.world, run)


def _run(call: Call, parameter: str = "check_run_id") -> CheckRun:
    return call.entity(parameter, CheckRun, lambda run: run.suite.repo)


@route("GET ~/check-runs/{check_run_id}", "checks")
def get_check_run(call: Call) -> Json:
    return evidence.check_run(call.world, _run(call))


@route("PATCH ~/check-runs/{check_run_id}", "checks")
def update_check_run(call: Call) -> Json:
    run = _run(call)
    if run.suite.app is not call.actor.app or run.is_job:
        raise Refusal(403, "Only the App that made a check run through the API can change it.")
    result = _result(call, run.conclusion or run.status)
    for key, value in _output(call).items():
        setattr(run, key, value)
    call.world.finish(run, result)
    return evidence.check_run(call.world, run)


def _suites(call: Call) -> list[CheckSuite]:
    suites = call.repo.suites.get(call.world.commit_id(call.repo, call.params["ref"]), [])
    return [suite for suite in suites if call.query.get("app_id", str(suite.app.id)) == str(suite.app.id)]


def _list_runs(call: Call, suites: Iterable[CheckSuite]) -> Json:
    query = call.query
    runs = [
        run
        for suite in suites
        for run in (suite.runs if query.get("filter") == "all" else suite.latest_runs)
        if query.get("check_name", run.name) == run.name and query.get("status", run.status) == run.status
    ]
    runs.sort(key=lambda run: -run.id)
    return call.counted("check_runs", runs, lambda run: evidence.check_run(call.world, run))


@route("GET ~/commits/{ref}/check-runs", "checks")
def list_check_runs(call: Call) -> Json:
    return _list_runs(call, _suites(call)[-call.limits.suites_per_commit :])


@route("GET ~/check-suites/{check_suite_id}/check-runs", "checks")
def list_suite_runs(call: Call) -> Json:
    return _list_runs(call, [call.entity("check_suite_id", CheckSuite, lambda suite: suite.repo)])


@route("GET ~/commits/{ref}/check-suites", "checks")
def list_check_suites(call: Call) -> Json:
    home = {"repository": accounts.repository(call.world, call.repo)}
    return call.counted("check_suites", _suites(call), lambda it: evidence.check_suite(call.world, it) | home)


@route("GET ~/actions/jobs/{job_id}", "actions")
def get_job(call: Call) -> Json:
    run = _run(call, "job_id")
    return evidence.job(call.world, run, found(run.suite.workflow_run if run.is_job else None))


def _workflow_run(call: Call) -> tuple[CheckSuite, WorkflowRun]:
    suite = call.entity("run_id", CheckSuite, lambda suite: suite.repo)
    if suite.workflow_run is None or suite.workflow_run.id != call.number("run_id"):
        raise not_found()
    return suite, suite.workflow_run


@route("GET ~/actions/runs/{run_id}", "actions")
def get_workflow_run(call: Call) -> Json:
    return evidence.workflow_run(call.world, *_workflow_run(call))


@route("GET ~/actions/runs/{run_id}/jobs", "actions")
def list_jobs(call: Call) -> Json:
    suite, workflow = _workflow_run(call)
    jobs = [run for run in suite.runs if run.is_job]
    if call.query.get("filter") != "all":
        jobs = list({job.name: job for job in jobs}.values())
    return call.counted("jobs", jobs, lambda job: evidence.job(call.world, job, workflow))


@route("POST ~/actions/workflows/{workflow_id}/dispatches", "actions", status=204)
def dispatch_workflow(call: Call) -> None:
    repo, workflow, ref = call.repo, call.params["workflow_id"], call.field("ref", str)
    default = found(repo.git.tip(repo.default_branch))
    if b"workflow_dispatch" not in found(repo.git.read(default, f".github/workflows/{workflow}")):
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    if not any(prefix + ref in repo.git.refs for prefix in ("", "refs/heads/", "refs/tags/")):
        raise Refusal(422, f"No ref found for: {ref}")
    inputs = call.field("inputs", dict[str, str | bool | int], {})
    if len(inputs) > MAX_INPUTS:
        raise Refusal(422, f"Invalid request.\n\nNo more than {MAX_INPUTS} properties are allowed.")
    call.world.dispatch(repo, workflow, ref, inputs, by=call.actor)


@route("GET ~/deployments", "deployments")
def list_deployments(call: Call) -> list[Json]:
    wanted = {key: call.query[key] for key in ("sha", "ref", "task", "environment") if key in call.query}
    matching = [
        deployment
        for deployment in reversed(call.repo.deployments)
        if all(getattr(deployment, key).lower() == value.lower() for key, value in wanted.items())
    ]
    return [evidence.deployment(call.world, deployment) for deployment in call.page(matching)]


@route("POST ~/deployments", "deployments", status=201)
def create_deployment(call: Call) -> Json:
    ref, environment = call.field("ref", str), call.field("environment", str, "production")
    deployment = call.world.deploy(call.repo, ref, environment=environment, result=None, by=call.actor)
    return evidence.deployment(call.world, deployment)


def _deployment(call: Call) -> Deployment:
    return call.entity("deployment_id", Deployment, lambda deployment: deployment.repo)


@route("GET ~/deployments/{deployment_id}", "deployments")
def get_deployment(call: Call) -> Json:
    return evidence.deployment(call.world, _deployment(call))


@route("GET ~/deployments/{deployment_id}/statuses", "deployments")
def list_deployment_statuses(call: Call) -> list[Json]:
    return [
        evidence.deployment_status(call.world, each) for each in call.page(_deployment(call).statuses[::-1])
    ]


@route("POST ~/deployments/{deployment_id}/statuses", "deployments", status=201)
def create_deployment_status(call: Call) -> Json:
    state, auto_inactive = call.field("state", str), call.field("auto_inactive", bool, True)
    status = call.world.set_deployment_status(
        _deployment(call), state, by=call.actor, auto_inactive=auto_inactive
    )
    return evidence.deployment_status(call.world, status)


@route("GET ~/environments", "actions")
def list_environments(call: Call) -> Json:
    urls = {"url": str(call.url), "html_url": f"{accounts.repo_page(call.world, call.repo)}/deployments"}
    return call.counted(
        "environments",
        list(call.repo.environments.values()),
        lambda it: {**accounts.ids(it), "name": it.name, **urls, **accounts.times(it.created_at)},
    )
