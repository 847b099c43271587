"""The check runs, statuses and workflow runs on one commit."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from bot.clock import from_iso
from bot.github.errors import NotFound
from bot.judge.reruns import forerunners, jobs_to_come
from bot.judge.runs import ACTIONS, CONTEXT, is_ours, trusted_logins
from bot.judge.snapshot import GHOST, PENDING, Evidence, Run, WorkflowRun
from bot.plan.model import Policy
from bot.read import topics
from bot.read.repos import Repo
from bot.read.session import Incomplete, Node, Session, digest, every, login_of

STATUSES = "/repos/{owner}/{repo}/commits/{sha}/statuses"


class Wanted(Struct, frozen=True):
    """The evidence that a judgement will look at."""

    names: frozenset[str]
    everything: bool = False
    history: bool = False  # the runs before the newest, too


class Posted(Struct, frozen=True):
    """The newest status under our context, whoever wrote it."""

    state: str
    description: str
    url: str | None
    by: str


class Checks(Struct, frozen=True):
    """A commit as GitHub lists it, with every page."""

    sha: str
    contexts: list[Node]
    suites: list[Node]

    @property
    def shows_green(self) -> bool:
        return self.posted is not None and self.posted.state == "success"

    @property
    def posted(self) -> Posted | None:
        for each in self.contexts:
            if each["context"].lower() == CONTEXT:
                return Posted(
                    each["state"].lower(),
                    each["description"] or "",
                    each["targetUrl"],
                    login_of(each["creator"]),
                )
        return None


def producer_of(suite: Node) -> str:
    return f"{suite['app']['slug'].lower()}[bot]" if suite["app"] else GHOST


def contexts_of(commit: Node) -> list[Node]:
    return list(commit["status"]["contexts"]) if commit["status"] else []


async def read_checks(session: Session, repo: Repo, sha: str, commit: Node | None = None) -> Checks:
    """`commit` is used if it is that commit: past 250 commits, a pull request's last is not its head."""
    if commit is None or commit["oid"] != sha:
        commit = await session.ask("checks", oid=sha, **repo.at)
    if not commit:
        return Checks(sha, [], [])
    suites = await session.nodes("suites", commit["checkSuites"], oid=sha, **repo.at)
    runs = await every(
        session.nodes("runs", suite["checkRuns"], id=suite["id"]) for suite in suites if _has_more(suite)
    )
    completed = iter(runs)
    suites = [
        suite | {"runs": next(completed) if _has_more(suite) else suite["checkRuns"]["nodes"]}
        for suite in suites
    ]
    checks = Checks(sha, contexts_of(commit), suites)
    session.seen.items(
        topics.check(repo.id, sha),
        [
            *((run["databaseId"], run["status"] == "COMPLETED") for suite in suites for run in suite["runs"]),
            *((f"suite {suite['databaseId']}", from_iso(suite["updatedAt"])) for suite in suites),
            *((f"status {each['context'].lower()}", from_iso(each["createdAt"])) for each in checks.contexts),
        ],
    )
    return checks


def _has_more(suite: Node) -> bool:
    return bool(suite["checkRuns"]["pageInfo"]["hasNextPage"])


def _result(node: Node) -> str:
    return (node["conclusion"] or "failure").lower() if node["status"] == "COMPLETED" else PENDING


def _ended_at(run: Node, suite: Node) -> float | None:
    """A run left unfinished in a finished suite was abandoned, so a later one of its name replaces it."""
    if run["completedAt"]:
        return from_iso(run["completedAt"])
    return from_iso(suite["createdAt"]) if suite["status"] == "COMPLETED" else None


def as_listed(checks: Checks) -> Evidence:
    """Takes every run in a workflow's suite for a job. That is enough to call evidence stale, never to pass."""
    runs, workflows = [], []
    for suite in checks.suites:
        by, created_at, workflow = producer_of(suite), from_iso(suite["createdAt"]), ""
        if by == ACTIONS and (of_workflow := suite["workflowRun"]):
            workflow = str(of_workflow["workflow"]["databaseId"])
            workflows.append(
                WorkflowRun(
                    suite=suite["databaseId"],
                    workflow=workflow,
                    name=of_workflow["workflow"]["name"],
                    by=by,
                    result=_result(suite),
                    created_at=created_at,
                    url=of_workflow["url"],
                )
            )
        runs += [
            Run(
                id=run["databaseId"],
                name=run["name"],
                commit=checks.sha,
                by=by,
                kind="job" if workflow else "check",
                result=_result(run),
                suite=suite["databaseId"],
                suite_created_at=created_at,
                workflow=workflow,
                started_at=from_iso(began) if (began := run["startedAt"] or run["completedAt"]) else None,
                finished_at=_ended_at(run, suite),
                url=run["url"],
            )
            for run in suite["runs"]
        ]
    runs += [
        _status(
            checks.sha,
            0,
            each["context"],
            login_of(each["creator"]),
            each["state"],
            each["createdAt"],
            each["targetUrl"],
        )
        for each in checks.contexts
    ]
    return Evidence(checks.sha, tuple(runs), tuple(workflows))


