"""The `headbound` command. Only the chosen command's module is imported, which keeps start-up short."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from bot.cli.common import CommandError, one_line

COMMANDS = {
    "demo": "Watch three agents land a change, with no credentials",
    "new": "Write a manifest for a new change",
    "lint": "Check manifests, the policy, decision logs and roles, offline",
    "brief": "Print a step's task, ready to paste into a prompt",
    "start": "Make an isolated worktree and branch for a step",
    "check": "Check the working tree against its plan before a push",
    "repin": "Move to the current plan and show what changed",
    "status": "Show a pull request's verdict, or where a change stands",
    "combination": "Print the commits that a seam pipeline must build",
    "attest": "Record from CI that a proof passed or failed",
    "serve": "Run the GitHub App",
    "protect": "Require the headbound status in a repository",
    "doctor": "Check the installation and give the fix for each fault",
    "database": "Manage the App's database",
    "replay": "Play scenarios against a sandbox GitHub",
    "ledger": "Export or import the ledger",
    "report": "Report on how the work went",
    "roles": "Compare versions of an agent's role",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow locale must not end a command
    if not arguments or arguments[0] not in COMMANDS:
        return _without_command(arguments)
    name = arguments[0]
    # Modules live until the end, so searching them for garbage, now or at exit, only slows `check` down.
    gc.disable()
    command = import_module(f"bot.cli.{name}")
    if argv is None:
        gc.freeze()
    gc.enable()
    parser = _parser(f"headbound {name}", COMMANDS[name] + ".")
    command.configure(parser)
    try:
        exit_code: int = command.run(parser.parse_args(arguments[1:]))
        sys.stdout.flush()
    except CommandError as error:
        print(f"headbound {name}: {one_line(error.message)}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return exit_code


def _parser(prog: str, description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=prog, description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def _without_command(arguments: list[str]) -> int:
    from importlib.metadata import version

    from bot.plan.document import quote, suggest

    parser = _parser("headbound", "Lets several coding agents change several repositories safely.")
    parser.usage = "headbound COMMAND [options]"
    table = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    parser.epilog = f"commands:\n{table}\n\n`headbound COMMAND --help` gives an example and the exit codes."
    parser.add_argument("--version", action="version", version=f"headbound {version('headbound')}")
    if arguments and not arguments[0].startswith("-"):
        word = arguments[0]
        print(f"headbound: unknown command {quote(word)}{suggest(word, COMMANDS)}", file=sys.stderr)
        return 2
    parser.parse_args(arguments)
    parser.print_help(sys.stderr)
    return 2
