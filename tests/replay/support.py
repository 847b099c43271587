"""A rig that has already played one of the files in tests/scenarios."""

from contextlib import asynccontextmanager
from pathlib import Path

from bot.replay.rig import Rig
from bot.replay.scenario import read_file

SCENARIOS = Path(__file__).parent.parent / "scenarios"


@asynccontextmanager
async def story(name="_world.yml", **options):
    """`options` are the Rig's: settings, database_url, clock, serve."""
    [scenario] = read_file(SCENARIOS / name)
    async with Rig(scenario, folder=SCENARIOS, **options) as rig:
        await rig.play(scenario)
        yield rig
