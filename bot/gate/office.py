"""What every job works with: one installation's GitHub, records and memory."""

from typing import TypeVar

from msgspec import Struct

from bot.clock import Clock
from bot.engine import Job
from bot.gate.records import PullRecord
from bot.github.app import App
from bot.judge.commands import PinCommand
from bot.judge.snapshot import Push
from bot.plan.location import Location
from bot.read import topics
from bot.read.evidence import job_key
from bot.read.lag import Reached, Report, Updated, as_note, reports_in
from bot.read.memory import Memories
from bot.read.pull import Context
from bot.read.recorded import CommandLog, Recorded
from bot.read.repos import Repo
from bot.read.session import Ask, Session
from bot.settings import Settings
from bot.store import kinds
from bot.store.inbox import Delivery, Signal, Subject, Wake
from bot.store.records import Put
from bot.store.store import Store

T = TypeVar("T")


class Services:
    def __init__(self, settings: Settings, app: App, store: Store, clock: Clock) -> None:
        self.settings, self.app, self.store, self.clock = settings, app, store, clock
        self.location = Location.parse(settings.plans)
        self.memories = Memories(clock)

    async def forget(self, installation: int) -> None:
        self.memories.forget(installation)
        await self.store.records.forget(installation)


class Office(Recorded):
    """One run of one job. Nothing that it reaches belongs to another installation."""

    def __init__(self, services: Services, job: Job) -> None:
        self.services, self.job = services, job
        self.settings, self.clock = services.settings, services.clock
        self.installation = job.subject.installation
        self.github = services.app.installation(self.installation).at(job.priority)
        self.memory = services.memories.of(self.installation)
        self.reports = reports_in(job.notes)
        self._records = services.store.records

    def context(self, expected: tuple[Ask, ...] = ()) -> Context:
        session = Session(self.github, self.memory, self.clock())
        # After repeated failures the guesses are dropped, in case their weight is the cause.
        if self.job.attempt < 4:
            runs = (report.run_node for report in self.reports if isinstance(report, Reached))
            session.expect(expected)
            session.expect(
                Ask.of("steps", id=run) for run in runs if run and not self.memory.get(job_key(run))
            )
        return Context(session, self.services.location, self, self.settings.train)

    def updates_of(self, repo: int, number: int) -> list[Updated]:
        """What webhooks have said of a pull request since the last run, oldest first."""
        scope = topics.pull(repo, number)
        return sorted(
            (each for each in self.reports if isinstance(each, Updated) and each.scope == scope),
            key=lambda each: each.at,
        )

    async def get(self, kind: str, key: str, shape: type[T]) -> T | None:
        return await self._records.get(self.installation, kind, key, shape)

    async def all(self, kind: str, shape: type[T], *, tag: str | None = None) -> dict[str, T]:
        return {
            each.key: each.value for each in await self._records.list(self.installation, kind, shape, tag=tag)
        }

    def record(self, kind: str, key: str, value: Struct, tag: str = "") -> Put:
        return Put(self.installation, kind, key, value, tag, self.job.id)

    async def put(self, kind: str, key: str, value: Struct, tag: str = "") -> None:
        await self._records.put(self.record(kind, key, value, tag))

    async def delete(self, kind: str, key: str) -> None:
        await self._records.delete(self.installation, kind, key, self.job.id)

    def subject(self, kind: str, key: str = "") -> Subject:
        return Subject(self.installation, kind, key)

    def signal(self, topic: str, report: Report | None = None) -> Signal:
        return Signal(self.installation, topic, as_note(report) if report else None, self.job.subject)

    async def commit(self, *effects: Wake | Put | Signal | str) -> None:
        """All or none. A string is a topic to signal."""
        if effects:
            delivery = Delivery(
                self.job.deliveries[-1] if self.job.deliveries else "",
                tuple(each for each in effects if isinstance(each, Wake)),
                tuple(
                    self.signal(each) if isinstance(each, str) else each
                    for each in effects
                    if isinstance(each, Signal | str)
                ),
                tuple(each for each in effects if isinstance(each, Put)),
            )
            await self.services.store.inbox.submit(delivery)

    async def pushes(self, repo: int, ref: str) -> list[Push]:
        return list((await self.all(kinds.PUSH, Push, tag=kinds.key_in(repo, ref))).values())

    async def commands(self, repo: int, number: int) -> CommandLog | None:
        return await self.get(kinds.COMMANDS, kinds.key_in(repo, number), CommandLog)

    async def save_commands(self, repo: int, number: int, log: CommandLog) -> None:
        await self.put(kinds.COMMANDS, kinds.key_in(repo, number), log, str(repo) if log.pin else "")

    async def pins(self, repo: int) -> dict[int, PinCommand]:
        logs = await self.all(kinds.COMMANDS, CommandLog, tag=str(repo))
        return {int(kinds.split_key(key)[1]): log.pin for key, log in logs.items() if log.pin}

    async def first_seen(self, repo: int, number: int, head: str) -> float | None:
        record = await self.get(kinds.PULL, kinds.key_in(repo, number), PullRecord)
        return record.head_seen_at if record and record.head == head else None

    async def repository(self, repo: int) -> Repo | None:
        """As last heard of."""
        known = await self.get(kinds.REPOSITORY, str(repo), kinds.RepositoryRecord)
        return Repo(id=repo, owner=known.owner, name=known.name, private=known.private) if known else None

    async def list_repositories(self) -> dict[int, kinds.RepositoryRecord]:
        """Those that the installation covers and that can still change. Their names are recorded."""
        found = {
            each["id"]: kinds.RepositoryRecord(
                each["owner"]["login"].lower(), each["name"].lower(), each["private"]
            )
            async for each in self.github.pages("/installation/repositories", key="repositories")
            if not each["archived"]
        }
        known = await self.all(kinds.REPOSITORY, kinds.RepositoryRecord)
        renamed = {str(repo): name for repo, name in found.items() if known.get(str(repo)) != name}
        await self.commit(*(self.record(kinds.REPOSITORY, key, name) for key, name in renamed.items()))
        return found
