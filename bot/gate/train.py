"""The train: merges a change's steps in order, each on a fresh green for the head that `/land` pinned.

Each run reads everything again and makes at most one merge, so a run that is cut short is simply repeated.
"""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.engine import Again
from bot.gate.office import Office
from bot.gate.records import Car, TrainRecord
from bot.gate.statuses import Lag, Superseded
from bot.github.errors import NotFound, Refused
from bot.judge.commands import Land
from bot.judge.progress import Progress, has_landed, progress_of
from bot.read import topics
from bot.read.change import ChangeReader
from bot.read.judging import Judged, judge_pull
from bot.read.plans import read_plans
from bot.read.pull import Context
from bot.read.queries import DEQUEUE, ENQUEUE
from bot.read.repos import Repo
from bot.render.status import describe
from bot.store import kinds
from bot.store.inbox import Wake

# Time alone can mend these. Every other verdict needs a push or a decision, and stops the train.
_WORTH_WAITING = frozenset(
    {"waiting", "stale_evidence", "checks_pending", "review_pending", "outcome_unverified", "out_of_sequence"}
)
_METHODS = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}


class _Order(Struct, frozen=True):
    owner: str
    command: Land


class _Stop(Exception):
    """With the reason."""


def order_for(office: Office, owner: str, change: str, command: Land) -> Wake:
    return Wake(
        office.subject(kinds.TRAIN, change),
        msgspec.json.encode(_Order(owner, command)).decode(),
        priority="urgent" if command.stop else "normal",
    )


def _obey(train: TrainRecord | None, orders: list[_Order]) -> TrainRecord | None:
    for order in sorted(orders, key=lambda order: order.command.comment):
        command = order.command
        if train and command.comment <= train.last_comment:
            continue
        if train is None or (train.state != "running" and not command.stop):
            train = TrainRecord(owner=order.owner, by=command.by, started_at=command.at, last_comment=0)
        train = replace(train, last_comment=command.comment)
        if command.stop and train.state == "running":
            train = replace(train, state="stopped", message=f"Stopped by {command.by}.")
    return train


async def run_train(office: Office) -> Again | None:
    change = office.job.subject.key
    before = await office.get(kinds.TRAIN, change, TrainRecord)
    train = _obey(
        before, [msgspec.json.decode(note, type=_Order) for note in office.job.notes if note.startswith("{")]
    )
    if train is None:
        return None
    journey = _Journey(office, change, train, before)
    try:
        if train.state == "running":
            if not office.settings.train:
                raise _Stop("the operator turned the train off")
            return await journey.advance()
    except _Stop as reason:
        journey.train = replace(journey.train, state="stopped")
        await journey.report(f"Stopped: {reason}. The coordinator can start it again with /land.")
    await journey.report(journey.train.message)
    await journey.leave_queue()
    await office.job.watch((), urgent=False)
    return None


