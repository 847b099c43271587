"""`judge` on 10,000 paths and 200 patterns, and on ten times both."""

import time
from itertools import count
from statistics import median

from bot.judge.judge import judge
from bot.plan.patterns import Patterns
from tests.benchmarks.figures import Figure, scaled
from tests.judge import scene

# Each with a path that it matches.
SHAPES = (
    ("{name}/src", "{name}/src/part{part}/deep/file{n}.py"),
    ("services/{name}/**/*.ts", "services/{name}/lib/part{part}/file{n}.ts"),
    ("docs/{name}-*.md", "docs/{name}-page{n}.md"),
    ("**/{name}/*.sql", "db/part{n}/{name}/file{n}.sql"),
    ("*.{name}", "assets/part{part}/file{n}.{name}"),
)
_serials = count()


async def run(scale):
    paths, patterns, figures = scaled(10_000, scale), scaled(200, scale), []
    for per_folder in (5, 1):
        sizes = (paths, patterns, per_folder), (10 * paths, 10 * patterns, per_folder)
        rounds = [[_times(*size) for size in sizes] for _ in range(9)]
        first, again = (median(usual[each] for usual, _ in rounds) for each in (0, 1))
        growth = median(large[0] / usual[0] for usual, large in rounds)
        figures += [
            Figure(f"{per_folder} to a folder, with patterns never seen", first * 1000, "ms", at_most=50),
            Figure("  again", again * 1000, "ms"),
            Figure("  ten times the input", growth, "x", at_most=12),
        ]
    return figures


def _times(paths, patterns, per_folder):
    """Four fifths of the patterns grant and the rest forbid. One path in ten matches none."""
    serial = next(_serials)
    areas = [(f"a{serial}x{number}", *SHAPES[number % len(SHAPES)]) for number in range(patterns)]
    lines = [pattern.format(name=name) for name, pattern, _ in areas]
    granted = patterns * 4 // 5
    changed = []
    for n in range(paths):
        name, _, path = areas[n % patterns] if n % 10 else ("", "", "stray/part{part}/file{n}.py")
        changed.append(path.format(name=name, n=n, part=f"{n % patterns}x{n // patterns // per_folder}"))
    it = scene.ready().step(owns=scene.grant(*lines[:granted]), forbidden=Patterns(tuple(lines[granted:])))
    snapshot, times = it.touching(*sorted(changed)).snapshot, []
    for _ in range(2):
        start = time.process_time()
        verdict = judge(it.plan, snapshot)
        times.append(time.process_time() - start)
    strays = sum(n % 10 == 0 or n % patterns >= granted for n in range(paths))
    assert sum(len(finding.paths) for finding in verdict.findings) == strays
    return times
