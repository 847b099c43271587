"""The jobs that a re-run has yet to reach. One that `needs` others gets no check run until its turn.

GitHub does not list what a job needs, but it is among the jobs that had ended when that one first began.
"""

from collections.abc import Set

from msgspec.structs import replace

from bot.judge.snapshot import PENDING, Evidence, Run, began


def _jobs(evidence: Evidence) -> list[Run]:
    return sorted((run for run in evidence.runs if run.kind == "job"), key=lambda run: run.id)


def _first_attempts(jobs: list[Run]) -> dict[tuple[int, str], Run]:
    return {(job.suite, job.name): job for job in reversed(jobs)}


def _could_need(job: Run, other: Run) -> bool:
    if other.suite != job.suite or other.finished_at is None or job.started_at is None:
        return False
    return began(other) < job.started_at and other.finished_at <= job.started_at


def forerunners(evidence: Evidence, names: Set[str]) -> set[str]:
    """The names of the jobs with which a re-run of these could begin."""
    firsts = _first_attempts(_jobs(evidence)).values()
    started = (job for job in firsts if job.name in names and job.started_at is not None)
    last = {job.suite: job for job in sorted(started, key=began)}
    return {job.name for job in firsts if job.suite in last and _could_need(last[job.suite], job)}


def jobs_to_come(evidence: Evidence) -> list[Run]:
    """Each as a pending run, with the id and suite of the repeated job that it may be waiting for."""
    unfinished = {workflow.suite for workflow in evidence.workflows if workflow.result == PENDING}
    jobs = _jobs(evidence) if unfinished else []
    firsts, latest = _first_attempts(jobs), {(job.workflow, job.name): job for job in jobs}
    repeats = [
        (first, again)
        for first in firsts.values()
        if (again := latest[first.workflow, first.name]) is not first and again.suite in unfinished
    ]
    coming = []
    for job in latest.values():
        for first, again in repeats:
            is_after = again.id > job.id and job.finished_at is not None and job.finished_at <= began(again)
            if is_after and _could_need(firsts[job.suite, job.name], first):
                coming.append(replace(again, name=job.name, result=PENDING, finished_at=None))
                break
    return coming
