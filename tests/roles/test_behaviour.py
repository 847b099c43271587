import json

import pytest

from bot.cli.main import main
from bot.roles.behaviour import compare
from bot.roles.golden import BadRuns, GoldenRun, read_runs
from tests.roles.simulation import rates


def version(inputs=30, runs=3, wrong=(), **metrics):
    return {str(n): [GoldenRun("wrong" if n in wrong else "done", metrics)] * runs for n in range(inputs)}


def test_equal_versions_are_seldom_flagged():
    assert rates(400, 1, "none", inputs=20, runs=3)["shift"] <= 0.05


def test_a_twenty_point_shift_is_found():
    assert rates(40, 1, "concentrated")["shift"] >= 0.9


def test_many_runs_of_one_odd_input_are_one_observation():
    assert compare(version(runs=200), version(runs=200, wrong={0})).result == "pass"


def test_effect_sizes():
    # Ten differences of 1 and twenty of 0: mean 1/3, standard deviation sqrt(20/87).
    found = compare(version(), version(wrong=range(10)))
    wrong = next(each for each in found.measures if each.name == "wrong")
    assert found.result == "shift"
    assert (wrong.difference, wrong.effect_size) == pytest.approx((1 / 3, (1 / 3) / (20 / 87) ** 0.5))
    assert wrong.adjusted_p_value == pytest.approx(2 * wrong.p_value)


def test_a_metric_that_moves_alike_everywhere_has_shifted():
    assert compare(version(tokens=0.1), version(tokens=0.2)).reasons == ("metric tokens shifted",)
    assert compare(version(tokens=0.1), version(runs=7, tokens=0.1)).result == "pass"


def test_an_intended_shift_excuses_nothing_else():
    old, new = version(wrong=range(15), tokens=2), version(tokens=1)
    assert compare(old, new, ["Done", "wrong"]).reasons == ("metric tokens shifted",)
    found = compare(old, new, ["Done", "wrong", "tokens"])
    assert found.result == "pass" and "metric tokens shifted, as intended" in found.reasons
    assert compare(old, version(runs=2, tokens=1), ["done", "wrong", "tokens"]).result == "unknown"


def test_runs_as_other_tools_write_them():
    line = '{"input": 1.0, "run": 2.0, "outcome": " Done.", "metrics": {"tokens": "900", "seconds": null}}'
    assert read_runs([line]) == {"1": [GoldenRun("done", {"tokens": 900})]}
    for value in ("NaN", '"nan"', "-Infinity"):
        with pytest.raises(BadRuns, match="write null"):
            read_runs([line.replace("null", value)])


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ({}, {}, "0 inputs"),
        (version(19), version(19), "19 inputs"),
        (version(), version(runs=2), "fewer than 3 runs"),
        (version(), version(25), "only one version ran 5"),
        (version(tokens=1), version(), "report tokens on 0 inputs"),
        (version(20), version(20, wrong={0, 1}), "not ruled out"),
    ],
)
def test_too_little_is_unknown(old, new, reason):
    found = compare(old, new)
    assert found.result == "unknown" and reason in found.reasons[0]


@pytest.mark.parametrize(
    "line", ['{"input": 1, "outcome": "a", "run": 1}', '{"input": 2, "outcome": "a", "score": 1}', "{", "[]"]
)
def test_a_bad_run_is_named_by_line(line):
    with pytest.raises(BadRuns) as caught:
        read_runs(['{"input": 1, "outcome": "a", "run": 1}', "", line])
    assert caught.value.line == 3


@pytest.mark.parametrize(("new", "code"), [(version(), 0), (version(wrong=range(15)), 1), (version(5), 3)])
def test_compare_has_an_exit_code_for_each_result(tmp_path, new, code):
    for name, runs in (("old", version()), ("new", new)):
        lines = (json.dumps({"input": case, "outcome": run.outcome}) for case in runs for run in runs[case])
        (tmp_path / name).write_text("\r\n".join(lines), "utf-8-sig")
    assert main(["roles", "compare", str(tmp_path / "old"), str(tmp_path / "new")]) == code
