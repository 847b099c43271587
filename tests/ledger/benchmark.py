"""The cost of a report on a million made-up rows: `python -m tests.ledger.benchmark [ROWS_PER_RUN]`."""

import random
import resource
import subprocess
import sys
import tempfile

from bot.clock import to_iso
from bot.ledger.rows import REQUIRED_COLUMNS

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


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as file:
        write(file, 1_000_000, int(sys.argv[1]) if sys.argv[1:] else 100)
        file.flush()
        command = "import sys; from bot.cli.main import main; sys.exit(main())"
        subprocess.run([sys.executable, "-c", command, "report", file.name], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"\n{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB at peak")