class _Journey:
    def __init__(self, office: Office, change: str, train: TrainRecord, saved: TrainRecord | None) -> None:
        self.office, self.change, self.train, self._saved = office, change, train, saved
        self.context: Context = office.context(office.memory.get(("train", change)) or ())

    async def report(self, message: str) -> None:
        self.train = replace(self.train, message=message)
        if self.train == self._saved:
            return
        if not await self.office.job.owned():
            raise Superseded
        news = [] if self._saved and self._saved.message == message else [topics.train(self.change)]
        await self.office.commit(self.office.record(kinds.TRAIN, self.change, self.train), *news)
        self._saved = self.train

    async def _note(self, step: str, car: Car) -> None:
        self.train = replace(self.train, cars=(self.train.cars or {}) | {step: car})
        await self.report(self.train.message)

    async def _watch(self) -> None:
        session = self.context.session
        self.office.memory.put(("train", self.change), tuple(session.asked), 100)
        await self.office.job.watch(
            session.topics | {topics.PLAN, topics.verdicts(self.change)}, urgent=False
        )

    async def _wait(self, reason: str) -> Again:
        office = self.office
        await self._watch()
        await self.report(f"Started by {self.train.by}. {reason}.")
        lag = Lag(office, self.context.session.seen.behind(office.reports))
        return lag.retry or Again(office.clock() + office.settings.sweep_interval)

    async def advance(self) -> Again | None:
        session = self.context.session
        plans = await read_plans(session, self.context.location, self.train.owner)
        manifest = plans.plan.manifests.get(self.change) if plans else None
        if plans is None or manifest is None or manifest.closed:
            raise _Stop("the change is closed, or its plan is gone")
        reader = ChangeReader(session, self.office, plans, manifest)
        progress = progress_of(manifest, await reader.everything())
        if self.train.cars is None:
            holders = {
                name: step.holder for name, step in progress.items() if step.holder and not step.merged
            }
            cars = {
                name: Car(pull.repo, pull.number, pull.head)
                for name, pull in holders.items()
                if pull.created_at <= self.train.started_at
            }
            self.train = replace(self.train, cars=cars)
            await self.report(self.train.message)
        cars = self.train.cars or {}
        session.topics.update(
            topics.pull(reader.repos[car.repo].id, car.number)
            for car in cars.values()
            if car.repo in reader.repos
        )
        _check_course(cars, progress)

        step = next((each for each in progress.values() if not each.merged), None)
        deploying = next((each for each in progress.values() if each.merged and not has_landed(each)), None)
        if deploying and (step is None or step.name not in cars):
            return await self._wait(f"Waiting for {deploying.name} to be deployed")
        if step is None:
            self.train = replace(self.train, state="arrived")
            await self.report("Every step has landed.")
            await self.office.job.watch((), urgent=False)
            return None
        if step.name not in cars:
            raise _Stop(f"{step.name} had no open pull request at /land, so it has no pin in the train")
        return await self._land(step.name, cars[step.name], reader.repos[step.repo])

    async def _land(self, step: str, car: Car, repo: Repo) -> Again:
        office, session = self.office, self.context.session
        if car.merged:  # by us, and GitHub does not show it yet
            return Again(office.clock() + min(2**office.job.attempt, 60), retry=True)
        judged = await judge_pull(self.context, repo.owner, repo.name, car.number)
        if judged is None or judged.own is None or judged.shown is None:
            return Again(office.clock() + min(2**office.job.attempt, 60), retry=True)
        self._check_pin(step, car, judged)
        merging = await session.ask("merging", number=car.number, **repo.at)
        pull = merging["pullRequest"]
        session.topics.update((topics.queue(repo.id), topics.own_status(repo.id, car.head, "success")))
        if pull["isInMergeQueue"] or pull["state"] == "MERGED":
            if car.queued_at is None:
                await self._note(step, replace(car, queued_at=office.clock()))
            return await self._wait(f"{step} is in the merge queue")
        if car.queued_at is not None:
            if office.clock() < car.queued_at + 1:
                await self._watch()
                return Again(car.queued_at + 1)
            raise _Stop(f"{step} left the merge queue without merging")

        blocking = next((each for each in (judged.own, judged.shown) if not each.green), None)
        if blocking and blocking.name in _WORTH_WAITING:
            return await self._wait(f"Waiting for {step}, which is {blocking.name}")
        if blocking or judged.own.step is None or judged.own.step.name != step:
            raise _Stop(f"{step} is not ready ({describe(blocking or judged.own)})")
        posted = judged.reading.checks.posted
        if (
            posted is None
            or posted.state != "success"
            or Lag(office, session.seen.behind(office.reports)).bars_green
        ):
            return await self._wait(f"Merging {step}")

        await self._watch()
        if await office.job.superseded():
            raise Superseded
        if pull["isMergeQueueEnabled"]:
            await self._enqueue(step, car, pull["id"])
            return await self._wait(f"{step} is in the merge queue")
        method = next((name for name, allowed in _METHODS.items() if merging[allowed]), "merge")
        await self._merge(step, car, repo, method)
        return Again(office.clock())

    def _check_pin(self, step: str, car: Car, judged: Judged) -> None:
        snapshot, manifest = judged.reading.snapshot, judged.own and judged.own.manifest
        assert snapshot
        # `/land` may have been read late, so what was first seen is not proof of what existed then.
        pushed_since = any(push.by and int(push.at) > self.train.started_at for push in snapshot.pushes[-1:])
        if snapshot.pull.head != car.head or pushed_since:
            raise _Stop(f"the head of {step} moved after /land, to {snapshot.pull.head[:7]}")
        coordinator = snapshot.groups.get(manifest.coordinator) if manifest else None
        if coordinator and self.train.by not in coordinator.members:
            raise _Stop(f"{self.train.by} is no longer the coordinator")

    async def _enqueue(self, step: str, car: Car, pull_id: str) -> None:
        try:
            errors = [
                error.get("message")
                for error in (
                    await self.office.github.graphql(ENQUEUE, {"id": pull_id, "head": car.head})
                ).errors
            ]
        except Refused as refusal:
            errors = [refusal.message]
        if errors:
            raise _Stop(f"GitHub refused to queue {step}: {errors[0]}")
        await self._note(step, replace(car, queued_at=self.office.clock()))

    async def _merge(self, step: str, car: Car, repo: Repo, method: str) -> None:
        github, path = self.office.github, "/repos/{owner}/{repo}/pulls/{number}"
        try:
            await github.put(
                f"{path}/merge",
                {"sha": car.head, "merge_method": method},
                repeatable=False,
                number=car.number,
                **repo.at,
            )
        except (Refused, NotFound) as refusal:
            # An earlier run may have merged it and lost the reply.
            pull = await github.get(path, number=car.number, **repo.at)
            if pull["head"]["sha"] != car.head:
                raise _Stop(f"the head of {step} moved after /land, to {pull['head']['sha'][:7]}") from None
            if not pull["merged"]:
                raise _Stop(f"GitHub refused to merge {step}: {refusal}") from None
        await self._note(step, replace(car, merged=True))

    async def leave_queue(self) -> None:
        """A train that has stopped merges nothing more."""
        for step, car in (self.train.cars or {}).items():
            if car.queued_at is not None and self.train.state == "stopped":
                merging = await self.context.session.ask(
                    "merging", owner=self.train.owner, repo=car.repo, number=car.number
                )
                pull = merging and merging["pullRequest"]
                if pull and pull["state"] == "OPEN":
                    with suppress(Refused):
                        await self.office.github.graphql(DEQUEUE, {"id": pull["id"]})
                await self._note(step, replace(car, queued_at=None))


def _check_course(cars: dict[str, Car], progress: Progress) -> None:
    for name, step in progress.items():
        car, holder = cars.get(name), step.holder
        if failed := step.failed_deployment:
            raise _Stop(f"the deployment of {name} to {failed.environment} failed")
        if car is None or step.merged:
            continue
        if step.taken_back and car.merged and (holder is None or holder.number != car.number):
            raise _Stop(f"{name} was taken back after it merged")
        if holder is None or holder.number != car.number:
            raise _Stop(f"{car.repo}#{car.number} no longer holds {name}")
        if holder.head != car.head:
            raise _Stop(f"the head of {name} moved after /land, to {holder.head[:7]}")
