"""A status belongs to a commit: shared heads and merge groups."""

import pytest

from bot.judge import findings as f
from bot.judge.sharing import judge_group, under, verdict_for_head
from bot.judge.snapshot import Evidence
from bot.plan.model import Need
from tests.judge.scene import (
    API,
    API_HEAD,
    HEAD,
    WEB,
    needs,
    ready,
    receipt,
    run,
    second,
    sha,
    unpinned,
)

GROUP = sha("group")
ALL = ("build", "unit", "provider-contract")


def test_a_shared_head_gets_the_verdict_highest_in_the_table():
    green, backport = ready().verdict, ready().pull(number=13, target="release").verdict
    assert (
        verdict_for_head([green, backport]).name == verdict_for_head([backport, green]).name == "stale_base"
    )
    assert under(green, backport).findings == (f.BlockedByOther(13, backport.pull.url, "stale_base"),)
    assert under(backport, backport) == backport


@pytest.mark.parametrize(("target", "name"), [("main", "merge_ready"), ("release", "isolation_failed")])
def test_a_strangers_copy_is_left_out_only_on_the_same_branch(target, name):
    copy = ready().pull(number=13, author="olga", outsider=True, target=target).verdict
    assert verdict_for_head([copy, ready().verdict]).name == name


def test_a_strangers_pull_request_alone_is_judged():
    assert verdict_for_head([ready().pull(author="olga", outsider=True).verdict]).name == "isolation_failed"


def on_group(*names, result="success"):
    return Evidence(GROUP, tuple(run(name, result, commit=GROUP) for name in names))


@pytest.mark.parametrize(
    ("scene", "evidence", "name"),
    [
        (ready(), on_group(*ALL), "merge_ready"),
        (ready().diff(behind=3), on_group(*ALL), "merge_ready"),
        (ready().pull(target="release"), on_group(*ALL), "stale_base"),
        (ready(), on_group(), "checks_pending"),
        (ready(), on_group("build", "unit"), "outcome_unverified"),
        (ready(), on_group(*ALL, result="failure"), "checks_failed"),
        (ready().reviews(), on_group(*ALL), "review_pending"),
        (ready().without("unit"), on_group(*ALL), "checks_pending"),
        (ready().step(checks=None), on_group(), "checks_pending"),
        (
            ready().manifest(proof=needs(ALL[2])).step(proof=None),
            on_group("build", "unit"),
            "outcome_unverified",
        ),
        (ready().receipts(receipt(ALL[2], {API.name: HEAD})), on_group("build", "unit"), "merge_ready"),
        (
            second()
            .step(proof=(Need("flow", with_steps=(API.name,)),))
            .receipts(receipt("flow", {API.name: API_HEAD, WEB.name: HEAD})),
            on_group("bundle"),
            "merge_ready",
        ),
        (unpinned(), on_group(), "ordinary"),
    ],
)
def test_a_merge_group_needs_a_green_pull_request_and_evidence_of_its_own(scene, evidence, name):
    verdict = judge_group(scene.plan, [(scene.snapshot, evidence)])
    assert (verdict.name, verdict.commit) == (name, GROUP)


def test_one_member_holds_back_the_batch():
    members = [
        (each.snapshot, on_group(*ALL))
        for each in (ready(), unpinned("hugo", "openapi/a.yml").pull(number=13))
    ]
    assert judge_group(ready().plan, members).name == "unplanned"
