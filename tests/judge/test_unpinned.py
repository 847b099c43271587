"""Without a pin, the gate stays out of unrelated work."""

import pytest

from bot.judge import findings as f
from bot.judge.commands import ApproveScope
from bot.judge.judge import judge
from bot.judge.verdict import Hotfix
from bot.plan.model import Problem
from bot.plan.pin import NoChange
from tests.judge.scene import (
    API,
    API_AGENT,
    CLEANUP,
    EARLIER,
    HEAD,
    PLAN,
    REVIEWED,
    WEB,
    unpinned,
)

OWNED = "src/invoice/total.py"
DESCRIBED = f"Some words.\n\nChange: currency@{PLAN[:7]}"


@pytest.mark.parametrize(
    "scene",
    [
        unpinned(),
        unpinned("other-agent[bot]"),
        unpinned("dependabot[bot]", OWNED),
        unpinned("renovate[bot]", OWNED).policy(unplanned="block"),
        unpinned("hugo", OWNED).pull(target="release"),
        unpinned("hugo", OWNED).merged(API),
        unpinned(API_AGENT).merged(API),
        unpinned("hugo", OWNED).revise(closed=True),
        unpinned("hugo", "client/form.ts"),
        unpinned("hugo", "src/legacy/v1.py").revise(steps=(API, WEB, CLEANUP)),
        unpinned("hugo", ".github/workflows/ci.yml"),
        unpinned().pull(body="change: bump timeout\n\nChange-Id: I8473b95934b5732ac55d26311a706c9c2bde9940"),
        unpinned().planned(broken={"currency": (Problem("changes/currency.yml", 1, "broken"),)}),
    ],
)
def test_unrelated_work_is_ordinary(scene):
    assert (scene.name, scene.verdict.state) == ("ordinary", "success")


@pytest.mark.parametrize(
    ("scene", "finding"),
    [
        (unpinned("hugo", OWNED), f.TouchesOwnedPaths),
        (unpinned("hugo", OWNED).pull(target="release").step(branch="release"), f.TouchesOwnedPaths),
        (unpinned("hugo", OWNED).merged(API, on_branch=False), f.TouchesOwnedPaths),
        (unpinned("hugo", OWNED).merged(API, contract_revision="rev-6"), f.TouchesOwnedPaths),
        (unpinned("hugo", OWNED).planned(broken={"currency": (Problem("f", 1, "m"),)}), f.TouchesOwnedPaths),
        (unpinned(API_AGENT), f.AgentWithoutPin),
        (unpinned(API_AGENT).pull(repo="web"), f.AgentWithoutPin),
        (unpinned().policy(unplanned="block"), f.PolicyRequiresPin),
        (unpinned().pull(body=DESCRIBED), f.PinOnlyInDescription),
        (unpinned("hugo", OWNED).pull(body="Change: none"), f.PinOnlyInDescription),
        (unpinned(API_AGENT, OWNED).set(pin=NoChange()), f.TouchesOwnedPaths),
        (unpinned("other-agent[bot]", OWNED).set(pin=NoChange()), f.TouchesOwnedPaths),
        (unpinned().set(pin=NoChange()).policy(unplanned="block"), f.PolicyRequiresPin),
    ],
)
def test_a_pin_is_needed(scene, finding):
    assert (scene.name, scene.verdict.state) == ("unplanned", "failure")
    assert scene.found(finding)


def test_a_persons_hotfix_is_ordinary_and_tells_the_coordinator():
    scene = unpinned("hugo", OWNED, "README.md").set(pin=NoChange())
    assert scene.name == "ordinary"
    assert scene.found(Hotfix) == [Hotfix((("currency", "acme/leads"),), (OWNED,))]


@pytest.mark.parametrize(
    ("by", "commit", "name"),
    [("cora", HEAD, "ordinary"), ("cora", EARLIER, "unplanned"), ("rita", HEAD, "unplanned")],
)
def test_the_coordinator_lifts_the_demand_for_one_head(by, commit, name):
    assert unpinned("hugo", OWNED).said(ApproveScope(by=by, at=REVIEWED, commit=commit)).name == name


def test_with_no_visible_plans_nothing_is_demanded():
    assert judge(None, unpinned("hugo", OWNED).snapshot).name == "ordinary"
