"""`headbound roles`: the gates on a role's edit, offline, and the comparison of golden-set runs."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from bot.cli.common import Colour, CommandError, one_line, paint, print_json
from bot.cli.ledger import opened
from bot.plan.document import MAX_BYTES, Invalid
from bot.roles.gates import GateResult, review
from bot.roles.golden import BadRuns, RunsByInput, read_runs
from bot.roles.model import Role
from bot.roles.reading import read_role

if TYPE_CHECKING:
    from bot.roles.behaviour import Measure

DIFF = """example:
  git show origin/main:roles/implementer.yml > old.yml
  headbound roles diff old.yml roles/implementer.yml

exit codes of diff: 0 every gate passed, 1 a gate failed, 2 a bad file,
  3 none failed, and a proof or an approval is still needed"""
COMPARE = """example:
  headbound roles compare v3.jsonl v4.jsonl

Each line is one run: {"input": "case-1", "outcome": "done", "metrics": {"tokens": 900}}

exit codes of compare: 0 no significant shift but intended ones, 1 a shift, 2 a bad file,
  3 unknown: too few runs"""
EXIT_CODES = {"pass": 0, "fail": 1, "shift": 1, "pending": 3, "unknown": 3}
COLOURS: dict[str, Colour] = {"passed": "green", "pass": "green", "failed": "red", "shift": "red"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"{DIFF}\n\n{COMPARE}"
    actions = parser.add_subparsers(dest="action", required=True)
    style = parser.formatter_class
    diff = actions.add_parser(
        "diff", help="run the four gates on an edit", epilog=DIFF, formatter_class=style
    )
    diff.add_argument("old", help="the role file before the edit; an empty file for a new role")
    diff.add_argument("new", help="after the edit, under the role's name; an empty file for a deletion")
    diff.add_argument("--in-use", action="append", default=[], metavar="VERSION", help="open work carries it")
    compare = actions.add_parser(
        "compare", help="test golden-set runs for a shift", epilog=COMPARE, formatter_class=style
    )
    compare.add_argument("old", metavar="OLD.jsonl")
    compare.add_argument("new", metavar="NEW.jsonl")
    compare.add_argument(
        "--intended",
        metavar="FILE",
        help="lists the outcomes and metrics that are meant to shift, one a line",
    )
    compare.add_argument("--encoding", default="utf-8-sig", help="utf-16 or cp1252, where it is not UTF-8")
    for action in (diff, compare):
        action.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    return EXIT_CODES[_diff(args) if args.action == "diff" else _compare(args)]


def _diff(args: argparse.Namespace) -> str:
    old, new = _role(args.old), _role(args.new)
    gates = review(old, new, in_use=args.in_use)
    outcomes = {gate.outcome for gate in gates}
    result = "fail" if "failed" in outcomes else "pass" if outcomes <= {"passed"} else "pending"
    if args.json:
        print_json("roles-diff", {"role": Path(args.new).stem, "result": result, "gates": gates})
    else:
        print("\n".join(map(_gate_line, gates)) or "Nothing that a gate covers has changed.")
    return result


def _role(file: str) -> Role | None:
    try:
        with open(file, "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        return read_role(data, file) if data else None
    except OSError as error:
        raise CommandError(f"cannot read {file}: {error.strerror}; check the path") from None
    except Invalid as error:
        first, *rest = str(error).split("\n")
        raise CommandError(first + (f" (`headbound lint` shows {len(rest)} more)" if rest else "")) from None


def _gate_line(gate: GateResult) -> str:
    outcome = paint(f"{gate.outcome.replace('_', ' '):<16}", COLOURS.get(gate.outcome, "yellow"))
    need = {"needs_proof": f' The check "{gate.needs}" must pass.', "needs_approval": f" Ask {gate.needs}."}
    version = f"Version {gate.version}: " if gate.version else ""
    return f"{gate.gate:<13}{outcome}" + one_line(version + gate.explanation + need.get(gate.outcome, ""))


def _compare(args: argparse.Namespace) -> str:
    old, new = _runs(args.old, args.encoding), _runs(args.new, args.encoding)
    try:
        from bot.roles.behaviour import compare
    except ModuleNotFoundError:
        raise CommandError(
            "SciPy is not installed; run `pipx inject headbound scipy` or `pip install scipy`"
        ) from None
    found = compare(old, new, _intended(args.intended, args.encoding) if args.intended else ())
    if args.json:
        print_json("roles-compare", found)
        return found.result
    reasons = "; ".join(found.reasons) or f"no significant shift on {found.inputs} inputs"
    print(f"{paint(found.result, COLOURS.get(found.result, 'yellow'))}: {one_line(reasons)}")
    if found.measures:
        table = [
            ("measure", "old", "new", "difference (95% interval)", "effect", "adjusted p"),
            *map(_cells, found.measures),
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        print("", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in table), sep="\n")
    if found.result == "shift":
        print("\nIf a shift is intended, name its outcome or metric in the file that --intended reads.")
    return found.result


def _intended(file: str, encoding: str) -> list[str]:
    with opened(file, encoding) as stream:
        names = (re.sub(r"(^|\s)#.*", "", line).strip() for line in stream)
        return [name for name in names if name]


def _runs(file: str, encoding: str) -> RunsByInput:
    with opened(file, encoding) as stream:
        try:
            return read_runs(stream)
        except BadRuns as error:
            raise CommandError(f"{file}:{error.line}: {error}") from None


def _cells(measure: "Measure") -> tuple[str, ...]:
    style = ".1%" if measure.kind == "outcome" else ".4g"
    low, high = measure.interval
    return (
        one_line(f"{measure.kind} {measure.name}"),
        f"{measure.old:{style}}",
        f"{measure.new:{style}}",
        f"{measure.difference:+{style}} ({low:+{style}} to {high:+{style}})",
        "-" if measure.effect_size is None else f"{measure.effect_size:+.2f}",
        f"{measure.adjusted_p_value:.2g}",
    )
