"""The fault test: random traffic, a failing API, mistreated webhooks and `kill -9`, and then an audit.

It has two acts. In the first no sweep can run and no webhook is dropped, so the statuses come out right
only if every acknowledged delivery does its work. In the second, webhooks are dropped too.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import sqlalchemy as sa
from msgspec import Struct

from bot.replay.rig import Rig
from bot.store import kinds
from bot.store.tables import records
from tests.faults import audit
from tests.faults.fleet import Fleet, until
from tests.faults.hasty import RunningClock
from tests.faults.traffic import Traffic

FAILING_CALLS = 0.1
MISTREATED = {"fail": 0.05, "repeat": 0.1, "reorder": 0.3}
DROPPED = 0.1
# A kill comes as one of these requests is answered, or else after a second.
KILL_POINTS = ("POST .*/statuses/", "POST .*/comments$", "PATCH .*/comments/", "POST /graphql", "never")


class Size(Struct, frozen=True):
    pulls: int = 200
    organisations: int = 4
    events: int = 2400  # besides the openings
    kills: int = 20
    seconds: float = 120  # of traffic, at least
    pace: int = 1  # of the clock; at 1, the processes are plain `headbound serve`
    patience: float = 900  # seconds in which the gate must catch up afterwards
    roles: tuple[str, ...] = ("all",)


class Storm:
    def __init__(self, rig, fleet, traffic, size, seed):
        self.rig, self.fleet, self.traffic, self.size, self.seed = rig, fleet, traffic, size, seed
        self.chance, self.tally = random.Random(seed), Counter()

    async def without_the_sweep(self):
        webhooks = self.rig.sandbox.webhooks
        self.fleet.blind_the_sweep()
        await self.fleet.start(*self.size.roles)
        with self._failing_api(self.seed):
            await self._rage(self.seed, drop=0)
            await webhooks.flush()
            self.tally["resent by the test"] = self.fleet.resend_unacknowledged()
            await self.fleet.settle(self.size.patience)
        assert not self.fleet.logged("job ended", kind=kinds.SWEEP)

    async def with_dropped_webhooks(self):
        with self._failing_api(-self.seed):
            await self._rage(-self.seed, drop=DROPPED)
            calm = self.rig.clock()
            await self.fleet.sweep_now()
            await until(lambda: self._swept_since(calm) == self.size.organisations, self.size.patience)
            # GitHub's limits let the gate ask for about 90 failed deliveries a minute. This saves the wait.
            self.tally["resent by the test"] += self.fleet.resend_unacknowledged()
            await self.fleet.settle(self.size.patience)

    def _swept_since(self, moment):
        sweeps = self.fleet.query(sa.select(records.c.value).where(records.c.kind == kinds.SWEEP))
        return sum(json.loads(value)["began_at"] > moment for (value,) in sweeps)

    @contextmanager
    def _failing_api(self, seed):
        sandbox, first = self.rig.sandbox, len(self.rig.sandbox.requests)
        failing = sandbox.faults.at_random(FAILING_CALLS, seed=seed)
        yield
        sandbox.faults.clear()
        self.tally.update({"API calls": len(sandbox.requests) - first, "failed calls": failing.fired})

    async def _rage(self, seed, drop):
        """Half of the traffic and half of the kills."""
        sandbox, size = self.rig.sandbox, self.size
        sandbox.webhooks.disturb(seed=seed, drop=drop, **MISTREATED)
        unopened, events = size.pulls // 2, size.events // size.kills
        for _ in range(size.kills // 2):
            for event in range(events):
                # Most of the traffic meets a live server, and the rest its death and restart.
                if event == events * 3 // 4:
                    killing = asyncio.create_task(self._kill())
                if unopened and event % 4 == 0:
                    unopened -= 1
                    self.traffic.open_one()
                self.traffic.act()
                await asyncio.sleep(size.seconds / size.events)
            await killing
        sandbox.webhooks.disturb()

    async def _kill(self):
        victim = self.chance.choice(self.fleet.alive())
        rule = self.rig.sandbox.faults.after(self.chance.choice(KILL_POINTS), victim.kill_9)
        deadline = time.monotonic() + 1
        await until(lambda: rule.fired or time.monotonic() > deadline)
        rule.times = 0
        victim.kill_9()
        self.tally["kills"] += 1
        await self.fleet.start(victim.role)

    async def faults(self):
        """By assertion. All are empty if the gate held."""
        rig, pulls, history = self.rig, self.traffic.pulls, self.traffic.history
        self.deliveries = Counter()
        return {
            "oracle": audit.unlike_the_oracle(rig.world, pulls),
            "fresh judgement": await audit.unlike_a_fresh_judgement(rig, pulls),
            "lost deliveries": audit.lost_deliveries(self.fleet, self.deliveries),
            "second comments": audit.second_comments(history),
            "missing comments": audit.missing_comments(history, pulls),
            "unearned greens": audit.unearned_greens(history),
            "logged errors": self.fleet.errors(),
        }

    def figures(self):
        pulls = self.traffic.pulls
        greens = list(audit.greens(self.traffic.history))
        overtaken = [
            it.created_at + 1 - span[2] for it, span in greens if span and span[1] and span[1] < it.id
        ]
        return {
            "pull requests": len(pulls),
            "merged": sum(bool(pull.merged_at) for pull in pulls),
            "open": dict(Counter(audit.shown(pull) for pull in pulls if pull.state == "open")),
            "events": dict(self.traffic.counts),
            **self.tally,
            "resent at the gate's request": sum(it.redelivery for it in self.rig.sandbox.webhooks.log),
            "deliveries": dict(self.deliveries),
            "comments": len(self.traffic.history.comments),
            "greens": len(greens),
            "pull requests once green": len({p for p in pulls for it, _ in greens if _on(p, it)}),
            "greens overtaken in flight": len(overtaken),
            "by at most, in seconds": round(max(overtaken, default=0), 1),
        }


def _on(pull, status):
    branch = f"refs/heads/{pull.head_ref}"
    return any((push.ref, push.after) == (branch, status.sha) for push in pull.repo.activity)


@asynccontextmanager
async def brewing(size, seed, database_url, folder):
    async with Rig(clock=RunningClock(), serve=False, database_url=database_url) as rig:
        traffic = Traffic(rig, seed, size.pulls, size.organisations)
        rig.sandbox.webhooks.concurrency = 4
        rig.sandbox.limits.core, rig.sandbox.limits.graphql = 15_000, 10_000  # as on Enterprise Cloud
        with Fleet(rig, folder, size.pace, HEADBOUND_SWEEP_INTERVAL=str(60 * size.pace)) as fleet:
            yield Storm(rig, fleet, traffic, size, seed)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--database", help="an empty PostgreSQL database, for two web processes and three workers"
    )
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the processes' logs")
    args = parser.parse_args()
    size = Size(roles=("web", "web", "worker", "worker", "worker") if args.database else ("all",))
    held = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.logs or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        async with brewing(size, args.seed, args.database, folder) as storm:
            for act in (storm.without_the_sweep, storm.with_dropped_webhooks):
                await act()
                faults = await storm.faults()
                held &= not any(faults.values())
                print(json.dumps({"act": act.__name__, **storm.figures(), "faults": faults}), flush=True)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
