"""Two web processes and three workers on PostgreSQL. Starting them is slow, so scenes share a fleet."""

import asyncio
from contextlib import asynccontextmanager

import sqlalchemy as sa

from bot.store import kinds
from bot.store.tables import budgets
from tests.faults import audit
from tests.faults.audit import shown
from tests.faults.fleet import until
from tests.faults.storm import Size, brewing

ROLES = ("web", "web", "worker", "worker", "worker")
STATUS = "POST .*/statuses/"
LOST = "this job was given to another worker while it ran; its subject runs again"


class Scenes:
    """Each begins and ends with the pull request green, and nothing to do."""

    def __init__(self, rig, fleet):
        self.rig, self.fleet, self.world, self.faults = rig, fleet, rig.world, rig.sandbox.faults
        self.pull = rig.pull("api_pr")
        self.key = kinds.key_in(self.pull.repo.id, self.pull.number)

    def check(self, result):
        self.world.check(self.pull.repo, self.pull.head_sha, "unit", result=result)

    def written(self):
        return [it.description.partition(":")[0] for it in audit.statuses(self.pull.repo, self.pull.head_sha)]

    def runs(self, process):
        return len(process.logged("job ended", kind=kinds.PULL, key=self.key))

    async def rests_at(self, verdict):
        await until(lambda: shown(self.pull) == verdict, state=self.written)
        await self.fleet.settle()
        assert shown(self.pull) == verdict

    async def about_to_turn_green(self):
        self.check("in_progress")
        await self.rests_at("checks_pending")
        self.check("success")

    @asynccontextmanager
    async def caught_at(self, request):
        """Holds the next such request on its way to GitHub until the block ends. Yields its sender."""
        sender, released = asyncio.get_running_loop().create_future(), asyncio.Event()

        async def hold():
            sender.set_result(self.fleet.runner_of(kinds.PULL, self.key))
            await released.wait()

        self.faults.before(request, hold)
        try:
            yield await asyncio.wait_for(sender, 60)
        finally:
            released.set()

    async def resume(self, worker):
        lost = len(worker.logged(LOST, key=self.key))
        worker.resume()
        await until(lambda: len(worker.logged(LOST, key=self.key)) > lost)
        await self.fleet.settle()

    async def pause_between_the_last_check_and_the_write(self):
        await self.about_to_turn_green()
        self.faults.inject(401, STATUS)  # so that it stops for a token, with its checks behind it
        async with self.caught_at("POST .*/access_tokens") as worker:
            worker.pause()
            self.check("failure")
        await self.rests_at("checks_failed")
        before = self.written()
        await self.resume(worker)
        assert self.written() == before
        self.check("success")

    async def a_write_that_lands_late(self):
        webhooks = self.rig.sandbox.webhooks
        for echo in ("send", "drop"):
            await self.about_to_turn_green()
            async with self.caught_at(STATUS) as worker:
                worker.pause()
                self.check("failure")
                await self.rests_at("checks_failed")
                before, webhooks.mode = self.written(), echo
            # The late write's own webhook has it mended. Failing that, the worker does when it continues.
            mended = [*before, "merge_ready", "checks_failed"]
            await until(lambda: self.written() == (mended if echo == "send" else mended[:-1]))  # noqa: B023
            await self.resume(worker)
            assert self.written() == mended
        webhooks.mode = "send"
        self.check("success")

    async def pause_while_a_command_is_recorded(self):
        self.world.comment(self.pull, "/recheck", by="rita")
        async with self.caught_at("POST .*/reactions") as worker:
            worker.pause()
        wait = self.world.comment(self.pull, "/wait @cora 40h the release window", by="rita")
        await self.rests_at("waiting")
        self.world.delete_comment(wait, by="rita")
        await self.resume(worker)
        assert shown(self.pull) == "waiting"
        self.world.comment(self.pull, "/resume", by="rita")

    async def a_first_comment_that_lands_late(self):
        self.world.delete_comment(self.ours()[0], by="cora")
        async with self.caught_at("POST .*/comments$") as worker:
            worker.pause()
            await until(self.ours)
            await self.fleet.settle()
        await until(lambda: len(self.ours()) == 2)
        await self.resume(worker)
        [comment] = self.ours()
        assert audit.statuses(self.pull.repo, self.pull.head_sha)[-1].target_url.endswith(str(comment.id))

    def ours(self):
        return [it for it in self.pull.comments if it.author is self.rig.stage.app.bot]

    async def every_worker_says(self, verdict):
        """Has the pull request judged again until each worker has done it, and none may disagree."""
        await self.rests_at(verdict)
        before, runs = self.written(), {it: self.runs(it) for it in self.fleet.alive("worker")}
        for _ in range(200):
            if all(self.runs(worker) > count for worker, count in runs.items()):
                break
            self.world.edit_pull(self.pull, by="api-agent", body=f"{self.pull.body}.")
            await self.fleet.settle()
        else:
            raise AssertionError("a worker took no job")
        assert self.written() == before

    async def caches(self):
        world, repo = self.world, self.pull.repo
        await self.every_worker_says("merge_ready")

        # Every worker remembers the activity log, which now says that the reviewer pushed.
        push = next(it for it in repo.activity if it.after == self.pull.head_sha)
        push.actor = world.account("rita")
        world.comment(self.pull, "/recheck", by="rita")
        await self.every_worker_says("review_pending")

        world.review(self.pull, by="hugo")
        await self.every_worker_says("merge_ready")
        world.set_access("acme", "hugo", "none")
        await self.every_worker_says("review_pending")
        world.set_access("acme", "hugo", "write")

        plans, file = self.rig.repo("plans"), "changes/currency.yml"
        manifest = plans.git.read(plans.git.tip("main"), file)
        world.commit(plans, by="cora", write={file: manifest.replace(b"rev-7", b"rev-8")})
        await self.every_worker_says("stale_plan")
        world.commit(plans, by="cora", write={file: manifest})

    async def new_permissions(self):
        """A token keeps the permissions that it was minted with, so every worker needs a new one."""
        requests = self.rig.sandbox.requests
        start = len(requests)
        self.world.accept_permissions(self.rig.stage.installation)
        await self.every_worker_says("merge_ready")
        assert sum(it.kind == "token" for it in requests[start:]) >= len(self.fleet.alive("worker"))

    async def a_rate_limit(self):
        requests, pauses = (
            self.rig.sandbox.requests,
            sa.select(budgets.c.reset).where(budgets.c.name == "pause"),
        )
        self.faults.inject("secondary_limit", "POST /graphql")
        self.check("success")
        [(ends,)] = await until(lambda: self.fleet.query(pauses))
        await asyncio.sleep(1.5)  # for the processes to exchange budgets
        start, runs = len(requests), {it: self.runs(it) for it in self.fleet.alive("worker")}
        while self.rig.clock() < ends and sum(self.runs(it) > count for it, count in runs.items()) < 2:
            self.check("success")
            await asyncio.sleep(0.1)
        await until(lambda: requests[start:])
        assert requests[start].at >= ends

    async def kill_9(self):
        self.check("failure")
        async with self.caught_at("POST /graphql") as worker:
            worker.kill_9()
        await self.rests_at("checks_failed")
        self.check("success")

    async def sigterm(self):
        self.check("failure")
        async with self.caught_at("POST /graphql") as worker:
            runs = self.runs(worker)
            worker.terminate()
            await until(lambda: worker.logged("draining"))
        assert await worker.ended() == 0
        assert (shown(self.pull), self.runs(worker)) == ("checks_failed", runs + 1)
        self.check("success")


