"""Ways to watch what the gate asks of the sandbox."""

from contextlib import asynccontextmanager

from msgspec import Struct

STATUS = "POST .*/statuses/"
GRAPHQL = "POST /graphql"


class Cost(Struct):
    reads: int = 0
    writes: int = 0


@asynccontextmanager
async def at_once(rig):
    """All that happens inside is delivered before the bot starts. Yields what the bot then spent."""
    cost, start = Cost(), len(rig.sandbox.requests)
    rig.clock.advance(1)
    async with rig.server.paused():
        yield cost
        await rig.sandbox.webhooks.flush()
    await rig.settle()
    kinds = [each.kind for each in rig.sandbox.requests[start:]]
    cost.reads, cost.writes = kinds.count("read"), kinds.count("write")


async def spend(rig, events):
    start = len(rig.sandbox.requests)
    await rig.play(events)
    kinds = [each.kind for each in rig.sandbox.requests[start:]]
    return Cost(kinds.count("read"), kinds.count("write"))


async def wait(rig, seconds, steps=1):
    for _ in range(steps):
        rig.clock.advance(seconds)
        await rig.settle()


def written(rig, sha):
    """The verdicts that reached a commit, oldest first."""
    return [
        each.body["description"].partition(":")[0]
        for each in rig.sandbox.requests
        if each.path.endswith(f"/statuses/{sha}")
        and each.method == "POST"
        and each.fault in (None, "lost_reply")
    ]


def verdict(rig, pull):
    return (written(rig, pull.head_sha) or [None])[-1]


def many_steps(rig, count, repo="api"):
    """A change with independent steps, each with an open pull request. Returns those and the trailers."""
    world, steps = rig.world, [f"{repo}-part-{n}" for n in range(count)]
    manifest = (
        f"change_id: wide-{repo}\ncontract_revision: r1\ncoordinator: leads\n"
        f"repositories: [{{name: {repo}, base: '{rig.repo(repo).git.tip('main')}', checks: [build, unit, e2e]}}]\n"
        "sequence:\n" + "".join(f"  - {{name: {step}, owns: [parts/{step}], after: []}}\n" for step in steps)
    )
    plan = world.commit(rig.repo("plans"), "main", by="cora", write={f"changes/wide-{repo}.yml": manifest})
    pulls = []
    for step in steps:
        trailers = {"Change": f"wide-{repo}@{plan}", "Step": step}
        world.commit(rig.repo(repo), step, by="api-agent", write={f"parts/{step}": "1"}, trailers=trailers)
        pulls.append(world.open_pull(rig.repo(repo), step, by="api-agent"))
    return pulls


def make_ready(rig, pulls):
    rig.clock.advance(1)
    for pull in pulls:
        rig.world.check(pull.repo, pull.head_sha, ["build", "unit", "e2e"])
        rig.world.review(pull, by="rita")
