"""Statuses, checks, workflow runs and deployments."""

from bot.sandbox.ids import node_id
from bot.sandbox.model import CheckRun, CheckSuite, Deployment, DeploymentStatus, Json, Status, WorkflowRun
from bot.sandbox.shapes.accounts import app, ids, links, repo_page, repo_url, repository, time, times, user
from bot.sandbox.shapes.commits import simple_commit
from bot.sandbox.shapes.pulls import pulls_of_check
from bot.sandbox.world import World


def simple_status(world: World, status: Status) -> Json:
    return {
        **ids(status),
        "context": status.context,
        "state": status.state,
        "description": status.description,
        "target_url": status.target_url,
        "url": f"{repo_url(world, status.repo)}/statuses/{status.sha}",
        "avatar_url": f"{world.url}/avatars/{status.creator.shown.id}",
        **times(status.created_at),
    }


def status(world: World, status: Status) -> Json:
    return simple_status(world, status) | {"creator": user(world, status.creator)}


def simple_suite(world: World, suite: CheckSuite) -> Json:
    return {
        **ids(suite),
        "head_sha": suite.sha,
        "head_branch": suite.branch,
        "status": suite.status,
        "conclusion": suite.conclusion,
        "before": None,
        "after": suite.sha,
        "app": app(world, suite.app),
        "pull_requests": pulls_of_check(world, suite.repo, suite.sha),
        "url": f"{repo_url(world, suite.repo)}/check-suites/{suite.id}",
        **times(suite.created_at, suite.updated_at),
    }


def check_suite(world: World, suite: CheckSuite) -> Json:
    shape = simple_suite(world, suite)
    return shape | {
        "head_commit": simple_commit(suite.repo.git.commit(suite.sha)),
        "latest_check_runs_count": len(suite.latest_runs),
        "check_runs_url": f"{shape['url']}/check-runs",
    }


def _progress(world: World, run: CheckRun) -> Json:
    page, workflow = repo_page(world, run.suite.repo), run.suite.workflow_run
    return {
        **ids(run),
        "name": run.name,
        "head_sha": run.suite.sha,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": time(run.started_at),
        "completed_at": time(run.completed_at),
        "html_url": f"{page}/actions/runs/{workflow.id}/job/{run.id}"
        if workflow
        else f"{page}/runs/{run.id}",
    }


def check_run(world: World, run: CheckRun) -> Json:
    suite, progress = run.suite, _progress(world, run)
    url = f"{repo_url(world, suite.repo)}/check-runs/{run.id}"
    output = {"title": run.title, "summary": run.summary, "text": run.text, "annotations_count": 0}
    return progress | {
        "url": url,
        "details_url": run.details_url or progress["html_url"],
        "external_id": run.external_id,
        "output": output | links(url, "annotations"),
        "check_suite": {"id": suite.id},
        "app": app(world, suite.app),
        "pull_requests": pulls_of_check(world, suite.repo, suite.sha),
    }


def job(world: World, run: CheckRun, workflow: WorkflowRun) -> Json:
    url = repo_url(world, run.suite.repo)
    step = {"status": run.status, "conclusion": run.conclusion}
    return _progress(world, run) | {
        "run_id": workflow.id,
        "run_attempt": run.attempt,
        "workflow_name": workflow.name,
        "head_branch": run.suite.branch,
        "steps": [step | {"name": name, "number": number} for number, name in enumerate(run.steps, 1)],
        "labels": ["ubuntu-latest"],
        "created_at": time(run.started_at),
        "url": f"{url}/actions/jobs/{run.id}",
        "run_url": f"{url}/actions/runs/{workflow.id}",
        "check_run_url": f"{url}/check-runs/{run.id}",
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
    }


def workflow_run(world: World, suite: CheckSuite, run: WorkflowRun) -> Json:
    url, shape = f"{repo_url(world, suite.repo)}/actions/runs/{run.id}", check_suite(world, suite)
    shared = ("head_sha", "head_branch", "head_commit", "status", "conclusion", "pull_requests")
    return {
        **ids(run),
        **{key: shape[key] for key in shared},
        "name": run.name,
        "display_title": run.name,
        "path": run.path,
        "event": run.event,
        "workflow_id": run.workflow_id,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "check_suite_id": suite.id,
        "check_suite_node_id": node_id(suite),
        "check_suite_url": shape["url"],
        **dict.fromkeys(("actor", "triggering_actor"), user(world, run.actor)),
        **dict.fromkeys(("repository", "head_repository"), repository(world, suite.repo)),
        **times(suite.created_at, suite.updated_at),
        "run_started_at": time(suite.created_at),
        "url": url,
        "html_url": f"{repo_page(world, suite.repo)}/actions/runs/{run.id}",
        "previous_attempt_url": None,
        **links(url, "jobs logs cancel rerun artifacts workflow"),
    }


def deployment(world: World, it: Deployment) -> Json:
    home = repo_url(world, it.repo)
    return {
        **ids(it),
        "sha": it.sha,
        "ref": it.ref,
        "task": it.task,
        "payload": {},
        "description": None,
        **dict.fromkeys(("environment", "original_environment"), it.environment),
        "production_environment": it.environment.lower() == "production",
        "creator": user(world, it.creator),
        "performed_via_github_app": it.app and app(world, it.app),
        **times(it.created_at, it.statuses[-1].created_at if it.statuses else None),
        "url": f"{home}/deployments/{it.id}",
        "statuses_url": f"{home}/deployments/{it.id}/statuses",
        "repository_url": home,
    }


def deployment_status(world: World, it: DeploymentStatus) -> Json:
    home = repo_url(world, it.deployment.repo)
    return {
        **ids(it),
        "state": it.state,
        "creator": user(world, it.creator),
        "description": it.description,
        "environment": it.deployment.environment,
        "target_url": it.log_url,
        **times(it.created_at),
        "url": f"{home}/deployments/{it.deployment.id}/statuses/{it.id}",
        "deployment_url": f"{home}/deployments/{it.deployment.id}",
        "repository_url": home,
    }
