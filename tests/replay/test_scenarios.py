"""Every scenario in tests/scenarios, against the real server."""

import pytest

from bot.replay.rig import Rig
from bot.replay.scenario import read_file
from tests.replay.support import SCENARIOS

CASES = [
    pytest.param(scenario, id=f"{path.stem}-{scenario.name.replace(' ', '_')}")
    for path in sorted(SCENARIOS.glob("[!_]*.yml"))
    for scenario in read_file(path)
]


@pytest.mark.parametrize("scenario", CASES)
async def test_scenario(scenario, database_url):
    async with Rig(scenario, database_url=database_url) as rig:
        assert await rig.play(scenario), "a scenario must expect something"
