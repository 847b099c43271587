from contextlib import AsyncExitStack

import pytest

from tests.replay.support import story


@pytest.fixture
async def begin(database_url):
    """`await begin("_ready.yml")` gives a rig that has played that file."""
    async with AsyncExitStack() as stack:

        async def start(name, **options):
            return await stack.enter_async_context(story(name, database_url=database_url, **options))

        yield start
