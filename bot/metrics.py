"""Prometheus metrics. No label names a repository, an installation or a person."""

from prometheus_client import Counter, Gauge, Histogram

from bot.github.transport import Exchange

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)

WEBHOOKS = Counter("headbound_webhooks", "Webhook requests, by the status of the reply.", ["status"])

JOBS = Counter("headbound_jobs", "Jobs that ended.", ["kind", "outcome"])
JOB_SECONDS = Histogram("headbound_job_seconds", "How long jobs ran.", ["kind"], buckets=_SECONDS)
JOB_WAIT = Histogram("headbound_job_wait_seconds", "How long jobs were due.", ["priority"], buckets=_SECONDS)
JOBS_TAKEN_BACK = Counter("headbound_jobs_taken_back", "Jobs taken from a worker that stopped answering.")

# Read from the database at each scrape, so every process reports the same.
SUBJECTS = Gauge("headbound_subjects", "Subjects that are due, running or retrying.", ["state"])
LONGEST_WAIT = Gauge("headbound_longest_wait_seconds", "How long the oldest due subject has waited.")
WORKERS = Gauge("headbound_workers", "Live workers.")

GITHUB_REQUESTS = Counter("headbound_github_requests", "Requests to GitHub.", ["endpoint", "status"])
GITHUB_SECONDS = Histogram(
    "headbound_github_seconds", "How long GitHub took.", ["resource"], buckets=_SECONDS
)
GITHUB_BUDGET = Gauge(
    "headbound_github_budget_left", "The lowest share of an hourly budget that any installation has left."
)


def observe_github(exchange: Exchange) -> None:
    GITHUB_REQUESTS.labels(exchange.endpoint, exchange.status).inc()
    GITHUB_SECONDS.labels(exchange.resource).observe(exchange.seconds)
