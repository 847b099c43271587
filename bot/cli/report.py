"""`headbound report`: the ledger's figures, from files or from the database."""

import argparse
from collections.abc import Iterable

from bot.cli.common import print_json
from bot.cli.ledger import add_common_options, add_file_options, rows_of_files, with_stored_rows
from bot.ledger.figures import Report
from bot.ledger.report import report, report_of_runs
from bot.ledger.rows import Row
from bot.ledger.runs import stored_by_run
from bot.ledger.words import report_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  headbound report                       the server's database
  headbound report a.tsv b.tsv --compare

exit codes: 0 done, 2 a bad file or no database"""
    parser.add_argument("files", nargs="*", metavar="FILE.tsv", help="ledgers; - is standard input")
    parser.add_argument("--compare", action="store_true", help="set parallel beside single_owner")
    parser.add_argument("--run", action="append", help="only this run or change; may be repeated")
    add_file_options(parser)
    add_common_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.files:
        found = _of_files(rows_of_files(args), args.run)
    else:
        found = with_stored_rows(args, lambda rows: report_of_runs(stored_by_run(rows)), stable=False)
    if args.json:
        print_json("report", found)
    else:
        print(report_text(found, args.compare))
    return 0


def _of_files(rows: Iterable[Row], runs: list[str] | None) -> Report:
    return report((row for row in rows if row.run_id in runs) if runs else rows)
