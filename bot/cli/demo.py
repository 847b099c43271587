"""`headbound demo`: the real server against the sandbox GitHub, narrated."""

import asyncio
import shlex
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import bot.replay
from bot.cli.common import CommandError, paint
from bot.ledger.report import report
from bot.ledger.words import report_text
from bot.replay import events
from bot.replay.narrator import Narrator
from bot.replay.rig import Rig, Unmet
from bot.replay.scenario import read_file
from bot.sandbox.clock import ManualClock
from bot.settings import SettingsError

SCRIPTS = Path(bot.replay.__file__).parent
TICK = 0.2

EPILOG = """\
example:
  headbound demo
  headbound demo --serve

exit codes:
  0  the story ended as written, or --serve was stopped
  1  the bot did not do what the story expects
  2  the port cannot be used"""


def configure(parser: ArgumentParser) -> None:
    parser.epilog = EPILOG
    parser.add_argument("--full", action="store_true", help="print all of each comment, not only its opening")
    parser.add_argument("--serve", action="store_true", help="then keep the board and the sandbox open")
    parser.add_argument("--port", type=int, default=0, help="the board's port (default: any free one)")


def run(args: Namespace) -> int:
    if not 0 <= args.port <= 65535:
        raise CommandError("--port must be from 0 to 65535")
    try:
        asyncio.run(_demo(args))
    except Unmet as error:
        print(f"The bot did not do what the demo expects.\n{error}", file=sys.stderr)
        return 1
    except SettingsError:
        raise CommandError(f"cannot listen on port {args.port}; choose another with --port") from None
    return 0


async def _demo(args: Namespace) -> None:
    [story] = read_file(SCRIPTS / "demo.yml")
    [with_open_work] = read_file(SCRIPTS / "demo_open_work.yml")
    # Served, the story must end about now, because the board and the command line tell real time.
    clock = ManualClock(time.time() - sum(map(_seconds, with_open_work.events))) if args.serve else None
    async with Rig(story, clock=clock, settings={"port": args.port}) as rig:
        print("The real Headbound server and a sandbox GitHub are running on this machine.")
        print("The agents, the people and CI follow a script. Every verdict and comment is the bot's.")
        with Narrator(rig, paint, whole_comments=args.full) as narrator:
            for event in story.events:
                await narrator.tell(event)
            narrator.chapter("What the ledger says")
        rows = await rig.server.store.ledger.of_runs(rig.stage.installation.id)
        print(f"\n{report_text(report(rows))}")
        if not args.serve:
            print("\nNext, `headbound demo --serve` opens the board, and a sandbox for the command line.")
            return
        for event in with_open_work.events[len(story.events) :]:
            await rig.play(event)
        await _serve(rig)


def _seconds(event: events.Event) -> int:
    match event:
        case events.Clock(advance=seconds) | events.Check(took=seconds):
            return 1 + seconds
    return 1


async def _serve(rig: Rig) -> None:
    stopped = asyncio.Event()
    with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels the task instead
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    environment = rig.user_environment("developer")
    print(
        "\nA second change, tax-id, is under way. Sign in as anyone; there is no password.\n",
        f"  Board: {paint(rig.server.url + '/', 'bold')}\n",
        "To use the command line and git on the sandbox, paste this into another shell:\n",
        *(f"  export {name}={shlex.quote(value)}" for name, value in environment.items()),
        "  headbound status tax-id",
        f"  git clone {rig.sandbox.clone_url(rig.repo('api'))}",
        "\nCtrl-C stops it, and nothing is kept.",
        sep="\n",
        flush=True,
    )
    while not stopped.is_set():
        rig.clock.advance(max(0, time.time() - rig.clock()))
        rig.sandbox.requests.clear()
        while rig.errors:
            print(rig.errors.pop(0), file=sys.stderr)
        await asyncio.sleep(TICK)
