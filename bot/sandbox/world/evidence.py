"""What CI reports: workflow runs, check runs, statuses and deployments."""

import zlib
from collections.abc import Mapping, Sequence

from bot.sandbox.errors import Refusal, invalid
from bot.sandbox.model import (
    CONCLUSIONS,
    UNFINISHED,
    App,
    CheckRun,
    CheckSuite,
    Deployment,
    DeploymentStatus,
    Dispatch,
    Environment,
    Repo,
    Status,
    WorkflowRun,
)
from bot.sandbox.world.apps import ACTIONS
from bot.sandbox.world.conversation import Conversation
from bot.sandbox.world.state import Who, require_writable

MAX_STATUSES = 1000
MAX_DESCRIPTION = 140
MAX_SAME_NAMED_RUNS = 1000
MAX_OUTPUT = 65_535
STALE_AFTER = 14 * 86400
STATUS_STATES = ("error", "failure", "pending", "success")
DEPLOYMENT_STATES = (*STATUS_STATES, "inactive", "in_progress", "queued")


class Evidence(Conversation):
    def check(
        self,
        repo: Repo,
        sha: str,
        names: str | Sequence[str],
        *,
        result: str = "success",
        by: Who = ACTIONS,
        workflow: str = "ci",
        event: str = "pull_request",
        then: Sequence[str] = (),
    ) -> CheckSuite:
        """A new suite with a run for each name: from Actions, a workflow run with real jobs.

        `result` is a conclusion or an unfinished status. Without names the suite has no runs.
        It does not end before `add_jobs` has added those in `then`.
        """
        _check_result(result)
        suite = self._add_suite(repo, self.commit_id(repo, sha), self._app_of(by))
        if suite.app.slug == ACTIONS:
            path = f".github/workflows/{workflow}.yml"
            workflow_id = zlib.crc32(f"{repo.id}/{path}".encode()) // 2
            pusher = next((push.actor for push in repo.activity[::-1] if push.after == suite.sha), repo.owner)
            run = WorkflowRun(
                self.next_large_id(), workflow_id, workflow, path, event, self.next_id(), pusher
            )
            suite.workflow_run = run
            self.by_id[run.id] = suite
            self.emit("workflow_run.requested", pusher, suite, repo)
        if not names and result in CONCLUSIONS:
            suite.ended_as = result
            self._suite_changed(suite)
        suite.jobs_to_come = set(then)
        self.add_jobs(suite, names, result=result)
        return suite

    def add_jobs(self, suite: CheckSuite, names: str | Sequence[str], *, result: str = "success") -> None:
        """More runs in a suite, as when a job with `needs` starts."""
        _check_result(result)
        is_job = suite.workflow_run is not None
        runs = [self._add_run(suite, name, is_job) for name in ([names] if isinstance(names, str) else names)]
        for run in runs:
            self._report(run, result, is_new=True)

    def rerun(
        self,
        suite: CheckSuite,
        names: str | Sequence[str] = (),
        *,
        result: str = "success",
        then: Sequence[str] = (),
    ) -> None:
        """Run some jobs again, or all. They get new check runs in the same suite."""
        suite.jobs_to_come = set(then)
        if suite.workflow_run:
            suite.workflow_run.attempt += 1
        self.add_jobs(suite, names or [run.name for run in suite.latest_runs], result=result)

    def create_check_run(
        self,
        repo: Repo,
        sha: str,
        name: str,
        *,
        by: Who = ACTIONS,
        result: str = "success",
        title: str | None = None,
        summary: str | None = None,
        text: str | None = None,
        external_id: str = "",
        details_url: str | None = None,
    ) -> CheckRun:
        """A run made through the API. It joins the App's first suite on the commit, even a workflow's."""
        _check_result(result)
        for key, value in (("summary", summary), ("text", text)):
            if len(value or "") > MAX_OUTPUT:
                raise invalid("CheckRun", key, f"Only {MAX_OUTPUT} characters are allowed in {key}")
        app, sha = self._app_of(by), self.commit_id(repo, sha)
        suite = next((suite for suite in repo.suites.get(sha, ()) if suite.app is app), None)
        run = self._add_run(suite or self._add_suite(repo, sha, app), name, is_job=False)
        run.title, run.summary, run.text = title, summary, text
        run.external_id, run.details_url = external_id, details_url
        self._report(run, result, is_new=True)
        return run

    def finish(self, run: CheckRun, result: str = "success") -> None:
        """Move a run on to a conclusion, or to another status."""
        _check_result(result)
        self._report(run, result, is_new=False)

    def mark_stale_runs(self) -> None:
        """What GitHub does to runs left unfinished for 14 days."""
        for run in list(self.by_id.values()):
            if (
                isinstance(run, CheckRun)
                and not (run.conclusion or run.suite.repo.archived)
                and self.now() - run.started_at >= STALE_AFTER
            ):
                self.finish(run, "stale")

    def _app_of(self, who: Who) -> App:
        if app := self.account(who).app:
            return app
        raise Refusal(403, "You must authenticate via a GitHub App.")

    def _add_suite(self, repo: Repo, sha: str, app: App) -> CheckSuite:
        require_writable(repo)
        pushes = (push for push in reversed(repo.activity) if push.after == sha)
        branch = next((push.ref.removeprefix("refs/heads/") for push in pushes), None)
        suite = self.keep(CheckSuite(self.next_large_id(), repo, sha, app, branch, self.now(), self.now()))
        repo.suites.setdefault(sha, []).append(suite)
        return suite

    def _add_run(self, suite: CheckSuite, name: str, is_job: bool) -> CheckRun:
        require_writable(suite.repo)
        attempt = suite.workflow_run.attempt if suite.workflow_run else 1
        run = CheckRun(self.next_large_id(), suite, name, "queued", None, self.now(), None, is_job, attempt)
        suite.runs.append(self.keep(run))
        suite.ended_as = None
        if is_job:
            suite.jobs_to_come.discard(name)
        if len(suite.runs) > MAX_SAME_NAMED_RUNS:
            for old in [each for each in suite.runs if each.name == name][:-MAX_SAME_NAMED_RUNS]:
                suite.runs.remove(old)
                del self.by_id[old.id]
        return run

    def _report(self, run: CheckRun, result: str, *, is_new: bool) -> None:
        suite, ended = run.suite, result in CONCLUSIONS
        if is_new and run.is_job:  # a real job is announced while it is still queued
            self.emit("check_run.created", suite.app.bot, run, suite.repo)
        run.status = "completed" if ended else result
        run.conclusion, run.completed_at = (result, self.now()) if ended else (None, None)
        if is_new and not run.is_job:
            self.emit("check_run.created", suite.app.bot, run, suite.repo)
        if ended:
            self.emit("check_run.completed", suite.app.bot, run, suite.repo)
        self._suite_changed(suite)

    def _suite_changed(self, suite: CheckSuite) -> None:
        suite.updated_at = self.now()
        if suite.status == "completed":
            self.emit("check_suite.completed", suite.app.bot, suite, suite.repo)
            if suite.workflow_run:
                self.emit("workflow_run.completed", suite.workflow_run.actor, suite, suite.repo)
        self.advance_queues(suite.repo)

    def advance_queues(self, repo: Repo) -> None:
        """Where merge queues act on new results."""

    def set_status(
        self,
        repo: Repo,
        sha: str,
        context: str,
        state: str = "success",
        *,
        by: Who = ACTIONS,
        description: str | None = None,
        target_url: str | None = None,
    ) -> Status:
        require_writable(repo)
        sha = self.commit_id(repo, sha)
        if state not in STATUS_STATES:
            raise invalid("Status", "state", f"state is not one of {', '.join(STATUS_STATES)}")
        if len(description or "") > MAX_DESCRIPTION:
            raise invalid("Status", "description", "description is too long (maximum is 140 characters)")
        for key, value in (("description", description), ("context", context)):
            if any(ord(character) > 0xFFFF for character in value or ""):
                raise invalid("Status", key, f"{key} doesn't accept 4-byte Unicode")
        if target_url and not target_url.startswith(("http://", "https://")):
            raise invalid("Status", "target_url", "target_url must use http(s) scheme")
        statuses = repo.statuses.setdefault(sha, [])
        if sum(status.context.lower() == context.lower() for status in statuses) >= MAX_STATUSES:
            message = "This SHA and context has reached the maximum number of statuses."
            raise invalid("Status", "context", message)
        status = Status(
            self.next_large_id(),
            repo,
            sha,
            context,
            state,
            self.account(by),
            self.now(),
            description,
            target_url,
        )
        statuses.append(status)
        self.emit("status", status.creator, status, repo)
        self.advance_queues(repo)
        return status

    def deploy(
        self,
        repo: Repo,
        ref: str,
        *,
        environment: str = "production",
        result: str | None = "success",
        by: Who = ACTIONS,
        by_job: bool = False,
    ) -> Deployment:
        """With a first status unless `result` is None. A job's is credited to whoever set its workflow off."""
        require_writable(repo)
        sha, creator = self.commit_id(repo, ref), self.account(by)
        repo.environments.setdefault(
            environment.lower(), Environment(self.next_id(), environment, self.now())
        )
        deployment = self.keep(Deployment(self.next_id(), repo, sha, ref, environment, creator, self.now()))
        deployment.app = (self.account(ACTIONS) if by_job else creator).app
        repo.deployments.append(deployment)
        self.emit("deployment.created", creator, deployment, repo)
        if result:
            self.set_deployment_status(deployment, result, by=by)
        return deployment

    def set_deployment_status(
        self, deployment: Deployment, state: str, *, by: Who = ACTIONS, auto_inactive: bool = True
    ) -> DeploymentStatus:
        """A success makes the environment's earlier successes inactive, except in production."""
        if state not in DEPLOYMENT_STATES:
            raise invalid("DeploymentStatus", "state", f"state is not one of {', '.join(DEPLOYMENT_STATES)}")
        status = DeploymentStatus(self.next_id(), deployment, state, self.account(by), self.now())
        deployment.statuses.append(status)
        environment = deployment.environment.lower()
        if state == "success" and auto_inactive and environment != "production":
            for earlier in deployment.repo.deployments:
                is_live = bool(earlier.statuses) and earlier.statuses[-1].state == "success"
                if is_live and earlier.id < deployment.id and earlier.environment.lower() == environment:
                    self.set_deployment_status(earlier, "inactive", by=by)
        if state != "inactive":
            self.emit("deployment_status.created", status.creator, status, deployment.repo)
        return status

    def dispatch(self, repo: Repo, workflow: str, ref: str, inputs: Mapping[str, str], *, by: Who) -> None:
        """Record a request to run a workflow file. Nothing runs."""
        require_writable(repo)
        repo.dispatches.append(Dispatch(workflow, ref, dict(inputs), self.account(by), self.now()))


def _check_result(result: str) -> None:
    if result not in CONCLUSIONS and result not in UNFINISHED:
        raise invalid(
            "CheckRun", "conclusion", f"{result} is not one of {', '.join(CONCLUSIONS + UNFINISHED)}"
        )
