"""`headbound doctor`: check the installation and give the fix for each fault."""

import argparse
import asyncio
import os
import time
from collections import Counter

import msgspec

from bot.cli.common import Colour, one_line, paint, print_json
from bot.install.credentials import load_settings
from bot.install.doctor.examination import APP, examine
from bot.install.doctor.notes import Level, Note, Section
from bot.settings import SettingsError

EPILOG = """\
example:
  headbound doctor acme/api acme/web

Run it with the server's environment or data directory. It reads GitHub as the App and changes nothing.

exit codes:
  0  no faults; there may be warnings
  1  at least one fault
  2  bad usage"""

COLOURS: dict[Level, Colour] = {"ok": "green", "info": "blue", "warning": "yellow", "fault": "red"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    parser.add_argument(
        "repositories", nargs="*", metavar="OWNER/REPO", help="read only these repositories' rules"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    try:
        sections = asyncio.run(examine(load_settings(os.environ), time.time, args.repositories))
    except SettingsError as error:
        cause, _, fix = str(error).partition("; ")
        sections = [Section(APP, (Note("fault", "settings", cause, fix or "Correct that setting."),))]
    counts = Counter(note.level for section in sections for note in section.notes)
    if args.json:
        findings = [
            {"subject": section.subject} | msgspec.structs.asdict(note)
            for section in sections
            for note in section.notes
        ]
        print_json("doctor", {"ok": not counts["fault"], "findings": findings})
    else:
        for section in sections:
            _show(section)
        print(f"Faults: {counts['fault']}. Warnings: {counts['warning']}.")
    return 1 if counts["fault"] else 0


def _show(section: Section) -> None:
    print(paint(one_line(section.subject), "bold"))
    for note in section.notes:
        print(f"  {paint(note.level.ljust(7), COLOURS[note.level])}  {one_line(note.message)}")
        if note.fix:
            print(f"           {paint('fix:', 'dim')} {one_line(note.fix)}")
    print()
