"""One step, one pull request, one agent, one workspace; and the role that did the work."""

import pytest
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.commands import ApproveScope
from bot.judge.snapshot import Push
from bot.judge.verdict import RoleDeprecated
from bot.plan.pin import Pin
from tests.judge.scene import (
    API,
    API_AGENT,
    BASE,
    EARLIER,
    HEAD,
    MANIFEST,
    NOW,
    OPENED,
    PLAN,
    PUSHED,
    REVIEWED,
    WEB,
    WEB_AGENT,
    candidate,
    grant,
    ready,
    role,
    second,
    version,
)


def in_workspace(*, author=WEB_AGENT, run="r1", workspace="wt-1", change="currency", **fields):
    pin = Pin(change, PLAN[:7], WEB.name, workspace, run)
    scene = ready().planned(
        manifests={"currency": MANIFEST, "another": replace(MANIFEST, change_id="another")}
    )
    return scene.pin(workspace="wt-1", run="r1").beside(candidate(WEB, author=author, pin=pin, **fields))


def two_in_one_repository():
    return ready().step(WEB, repo="api", after=()).beside(candidate(WEB, repo="api", head=EARLIER))


@pytest.mark.parametrize(
    ("scene", "finding"),
    [
        (ready().by("hugo"), f.WrongAuthor),
        (second().by("olga").pull(outsider=True), f.OutsideFork),
        (ready().beside(candidate(API)), f.StepHeld),
        (second().beside(candidate(WEB, author="hugo", pin=Pin("currency", PLAN))), f.StepHeld),
        (ready().step(WEB, agent=WEB_AGENT).pushed_by(WEB_AGENT), f.ForeignPush),
        (ready().beside(candidate(WEB)).pushed_by(WEB_AGENT), f.ForeignPush),
        (
            second().set(
                pushes=(Push(BASE, EARLIER, API_AGENT, OPENED), Push(EARLIER, HEAD, WEB_AGENT, PUSHED))
            ),
            f.ForeignPush,
        ),
        (two_in_one_repository(), f.ContainsOtherStep),
        (in_workspace(), f.SharedWorkspace),
        (in_workspace(author=API_AGENT, run="r2"), f.SharedWorkspace),
        (in_workspace(change="another"), f.SharedWorkspace),
    ],
)
def test_isolation_fails(scene, finding):
    assert scene.name == "isolation_failed"
    assert scene.found(finding)


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(second().by("hugo"), id="anyone may open a step with no agent"),
        pytest.param(ready().pull(outsider=True), id="the agent's own fork"),
        pytest.param(ready().beside(candidate(API, number=13, created_at=NOW)), id="a newer pull request"),
        pytest.param(ready().beside(candidate(API, author="hugo")), id="the wrong author holds nothing"),
        pytest.param(
            second().beside(candidate(WEB, author="olga", outsider=True)), id="a stranger holds nothing"
        ),
        pytest.param(ready().beside(candidate(API, pin=Pin("another", PLAN, API.name))), id="another change"),
        pytest.param(ready().pushed_by("hugo"), id="a person's fix"),
        pytest.param(ready().pushed_by("formatter[bot]"), id="a formatter"),
        pytest.param(
            ready().beside(candidate(WEB, author="hugo")).pushed_by("hugo"), id="a person who holds a step"
        ),
        pytest.param(ready().step(WEB, agent=API_AGENT), id="one agent for both steps"),
        pytest.param(in_workspace(author=API_AGENT), id="same author and run"),
        pytest.param(in_workspace(workspace="wt-2"), id="another workspace"),
        pytest.param(in_workspace(author="olga", outsider=True), id="a stranger names the workspace"),
        pytest.param(in_workspace(author="hugo").step(WEB, agent=WEB_AGENT), id="the wrong author names it"),
        pytest.param(
            ready()
            .step(WEB, repo="api")
            .beside(candidate(WEB, repo="api", head=EARLIER, author="olga", outsider=True)),
            id="a stranger opens one of its commits as another step",
        ),
    ],
)
def test_isolation_holds(scene):
    assert scene.name == "merge_ready"


def test_a_single_owner_change_has_one_agent_for_all_steps():
    scene = second().manifest(mode="single_owner")
    assert scene.name == "isolation_failed"
    assert scene.by(API_AGENT).name == "merge_ready"


def as_role(trailer, *versions):
    return ready().step(role="implementer").pin(role=trailer).planned(roles={"implementer": role(*versions)})


@pytest.mark.parametrize(
    ("stage", "name"),
    [
        ("main", "merge_ready"),
        ("canary", "merge_ready"),
        ("deprecated", "merge_ready"),
        ("draft", "isolation_failed"),
        ("retired", "isolation_failed"),
    ],
)
def test_a_roles_stage_decides(stage, name):
    scene = as_role("implementer@3", version("3", stage))
    assert scene.name == name
    assert bool(scene.found(RoleDeprecated)) == (stage == "deprecated")


@pytest.mark.parametrize("trailer", [None, "implementer", "implementer@4", "tester@3"])
def test_a_missing_role_version_is_refused(trailer):
    assert as_role(trailer, version("3")).name == "isolation_failed"


def test_a_role_that_the_plan_lacks_never_passes():
    assert not as_role("implementer@3").planned(roles={}).verdict.green


def test_a_role_narrows_the_paths():
    scene = as_role("implementer@3", version("3", paths=grant("src")))
    assert scene.name == "merge_ready"
    [finding] = scene.touching("src/invoice/a.py", "openapi/a.yml").found(f.RoleRefused)
    assert finding.paths == ("openapi/a.yml",)


def test_approving_scope_does_not_widen_a_role():
    scene = as_role("implementer@3", version("3", paths=grant("openapi")))
    assert scene.said(ApproveScope(by="cora", at=REVIEWED, commit=HEAD)).name == "isolation_failed"
