"""Who may approve, and for how long an approval holds."""

import pytest

from bot.judge import findings as f
from bot.judge.snapshot import Push
from bot.judge.verdict import IgnoredApproval, Solo
from bot.plan.model import Decision
from bot.plan.patterns import Patterns
from tests.judge.scene import (
    API_AGENT,
    BASE,
    EARLIER,
    HEAD,
    NOW,
    OPENED,
    PUSHED,
    REVIEWED,
    ready,
    review,
    second,
)


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (second().by("rita"), "author"),
        (ready().pushed_by("rita"), "pusher"),
        (ready().reviews(review("helper[bot]")), "bot"),
        (ready().reviews(review("olga", writer=False)), "no_write_access"),
    ],
)
def test_some_approvals_do_not_count(scene, reason):
    assert scene.name == "review_pending"
    assert [note.reason for note in scene.found(IgnoredApproval)] == [reason]


def test_updating_the_branch_is_not_pushing():
    assert ready().pushed_by("rita", only_updates=True).name == "merge_ready"


def test_an_update_does_not_clear_whoever_pushed_the_work():
    pushes = (Push(BASE, EARLIER, "rita", OPENED), Push(EARLIER, HEAD, "hugo", PUSHED, only_updates=True))
    assert ready().set(pushes=pushes).name == "review_pending"


def test_each_reviewer_counts_once():
    scene = ready().step(approvals=2)
    assert scene.reviews(review("rita"), review("rita")).verdict.findings == (f.TooFewApprovals(1, 2),)
    assert scene.reviews(review("rita"), review("hugo")).name == "merge_ready"


@pytest.mark.parametrize(
    ("states", "name"),
    [
        (["changes_requested", "approved"], "merge_ready"),
        (["approved", "changes_requested"], "review_blocked"),
        (["approved", "dismissed"], "review_pending"),
        (["changes_requested", "dismissed"], "review_pending"),
        (["dismissed", "approved"], "merge_ready"),
    ],
)
def test_a_reviewers_last_vote_counts(states, name):
    reviews = (review("rita", state, at=REVIEWED + index) for index, state in enumerate(states))
    assert ready().reviews(*reviews).name == name


def test_a_request_for_changes_stands_on_any_commit_but_only_from_a_writer():
    old = {"commit": EARLIER, "at": OPENED}
    assert (
        ready().reviews(review("hugo", "changes_requested", **old), review("rita")).name == "review_blocked"
    )
    assert (
        ready().reviews(review("olga", "changes_requested", writer=False), review("rita")).name
        == "merge_ready"
    )
    assert ready().step(approvals=0).reviews(review("hugo", "changes_requested")).name == "review_blocked"


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (ready().reviews(review("rita", commit=EARLIER)), "earlier_commit"),
        (ready().reviews(review("rita", commit=None)), "earlier_commit"),
        (ready().reviews(review("rita", at=PUSHED - 1)), "before_push"),
        (ready().reviews(review("rita", at=PUSHED)), "before_push"),
        (ready().set(pushes=()), "push_unknown"),
        (ready().pushed_by(None, at=NOW), "push_unknown"),
        (ready().pull(retargeted_at=REVIEWED + 1), "retargeted"),
    ],
)
def test_an_approval_lapses(scene, reason):
    assert scene.name == "stale_evidence"
    assert [finding.reason for finding in scene.found(f.StaleApproval)] == [reason]


def test_where_the_push_is_unknown_a_new_approval_helps():
    assert ready().pushed_by(None).name == "merge_ready"


def test_a_head_that_was_pushed_twice_needs_an_approval_after_the_second():
    again = (Push(HEAD, EARLIER, API_AGENT, REVIEWED + 1), Push(EARLIER, HEAD, API_AGENT, REVIEWED + 2))
    assert ready().set(pushes=(*ready().snapshot.pushes, *again)).name == "stale_evidence"


def test_a_stale_approval_that_is_not_needed_blocks_nothing():
    assert ready().reviews(review("hugo", commit=EARLIER), review("rita")).name == "merge_ready"


def test_solo_needs_no_approval_and_says_so():
    scene = ready().policy(solo=True).reviews()
    assert (scene.name, scene.found(Solo)) == ("merge_ready", [Solo()])


def deciding(**fields):
    decision = {"name": "schema", "owner": "schema-owners", "paths": Patterns(("openapi/",))} | fields
    return ready().manifest(decisions=(Decision(**decision),)).touching("openapi/invoice.yml")


@pytest.mark.parametrize(
    ("scene", "name"),
    [
        (deciding(), "review_pending"),
        (deciding().step(approvals=0), "review_pending"),
        (deciding().reviews(review("dana")), "merge_ready"),
        (deciding().reviews(review("dana", commit=EARLIER), review("rita")), "stale_evidence"),
        (deciding().reviews(review("dana"), review("rita")).pushed_by("dana"), "review_pending"),
        (deciding().touching("src/invoice/a.py"), "merge_ready"),
        (deciding(repo="web"), "merge_ready"),
        (deciding(owner="nobody"), "invalid_plan"),
    ],
)
def test_a_decision_needs_its_owner_on_the_head(scene, name):
    assert scene.name == name