def _status(sha: str, serial: int, name: str, by: str, state: str, at: str, url: str | None) -> Run:
    result = PENDING if state.lower() in ("pending", "expected") else state.lower()
    when = from_iso(at)
    return Run(
        id=serial,
        name=name,
        commit=sha,
        by=by,
        kind="status",
        result=result,
        started_at=when,
        finished_at=None if result == PENDING else when,
        url=url or "",
    )


async def read_evidence(
    session: Session, repo: Repo, checks: Checks, wanted: Wanted, policy: Policy
) -> Evidence:
    """Evidence fit to pass on, and from now on watched."""
    evidence = as_listed(checks)
    holding_up = {run.id for run in jobs_to_come(evidence) if run.name in wanted.names}
    matters = [
        run
        for run in evidence.runs
        if not is_ours(run) and (wanted.everything or run.name in wanted.names or run.id in holding_up)
    ]
    # A re-run that never reaches a wanted job ends with its workflow, whichever job is last.
    names: Iterable[str | None] = (
        [None] if wanted.everything or holding_up else wanted.names | forerunners(evidence, wanted.names)
    )
    session.topics.update(topics.check(repo.id, checks.sha, name) for name in names)
    nodes = {run["databaseId"]: run for suite in checks.suites for run in suite["runs"]}
    doubtful = [
        run
        for run in matters
        if run.kind == "job"
        # A queued job has no steps yet, and can only hold things up. An unlisted skip is never looked at.
        and nodes[run.id]["status"] in ("IN_PROGRESS", "COMPLETED")
        and (run.result != "skipped" or run.name in wanted.names)
        and not session.memory.get(job_key(nodes[run.id]["id"]))
    ]
    real = await every(_is_job(session, repo, run, nodes[run.id]["id"]) for run in doubtful)
    forged = {run.id for run, is_job in zip(doubtful, real, strict=True) if not is_job}
    runs = [
        replace(run, kind="check") if run.kind == "job" and run.id in forged else run for run in evidence.runs
    ]

    statuses = [run for run in checks.contexts if run["context"].lower() != CONTEXT]
    if _may_hide_statuses(statuses, wanted, policy):
        runs = [run for run in runs if run.kind != "status"] + await _every_status(
            session, repo, checks.sha, statuses
        )
    return replace(evidence, runs=tuple(runs))


def job_key(run_node: str) -> tuple[str, str]:
    return "job", run_node


async def _is_job(session: Session, repo: Repo, run: Run, node_id: str) -> bool:
    """Any workflow can post a check run under the name of Actions, but only a real job has steps."""
    known = session.memory.get(("stepless", node_id))
    if known is not None and known[0] == run.result:
        return bool(known[1])
    steps = await session.ask("steps", id=node_id)
    if steps and steps["totalCount"]:
        session.memory.put(job_key(node_id), True)
        return True
    try:
        job = await session.github.get("/repos/{owner}/{repo}/actions/jobs/{id}", id=run.id, **repo.at)
        # A job that was skipped, or never started, has no steps either.
        is_job = bool(job.get("steps")) or run.result not in ("success", "neutral")
    except NotFound:
        is_job = False
    # GitHub may not have filled in a job that only just ended.
    if is_job or session.now - (run.finished_at or run.started_at or 0) > 60:
        session.memory.put(("stepless", node_id), (run.result, is_job))
    return is_job


def _may_hide_statuses(contexts: list[Node], wanted: Wanted, policy: Policy) -> bool:
    """GraphQL gives only a context's newest status, which may cover a trusted producer's."""
    trusted = trusted_logins(policy) - {ACTIONS}
    names = {name.lower() for name in wanted.names}
    return any(
        trusted - {login_of(each["creator"])} or (trusted and wanted.history)
        for each in contexts
        if wanted.everything or each["context"].lower() in names
    )


async def _every_status(session: Session, repo: Repo, sha: str, newest: list[Node]) -> list[Run]:
    async def read() -> list[Run]:
        listed = [each async for each in session.github.pages(STATUSES, sha=sha, **repo.at)]
        found = {(each["context"].lower(), each["state"], from_iso(each["created_at"])) for each in listed}
        if any(
            (each["context"].lower(), each["state"].lower(), from_iso(each["createdAt"])) not in found
            for each in newest
        ):
            raise Incomplete("GitHub's list of statuses is behind")
        return [
            _status(
                sha,
                each["id"],
                each["context"],
                each["creator"]["login"].lower() if each["creator"] else GHOST,
                each["state"],
                each["created_at"],
                each["target_url"],
            )
            for each in listed
            if each["context"].lower() != CONTEXT
        ]

    return await session.memory.recall(
        ("statuses", repo.id, sha, digest(newest)), read, lambda runs: 4 * len(runs)
    )
