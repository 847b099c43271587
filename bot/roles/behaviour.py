"""Whether two versions behave alike on a golden set. Needs the `stats` extra.

Runs of one input resemble each other, so the input is the unit: each gives one difference between the
versions' means, and a paired t-test is run on those. Holm's method covers all the measures together.
"""

import math
from collections.abc import Collection, Iterator
from statistics import fmean
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy import stats

from bot.roles.golden import GoldenRun, RunsByInput, outcome_class

ALPHA = 0.05
MIN_INPUTS = 20
MIN_RUNS = 3
MARGIN = 0.2  # a pass must rule out a shift this large in any outcome's share

Kind = Literal["outcome", "metric"]


class Measure(Struct, frozen=True):
    kind: Kind
    name: str
    inputs: int
    old: float  # an outcome's share or a metric's mean, with every input weighing the same
    new: float
    difference: float
    interval: tuple[float, float]  # 95%, for this measure alone
    effect_size: float | None  # Cohen's d of the paired differences; None where they do not vary
    p_value: float
    adjusted_p_value: float = 1.0
    shifted: bool = False
    intended: bool = False  # it may move, and does not decide the result


class Comparison(Struct, frozen=True):
    result: Literal["pass", "shift", "unknown"]
    reasons: tuple[str, ...]
    inputs: int
    measures: tuple[Measure, ...]


def compare(old: RunsByInput, new: RunsByInput, intended: Collection[str] = ()) -> Comparison:
    """`intended` names the outcomes and metrics that are meant to shift. Every other rule still holds."""
    inputs = sorted(old.keys() & new.keys())
    every_run = [run for runs in (old, new) for name in inputs for run in runs[name]]
    wanted: list[tuple[Kind, str]] = [
        ("outcome", name) for name in sorted({run.outcome for run in every_run})
    ]
    wanted += [("metric", name) for name in sorted({name for run in every_run for name in run.metrics})]
    gaps = list(_gaps(old, new, inputs))
    tested = []
    for kind, name in wanted if len(inputs) >= MIN_INPUTS else ():
        pairs = [(_mean(old[each], kind, name), _mean(new[each], kind, name)) for each in inputs]
        complete = [(before, after) for before, after in pairs if before is not None and after is not None]
        if len(complete) >= MIN_INPUTS:
            tested.append(_test(kind, name, complete))
        else:
            gaps.append(f"both versions report {name} on {len(complete)} inputs, and {MIN_INPUTS} are needed")
    allowed = {("metric", name) for name in intended} | {
        ("outcome", outcome_class(name)) for name in intended
    }
    measures = tuple(replace(each, intended=(each.kind, each.name) in allowed) for each in _holm(tested))
    deciding = [each for each in measures if not each.intended]
    if shifts := tuple(f"{each.kind} {each.name} shifted" for each in deciding if each.shifted):
        return Comparison("shift", shifts, len(inputs), measures)
    gaps += [
        f"a {MARGIN * 100:.0f}-point shift in {each.name} is not ruled out; add inputs or runs"
        for each in deciding
        if each.kind == "outcome" and max(map(abs, each.interval)) >= MARGIN
    ]
    if gaps:
        return Comparison("unknown", tuple(gaps), len(inputs), measures)
    accepted = tuple(f"{each.kind} {each.name} shifted, as intended" for each in measures if each.shifted)
    return Comparison("pass", accepted, len(inputs), measures)


def _gaps(old: RunsByInput, new: RunsByInput, inputs: list[str]) -> Iterator[str]:
    if len(inputs) < MIN_INPUTS:
        yield f"both versions ran {len(inputs)} inputs, and {MIN_INPUTS} are needed"
    # The inputs that one version dropped may be just those that it fails on.
    if lone := sorted(old.keys() ^ new.keys()):
        yield f"only one version ran {len(lone)} of the inputs, such as {lone[0]}"
    if thin := [name for name in inputs if min(len(old[name]), len(new[name])) < MIN_RUNS]:
        yield f"a version has fewer than {MIN_RUNS} runs on {len(thin)} of the inputs, such as {thin[0]}"


def _mean(runs: list[GoldenRun], kind: Kind, name: str) -> float | None:
    if kind == "outcome":
        return sum(run.outcome == name for run in runs) / len(runs)
    values = [run.metrics[name] for run in runs if name in run.metrics]
    return fmean(values) if values else None


def _test(kind: Kind, name: str, pairs: list[tuple[float, float]]) -> Measure:
    before, after = np.array(pairs).T
    # Means of different numbers of equal values can differ in their last bit.
    differences = np.where(np.isclose(after, before, rtol=1e-12, atol=0), 0, after - before)
    mean, spread = float(differences.mean()), float(differences.std(ddof=1))
    if spread <= abs(mean) * 1e-9:
        # Every input moved alike, or none did. The t-test has no answer, and the sign test has.
        p_value, interval, effect = math.ldexp(2, -len(pairs)) if mean else 1.0, (mean, mean), None
    else:
        test = stats.ttest_1samp(differences, 0)
        low, high = test.confidence_interval()
        p_value, interval, effect = float(test.pvalue), (float(low), float(high)), mean / spread
    return Measure(
        kind, name, len(pairs), float(before.mean()), float(after.mean()), mean, interval, effect, p_value
    )


def _holm(measures: list[Measure]) -> tuple[Measure, ...]:
    adjusted, highest = [], 0.0
    for rank, measure in enumerate(sorted(measures, key=lambda each: each.p_value)):
        highest = min(1.0, max(highest, measure.p_value * (len(measures) - rank)))
        adjusted.append(replace(measure, adjusted_p_value=highest, shifted=highest < ALPHA))
    return tuple(adjusted)
