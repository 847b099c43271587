"""`headbound report` on a million made-up rows."""

import asyncio
import random
import sys
import tempfile
import time
from subprocess import DEVNULL

import psutil

from bot.clock import to_iso
from bot.ledger.rows import REQUIRED_COLUMNS
from tests.benchmarks.figures import Figure, scaled

STAGES = ("push", "check", "check", "check", "proof", "handoff", "implement", "review", "verdict", "wait")
EXTRA = ("step", "repository", "name", "outcome", "mode", "cost")


def write(stream, rows, per_run):
    rng = random.Random(1)
    print(*REQUIRED_COLUMNS, *EXTRA, sep="\t", file=stream)
    commit = ""
    for number in range(rows):
        run, step, stage = number // per_run, number % per_run // 20 % 5, STAGES[number % 10]
        before, commit = commit, rng.randbytes(20).hex() if stage == "push" else commit
        start = 1_780_000_000 + number * 10
        status = "ok" if rng.random() < 0.85 else "failed"
        cells = (
            *(f"run-{run}", stage, f"agent-{step}", to_iso(start), to_iso(start + rng.randrange(90)), status),
            *(before, commit, f"step-{step}", f"repo-{step}", f"job-{rng.randrange(3)}"),
            *("merge_ready" if stage == "verdict" else "", ("parallel", "single_owner")[run % 2], "0.25"),
        )
        stream.write("\t".join(cells) + "\n")


async def run(scale):
    figures = []
    for per_run in (100, 10_000):
        with tempfile.NamedTemporaryFile("w", suffix=".tsv") as file:
            write(file, scaled(1_000_000, scale), per_run)
            file.flush()
            start = time.perf_counter()
            with psutil.Popen([sys.executable, "-m", "bot", "report", file.name], stdout=DEVNULL) as report:
                peak = 0
                while report.poll() is None:
                    peak = max(peak, report.memory_info().rss)
                    await asyncio.sleep(0.02)
            assert report.returncode == 0
        figures += [
            Figure(f"in runs of {per_run:,} rows", time.perf_counter() - start, "s", at_most=10),
            Figure("  at its peak", peak / 1e6, "MB", at_most=500),
        ]
    return figures
