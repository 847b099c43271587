"""Which job runs for which kind of subject."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bot.clock import Clock
from bot.engine import Again, Handler, Job
from bot.gate.change import follow_change
from bot.gate.group import evaluate_group
from bot.gate.notices import heed
from bot.gate.office import Office, Services
from bot.gate.plans import follow_plans
from bot.gate.pull import evaluate_pull
from bot.gate.statuses import Superseded
from bot.gate.sweep import sweep
from bot.gate.train import run_train
from bot.gate.upkeep import keep_up, recover_deliveries
from bot.github.app import App
from bot.github.errors import InstallationGone, NotFound
from bot.settings import Settings
from bot.store import kinds
from bot.store.inbox import Delivery, Subject, Wake
from bot.store.store import Store

Work = Callable[[Office], Awaitable[Again | None]]

_WORK: dict[str, Work] = {
    kinds.PULL: evaluate_pull,
    kinds.GROUP: evaluate_group,
    kinds.PLANS: follow_plans,
    kinds.CHANGE: follow_change,
    kinds.TRAIN: run_train,
    kinds.SWEEP: sweep,
    kinds.APP: keep_up,
    kinds.DELIVERIES: recover_deliveries,
}


class Gate:
    def __init__(self, settings: Settings, app: App, store: Store, clock: Clock) -> None:
        self._services = Services(settings, app, store, clock)
        self.handlers: Mapping[str, Handler] = {
            kind: partial(self._run, work) for kind, work in _WORK.items()
        }

    async def start(self) -> None:
        await self._services.store.inbox.submit(Delivery("start", (Wake(Subject(0, kinds.APP, "")),)))

    async def _run(self, work: Work, job: Job) -> Again | None:
        services = self._services
        try:
            office = Office(services, job)
            await heed(office)
            return await work(office)
        except Superseded:
            # The wake that superseded it runs it at once; this keeps the notes for that run.
            return Again(services.clock() + 1, retry=True)
        except InstallationGone:
            if await self._is_deleted(job.subject.installation):
                await services.forget(job.subject.installation)
                return None
            # Suspended. Lifting that starts a sweep; this is for what only the job's notes know.
            return Again(services.clock() + 4 * services.settings.sweep_interval, retry=True)

    async def _is_deleted(self, installation: int) -> bool:
        try:
            await self._services.app.jwt.get("/app/installations/{id}", id=installation)
        except NotFound:
            return True
        return False
