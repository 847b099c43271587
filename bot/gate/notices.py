"""Tells every process what it must no longer trust in its own memory."""

from msgspec import Struct

from bot.gate.office import Office
from bot.read.claims import claims_key
from bot.read.listing import listing_key
from bot.read.pushes import log_key
from bot.read.repos import Repo
from bot.store import kinds


class Notice(Struct, frozen=True):
    run: str  # that gave it, which tells it from an earlier one about the same thing
    repo: int | None = None  # None: it is about the installation's token
    number: int = 0


async def distrust_pull(office: Office, repo: Repo, number: int) -> None:
    await _give(office, kinds.key_in(repo.id, number), Notice(office.job.id, repo.id, number))


async def distrust_token(office: Office) -> None:
    await _give(office, "token", Notice(office.job.id))


async def _give(office: Office, key: str, notice: Notice) -> None:
    await office.put(kinds.NOTICE, key, notice)
    await heed(office)


async def heed(office: Office) -> None:
    """Before each job. A notice outlives the memory of a process that runs none for the installation."""
    for key, notice in (await office.all(kinds.NOTICE, Notice)).items():
        if office.memory.get(("heeded", key)) == notice.run:
            continue
        office.memory.put(("heeded", key), notice.run)
        if notice.repo is None:
            office.services.app.forget_token(office.installation)
        else:
            repo = Repo(id=notice.repo, owner="", name="")
            for stale in (listing_key(repo), claims_key(repo), log_key(repo, notice.number)):
                office.memory.drop(stale)
