"""`headbound ledger`: the ledger to and from TSV. `report` reads its rows through here too."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar

from bot.cli.common import CommandError, one_line, print_json
from bot.ledger.rows import Row
from bot.ledger.runs import by_run
from bot.ledger.tsv import BadLedger, read_rows, write_rows

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")

EPILOG = """examples:
  headbound ledger export > ledger.tsv
  headbound ledger import runtime.tsv

Run it where the server's settings are: DATABASE_URL or HEADBOUND_DATA_DIR.

exit codes: 0 done, 2 a bad file or no database; nothing was imported"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    actions = parser.add_subparsers(dest="action", required=True)
    export, load = (
        actions.add_parser(name, help=summary, epilog=EPILOG, formatter_class=parser.formatter_class)
        for name, summary in (("export", "write TSV to standard output"), ("import", "add the rows of files"))
    )
    export.add_argument("--run", action="append", help="only this run or change; may be repeated")
    load.add_argument("files", nargs="+", metavar="FILE.tsv", help="- is standard input")
    add_file_options(load)
    for action in (export, load):
        add_common_options(action)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8-sig", help="utf-16 or cp1252, where it is not UTF-8")
    parser.add_argument("--time-format", help="where times are not ISO 8601, as in '%%d/%%m/%%Y %%H:%%M'")


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--installation", type=int, help="its id; needed only where there are several")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    if args.action == "import":
        _import(args)
    elif args.json:
        from msgspec.structs import asdict

        print_json("ledger", {"rows": with_stored_rows(args, lambda rows: list(map(asdict, rows)))})
    else:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        with_stored_rows(args, lambda rows: write_rows(rows, sys.stdout))
    return 0


def _import(args: argparse.Namespace) -> None:
    from bot.store.ledger import import_rows

    def add(connection: "Connection", installation: int) -> tuple[int, int]:
        # Stored run by run, they are quicker to add and to read.
        return import_rows(connection, installation, chain.from_iterable(by_run(rows_of_files(args))))

    added, known = _in_database(args, add, write=True)
    if args.json:
        print_json("ledger-import", {"added": added, "already_there": known})
    else:
        print(f"Rows added: {added:,}. Already there: {known:,}.")


@contextmanager
def opened(file: str, encoding: str) -> Iterator[TextIO]:
    """A user's text file. Whatever stops it from being read becomes a one-line error."""
    try:
        with open(0 if file == "-" else file, encoding=encoding, newline="", closefd=file != "-") as stream:
            yield stream
    except OSError as error:
        raise CommandError(f"cannot read {file}: {error.strerror}; check the path") from None
    except UnicodeError:
        advice = "save it as UTF-8, or give --encoding utf-16 (Unicode text, PowerShell) or cp1252 (ANSI)"
        raise CommandError(f"{file} is not {encoding.removesuffix('-sig').upper()} text; {advice}") from None
    except LookupError:
        raise CommandError(f"there is no encoding {encoding}; try utf-16 or cp1252") from None


def rows_of_files(args: argparse.Namespace) -> Iterator[Row]:
    for file in args.files:

        def warn(message: str, file: str = file) -> None:
            print(one_line(f"{file}: {message}"), file=sys.stderr)

        with opened(file, args.encoding) as stream:
            try:
                yield from read_rows(stream, time_format=args.time_format, warn=warn)
            except BadLedger as error:
                raise CommandError(f"{file}:{error.line}: {error}") from None


def with_stored_rows(
    args: argparse.Namespace, use: Callable[[Iterator[Row]], T], *, stable: bool = True
) -> T:
    from bot.store.ledger import select

    def read(connection: "Connection", installation: int) -> T:
        return use(select(connection, installation, args.run, stable=stable))

    return _in_database(args, read, write=False)


def _in_database(args: argparse.Namespace, work: Callable[["Connection", int], T], *, write: bool) -> T:
    import asyncio

    from sqlalchemy.exc import DBAPIError

    from bot.install.credentials import load_settings
    from bot.settings import SettingsError
    from bot.store.database import Database, StoreError, allow_idling
    from bot.store.ledger import installations
    from bot.store.store import Store

    async def migrate(url: str) -> None:
        async with Store(url):
            pass

    try:
        url = load_settings(os.environ).database
        path = url.removeprefix("sqlite:///")
        if not write and path != url and not Path(path).exists():
            raise CommandError(f"there is no database at {path}; set HEADBOUND_DATA_DIR or DATABASE_URL")
        asyncio.run(migrate(url))
        # On this thread and outside the event loop, so that Ctrl-C stops it.
        with closing(Database(url)) as database, database.engine.connect() as connection:
            allow_idling(connection)
            return work(connection, _choose(args.installation, installations(connection), write))
    except (SettingsError, StoreError) as error:
        raise CommandError(str(error)) from None
    except DBAPIError as error:
        raise CommandError(f"the database failed: {error.orig}; try again") from None


def _choose(given: int | None, known: list[int], write: bool) -> int:
    """Installation 0 holds what is imported before any installation is known."""
    if given is None and len(known) <= 1:
        return known[0] if known else 0
    if given is not None and (write or given in known):
        return given
    raise CommandError(f"the ledger holds installations {known}; choose one with --installation")
