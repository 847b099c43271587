"""Checks: whose count, which run decides, and the budget for re-runs."""

import pytest

from bot.judge import findings as f
from bot.judge.verdict import IgnoredEvidence
from bot.plan.model import Generated, Need, RetryBudget
from bot.plan.patterns import Patterns
from tests.judge.scene import (
    API_AGENT,
    CHECKED,
    EARLIER,
    NOW,
    REVIEWED,
    needs,
    ready,
    review,
    run,
    status,
    workflow,
)

NOT_SUCCESS = [
    "failure",
    "error",
    "cancelled",
    "timed_out",
    "skipped",
    "neutral",
    "action_required",
    "stale",
    "novel",
]


@pytest.mark.parametrize("result", NOT_SUCCESS)
def test_only_success_passes(result):
    assert ready().instead(run("unit", result)).name == "checks_failed"


def test_allow_admits_just_what_it_lists():
    scene = ready().step(checks=(Need("unit", allow=("skipped",)),))
    assert scene.instead(run("unit", "skipped")).name == "merge_ready"
    assert scene.instead(run("unit", "neutral")).name == "checks_failed"
    assert scene.without("unit").name == "checks_pending"


def test_missing_running_and_stale_stay_distinct():
    assert ready().without("unit").name == "checks_pending"
    assert ready().instead(run("unit", "pending")).name == "checks_pending"
    assert ready().only_earlier("unit").verdict.findings == (f.StaleCheck("unit", EARLIER),)
    assert ready().only_earlier("unit").ran(run("unit", "pending")).name == "checks_pending"


def test_a_check_that_is_not_required_is_ignored():
    assert ready().ran(run("docs", "failure")).name == "merge_ready"


def test_names_are_exact():
    assert ready().without("unit").ran(run("Unit"), run("unit (3.12)")).name == "checks_pending"


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("same_suite", [False, True])
@pytest.mark.parametrize(
    ("older", "newer", "name"),
    [
        ("failure", "success", "merge_ready"),
        ("success", "failure", "checks_failed"),
        ("success", "pending", "checks_pending"),
    ],
)
def test_the_newest_run_decides(older, newer, name, same_suite, backwards):
    first = run("unit", older)
    runs = [first, run("unit", newer, **{"suite": first.suite} if same_suite else {})]
    assert ready().without("unit").ran(*(runs[::-1] if backwards else runs)).name == name


def test_a_queued_re_run_withdraws_the_green():
    assert ready().ran(run("unit", "pending", started_at=None)).name == "checks_pending"


def test_every_workflow_and_producer_of_a_name_must_pass():
    assert ready().instead(run("unit", "failure")).ran(run("unit", workflow="other")).name == "checks_failed"
    scene = ready().policy(evidence_apps=("github-actions", "other-ci")).instead(run("unit", "failure"))
    assert scene.ran(run("unit", by="other-ci[bot]", kind="check", workflow="")).name == "checks_failed"


@pytest.mark.parametrize(
    ("forged", "reason"),
    [
        (status("unit", by=API_AGENT), "author"),
        (run("unit", by="other-ci[bot]", kind="check"), "untrusted"),
        (status("unit", by="hugo"), "untrusted"),
        (status("unit", by="github-actions"), "untrusted"),
        (status("unit"), "not_a_job"),
        (run("unit", kind="check"), "not_a_job"),
    ],
)
def test_evidence_that_could_be_forged_is_ignored_and_named(forged, reason):
    scene = ready().policy(evidence_apps=("github-actions", "api-agent")).instead(forged)
    assert scene.name == "checks_pending"
    assert scene.found(IgnoredEvidence) == [IgnoredEvidence("unit", forged.by, reason)]


def test_ignored_evidence_cannot_fail_or_overrule_a_check():
    assert ready().ran(status("unit", "failure", by="hugo")).name == "merge_ready"
    assert ready().instead(run("unit", "failure")).ran(status("unit")).name == "checks_failed"


def test_the_policy_names_other_sources():
    scene = ready().policy(evidence_apps=("github-actions", "other-ci"), evidence_users=("jenkins",))
    assert scene.instead(status("unit", by="jenkins")).name == "merge_ready"
    assert scene.instead(status("unit", by="other-ci[bot]")).name == "merge_ready"
    assert scene.instead(status("unit", by="other-ci")).name == "checks_pending"


def unlisted(*runs):
    return ready().step(checks=None, proof=()).without("build", "unit", "provider-contract").ran(*runs)


