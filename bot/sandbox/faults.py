"""Ways for a test to make the API slow, wrong or out of date."""

import copy
import inspect
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from bot.sandbox.caller import Caller
from bot.sandbox.exchange import Exchange
from bot.sandbox.world import World

# A regular expression sought in "METHOD /path", or a test of the request.
Match = str | Callable[[Exchange], bool]
# An HTTP status, or one of NAMED_FAULTS.
Fault = int | str
NAMED_FAULTS = ("timeout", "disconnect", "lost_reply", "graphql_error", "secondary_limit")
TRANSIENT: tuple[Fault, ...] = (500, 502, 503, "timeout", "disconnect", "lost_reply", "graphql_error")


@dataclass(eq=False)
class Rule:
    """Applies to `times` matching requests, after letting `skip` of them pass. `fired` counts its uses."""

    match: Match
    effect: Any
    times: float
    skip: int = 0
    fired: int = 0

    def fires(self, exchange: Exchange) -> bool:
        match, line = self.match, f"{exchange.method} {exchange.path}"
        if self.fired >= self.times or not (match(exchange) if callable(match) else re.search(match, line)):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.fired += 1
        return True


class Faults:
    def __init__(self, world: World) -> None:
        self.latency = 0.0  # real seconds added to each call: half before it takes effect, half after
        self.hang = 0.05  # real seconds for which a "timeout" hangs before its 504
        self._world = world
        self._rules: dict[str, list[Rule]] = {}

    def clear(self) -> None:
        self._rules.clear()

    def inject(self, fault: Fault, match: Match = "", *, times: float = 1, skip: int = 0) -> Rule:
        """Fail matching requests. Only with "lost_reply" does the request take effect first."""
        _check(fault)
        return self._add("fail", Rule(match, lambda: fault, times, skip))

    def at_random(self, rate: float, *, seed: int = 0, faults: Sequence[Fault] = TRANSIENT) -> Rule:
        """Fail this share of all requests until `clear`."""
        for fault in faults:
            _check(fault)
        chance = random.Random(seed)
        rule = Rule(lambda _: chance.random() < rate, lambda: chance.choice(faults), float("inf"))
        return self._add("fail", rule)

    def before(self, match: Match, action: Callable[[], object], *, times: float = 1, skip: int = 0) -> Rule:
        """Run, and if need be await, `action` just before a matching request is served."""
        return self._add("before", Rule(match, action, times, skip))

    def after(self, match: Match, action: Callable[[], object], *, times: float = 1, skip: int = 0) -> Rule:
        """The same, once the reply is made and before it is sent."""
        return self._add("after", Rule(match, action, times, skip))

    @contextmanager
    def lagging(self, reads: float = 1, match: Match = "") -> Iterator[Rule]:
        """What happens inside the block is hidden from the next `reads` matching reads."""
        world = self._world
        copies: dict[int, Any] = {id(world.clock): world.clock, id(world.listeners): [], id(world.tokens): {}}
        yield self._add("lag", Rule(match, (copy.deepcopy(world, copies), copies), reads))

    def fault_for(self, exchange: Exchange) -> Fault | None:
        rule = self._first("fail", exchange)
        fault: Fault | None = rule.effect() if rule else None
        return 502 if fault == "graphql_error" and not exchange.is_graphql else fault

    def view(self, exchange: Exchange, caller: Caller) -> tuple[World, Caller]:
        """The world that answers this request, and the caller as that world knows them."""
        if exchange.kind == "read" and (rule := self._first("lag", exchange)):
            past, copies = rule.effect
            return past, copy.deepcopy(caller, copies)
        return self._world, caller

    async def interpose(self, moment: str, exchange: Exchange) -> None:
        for rule in list(self._rules.get(moment, ())):
            if rule.fires(exchange) and inspect.isawaitable(result := rule.effect()):
                await result

    def _add(self, kind: str, rule: Rule) -> Rule:
        self._rules.setdefault(kind, []).append(rule)
        return rule

    def _first(self, kind: str, exchange: Exchange) -> Rule | None:
        return next((rule for rule in self._rules.get(kind, ()) if rule.fires(exchange)), None)


def _check(fault: Fault) -> None:
    if isinstance(fault, str) and fault not in NAMED_FAULTS:
        raise ValueError(f"A fault is an HTTP status or one of {', '.join(NAMED_FAULTS)}, not {fault!r}.")
