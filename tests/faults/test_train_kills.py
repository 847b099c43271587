"""A train in a real process that is killed, or whose database is moved, on the way."""

import asyncio
import sys

from tests.faults.audit import shown
from tests.faults.fleet import ROOT, until

MERGE = "PUT .*/merge$"
THREE_STEPS = """
- commit: {repo: jobs, as: jobs0, write: {README.md: jobs}}
- commit:
    repo: plans
    as: plan2
    write:
      changes/three.yml: |
        change_id: three
        contract_revision: r1
        coordinator: leads
        repositories:
          - {name: api, base: '$api0', owns: [three]}
          - {name: web, base: '$web0', owns: [three]}
          - {name: jobs, base: '$jobs0', owns: [three]}
        sequence: [api-part, web-part, jobs-part]
""" + "".join(
    f"""
- commit: {{repo: {repo}, branch: work, by: api-agent, write: {{three: x}}, trailers: {{Change: three@$plan2}}}}
- open: {{repo: {repo}, branch: work, as: {repo}_pr, by: api-agent}}
- check: {{at: {repo}_pr, name: unit}}
- review: {{pr: {repo}_pr, by: rita}}
"""
    for repo in ("jobs", "web", "api")
)


def merges(rig):
    """Every request to merge, with the status of its answer."""
    return [
        (it.path.split("/")[3], it.body["sha"], it.status)
        for it in rig.sandbox.requests
        if it.method == "PUT"
    ]


def assert_landed_once_in_order(rig):
    pulls = [rig.pull(f"{repo}_pr") for repo in ("api", "web", "jobs")]
    assert merges(rig) == [(pull.repo.name, pull.head_sha, 200) for pull in pulls]
    assert [shown(pull) for pull in pulls] == ["merge_ready"] * 3


def arrived(fleet):
    train = fleet.record("train", "three")
    return train and train["state"] == "arrived"


async def test_a_train_survives_kill_9_before_a_merges_record_and_between_two_merges(database_url, begin):
    rig, fleet = await begin("_world.yml", database_url, events=THREE_STEPS, train=True)
    faults = rig.sandbox.faults

    [first] = await fleet.start("all")
    faults.after(MERGE, first.kill_9)  # GitHub has merged, and the reply never arrives
    rig.world.comment(rig.pull("jobs_pr"), "/land", by="cora")
    await first.ended()
    assert len(merges(rig)) == 1
    assert not fleet.record("train", "three")["cars"]["api-part"]["merged"]

    def second_merge_is_on_record(_request):
        return fleet.record("train", "three")["cars"]["web-part"]["merged"]

    faults.before(second_merge_is_on_record, lambda: fleet.processes[1].kill_9())
    fleet.launch("all")
    await fleet.processes[1].ended()
    assert len(merges(rig)) == 2

    await fleet.start("all")
    await until(lambda: arrived(fleet))
    assert_landed_once_in_order(rig)
    assert fleet.errors() == []


async def test_commands_and_a_running_train_move_from_sqlite_to_postgres(postgres_url, begin, tmp_path):
    rig, fleet = await begin("_world.yml", f"sqlite:///{tmp_path}/old.sqlite", events=THREE_STEPS, train=True)
    world, web = rig.world, rig.pull("web_pr")

    async def copy():
        command = (sys.executable, "-m", "bot", "database", "copy", postgres_url)
        return await (await asyncio.create_subprocess_exec(*command, env=fleet.environment, cwd=ROOT)).wait()

    [old] = await fleet.start("all")
    wait = world.comment(web, "/wait @cora 40h the release window", by="rita")
    await until(lambda: shown(web) == "waiting")
    land = world.comment(web, "/land", by="cora")
    await until(lambda: merges(rig) and land.reactions)
    for command in (wait, land):  # so that only the database knows of them
        world.delete_comment(command, by="cora")
    assert await copy() == 2, "it copied a database that is in use"
    old.terminate()
    assert await old.ended() == 0
    assert await copy() == 0

    fleet.move_to(postgres_url)
    await fleet.start("web", "worker")
    recheck = world.comment(web, "/recheck", by="rita")
    await until(lambda: recheck.reactions)
    assert (shown(web), len(merges(rig))) == ("waiting", 1)
    world.comment(web, "/resume", by="rita")
    await until(lambda: arrived(fleet))
    assert_landed_once_in_order(rig)
    assert fleet.errors() == []
