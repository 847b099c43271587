import pytest

from bot.sandbox.errors import Refusal


@pytest.fixture
async def queue(hub):
    """Two queued pull requests, and the queue's settings."""
    ruleset = hub.world.require_checks(hub.repo, "gate", queue=True)
    entries = [hub.world.enqueue(pull, by="cora") for pull in (hub.pull, hub.open("second"))]
    return *entries, ruleset["rules"][1]["parameters"]


def report(hub, entry, state="success"):
    hub.world.set_status(hub.repo, entry.head_sha, "gate", state)


async def destroyed(hub):
    return [payload["reason"] for kind, payload in await hub.events() if kind == "merge_group.destroyed"]


async def test_the_head_must_pass_to_enter_and_there_is_no_way_round(hub):
    hub.world.require_checks(hub.repo, "gate", queue=True)
    with pytest.raises(Refusal, match='"gate" is expected'):
        hub.world.enqueue(hub.pull, by="rita", enforce=True)
    hub.world.set_status(hub.repo, hub.head, "gate")
    assert "merge queue" in (await hub.call("PUT", "~/pulls/1/merge", token=hub.admin)).body["message"]
    hub.world.enqueue(hub.pull, by="rita", enforce=True)
    assert hub.pull.state == "open"


async def test_groups_are_a_chain_that_names_no_pull_request(hub, queue):
    first, second, _ = queue
    group = (await hub.payload("merge_group.checks_requested"))["merge_group"]
    assert (group["base_sha"], group["head_sha"]) == (first.head_sha, second.head_sha)
    assert group["head_ref"] == f"refs/heads/gh-readonly-queue/main/pr-2-{first.head_sha}"
    assert group.keys() == {"head_sha", "head_ref", "base_sha", "base_ref", "head_commit"}
    assert await hub.get(f"~/commits/{second.head_sha}/pulls") == []


async def test_allgreen_waits_for_every_group(hub, queue):
    first, second, _ = queue
    report(hub, second)
    assert hub.repo.git.tip("main") == hub.base
    report(hub, first)
    assert hub.repo.git.tip("main") == second.head_sha == second.pull.merge_commit_sha
    assert await destroyed(hub) == ["merged", "merged"]
    assert not any("gh-readonly-queue" in branch for branch in hub.repo.git.branches)


async def test_headgreen_merges_a_failed_group_under_a_green_one(hub, queue):
    first, second, settings = queue
    settings["grouping_strategy"] = "HEADGREEN"
    report(hub, first, "failure")
    report(hub, second)
    assert first.pull.merged_at and second.pull.merged_at


@pytest.mark.parametrize("cause", ["failure", "push", "by hand"])
async def test_the_groups_behind_one_that_leaves_are_built_again(hub, queue, cause):
    first, second, _ = queue
    report(hub, second)
    {
        "failure": lambda: report(hub, first, "failure"),
        "push": hub.commit,
        "by hand": lambda: hub.world.dequeue(hub.pull, by="cora"),
    }[cause]()
    assert await destroyed(hub) == ["dequeued", "invalidated"]
    assert (hub.repo.queues["main"], second.base_sha) == ([second], hub.base)
    assert hub.repo.git.read(second.head_sha, "src/a.py") == b"A = 1\n"


async def test_a_push_to_the_target_invalidates_every_group(hub, queue):
    tip = hub.commit({"other": "x"}, "main")
    assert await destroyed(hub) == ["invalidated", "invalidated"]
    assert queue[0].base_sha == tip


async def test_silence_times_out(hub, queue):
    hub.clock.advance(3600)
    await hub.get("~")
    assert (await hub.payload("pull_request.dequeued"))["reason"] == "CI_TIMEOUT"
    assert hub.repo.queues["main"] == []
