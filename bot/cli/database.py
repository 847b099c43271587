"""headbound database: look at the App's database, migrate it, or copy it to another."""

import argparse
import asyncio
import os

from bot.cli.common import CommandError, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("migrate", "copy"),
        help="migrate: create or upgrade the schema, as `serve` does, and count the rows; "
        "copy: copy everything into an empty database, with the server stopped",
    )
    parser.add_argument("target", nargs="?", metavar="URL", help="where to copy to")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.epilog = (
        "The database is the server's: DATABASE_URL, or else SQLite in HEADBOUND_DATA_DIR.\n\n"
        "example:\n  PGPASSWORD=... headbound database copy postgresql://headbound@db.internal/headbound\n\n"
        "exit codes:\n  0  done\n  2  a database cannot be used; nothing was copied"
    )


def run(args: argparse.Namespace) -> int:
    from sqlalchemy.exc import DBAPIError

    from bot.install.credentials import load_settings
    from bot.settings import SettingsError
    from bot.store.database import StoreError, cause_of
    from bot.store.migrations import STEPS

    if (args.action == "copy") != bool(args.target):
        raise CommandError("write `headbound database copy URL` or `headbound database migrate`")
    try:
        url = load_settings(os.environ).database
        name, rows = asyncio.run(_copy(url, args.target) if args.action == "copy" else _migrate(url))
    except (SettingsError, StoreError) as error:
        raise CommandError(str(error)) from None
    except DBAPIError as error:
        raise CommandError(
            f"a database failed: {cause_of(error)}; nothing was copied, so try again"
        ) from None

    if args.json:
        print_json("database", {"database": name, "version": len(STEPS), "rows": rows})
        return 0
    print(f"{name}: schema version {len(STEPS)}")
    for table, count in rows.items():
        print(f"  {table:<10}{count:>10,} rows")
    if args.action == "copy":
        print("Copied. Set DATABASE_URL to the new database and start the server.")
    return 0


async def _migrate(url: str) -> tuple[str, dict[str, int]]:
    from bot.store.copy import count_rows
    from bot.store.store import Store

    async with Store(url) as store:
        return str(store.database), await store.database.read(count_rows)


async def _copy(source_url: str, target_url: str) -> tuple[str, dict[str, int]]:
    from bot.store.copy import copy
    from bot.store.database import sqlite_path
    from bot.store.store import Store

    path, target_path = sqlite_path(source_url), sqlite_path(target_url)
    if path and not path.exists():
        raise CommandError(f"there is no database at {path}; set HEADBOUND_DATA_DIR or DATABASE_URL")
    async with Store(source_url) as source, Store(target_url) as target:
        if str(source.database) == str(target.database) or (
            path and target_path and path.samefile(target_path)
        ):
            raise CommandError("that is the database in use; set DATABASE_URL to it only after the copy")
        return str(target.database), copy(source.database, target.database)
