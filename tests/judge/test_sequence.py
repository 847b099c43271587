"""The states of a step, what takes them back, and cleanup."""

import pytest

from bot.judge import findings as f
from bot.judge.snapshot import Rollout
from bot.judge.verdict import DeploymentNotVerified, MergeBypassed
from bot.plan.model import After
from tests.judge.scene import (
    API,
    API_HEAD,
    EARLIER,
    NOW,
    START,
    WEB,
    WEB_HEAD,
    Scene,
    candidate,
    cleanup,
    merge,
    ready,
    receipt,
    revert,
    run,
    second,
    sha,
)

LANDED = merge(API).commit
BOTH = {API.name: API_HEAD, WEB.name: WEB_HEAD}


def after(state):
    return second().step(after=(After(API.name, state),))


def observing(*receipts):
    return after("observed").step(API, observe="healthy").deployed(API).receipts(*receipts)


def reverted(*reverts):
    return second().merged(API, later_reverts=reverts)


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (Scene(step=WEB), "not_started"),
        (Scene(step=WEB).beside(candidate(API)), "open"),
        (second().deployed(API, None), "not_deployed"),
        (after("deployed"), "never_deploys"),
        (reverted(revert("undo", LANDED)), "reverted"),
        (reverted(revert("undo", "#3")), "reverted"),
        (reverted(revert("undo", API_HEAD)), "reverted"),
        (reverted(revert("undo", LANDED)).deployed(API), "reverted"),
        (reverted(revert("1", LANDED), revert("2", sha("1")), revert("3", sha("2"))), "reverted"),
        (second().merged(API, on_branch=False), "reverted"),
        (second().merged(API, contract_revision="rev-6"), "old_contract"),
        (observing(), "not_observed"),
        (observing(receipt("healthy", {API.name: API_HEAD}, passed=False)), "not_observed"),
        (observing(receipt("healthy", {API.name: EARLIER})), "not_observed"),
        (observing(receipt("healthy", {API.name: API_HEAD}, at=START + 19)), "not_observed"),
        (observing(receipt("healthy", {API.name: API_HEAD})).deployed(API, None), "not_deployed"),
    ],
)
def test_a_step_waits_for_the_state_of_the_one_before(scene, reason):
    assert scene.name == "out_of_sequence"
    assert [finding.reason for finding in scene.found(f.DependencyUnmet)] == [reason]


@pytest.mark.parametrize(
    ("scene", "state"),
    [
        (Scene(step=WEB).step(after=()), "planned"),
        (second(), "merged"),
        (second().deployed(API), "deployed"),
        (after("merged").deployed(API, None), "merged"),
        (second().step(API, environment=None), "merged"),
        (reverted(revert("undo", sha("unrelated"))), "merged"),
        (reverted(revert("undo", LANDED), revert("redo", sha("undo"))), "merged"),
        (second().merged(API, contract_revision="rev-6").step(API, carried=("rev-6",)), "merged"),
        (observing(receipt("healthy", {API.name: API_HEAD})), "observed"),
    ],
)
def test_and_goes_once_it_is_reached(scene, state):
    assert (scene.name, scene.state_of(API)) == ("merge_ready", state)


def test_a_merge_whose_pin_does_not_resolve_does_not_count():
    assert second().merged(API, contract_revision=None).name == "out_of_sequence"


def test_a_step_that_is_landed_again_after_a_revert_counts():
    merges = (merge(API, later_reverts=(revert("undo", LANDED),)), merge(API, number=5, head=sha("again")))
    assert second().step_facts(API, merges=merges).name == "merge_ready"


def test_reverting_the_step_is_not_hidden_by_its_follow_up_fix():
    undo = (revert("undo", LANDED),)
    merges = (merge(API, later_reverts=undo), merge(API, number=5, head=sha("fix"), later_reverts=undo))
    assert second().step_facts(API, merges=merges).name == "out_of_sequence"


def test_it_is_said_when_no_deployment_was_verified():
    assert second().found(DeploymentNotVerified) == [DeploymentNotVerified(API.name, "production")]
    assert not second().deployed(API).found(DeploymentNotVerified)
    assert not second().step(API, environment=None).found(DeploymentNotVerified)


def test_a_merge_that_bypassed_the_gate_counts_and_is_flagged():
    scene = second().merged(API, bypassed=True)
    assert (scene.name, [note.step for note in scene.found(MergeBypassed)]) == ("merge_ready", [API.name])


def test_a_follow_up_fix_passes_the_same_gates():
    scene = ready().merged(API)
    assert scene.name == "merge_ready"
    assert scene.without("unit").name == "checks_pending"


@pytest.mark.parametrize(
    ("scene", "state"),
    [
        (ready().without("unit"), "in_progress"),
        (ready().touching("README.md"), "in_progress"),
        (ready().without("provider-contract"), "locally_verified"),
        (ready().reviews(), "integration_verified"),
        (ready(), "merge_ready"),
    ],
)
def test_an_open_step_advances_on_evidence(scene, state):
    assert scene.state_of(API) == state


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(cleanup().receipts().set(now=NOW + 10**8), id="time alone"),
        pytest.param(cleanup().receipts().ran(run("no-v1-traffic")), id="a check is no receipt"),
        pytest.param(cleanup().receipts(receipt("no-v1-traffic", BOTH, passed=False)), id="failed"),
        pytest.param(cleanup().receipts(receipt("no-v1-traffic", {API.name: API_HEAD})), id="one step only"),
        pytest.param(cleanup().deployed(WEB, NOW), id="before a deployment"),
        pytest.param(cleanup().deployed(API, None), id="an indirect step was rolled back"),
        pytest.param(
            cleanup().step(after=(After(WEB.name, "merged"),)).deployed(WEB, None), id="merged is not enough"
        ),
        pytest.param(
            cleanup().step(after=()).deployed(WEB, None), id="every step before it, whatever after says"
        ),
        pytest.param(cleanup().step_facts(WEB, rollout=Rollout()), id="never deployed"),
    ],
)
def test_cleanup_waits_for_its_evidence(scene):
    assert scene.name == "out_of_sequence"


@pytest.mark.parametrize(
    "fields", [{"commits": BOTH, "revision": "rev-6"}, {"commits": BOTH | {WEB.name: EARLIER}}]
)
def test_cleanup_takes_no_receipt_for_another_combination(fields):
    assert not cleanup().receipts(receipt("no-v1-traffic", **fields)).verdict.green


def test_cleanup_does_not_wait_for_a_library_to_deploy():
    assert cleanup().step(WEB, environment=None).step_facts(WEB, rollout=Rollout()).name == "merge_ready"
