"""The fault test at a small size. `python -m tests.faults.storm` runs it in full."""

import dataclasses

from bot.render.comment import MARKER
from tests.faults import audit
from tests.faults.storm import Size, brewing

SMALL = Size(pulls=8, organisations=1, events=160, kills=2, seconds=4, pace=20, patience=90)


async def found(storm):
    return {assertion: faults for assertion, faults in (await storm.faults()).items() if faults}


async def test_the_gate_holds_and_the_audit_would_have_noticed_otherwise(database_url, tmp_path):
    async with brewing(SMALL, 1, database_url, tmp_path) as storm:
        await storm.without_the_sweep()
        assert await found(storm) == {}
        await storm.with_dropped_webhooks()
        assert await found(storm) == {}
        figures = storm.figures()
        assert (figures["pull requests"], figures["kills"]) == (SMALL.pulls, SMALL.kills)
        assert figures["greens"] and figures["failed calls"] and figures["deliveries"]["traced by id"]

        for process in storm.fleet.alive():
            process.kill_9()
        world, bot, webhooks = storm.rig.world, storm.rig.stage.app.bot, storm.rig.sandbox.webhooks
        task = next(task for task in storm.traffic.tasks if task.step and task.pull.state == "open")
        pull, webhooks.mode = task.pull, "hold"

        storm.traffic.push(task)
        storm.traffic.history.update([pull])
        assert (await found(storm)).keys() == {"oracle", "fresh judgement"}, "a head with no status"

        world.set_status(pull.repo, pull.head_sha, "headbound", by=bot, description="merge_ready: forged")
        assert len(audit.unearned_greens(storm.traffic.history)) == 1

        world.delete_comment(world.comment(pull, f"{MARKER}\nAgain", by=bot), by=bot)
        assert len(audit.second_comments(storm.traffic.history)) == 1

        # A push and its pull request's event, answered by something that stored neither.
        webhooks.log += [dataclasses.replace(it, status_code=202) for it in webhooks.held]
        assert len((await found(storm))["lost deliveries"]) == 2
