from contextlib import AsyncExitStack

import pytest

from tests.faults.fleet import Fleet
from tests.faults.hasty import RunningClock
from tests.replay.support import story


@pytest.fixture
async def begin(tmp_path):
    """`await begin("_ready.yml", url)` plays that file, and gives the rig and a fleet with no process yet.

    Name it after the database fixture, so that the processes end before their database does.
    """
    async with AsyncExitStack() as stack:

        async def start(name, database_url, *, events="[]", train=False, **variables):
            options = {"clock": RunningClock(), "database_url": database_url, "settings": {"train": train}}
            rig = await stack.enter_async_context(story(name, serve=False, **options))
            await rig.play(events)
            fleet = stack.enter_context(Fleet(rig, tmp_path, pace=10, **variables))
            return rig, fleet

        yield start
