"""`headbound demo`, and `headbound replay` on every scenario, from start to exit."""

import json
import subprocess
import sys
import time

from tests.benchmarks.bench import ROOT
from tests.benchmarks.figures import Figure


async def run(_scale):
    demo, _ = _timed("demo")
    replay, output = _timed("replay", "--json", ROOT / "tests" / "scenarios")
    scenarios = len(json.loads(output))
    return [
        Figure("the demo", demo, "s", at_most=30),
        Figure(f"a scenario, the mean of {scenarios}", replay / scenarios, "s", at_most=1),
    ]


def _timed(*arguments):
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "bot", *arguments], cwd=ROOT)
    return time.perf_counter() - start, output
