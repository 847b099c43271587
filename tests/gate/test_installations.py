"""Several installations share nothing, and one that leaves is forgotten."""

from bot.gate.records import PullRecord
from bot.read.memory import CAPACITY, CAPACITY_OF_ALL, Memories
from bot.store import kinds
from tests.gate.support import at_once, verdict


def second_owner(rig, pin):
    """Another organisation with a repository of the same name, whose pull request pins ours."""
    world = rig.world
    globex = world.add_org("globex")
    world.add_user("gil", globex, "admin")
    installation = world.install(rig.stage.app, globex)
    api = world.create_repo("globex/api")
    world.commit(api, "main", by="gil", write={"README.md": "x"})
    world.commit(api, "work", by="gil", trailers={"Change": f"currency@{pin}"})
    return installation, api


async def test_one_owner_cannot_use_anothers_plan_even_when_it_is_cached(begin):
    rig = await begin("_ready.yml", settings={"plans": "acme/plans"})
    async with at_once(rig):
        _, api = second_owner(rig, rig.sha("plan1"))
        pull = rig.world.open_pull(api, "work", by="gil")
    assert verdict(rig, pull) == "invalid_plan"
    assert "src/invoice" not in "".join(comment.body for comment in pull.comments)
    assert rig.seen("api_pr").verdict == "merge_ready"


async def test_a_transferred_repository_is_judged_by_its_new_owners_plan(begin):
    rig = await begin("_both.yml")
    async with at_once(rig):
        second_owner(rig, rig.sha("plan1"))
    async with at_once(rig):
        rig.world.transfer_repo(rig.repo("web"), "globex")
    assert rig.seen("web_pr").verdict == "invalid_plan"
    assert len(rig.seen("web_pr").comments) == 1
    assert rig.seen("api_pr").verdict == "invalid_plan"


async def test_a_name_that_passes_to_another_repository_does_not_confuse_them(begin):
    rig = await begin("_ready.yml")
    world = rig.world
    rig.sandbox.webhooks.mode = "drop"
    world.rename_repo(rig.repo("api"), "api-old")
    world.commit(world.create_repo("acme/api"), "main", by="cora", write={"README.md": "new"})
    rig.sandbox.webhooks.mode = "send"
    await rig.play("[check: {at: a1, name: unit}, expect: {pr: api_pr, verdict: invalid_plan, comments: 1}]")


async def test_an_installation_that_is_deleted_leaves_no_records(begin):
    rig = await begin("_ready.yml")
    records = rig.server.store.records
    assert await records.list(None, kinds.PULL, PullRecord)
    async with at_once(rig):
        rig.world.uninstall(rig.stage.installation)
    assert not await records.list(None, kinds.PULL, PullRecord)


def test_many_installations_together_remember_no_more_than_the_limit():
    memories, size = Memories(lambda: 0.0), CAPACITY // 4
    for installation in range(1000):
        memories.of(installation).put("diff", f"of {installation}", size)
        assert memories.of(installation).get("diff") == f"of {installation}"
        assert memories.of(0).get("diff") == "of 0"
    kept = sum(memories.of(installation).get("diff") is not None for installation in range(1000))
    assert CAPACITY_OF_ALL - 2 * size < kept * size <= CAPACITY_OF_ALL
