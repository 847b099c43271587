"""headbound serve: run the GitHub App."""

import argparse
import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Coroutine
from typing import TYPE_CHECKING, get_args

import msgspec

from bot.cli.common import CommandError
from bot.settings import Role, Settings, SettingsError

if TYPE_CHECKING:
    from bot.server import Server

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--role",
        choices=get_args(Role),
        default="all",
        help="web receives webhooks and serves the board, worker runs jobs, all does both (default)",
    )
    parser.epilog = (
        "Settings come from the environment; see docs/settings.md. With no credentials, a one-time\n"
        "set-up page registers the App. SIGTERM or Ctrl-C lets running jobs end first.\n\n"
        "example:\n  HEADBOUND_PLANS=acme/plans headbound serve\n\n"
        "exit codes:\n  0  stopped by a signal\n  2  a setting or the database cannot be used"
    )


def run(args: argparse.Namespace) -> int:
    from bot.store.database import StoreError

    # Until there is something to drain. As a container's first process, we would otherwise ignore it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        run_loop(_set_up_and_serve(args.role))
    except (SettingsError, StoreError) as error:
        raise CommandError(str(error)) from None
    return 0


def run_loop(main: Coroutine[None, None, None]) -> None:
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


async def _set_up_and_serve(role: Role) -> None:
    from bot.install.credentials import load_settings
    from bot.server import Server, listening

    settings = load_settings(os.environ)
    if not settings.has_credentials:
        if role == "worker":
            raise SettingsError("a worker needs the App's credentials; run `headbound serve` to register one")
        from bot.web.setup import run_setup

        _configure_logs(settings)
        with listening(settings):
            settings = await run_setup(os.environ)
    # Any free port, so that several workers fit on one machine.
    port = 0 if role == "worker" and not os.environ.get("PORT") else settings.port
    await serve(Server(msgspec.structs.replace(settings, role=role, port=port)))


async def serve(server: "Server") -> None:
    """Run until SIGTERM or SIGINT, then drain. A second signal ends the process at once."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()

    def on_signal(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    _configure_logs(server.settings)
    async with server:
        # What is loaded by now stays, and each full collection would stop everything to walk it again.
        gc.collect()
        gc.freeze()
        gc.set_threshold(10_000)  # Most of what a request makes is gone before there are so many.
        where = {"url": server.url, "role": server.settings.role, "database": str(server.store.database)}
        log.info("ready", extra=where)
        await stop.wait()
        log.info("draining")
    log.info("stopped")


def _configure_logs(settings: Settings) -> None:
    from bot import logs

    logs.configure(
        settings.log_level, [settings.webhook_secret, settings.client_secret, settings.metrics_token]
    )
