"""What the diff may touch, what it must be based on, and waits."""

import pytest

from bot.judge import findings as f
from bot.judge.commands import ApproveScope, Resume, Wait
from bot.judge.verdict import NameMatchesNothing, ScopeApproved
from bot.plan.model import Contract, Copy
from bot.plan.patterns import Patterns
from tests.judge.scene import (
    API,
    API_AGENT,
    BASE,
    EARLIER,
    HEAD,
    NOW,
    REVIEWED,
    WEB,
    Scene,
    candidate,
    grant,
    ready,
    second,
    sha,
)

CONTRACT = Contract("api", Patterns(("spec/",)), (Copy("web", "client/invoice.yml", "spec/invoice.yml"),))


def drift(scene):
    return {finding.reason: finding.paths for finding in scene.found(f.PathsOutOfScope)}


@pytest.mark.parametrize(
    "path", ["README.md", "src/invoices/a.py", "SRC/invoice/a.py", "vendor/openapi/a.yml"]
)
def test_a_path_that_is_not_owned_drifts(path):
    scene = ready().touching("openapi/a.yml", path)
    assert (scene.name, drift(scene)) == ("scope_drift", {"unowned": (path,)})


def test_a_step_that_owns_nothing_may_touch_nothing():
    assert ready().step(owns=Patterns()).name == "scope_drift"


def test_one_stray_path_among_thousands_is_found():
    paths = [f"openapi/{number}.yml" for number in range(4000)]
    assert drift(ready().touching(*paths, "zz.py")) == {"unowned": ("zz.py",)}


def test_a_forbidden_path_drifts_though_owned():
    scene = ready().step(forbidden=Patterns(("*.lock",))).touching("openapi/deep/a.lock")
    assert drift(scene) == {"forbidden": ("openapi/deep/a.lock",)}


@pytest.mark.parametrize(
    "path", [".github/workflows/ci.yml", ".github", "CODEOWNERS", "docs/CODEOWNERS", "ci/run"]
)
def test_a_protected_path_drifts_though_owned(path):
    scene = ready().step(owns=grant("**")).policy(protected=Patterns(("/ci/",))).touching(path)
    assert drift(scene) == {"protected": (path,)}


def test_the_policy_cannot_unprotect_a_built_in_path():
    scene = ready().step(owns=grant("**")).policy(protected=Patterns(("!.github/", "!.github/**")))
    assert scene.touching(".github/workflows/ci.yml").name == "scope_drift"


@pytest.mark.parametrize("path", ["changes/currency.yml", "headbound.yml", "roles/implementer.yml"])
def test_the_plans_own_files_are_protected_in_its_repository_only(path):
    scene = ready().step(owns=grant("**")).touching(f"coordination/{path}").planned(folder="coordination/")
    assert scene.name == "merge_ready"
    assert scene.planned(repo="api").name == "scope_drift"


def test_a_copy_of_the_contract_must_match():
    scene = second().manifest(contract=CONTRACT)
    assert scene.name == "merge_ready"
    assert scene.pinned(differing_copies=("client/invoice.yml",)).name == "scope_drift"


def test_a_bare_name_that_matches_nothing_is_pointed_out():
    scene = ready().pinned(absent_names=("openapi",))
    assert scene.found(NameMatchesNothing) == [NameMatchesNothing("openapi")]


def approved(by="cora", commit=HEAD):
    return ready().touching("README.md").said(ApproveScope(by=by, at=REVIEWED - 1, commit=commit))


def test_the_coordinator_lifts_drift():
    assert approved().name == "merge_ready"
    assert approved().found(ScopeApproved)


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(approved(commit=EARLIER), id="another head"),
        pytest.param(approved("rita"), id="not the coordinator"),
        pytest.param(approved("cora").step(agent=None).by("cora"), id="the author"),
        pytest.param(approved().pull(retargeted_at=REVIEWED - 0.5), id="the target changed"),
    ],
)
def test_an_approval_of_scope_does_not_stretch(scene):
    assert scene.name == "scope_drift"


def test_a_solo_author_approves_their_own_scope():
    assert approved("hugo").step(agent=None).by("hugo").policy(solo=True).name == "merge_ready"


def test_approving_scope_waives_nothing_else():
    assert approved().without("unit").name == "checks_pending"
    assert approved().reviews().name == "review_pending"
    assert approved().without("provider-contract").name == "outcome_unverified"


@pytest.mark.parametrize(
    ("freshness", "missing", "name"),
    [
        ("strict", "README.md", "stale_base"),
        ("paths", "README.md", "merge_ready"),
        ("paths", "openapi/a.yml", "stale_base"),
        ("paths", "spec/invoice.yml", "stale_base"),
        ("loose", "openapi/a.yml", "merge_ready"),
    ],
)
def test_being_behind_depends_on_freshness(freshness, missing, name):
    scene = ready().manifest(contract=CONTRACT).step(freshness=freshness)
    assert scene.diff(behind=2, tip=sha("tip")).pinned(missing_paths=(missing,)).name == name


@pytest.mark.parametrize("freshness", ["strict", "paths", "loose"])
def test_the_head_must_always_contain_the_base(freshness):
    [finding] = ready().step(freshness=freshness).pinned(has_base=False).verdict.findings
    assert (finding.verdict, finding.base, finding.tip) == ("stale_base", BASE, BASE)


def test_the_target_is_the_steps_branch_or_else_the_default():
    assert ready().pull(target="release").found(f.WrongTarget) == [f.WrongTarget("main")]
    assert ready().step(branch="release").found(f.WrongTarget) == [f.WrongTarget("release")]
    scene = ready().step(branch="release").step_facts(API, branch="release").pull(target="release")
    assert scene.name == "merge_ready"


def test_the_advice_is_to_wait_while_a_dependency_is_unmet():
    behind = second().diff(behind=1, tip=sha("tip"))
    assert behind.found(f.Behind) == [f.Behind(sha("tip"), (), ())]
    assert behind.deployed(API, None).found(f.Behind) == [f.Behind(sha("tip"), (), (API.name,))]


def wait(deadline, comment=1):
    return Wait(by=API_AGENT, at=REVIEWED, comment=comment, owner="dana", deadline=deadline, reason="null?")


@pytest.mark.parametrize(
    ("commands", "name"),
    [
        ([wait(NOW + 1)], "waiting"),
        ([wait(NOW)], "wait_expired"),
        ([wait(NOW - 1), Resume(by="dana", at=NOW, waits=(1,))], "merge_ready"),
        ([wait(NOW - 1), wait(NOW + 1, 2)], "waiting"),
        ([wait(NOW + 1), Resume(by="dana", at=NOW, waits=(1,)), wait(NOW + 1, 2)], "waiting"),
    ],
)
def test_a_wait_lasts_until_it_is_resumed(commands, name):
    assert ready().said(*commands).name == name


def test_a_full_wave_holds_back_later_steps_only():
    first = ready().manifest(wave=1).step(WEB, after=()).beside(candidate(WEB, number=20, created_at=NOW))
    assert first.name == "merge_ready"
    later = Scene(step=WEB).step(after=()).beside(candidate(API))
    assert later.manifest(wave=1).found(f.WaveFull) == [f.WaveFull(1, (API.name,))]
    assert later.manifest(wave=2).name == "merge_ready"
    assert second().manifest(wave=1).name == "merge_ready"


def test_a_stranger_takes_no_place_in_the_wave():
    scene = (
        Scene(step=WEB).step(after=()).manifest(wave=1).beside(candidate(API, author="olga", outsider=True))
    )
    assert scene.name == "merge_ready"
