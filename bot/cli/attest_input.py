"""What a pipeline says that it built, from arguments or from the output of `headbound combination`."""

import argparse
import re
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from bot.cli.common import CommandError
from bot.plan.document import quote
from bot.plan.pin import COMMIT

MAX_BYTES = 1 << 20
SCHEMA = "headbound.combination/1"


class Built(Struct, frozen=True):
    change: str
    contract_revision: str
    commits: dict[str, str]
    proof: str | None = None


class _Saved(Built, frozen=True):
    schema: str = SCHEMA


def read_built(args: argparse.Namespace) -> Built:
    if args.built and args.commits:
        raise CommandError("give the commits either with --from or as STEP=COMMIT, not both")
    built: Built = _from_file(args.built) if args.built else _from_arguments(args)
    for what in ("change", "proof", "contract_revision"):
        given, saved = getattr(args, what), getattr(built, what)
        if given and saved and given != saved:
            raise CommandError(
                f"{args.built} is for {what} {quote(saved)}, not {quote(given)}; give the file that was built"
            )
    if not built.commits:
        raise CommandError(
            "no commit is named; give STEP=COMMIT for each step that was built, or --from FILE"
        )
    for step, commit in built.commits.items():
        if not re.fullmatch(COMMIT, commit):
            raise CommandError(
                f"{quote(commit)}, for step {step}, is no commit id; give 7 to 40 hex digits, never a branch"
            )
    return built


def _from_arguments(args: argparse.Namespace) -> Built:
    commits: dict[str, str] = {}
    for argument in args.commits:
        step, equals, commit = argument.partition("=")
        if not equals:
            raise CommandError(
                f"{quote(argument)} is not STEP=COMMIT; name the step and the commit that was built"
            )
        if commits.setdefault(step, commit) != commit:
            raise CommandError(f"step {step} is given two commits; a receipt names one")
    if commits and not args.contract_revision:
        raise CommandError(
            "give --contract-revision: the one that was built, which may no longer be the plan's"
        )
    return Built(args.change, args.contract_revision or "", commits)


def _from_file(name: str) -> Built:
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    fix = "give what `headbound combination --json` printed before the build"
    if len(data) > MAX_BYTES:
        raise CommandError(f"{name} is over the limit of 1 MiB; {fix}")
    try:
        saved = msgspec.json.decode(data.decode("utf-8-sig"), type=_Saved)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CommandError(f"{name} is no combination in UTF-8 JSON ({error}); {fix}") from None
    if saved.schema != SCHEMA:
        raise CommandError(f"{name} has schema {quote(saved.schema)}, not {SCHEMA}; {fix}")
    return saved
