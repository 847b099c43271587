"""Pull requests to the plan."""

import pytest
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.verdict import PlanImpact
from bot.plan.model import Problem
from bot.plan.pin import Pin
from tests.judge.scene import (
    API,
    API_AGENT,
    EARLIER,
    MANIFEST,
    PLAN,
    WEB,
    candidate,
    grant,
    proposing,
    review,
    role,
    run,
    status,
    version,
)

WIDER = replace(MANIFEST, steps=(replace(API, owns=grant("src")), WEB))


def revising(author="hugo", manifest=WIDER, **fields):
    return proposing(author, manifests={"currency": manifest}, **fields)


@pytest.mark.parametrize(
    ("scene", "name"),
    [
        (revising(), "review_pending"),
        (revising().reviews(review("rita")), "review_pending"),
        (revising().reviews(review("cora")), "ordinary"),
        (revising().reviews(review("cora", commit=EARLIER)), "stale_evidence"),
        (revising("cora"), "ordinary"),
        (revising("cora").pushed_by(API_AGENT), "review_pending"),
        (revising("dana", replace(MANIFEST, coordinator="schema-owners")), "review_pending"),
        (revising(manifest=None), "review_pending"),
        (revising().policy(solo=True), "ordinary"),
        (revising("cora").policy(unplanned="block"), "ordinary"),
        (revising("dependabot[bot]"), "review_pending"),
        (proposing(decision_logs=("currency",)), "review_pending"),
        (revising("cora", None, errors=(Problem("changes/currency.yml", 2, "unknown key"),)), "invalid_plan"),
        (revising("cora", replace(MANIFEST, coordinator="nobody")), "invalid_plan"),
    ],
)
def test_a_revision_needs_the_coordinator_whom_it_replaces(scene, name):
    assert (scene.name, scene.verdict.kind) == (name, "plan")


@pytest.mark.parametrize(
    "proposal",
    [
        {"manifests": {"tax": replace(MANIFEST, change_id="tax")}},
        {"other_files": ("headbound.yml",)},
        {"roles": {"implementer": role(version("1", "draft"))}},
    ],
)
def test_new_manifests_the_policy_and_roles_need_a_planner(proposal):
    assert proposing("cora", **proposal).name == "review_pending"
    assert proposing("cora", **proposal).reviews(review("ada"), review("dana")).name == "ordinary"
    named = proposing("ada", **proposal).policy(planners=("leads",))
    assert named.name == "review_pending"
    assert named.reviews(review("cora"), review("dana")).name == "ordinary"


def test_it_shows_which_open_work_goes_stale_and_which_stands():
    open_work = (candidate(API), candidate(WEB))
    impacts = revising(open_work=open_work).found(PlanImpact)
    assert {each.step: [it.key for it in each.differences] for each in impacts} == {
        API.name: ["owns"],
        WEB.name: [],
    }
    assert [each.ended for each in revising(manifest=None, open_work=open_work).found(PlanImpact)] == [
        True,
        True,
    ]


def changing_role(*versions, **fields):
    scene = proposing("ada", roles={"implementer": role(*versions)}, **fields)
    return scene.planned(roles={"implementer": role(version("1"))})


def test_a_new_model_needs_a_new_version():
    assert changing_role(version("1", model="model-2")).found(f.RoleGateFailed)


def test_a_new_version_needs_proof_of_its_behaviour_on_the_head():
    scene = changing_role(version("1", "deprecated"), version("2", model="model-2"))
    [pending] = scene.verdict.findings
    assert pending.verdict == "outcome_unverified"
    assert scene.ran(status(pending.name, by="ada")).name == "outcome_unverified"
    assert scene.ran(run(pending.name, "failure")).name == "outcome_failed"
    assert scene.ran(run(pending.name)).name == "ordinary"


def test_wider_permissions_need_their_owners_approval():
    scene = changing_role(version("1", "deprecated"), version("2", tools=["shell"]))
    assert [finding.owner for finding in scene.found(f.OwnerApprovalMissing)] == ["schema-owners"]
    assert not scene.reviews(review("dana")).found(f.OwnerApprovalMissing)


def test_a_version_that_open_work_carries_cannot_be_retired():
    versions = version("1", "retired"), version("2")
    assert not changing_role(*versions).found(f.RoleGateFailed)
    work = candidate(API, pin=Pin("currency", PLAN, API.name, role="implementer@1"))
    assert changing_role(*versions, open_work=(work,)).found(f.RoleGateFailed)
