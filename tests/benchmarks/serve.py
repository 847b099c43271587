"""`headbound serve` on a clock that the benchmark can move forward: `serve ROLE CLOCK_FILE`."""

import mmap
import os
import sys
import time
from pathlib import Path

from msgspec.structs import replace

from bot.cli.serve import run_loop, serve
from bot.github import pacing
from bot.server import Server
from bot.settings import Settings


class SharedClock:
    """Real time plus an offset in a file, so that no process has to wait out a rate limit or a sweep."""

    def __init__(self, path):
        with Path(path).open("a+b") as file:
            file.truncate(8)
            self._offset = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")

    def __call__(self):
        return time.time() + self._offset[0]

    def advance(self, seconds=1):
        self._offset[0] += seconds


if __name__ == "__main__":
    role, clock_file = sys.argv[1:]
    if os.environ.get("UNPACED"):
        pacing.POINTS_PER_MINUTE, pacing.NEW_COMMENTS = dict.fromkeys(pacing.POINTS_PER_MINUTE, 10**9), ()
    settings = replace(Settings.from_env(os.environ), role=role, port=0)
    run_loop(serve(Server(settings, SharedClock(clock_file))))
