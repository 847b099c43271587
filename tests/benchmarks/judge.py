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
    ("{name}/src", "{name}/src/part{n}/deep/file{n}.py"),
    ("services/{name}/**/*.ts", "services/{name}/lib/part{n}/file{n}.ts"),
    ("docs/{name}-*.md", "docs/{name}-page{n}.md"),
    ("**/{name}/*.sql", "db/part{n}/{name}/file{n}.sql"),
    ("*.{name}", "assets/part{n}/file{n}.{name}"),
)
_serials = count()


async def run(scale):
    paths, patterns = scaled(10_000, scale), scaled(200, scale)
    rounds = [(_times(paths, patterns), _times(10 * paths, 10 * patterns)) for _ in range(9)]
    first, again = (median(usual[each] for usual, _ in rounds) for each in (0, 1))
    return [
        Figure("with patterns that it has never seen", first * 1000, "ms", at_most=50),
        Figure("again", again * 1000, "ms"),
        Figure(
            "ten times the input", median(large[0] / usual[0] for usual, large in rounds), "x", at_most=12
        ),
    ]


def _times(paths, patterns):
    """Four fifths of the patterns grant and the rest forbid. One path in ten matches none."""
    serial = next(_serials)
    areas = [(f"a{serial}x{number}", *SHAPES[number % len(SHAPES)]) for number in range(patterns)]
    lines = [pattern.format(name=name) for name, pattern, _ in areas]
    granted = patterns * 4 // 5
    changed = [
        areas[n % patterns][2].format(name=areas[n % patterns][0], n=n)
        if n % 10
        else f"stray/part{n}/file.py"
        for n in range(paths)
    ]
    it = scene.ready().step(owns=scene.grant(*lines[:granted]), forbidden=Patterns(tuple(lines[granted:])))
    snapshot, times = it.touching(*sorted(changed)).snapshot, []
    for _ in range(2):
        start = time.process_time()
        verdict = judge(it.plan, snapshot)
        times.append(time.process_time() - start)
    strays = sum(n % 10 == 0 or n % patterns >= granted for n in range(paths))
    assert sum(len(finding.paths) for finding in verdict.findings) == strays
    return times