@pytest.mark.parametrize(
    ("scene", "name"),
    [
        (unlisted(), "checks_pending"),
        (unlisted(run("a")), "merge_ready"),
        (unlisted(run("a"), run("b", "skipped")), "merge_ready"),
        (unlisted(run("a"), run("b", "pending")), "checks_pending"),
        (unlisted(run("a"), run("b", "failure")), "checks_failed"),
        (unlisted(run("a"), run("b", "cancelled")), "checks_failed"),
        (unlisted(run("a", "skipped")), "checks_pending"),
        (unlisted(status("a", by="hugo")), "checks_pending"),
        (unlisted(run("a")).workflows(workflow("slow", "pending")), "checks_pending"),
        (unlisted(run("a")).workflows(workflow("broken", "startup_failure")), "checks_failed"),
        (unlisted(run("a")).workflows(workflow("x", "failure", by="other-ci[bot]")), "merge_ready"),
        (unlisted().only_earlier("a"), "stale_evidence"),
    ],
)
def test_with_no_list_every_trusted_workflow_must_end_and_one_check_pass(scene, name):
    assert scene.name == name


def test_a_failed_proof_is_not_also_an_unlisted_check():
    assert ready().step(checks=None).instead(run("provider-contract", "failure")).name == "outcome_failed"


def test_a_generators_check_is_required_once_its_files_change():
    scene = ready().step(generated=(Generated(Patterns(("openapi/gen/",)), "codegen"),))
    assert scene.name == "merge_ready"
    assert scene.touching("openapi/gen/a.py").verdict.findings == (f.CheckPending("codegen"),)
    assert scene.ran(run("codegen")).name == "merge_ready"


@pytest.mark.parametrize("checks", [needs("build", "unit"), None])
def test_after_a_pin_by_comment_only_later_evidence_counts(checks):
    scene = ready().step(checks=checks).set(pinned_at=REVIEWED + 1)
    assert {finding.gate for finding in scene.verdict.findings} == {"checks", "review", "proof"}
    assert scene.name == "stale_evidence"
    scene.ran(*(run(name, at=NOW, suite_created_at=NOW) for name in ("build", "unit", "provider-contract")))
    assert scene.reviews(review("rita", at=NOW)).name == "merge_ready"


@pytest.mark.parametrize(
    ("budget", "before", "name"),
    [
        (None, ["failure"] * 5, "merge_ready"),
        (RetryBudget(semantic=0), ["failure"], "checks_failed"),
        (RetryBudget(semantic=1), ["failure"], "merge_ready"),
        (RetryBudget(semantic=1), ["failure", "failure"], "checks_failed"),
        (RetryBudget(semantic=0), ["timed_out", "cancelled", "startup_failure"], "merge_ready"),
        (RetryBudget(transient=2), ["timed_out", "cancelled", "startup_failure"], "checks_failed"),
        (RetryBudget(transient=2, semantic=1), ["timed_out", "failure", "cancelled"], "merge_ready"),
        (RetryBudget(transient=0, semantic=0), ["success"], "merge_ready"),
    ],
)
def test_a_pass_after_too_many_re_runs_fails(budget, before, name):
    runs = [run("unit", result) for result in (*before, "success")]
    assert ready().manifest(retry=budget).without("unit").ran(*runs).name == name


def after_compile(unit_result, *repeated):
    """One unfinished workflow, in which `unit` followed `compile`, and then these jobs ran, each for 5 s."""
    suite = workflow("ci", "pending")
    jobs = [("compile", "success"), ("unit", unit_result), *repeated]
    runs = [
        run(name, result, suite=suite.suite, at=CHECKED + 10 * turn, finished_at=CHECKED + 10 * turn + 5)
        for turn, (name, result) in enumerate(jobs)
    ]
    return ready().without("unit").ran(*runs).workflows(suite)


def test_a_job_is_pending_from_when_one_before_it_runs_again_until_it_has_too():
    again = ("compile", "success")
    assert after_compile("success").name == "merge_ready"
    assert after_compile("success", again).name == "checks_pending"
    assert after_compile("success", again).workflows().name == "merge_ready"
    assert after_compile("success", again, ("unit", "success")).name == "merge_ready"
    assert after_compile("success", ("unit", "success"), again).name == "checks_pending"
    assert after_compile("success", ("publish", "success"), ("publish", "success")).name == "merge_ready"


def test_a_re_run_from_the_start_spends_the_budget_once():
    scene = after_compile("failure", ("compile", "success"), ("unit", "success"))
    assert scene.manifest(retry=RetryBudget(semantic=0)).name == "checks_failed"
    assert scene.manifest(retry=RetryBudget(semantic=1)).name == "merge_ready"


def test_a_failure_names_the_last_good_commit():
    scene = (
        ready()
        .manifest(retry=RetryBudget(semantic=0))
        .only_earlier("unit")
        .ran(failure := run("unit", "failure"))
    )
    assert scene.found(f.CheckFailed) == [f.CheckFailed("unit", "failure", failure.url, EARLIER)]
    assert scene.ran(run("unit")).verdict.findings == (
        f.RetriesExceeded("unit", "semantic", 1, 0, failure, EARLIER),
    )
