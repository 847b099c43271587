"""The App's own jobs: start the sweeps, recover failed deliveries, and prune old records."""

from contextlib import suppress

from bot.clock import from_iso
from bot.engine import Again
from bot.gate.office import Office
from bot.gate.records import DeliveriesRecord, SweepRecord
from bot.github.errors import NotFound, Refused
from bot.read.memory import IDLE_MEMORY
from bot.store import kinds
from bot.store.inbox import Subject, Wake

DAY = 86400
# Each can be read again from GitHub, except a dispatch, which is repeated at worst.
KEEP = {
    kinds.PUSH: 30 * DAY,
    kinds.STATUS: 30 * DAY,
    kinds.GROUP: 7 * DAY,
    kinds.DISPATCH: 90 * DAY,
    kinds.NOTICE: 2 * IDLE_MEMORY,
}
REDELIVERY_WINDOW = 3 * DAY
MOST_DELIVERIES = 5000  # looked at in one round; the sweep covers what lies beyond
_HOPELESS = (400, 413)


async def keep_up(office: Office) -> Again:
    services, now = office.services, office.clock()
    await services.app.login()  # so that no verdict waits for it
    listed = {each["id"]: each["suspended_at"] async for each in services.app.jwt.pages("/app/installations")}
    swept = await services.store.records.list(None, kinds.SWEEP, SweepRecord)
    await office.commit(
        *(
            Wake(Subject(each, kinds.SWEEP, ""), priority="background")
            for each, suspended in listed.items()
            if not suspended
        ),
        *(
            Wake(Subject(each.installation, kinds.SWEEP, ""), priority="background")
            for each in swept
            if each.installation not in listed
        ),
        Wake(office.subject(kinds.DELIVERIES), priority="background"),
    )
    for kind, seconds in KEEP.items():
        await services.store.records.prune(kind, now - seconds)
    await services.store.ledger.prune(now - office.settings.ledger_retention_days * DAY)
    return Again(now + office.settings.sweep_interval)


async def recover_deliveries(office: Office) -> None:
    """GitHub never retries a failed delivery by itself."""
    github, began_at = office.services.app.jwt.at("background"), office.clock()
    last = await office.get(kinds.DELIVERIES, "", DeliveriesRecord) or DeliveriesRecord()
    # A delivery is listed only once it has ended, which can take half a minute.
    since = max(last.checked_through - 60, began_at - REDELIVERY_WINDOW)
    failed: dict[str, int] = {}
    settled: set[str] = set()
    seen = 0
    async for each in github.pages("/app/hook/deliveries"):
        if from_iso(each["delivered_at"]) < since or (seen := seen + 1) > MOST_DELIVERIES:
            break
        if 200 <= each["status_code"] < 300 or each["status_code"] in _HOPELESS:
            settled.add(each["guid"])
        else:
            failed.setdefault(each["guid"], each["id"])
    for guid, delivery in reversed(failed.items()):
        if guid not in settled:
            with suppress(NotFound, Refused):  # it has left the window
                await github.post("/app/hook/deliveries/{id}/attempts", repeatable=True, id=delivery)
    await office.put(kinds.DELIVERIES, "", DeliveriesRecord(began_at))
