"""Every figure in docs/performance.md: `python -m tests.benchmarks [NAME...] [--scale X]`."""

import argparse
import importlib
import os
import platform
import sys

import uvloop

from tests.benchmarks.figures import Unavailable

NAMES = (
    "requests",
    "latency",
    "push",
    "idle",
    "intake",
    "judge",
    "workers",
    "commands",
    "board",
    "report",
    "rehearsal",
    "memory",
)


def main(arguments=None):
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks", epilog="Exits with 1 if a target is missed or a benchmark cannot run."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes; the targets stay")
    args = parser.parse_args(arguments)
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}")
    if not 0 < args.scale <= 100:
        parser.error("--scale must be above 0 and at most 100")

    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    all_met = True
    for name in args.names or NAMES:
        module = importlib.import_module(f"tests.benchmarks.{name}")
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        try:
            figures = uvloop.run(module.run(args.scale))
        except Unavailable as error:
            print(f"  NOT RUN: {error}")
            all_met = False
        else:
            print(*figures, sep="\n", flush=True)
            all_met &= all(figure.met for figure in figures)
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
