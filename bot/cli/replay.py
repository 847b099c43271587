"""`headbound replay`: plays scenario files against the real server and a sandbox GitHub."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from bot.cli.common import CommandError, one_line, paint, print_json
from bot.plan.document import Invalid
from bot.plan.model import Problem
from bot.replay.scenario import Scenario, read_file

EPILOG = """\
example:
  headbound replay tests/scenarios/verdicts.yml

exit codes:
  0  every expectation is met
  1  an expectation is unmet
  2  a file is bad, or one of its events cannot happen"""


def configure(parser: ArgumentParser) -> None:
    parser.epilog = EPILOG
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a scenario file, or a folder")
    parser.add_argument("--json", action="store_true", help="print what each `expect` saw")
    parser.add_argument("--only", default="", metavar="TEXT", help="play the scenarios whose name holds this")


def run(args: Namespace) -> int:
    try:
        scenarios = [each for each in _read(args.files) if args.only.lower() in each.name.lower()]
        if not scenarios:
            raise CommandError(
                f"no scenario's name holds {args.only!r}; change --only"
                if args.only
                else "there is nothing to play; files named _*.yml are only extended, so name another"
            )
        results = asyncio.run(_play_all(scenarios, quiet=args.json))
    except Invalid as error:
        for problem in error.problems:
            print(one_line(f"{problem.file}:{problem.line}: {problem.message}"), file=sys.stderr)
        return 2
    passed = sum(result["ok"] for result in results)
    if args.json:
        print_json("replay", results)
    else:
        print(f"\n{passed} of {len(results)} scenarios passed")
    return 0 if passed == len(results) else 1


def _read(paths: list[Path]) -> list[Scenario]:
    scenarios: list[Scenario] = []
    problems: list[Problem] = []
    for path in paths:
        for file in sorted(path.glob("*.y*ml")) if path.is_dir() else [path]:
            try:
                found = read_file(file)
                scenarios += [] if file.name.startswith("_") else found
            except Invalid as error:
                problems += error.problems
    if problems:
        raise Invalid(dict.fromkeys(problems))
    return scenarios


async def _play_all(scenarios: list[Scenario], *, quiet: bool) -> list[dict[str, Any]]:
    from bot.replay.rig import Rig

    results = []
    for scenario in scenarios:
        async with Rig(scenario) as rig:
            observations = [seen for event in scenario.events if (seen := await rig.step(event))]
        failures = [each for each in observations if each.unmet]
        results.append({"name": scenario.name, "ok": not failures, "seen": [it.seen for it in observations]})
        stream = sys.stderr if quiet else sys.stdout
        if failures or not quiet:
            mark = paint("FAIL", "red", stream) if failures else paint("ok  ", "green", stream)
            print(mark, one_line(scenario.name), file=stream, flush=True)
        for failure in failures:
            print(*(f"     {one_line(line)}" for line in str(failure).split("\n")), sep="\n", file=stream)
        for error in dict.fromkeys(rig.errors):
            print(f"     the bot logged an error: {error}", file=sys.stderr)
    return results
