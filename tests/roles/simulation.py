"""How often `roles compare` cries shift, on made-up versions: `python -m tests.roles.simulation [TRIALS]`."""

import sys
from collections import Counter

import numpy as np

from bot.roles.behaviour import compare
from bot.roles.golden import GoldenRun

OUTCOMES = ("done", "blocked", "wrong")
SHARES = np.array([0.6, 0.25, 0.15])
# How alike the runs of one input are, as a Dirichlet concentration: correlation 1 / (1 + it).
WORLDS = {"independent runs": 1000, "correlated runs": 1, "nearly fixed by input": 0.1}


def version(random, chances, difficulty, runs):
    draws = (random.random((len(chances), runs, 1)) > chances.cumsum(axis=1)[:, None, :2]).sum(axis=2)
    tokens = difficulty[:, None] * random.lognormal(0, 0.5, draws.shape)
    seconds = random.exponential(30, draws.shape)
    return {
        str(case): [
            GoldenRun(OUTCOMES[o], {"tokens": t, "seconds": s}) for o, t, s in zip(*rows, strict=True)
        ]
        for case, rows in enumerate(zip(draws.tolist(), tokens.tolist(), seconds.tolist(), strict=True))
    }


def trial(random, concentration, shift, inputs, runs):
    """A shift moves 20 points from `done` to `wrong`: a third on every input, or all on a third."""
    old = random.dirichlet(SHARES * concentration, inputs)
    lost = old[:, 0] * {"none": 0, "spread": 1 / 3, "concentrated": random.random(inputs) < 1 / 3}[shift]
    new = old + np.outer(lost, [-1, 0, 1])
    difficulty = random.lognormal(7, 1, inputs)
    return compare(version(random, old, difficulty, runs), version(random, new, difficulty, runs)).result


def rates(trials, concentration, shift, inputs=100, runs=5, seed=1):
    random = np.random.default_rng(seed)
    results = Counter(trial(random, concentration, shift, inputs, runs) for _ in range(trials))
    return {result: results[result] / trials for result in ("shift", "unknown", "pass")}


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    for size in ((100, 5), (20, 3)):
        for world, concentration in WORLDS.items():
            for shift in ("none", "spread", "concentrated"):
                found = rates(trials, concentration, shift, *size)
                shown = "  ".join(f"{result} {rate:6.1%}" for result, rate in found.items())
                print(f"{size[0]} x {size[1]}  {world:<22} {shift:<13} {shown}", flush=True)
