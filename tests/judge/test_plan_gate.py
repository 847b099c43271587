"""The pin, the plan that it names, and the order of verdicts."""

import pytest
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.commands import Wait
from bot.judge.judge import judge
from bot.judge.snapshot import Evidence
from bot.judge.verdict import DecisionApplies
from bot.plan.model import LoggedDecision, Problem
from bot.plan.patterns import Patterns
from bot.plan.pin import BadPin
from tests.judge.scene import (
    API,
    HEAD,
    NOW,
    START,
    WEB,
    candidate,
    cleanup,
    grant,
    needs,
    ready,
    review,
    run,
    second,
    sha,
    unpinned,
)

BROKEN = (Problem("changes/currency.yml", 3, "unknown key"),)

# One fault for each verdict that a pinned pull request can have, in the order of the table.
FAULTS = {
    "invalid_plan": lambda s: s.set(groups={}),
    "stale_plan": lambda s: s.revise(invariants=("Totals never change.",)),
    "isolation_failed": lambda s: s.beside(candidate(WEB, number=2)),
    "scope_drift": lambda s: s.touching("server/main.py"),
    "waiting": lambda s: s.pull(draft=True),
    "wait_expired": lambda s: s.said(Wait(by="hugo", at=START, owner="dana", deadline=NOW - 1, reason="why")),
    "stale_base": lambda s: s.diff(behind=1, tip=sha("tip")),
    "checks_failed": lambda s: s.instead(run("bundle", "failure")),
    "stale_evidence": lambda s: s.only_earlier("lint"),
    "checks_pending": lambda s: s.without("types"),
    "review_blocked": lambda s: s.reviews(*s.snapshot.reviews, review("hugo", "changes_requested")),
    "review_pending": lambda s: s.reviews(*s.snapshot.reviews[1:]),
    "outcome_failed": lambda s: s.instead(run("consumer-contract", "failure")),
    "outcome_unverified": lambda s: s.without("smoke"),
    "out_of_sequence": lambda s: s.deployed(API, None),
}


def thorough():
    scene = second().step(checks=needs("bundle", "lint", "types"), proof=needs("consumer-contract", "smoke"))
    return scene.ran(run("lint"), run("types"), run("smoke"))


@pytest.mark.parametrize("scene", [ready, second, cleanup, thorough])
def test_the_starting_points_are_ready(scene):
    verdict = scene().verdict
    assert (verdict.name, verdict.state, verdict.commit) == ("merge_ready", "success", HEAD)


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_alone_gives_its_verdict(name):
    verdict = FAULTS[name](thorough()).verdict
    assert {finding.verdict for finding in verdict.findings} == {name}
    failures = (
        "isolation_failed",
        "scope_drift",
        "wait_expired",
        "checks_failed",
        "review_blocked",
        "outcome_failed",
    )
    assert verdict.state == (
        "error" if name == "invalid_plan" else "failure" if name in failures else "pending"
    )


@pytest.mark.parametrize("first", range(len(FAULTS)))
def test_the_first_verdict_wins_and_every_finding_is_listed(first):
    names, scene = list(FAULTS)[first:], thorough()
    for name in names:
        FAULTS[name](scene)
    assert scene.name == names[0]
    assert list(dict.fromkeys(finding.verdict for finding in scene.verdict.findings)) == names


@pytest.mark.parametrize(
    ("scene", "finding"),
    [
        (ready().set(pin=BadPin("Change: currency@zz", "no commit")), f.BadTrailer),
        (ready().pinned(commit=None, manifest=None), f.PinNotOnDefaultBranch),
        (ready().pinned(manifest=None), f.ManifestMissing),
        (ready().pinned(manifest=None, problems=BROKEN), f.PlanInvalid),
        (ready().planned(broken={"currency": BROKEN}), f.PlanInvalid),
        (ready().planned(policy_problems=BROKEN), f.PlanInvalid),
        (ready().pin(step="api-compatibel"), f.StepUnknown),
        (ready().pin(step=WEB.name), f.StepUnknown),
        (cleanup().pin(step=None), f.StepUnknown),
        (ready().pull(repo="docs").pin(step=None), f.StepUnknown),
        (ready().set(groups={}), f.Unresolved),
        (ready().pinned(base=None), f.Unresolved),
        (ready().pinned(contract_found=False), f.Unresolved),
        (ready().knowing(unreadable=("web",)), f.Unresolved),
    ],
)
def test_what_does_not_resolve_is_an_invalid_plan(scene, finding):
    assert scene.name == "invalid_plan"
    assert scene.found(finding)


def test_a_pin_with_no_visible_plans_is_invalid():
    assert judge(None, ready().snapshot).name == "invalid_plan"


def test_the_step_may_be_left_out_where_the_repository_has_one():
    assert ready().pin(step=None).name == "merge_ready"


def test_a_renamed_repository_keeps_its_steps():
    assert ready().pull(repo="billing", aliases=frozenset({"api"})).name == "merge_ready"


def test_another_broken_manifest_affects_nothing():
    assert ready().planned(broken={"other": BROKEN}).name == "merge_ready"


@pytest.mark.parametrize(
    "scene",
    [
        ready().revise(contract_revision="rev-8"),
        ready().revise_step(owns=grant("src")),
        ready().revise_step(checks=needs("build")),
        ready().revise_step(approvals=0),
        ready().revise(steps=(replace(WEB, after=()),)),
        ready().revise(closed=True),
        ready().planned(manifests={}),
        second().merged(WEB, number=4),
    ],
    ids=["contract", "wider", "fewer checks", "approvals", "step removed", "closed", "deleted", "finished"],
)
def test_a_plan_that_changed_for_this_step_is_stale(scene):
    assert scene.name == "stale_plan"


def test_the_difference_is_reported():
    [finding] = ready().revise(contract_revision="rev-8").found(f.PlanChanged)
    assert [(each.old, each.new) for each in finding.differences] == [("rev-7", "rev-8")]


def test_a_plan_that_changed_for_another_step_stands():
    assert (
        ready().revise_step(WEB, owns=grant("client", "docs")).planned(commit=sha("later")).name
        == "merge_ready"
    )


def test_a_change_is_not_finished_until_it_is_deployed_where_it_deploys():
    follow_up = second().merged(WEB, number=4)
    assert follow_up.deployed(WEB, None).name == "merge_ready"
    assert follow_up.deployed(WEB).name == "stale_plan"


@pytest.mark.parametrize(
    ("public", "private", "discreet"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_only_a_public_repository_under_a_private_plan_is_discreet(public, private, discreet):
    assert ready().pull(public=public).planned(private=private).verdict.discreet is discreet


def test_a_logged_decision_is_shown_where_its_artifact_is_touched():
    touched, other = (
        LoggedDecision("x", affected_artifact=Patterns((path,))) for path in ("src/invoice/", "docs/")
    )
    scene = ready().planned(decision_logs={"currency": (touched, other)})
    assert scene.found(DecisionApplies) == [DecisionApplies(touched)]


def test_a_working_tree_is_never_called_ready():
    local = ready().set(local=True, evidence=Evidence(""), reviews=(), groups={})
    assert local.verdict.findings == (f.NeedsGitHub(),)
    assert local.touching("README.md").name == "scope_drift"
    assert unpinned().set(local=True).verdict.green is False
