"""A clock that moves only when told to."""

DEFAULT_START = 1_780_000_000.0


class ManualClock:
    def __init__(self, start: float = DEFAULT_START) -> None:
        self.now = start

    def __call__(self) -> float:
        return self.now

    def advance(self, seconds: float = 1) -> None:
        self.now += seconds
