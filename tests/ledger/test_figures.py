"""The answers for worked.tsv were worked out from the definitions. Times in comments are minutes past ten."""

import random

import pytest
from scipy import stats

from bot.ledger.comparison import median_interval, share_interval
from bot.ledger.figures import NEEDS
from bot.ledger.report import report
from bot.ledger.timeline import timeline
from bot.ledger.words import report_text
from tests.ledger.support import MINUTE, row, worked_rows

FOUND = report(worked_rows())


def test_time_to_useful_result():
    # api: pushed 0, verified 20, ready 80. web: pushed 10, verified 28, ready 96.
    passing, ready = FOUND.time_to_passing, FOUND.time_to_merge_ready
    assert (passing.median_seconds, passing.worst_seconds) == (19 * MINUTE, 20 * MINUTE)
    assert (ready.median_seconds, ready.worst_seconds) == (83 * MINUTE, 86 * MINUTE)


def test_first_review_acceptance():
    assert FOUND.first_review_acceptance.rate == 1 / 2  # api's later approval does not count


def test_handoffs():
    assert FOUND.handoff_failure_rate == 3 / 5
    assert FOUND.handoffs.by_kind == {"transport": 1, "comprehension": 1, "freshness": 1, "unclassified": 0}
    worst = FOUND.costliest_handoff
    assert (worst.name, worst.seconds_lost) == ("brief", 7 * MINUTE)  # 10 to 17


def test_duplicate_verification():
    # unit runs 6 times for 4, seam twice for 6, bundle once for 10. Only a1's second unit is waste.
    assert FOUND.duplicate_verification.share == pytest.approx(4 / 46)


def test_recovery():
    # unit 5 to 15, seam 36 to 66, brief 11 to 17.
    recovery, worst = FOUND.recovery, FOUND.recovery.worst
    assert (recovery.median_seconds, recovery.recovered, recovery.unrecovered) == (10 * MINUTE, 3, 0)
    assert (worst.seconds, worst.input_artifact, worst.last_good_commit) == (30 * MINUTE, "a3", "a2")


def test_coordination_signals():
    assert (FOUND.contract_stops, FOUND.out_of_scope_patches, FOUND.seam_rejections) == (1, 1, 1)
    assert FOUND.dependency_wait_seconds == 56 * MINUTE  # 40 to 96


def test_real_overlap():
    # cur: 18-20 and 26-28 of 42. docs: 25-30 of 28. Runs never overlap each other.
    assert (FOUND.overlap.seconds, FOUND.overlap.of_seconds) == (9 * MINUTE, 70 * MINUTE)


def test_order_and_repetition_change_nothing():
    rows = worked_rows() * 2
    random.Random(1).shuffle(rows)
    assert report(rows) == FOUND


@pytest.mark.parametrize("rows", [[], [row("plan", 0)]])
def test_no_data_is_null_and_says_why(rows):
    found = report(rows)
    assert found.missing == NEEDS
    assert "no data: no handoff rows" in report_text(found)


def test_data_that_shows_nothing_wrong_is_zero():
    found = report([row("handoff", 0, 1), row("verdict", 2, outcome="merge_ready")])
    assert (found.handoff_failure_rate, found.out_of_scope_patches, found.dependency_wait_seconds) == (
        0,
        0,
        0,
    )


def test_without_verdicts_a_commit_passes_once_all_its_checks_have():
    rows = [
        row("push", 0, output_artifact="a"),
        row("check", 1, 2, name="lint", input_artifact="a"),
        row("check", 1, 3, "failed", name="unit", input_artifact="a"),
        row("push", 4, input_artifact="a", output_artifact="b"),
        row("check", 5, 7, name="unit", input_artifact="b"),
        row("check", 5, 9, name="lint", input_artifact="b"),
    ]
    assert report(rows).time_to_passing.median_seconds == 9


def test_updating_a_branch_or_passing_another_check_is_no_recovery():
    rows = [
        row("check", 0, 1, "failed", name="unit", input_artifact="a"),
        row("check", 0, 2, name="lint", input_artifact="a"),
        row("push", 3, input_artifact="a", output_artifact="b", outcome="update"),
        row("push", 8, input_artifact="b", output_artifact="c"),
        row("check", 4, 9, "failed", name="unit", input_artifact="b"),  # already replaced
    ]
    recovery = report(rows).recovery
    assert (recovery.worst.seconds, recovery.recovered, recovery.unrecovered) == (7, 1, 0)


def test_timeline_shows_overlap_waiting_and_repeats():
    run = timeline(worked_rows())[0]

    def minutes(*times):
        return tuple((time - run.start) / MINUTE for time in times)

    bars = [(lane.name, bar.kind, *minutes(bar.start, bar.end)) for lane in run.lanes for bar in lane.bars]
    shown = [bar for bar in bars if bar[1] in ("repeated", "waiting")]
    assert shown == [("api", "repeated", 6, 10), ("web", "waiting", 40, 96)]
    assert [minutes(*span) for span in run.overlap] == [(18, 20), (26, 28)]


def runs(mode, times):
    labels = {"mode": mode, "task_type": "migration", "repository": "api"}
    return [row("implement", 0, time, run=f"{mode}{n}", **labels) for n, time in enumerate(times)]


@pytest.mark.parametrize(
    ("parallel", "single", "faster", "statement"),
    [
        (range(10, 16), range(20, 26), "parallel", "finished sooner"),
        (range(30, 36), range(20, 26), "single_owner", "finished sooner"),
        (range(16, 22), range(20, 26), None, "medians overlap"),
        (range(10, 15), range(20, 26), None, "they have 5 and 6"),
        (range(10, 16), (), None, "no single_owner runs"),
    ],
)
def test_modes_are_told_apart_only_when_the_data_can(parallel, single, faster, statement):
    cells = report(runs("parallel", parallel) + runs("single_owner", single)).modes
    assert [(cell.task_type, cell.repository) for cell in cells] == [
        ("migration", None),
        ("migration", "api"),
    ]
    assert cells[0].faster == faster and statement in cells[0].statement
    assert cells[0].parallel.median_seconds == (parallel[0] + parallel[-1]) / 2


def test_an_unfinished_run_has_no_time():
    [cell] = report([row("push", 0, mode="parallel"), row("check", 1, 5)]).modes
    assert (cell.parallel.runs, cell.parallel.finished, cell.parallel.median_seconds) == (1, 0, None)


def test_intervals_agree_with_scipy():
    assert share_interval(3, 20) == pytest.approx(stats.binomtest(3, 20).proportion_ci(method="wilson"), 1e-3)
    for size in range(6, 200):
        low, _ = median_interval(list(range(size)))
        assert 2 * stats.binom.cdf(low, size, 0.5) <= 0.05


@pytest.mark.parametrize(("failing", "statement"), [(16, "fails more often"), (4, "cannot tell")])
def test_canary_beside_main(failing, statement):
    rows = [
        row(
            "verdict",
            0,
            status="failed" if n < bad else "ok",
            step=f"{stage}{n}",
            role_version=role,
            purpose=stage,
        )
        for role, stage, bad in (("coder@3", "main", 2), ("coder@4", "canary", failing))
        for n in range(20)
    ]
    [role] = report(rows).roles
    assert {each.version: each.failure_rate for each in role.versions} == {"3": 0.1, "4": failing / 20}
    assert statement in role.statement
