"""Proofs, seams and receipts."""

import pytest

from bot.judge import findings as f
from bot.judge.receipts import BadReceipt, read_statement, write_statement
from bot.judge.snapshot import Evidence
from bot.judge.verdict import IgnoredReceipt
from bot.plan.model import Need
from tests.judge.scene import (
    API,
    API_AGENT,
    API_HEAD,
    CHECKED,
    CLEANUP,
    EARLIER,
    HEAD,
    WEB,
    WEB_HEAD,
    candidate,
    merge,
    needs,
    ready,
    receipt,
    run,
    second,
    sha,
    status,
)

BOTH = {API.name: API_HEAD, WEB.name: HEAD}


def test_a_plain_proof_is_a_check_on_the_head():
    assert ready().without("provider-contract").name == "outcome_unverified"
    assert ready().instead(run("provider-contract", "pending")).name == "outcome_unverified"
    assert ready().instead(run("provider-contract", "failure")).name == "outcome_failed"
    assert ready().instead(run("provider-contract", "skipped")).name == "outcome_failed"
    assert ready().only_earlier("provider-contract").name == "stale_evidence"
    assert ready().instead(status("provider-contract", by=API_AGENT)).name == "outcome_unverified"


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (receipt("provider-contract", {API.name: HEAD}), "merge_ready"),
        (receipt("provider-contract", {API.name: HEAD}, passed=False), "outcome_failed"),
        (receipt("provider-contract", {API.name: EARLIER}), "stale_evidence"),
        (receipt("provider-contract", {API.name: HEAD}, revision="rev-6"), "stale_evidence"),
        (receipt("provider-contract", {API.name: HEAD, WEB.name: sha("gone")}), "stale_evidence"),
        (receipt("provider-contract", {WEB.name: WEB_HEAD}), "outcome_unverified"),
        (receipt("another", {API.name: HEAD}), "outcome_unverified"),
        (receipt("provider-contract", {API.name: HEAD}, change="another"), "outcome_unverified"),
    ],
)
def test_or_a_receipt_that_names_the_head(given, name):
    assert ready().without("provider-contract").beside(candidate(WEB)).receipts(given).name == name


def test_neither_a_receipt_nor_a_check_hides_the_others_failure():
    passed, failed = (receipt("provider-contract", {API.name: HEAD}, passed=it) for it in (True, False))
    assert ready().instead(run("provider-contract", "failure")).receipts(passed).name == "outcome_failed"
    assert ready().receipts(failed).name == "outcome_failed"


def seam(*receipts):
    return second().step(proof=(Need("flow", with_steps=(API.name,)),)).receipts(*receipts)


@pytest.mark.parametrize(
    ("scene", "name"),
    [
        (seam(receipt("flow", BOTH)), "merge_ready"),
        (seam().ran(run("flow")), "outcome_unverified"),
        (seam(receipt("flow", {WEB.name: HEAD})), "outcome_unverified"),
        (seam(receipt("flow", {API.name: API_HEAD})), "outcome_unverified"),
        (seam(receipt("flow", BOTH | {API.name: merge(API).commit})), "stale_evidence"),
        (seam(receipt("flow", BOTH, passed=False), receipt("flow", BOTH)), "merge_ready"),
        (seam(receipt("flow", BOTH), receipt("flow", BOTH, passed=False)), "outcome_failed"),
        (
            seam(receipt("flow", BOTH), receipt("flow", BOTH | {WEB.name: EARLIER}, passed=False)),
            "merge_ready",
        ),
        (seam(receipt("flow", BOTH)).set(pinned_at=CHECKED + 50).step(checks=()), "stale_evidence"),
    ],
)
def test_a_seam_needs_a_receipt_for_every_step_in_it(scene, name):
    assert scene.name == name


def test_a_pass_in_one_environment_does_not_hide_a_failure_in_another():
    failed = receipt("flow", BOTH, passed=False, environment="staging")
    assert seam(failed, receipt("flow", BOTH, environment="laptop")).name == "outcome_failed"


def test_a_moved_dependency_is_named():
    scene = seam(receipt("flow", BOTH)).step_facts(API, merges=()).beside(candidate(API, head=sha("moved")))
    [finding] = scene.found(f.StaleReceipt)
    assert finding.moved == (f.Moved(API.name, API_HEAD, sha("moved")),)


def test_a_follow_up_fix_becomes_the_steps_commit_once_merged():
    scene = seam(receipt("flow", BOTH)).beside(candidate(API, number=5, head=sha("fix")))
    assert scene.name == "merge_ready"
    scene.knowing(candidates=()).step_facts(API, merges=(merge(API), merge(API, number=5, head=sha("fix"))))
    assert scene.name == "stale_evidence"


def test_with_no_list_a_step_needs_the_changes_proofs_that_report_on_it():
    scene = ready().manifest(proof=needs("provider-contract", "flow")).step(proof=None)
    assert scene.name == "merge_ready"
    assert scene.ran(run("flow", "pending")).name == "outcome_unverified"
    assert scene.ran(run("flow", "failure")).name == "outcome_failed"


def last():
    return second().manifest(proof=needs("flow"))


def on_api(*runs):
    return last().knowing(evidence={API.name: Evidence(runs[0].commit, runs)})


@pytest.mark.parametrize(
    ("scene", "green"),
    [
        (last(), False),
        (last().manifest(steps=(API, WEB, CLEANUP)), False),
        (last().ran(run("flow")), True),
        (on_api(run("flow", commit=API_HEAD)), True),
        (on_api(run("flow", "failure", commit=API_HEAD)), False),
        (on_api(run("flow", commit=sha("an older head"))), False),
        (on_api(status("flow", commit=API_HEAD, by="hugo")), False),
        (
            on_api(status("flow", commit=API_HEAD, by=API_AGENT)).policy(
                evidence_apps=("github-actions", "api-agent")
            ),
            False,
        ),
        (on_api(run("flow", commit=API_HEAD)).ran(run("flow", "failure")), False),
        (last().receipts(receipt("flow", {API.name: API_HEAD})), True),
        (last().receipts(receipt("flow", {API.name: API_HEAD}, revision="rev-6")), False),
    ],
)
def test_the_last_step_before_cleanup_answers_for_the_changes_proofs(scene, green):
    assert scene.verdict.green is green


def test_a_bad_receipt_is_named_and_blocks_nothing():
    scene = ready().knowing(bad_receipts=(BadReceipt("it is malformed", "https://x.test"),))
    assert (scene.name, scene.found(IgnoredReceipt)) == (
        "merge_ready",
        [IgnoredReceipt("it is malformed", "https://x.test")],
    )


def test_a_statement_survives_the_trip_through_a_check_run():
    statement = receipt("flow", BOTH, environment="staging").statement
    assert read_statement(write_statement(statement)) == statement


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"schema": 1', '"schema": 2', "schema 2"), (HEAD, HEAD[:7], "malformed"), ("{", "[", "malformed")],
)
def test_a_statement_that_cannot_be_trusted_is_refused(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read_statement(write_statement(receipt("flow", BOTH).statement).replace(old, new))
