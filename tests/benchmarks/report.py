"""`headbound report` on a million made-up rows."""

import asyncio
import os
import random
import sys
import tempfile
import time
from pathlib import Path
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
    for per_run in (5, 100, 10_000):
        with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
            ledger = Path(folder, "ledger.tsv")
            with ledger.open("w") as file:
                write(file, scaled(1_000_000, scale), per_run)
            figures += await _report(f"a file, in runs of {per_run:,} rows", folder, ledger)
            await _measure(folder, "ledger", "import", ledger)
            figures += await _report("the same from the database", folder)
    return figures


async def _report(name, folder, *files):
    seconds, megabytes = await _measure(folder, "report", *files)
    return Figure(name, seconds, "s", at_most=10), Figure("  at its peak", megabytes, "MB", at_most=500)


async def _measure(folder, *arguments):
    environment = os.environ | {"HEADBOUND_DATA_DIR": folder, "DATABASE_URL": ""}
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, "-m", "bot", *arguments], stdout=DEVNULL, env=environment) as command:
        while command.poll() is None:
            peak = max(peak, command.memory_info().rss)
            await asyncio.sleep(0.02)
    assert command.returncode == 0
    return time.perf_counter() - start, peak / 1e6