async def play(begin, postgres_url, *scenes):
    rig, fleet = await begin(
        "_ready.yml", postgres_url, HEADBOUND_WORKER_TIMEOUT="2", HEADBOUND_SWEEP_INTERVAL="86400"
    )
    await fleet.start(*ROLES)
    stage = Scenes(rig, fleet)
    await stage.rests_at("merge_ready")
    for scene in scenes:
        await scene(stage)
        await stage.rests_at("merge_ready")


async def test_workers_agree_and_one_that_is_paused_killed_or_stopped_does_no_harm(postgres_url, begin):
    await play(
        begin,
        postgres_url,
        Scenes.caches,
        Scenes.new_permissions,
        Scenes.pause_between_the_last_check_and_the_write,
        Scenes.a_write_that_lands_late,
        Scenes.pause_while_a_command_is_recorded,
        Scenes.a_first_comment_that_lands_late,
        Scenes.a_rate_limit,
        Scenes.kill_9,
        Scenes.sigterm,
    )


async def test_a_rolling_restart_under_load_strands_nothing(postgres_url, tmp_path):
    async with brewing(Size(pulls=12, organisations=1, pace=20), 2, postgres_url, tmp_path) as storm:
        fleet, traffic = storm.fleet, storm.traffic
        fleet.blind_the_sweep()

        async def replace(processes):
            for old in processes:
                fleet.balanced = [it for it in fleet.balanced if it is not old]
                old.terminate()
                await fleet.start(old.role)
                assert await old.ended() == 0

        rolling = asyncio.create_task(replace(await fleet.start(*ROLES)))
        for _ in traffic.tasks:
            traffic.open_one()
        while not rolling.done():
            traffic.act()
            await asyncio.sleep(0.05)
        await rolling
        await storm.rig.sandbox.webhooks.flush()
        fleet.resend_unacknowledged()
        await fleet.settle()
        assert not any((await storm.faults()).values()), await storm.faults()
        assert not fleet.logged("took back jobs from a worker that stopped answering")
