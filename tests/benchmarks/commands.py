"""`lint` and `check` from start to exit, on a usual repository and on 100,000 files with 5,000 changed."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Figure, scaled

MANIFEST = """\
change_id: {name}
contract_revision: r1
coordinator: leads
repositories:
  - {{name: api, base: '{base}', owns: [src], checks: [build, unit]}}
  - {{name: web, base: '{base}', owns: [client], checks: [bundle]}}
sequence:
  - {{name: api-compatible, proof: [provider-contract]}}
  - {{name: web-producer, proof: [consumer-contract]}}
"""


async def run(scale):
    figures = [Figure("Python alone", _seconds(Path(), "-c", ""), "s")]
    for files, changed, target in ((1000, 20, 0.2), (scaled(100_000, scale), scaled(5000, scale), 1)):
        with TemporaryDirectory(prefix="benchmark-") as name:
            api, plans = _clones(Path(name), files, changed)
            check = _seconds(api, "-m", "bot", "check", "--plans", plans, "--repo", "api")
            figures.append(
                Figure(f"check, {changed:,} of {files:,} files changed", check, "s", at_most=target)
            )
            if target < 1:
                lint = _seconds(plans, "-m", "bot", "lint", ".")
                figures.append(Figure("lint, 10 manifests", lint, "s", at_most=target))
    return figures


def _clones(folder, files, changed):
    api, plans = folder / "api", folder / "plans"
    paths = [f"src/area{number // 1000}/part{number // 50}/file{number}.py" for number in range(files)]
    base = _commit(api, dict.fromkeys(paths, "old\n"), "Begin")
    names = [f"change{number}" for number in range(10)]
    plan = _commit(
        plans, {f"changes/{each}.yml": MANIFEST.format(name=each, base=base) for each in names}, "Plan"
    )
    _git(api, "switch", "-qc", "work")
    _commit(api, dict.fromkeys(paths[:: files // changed], "new\n"), f"Work\n\nChange: change0@{plan}")
    # Git reads again every file that is as new as its index.
    time.sleep(1)
    _git(api, "status")
    return api, plans


def _commit(clone, files, message):
    if not clone.exists():
        _git(clone.parent, "init", "-qb", "main", clone.name)
    for path, text in files.items():
        (clone / path).parent.mkdir(parents=True, exist_ok=True)
        (clone / path).write_text(text)
    _git(clone, "add", "-A")
    _git(
        clone,
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.com",
        "-c",
        "gc.auto=0",
        "commit",
        "-qm",
        message,
    )
    return _git(clone, "rev-parse", "HEAD")


def _git(clone, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=clone, text=True).strip()


def _seconds(folder, *arguments):
    installed = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # The first run compiles, as pip would have.
    times = []
    for _ in range(11):
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=installed, capture_output=True, text=True
        )
        times.append(time.perf_counter() - start)
        assert done.returncode == 0, done.stdout + done.stderr
    return median(times)
