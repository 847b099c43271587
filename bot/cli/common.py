"""What every command shares: errors, JSON output and colour."""

import json
import os
import sys
from typing import Literal, TextIO

import msgspec

Colour = Literal["red", "green", "yellow", "blue", "bold", "dim"]
_CODES = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "bold": 1, "dim": 2}


class CommandError(Exception):
    """Ends a command with one line, which gives the cause and the fix, and no traceback."""

    def __init__(self, message: str, exit_code: int = 2) -> None:
        super().__init__(message)
        self.message = message
        self.exit_code = exit_code


def print_json(schema_name: str, value: object) -> None:
    """Prints anything that msgspec encodes. An object gains a versioned `schema` key."""
    plain = msgspec.to_builtins(value)
    if isinstance(plain, dict):
        plain = {"schema": f"headbound.{schema_name}/1"} | plain
    # The standard encoder escapes what is not ASCII, so any terminal and any file name will do.
    print(json.dumps(plain, indent=2))


def wants_colour(stream: TextIO | None = None) -> bool:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return wanted and (stream or sys.stdout).isatty()


def paint(text: str, colour: Colour, stream: TextIO | None = None) -> str:
    """Colours text only if it goes to a terminal that wants it."""
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if wants_colour(stream) else text


def one_line(text: str) -> str:
    """Escapes newlines and terminal controls, which a path or a name may hold."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
