"""`headbound serve` on a clock that runs fast, so that a short test can outlast the gate's back-offs."""

import os
import sys
import time

from msgspec.structs import replace

from bot.sandbox.clock import ManualClock


class RunningClock(ManualClock):
    """Manual, and an hour behind, while a world is set up. Once started, it runs at `pace` times real time."""

    def __init__(self):
        super().__init__(time.time() - 3600)
        self.epoch, self.pace = None, 1

    def start(self, pace, epoch=None):
        self.epoch, self.pace = epoch or time.time(), pace
        return self

    def __call__(self):
        return self.now if self.epoch is None else self.epoch + (time.time() - self.epoch) * self.pace


if __name__ == "__main__":
    from bot.cli.serve import run_loop, serve
    from bot.server import Server
    from bot.settings import Settings

    role, pace, epoch = sys.argv[1:]
    clock = RunningClock().start(float(pace), float(epoch))
    run_loop(serve(Server(replace(Settings.from_env(os.environ), role=role), clock)))
