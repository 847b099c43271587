"""Reads one pull request, and all that its verdict depends on, into a snapshot."""

from msgspec.structs import replace

from bot.clock import from_iso
from bot.judge.claims import choose_step, steps_of_pull
from bot.judge.snapshot import Diff, Plan, Pull, Review, Snapshot
from bot.plan.pin import BadPin, NoChange, Pin
from bot.read import topics
from bot.read.change import ChangeReader
from bot.read.claims import Claim, claim_from, fetch_claim, pull_ref, remember
from bot.read.comments import read_comments
from bot.read.demands import read_pinned, read_unpinned
from bot.read.evidence import read_checks
from bot.read.history import ahead_of
from bot.read.people import can_write
from bot.read.plans import Plans, read_pin, read_plans
from bot.read.pulse import pulse_of
from bot.read.reading import Context, Reading, with_new_commands
from bot.read.recorded import CommandLog
from bot.read.repos import Repo, read_repo, repo_from
from bot.read.session import Ask, Incomplete, Node, Session, both, every, login_of

__all__ = ["Context", "Reading", "read_pull"]

WATCHED_COMMITS = 20  # of an unpinned pull request's own, for one that it is stacked on being merged


def pull_ask(owner: str, repo: str, number: int) -> Ask:
    return Ask.of("pull", owner=owner, repo=repo, number=number, head=pull_ref(number))


async def read_pull(
    context: Context, owner: str, name: str, number: int, *, all_comments: bool = False
) -> Reading | None:
    """None where there is no such pull request. Raises GitHubError where it cannot be read whole."""
    session = context.session
    session.expect([Ask.of("default_tip", owner=context.location.owner or owner, repo=context.location.repo)])
    found = await session.answer(pull_ask(owner, name, number))
    if found is None or found["it"] is None:
        return None
    repo, node = repo_from(found), found["it"]
    session.topics.update((topics.repository(repo.id), topics.head(repo.id, node["headRefOid"])))
    session.seen.pull(topics.pull(repo.id, number), node["headRefOid"], from_iso(node["updatedAt"]))

    log_before = await context.recorded.commands(repo.id, number)
    log = log_before or CommandLog()
    last_commit = next((each["commit"] for each in node["commits"]["nodes"]), None)
    (plans, comments), checks = await both(
        both(
            read_plans(session, context.location, repo.owner),
            read_comments(session, repo, node, 0 if all_comments else log.floor),
        ),
        read_checks(session, repo, node["headRefOid"], last_commit),
    )
    pull = await _pull(session, repo, node, plans)
    reading = Reading(
        repo=repo,
        node=node,
        plans=plans,
        pull=pull,
        checks=checks,
        comments=comments,
        log_before=log_before,
        log=log,
    )
    return await (_read_open if node["state"] == "OPEN" else _read_ended)(context, reading)


async def _pull(session: Session, repo: Repo, node: Node, plans: Plans | None) -> Pull:
    author = login_of(node["author"])
    return Pull(
        owner=repo.owner,
        repo=repo.name,
        aliases=await _aliases(session, repo, plans.plan) if plans else frozenset(),
        number=node["number"],
        url=node["url"],
        title=node["title"],
        public=not repo.private,
        author=author,
        outsider=node["isCrossRepository"] and not await can_write(session, repo, author),
        draft=node["isDraft"],
        body=node["body"],
        created_at=from_iso(node["createdAt"]),
        head=node["headRefOid"],
        branch=node["headRefName"],
        target=node["baseRefName"],
        default_branch=repo.default_branch,
        retargeted_at=max((from_iso(event["createdAt"]) for event in node["retargets"]["nodes"]), default=0),
    )


async def _aliases(session: Session, repo: Repo, plan: Plan) -> frozenset[str]:
    """The names in the plan that GitHub redirects here. One known to lead elsewhere is not asked again."""
    unsure = sorted(
        name
        for name in plan.open_changes.keys() - {repo.name}
        if session.memory.get(("id", repo.owner, name)) in (None, repo.id)
    )
    found = dict(
        zip(unsure, await every(read_repo(session, repo.owner, name) for name in unsure), strict=True)
    )
    for name, each in found.items():
        if each:
            session.memory.put(("id", repo.owner, name), each.id)
    return frozenset(name for name, each in found.items() if each and each.id == repo.id)


async def _read_ended(context: Context, reading: Reading) -> Reading:
    """A merged pull request is still a place from which to start or stop the train."""
    if reading.node["state"] != "MERGED" or reading.plan is None:
        return reading
    repo, known = reading.repo, reading.plan.manifests
    claim = await fetch_claim(context.session, repo, reading.pull.number, True, known, reading.log.pin)
    if claim:
        remember(context.session, repo, claim)
    manifest = known.get(claim.pin.change) if claim and claim.pin else None
    if manifest is None:
        return replace(reading, claim=claim)
    return replace(
        reading,
        claim=claim,
        log=await with_new_commands(context, reading, (manifest.coordinator,), manifest, True),
    )


async def _read_open(context: Context, reading: Reading) -> Reading:
    session, repo, node, pull, plans = (
        context.session,
        reading.repo,
        reading.node,
        reading.pull,
        reading.plans,
    )
    if node["baseRef"] is None:
        raise Incomplete(f"the target branch {pull.target} cannot be read")
    ahead, reviews = await both(
        ahead_of(session, repo, node["baseRef"], pull.head),
        session.nodes("reviews", node["reviews"], number=pull.number, **repo.at),
    )
    session.seen.commit(topics.branch(repo.id, pull.target), ahead.tip)
    session.seen.items(
        topics.reviews(repo.id, pull.number),
        ((each["fullDatabaseId"], each["state"] == "DISMISSED") for each in reviews),
    )
    session.topics.add(topics.rewrite(repo.id, pull.target))
    session.topics.update(topics.head(repo.id, commit.sha) for commit in ahead.commits[-WATCHED_COMMITS:])

    known = plans.plan.manifests if plans else {}
    claim = await claim_from(session, repo, node, ahead.commits, known, reading.log.pin, reading.comments)
    remember(session, repo, claim)
    trailer = await _deciding_trailer(context, reading, claim)
    snapshot = Snapshot(
        now=session.now,
        pull=pull,
        diff=Diff(tip=ahead.tip, merge_base="", behind=ahead.behind, commits=ahead.commits),
        pin=trailer or claim.commanded,
        pinned_at=claim.command.at if claim.command and not trailer else 0,
        reviews=tuple(_review(each) for each in reviews if each["submittedAt"]),
    )
    pulse = pulse_of(node, reviews, reading.checks.contexts, reading.checks.suites)
    reading = replace(reading, claim=claim, snapshot=snapshot, pulse=pulse)
    if plans is None:
        return reading
    if isinstance(snapshot.pin, Pin):
        return await read_pinned(context, reading, plans, snapshot, snapshot.pin, ahead)
    return await read_unpinned(context, reading, plans, snapshot, ahead)


def _review(node: Node) -> Review:
    return Review(
        id=int(node["fullDatabaseId"]),
        by=login_of(node["author"]),
        state=node["state"].lower(),
        commit=node["commit"]["oid"] if node["commit"] else None,
        at=from_iso(node["submittedAt"]),
        writer=node["authorCanPushToRepository"],
        url=node["url"],
    )


async def _deciding_trailer(
    context: Context, reading: Reading, claim: Claim
) -> Pin | NoChange | BadPin | None:
    """The newest, leaving out a merged step's pin in a backport to another branch."""
    plans, pull = reading.plans, reading.pull
    for pin in claim.trailers:
        if plans is None or not isinstance(pin, Pin):
            return pin
        manifest = (await read_pin(context.session, plans, pin)).manifest
        step = manifest and choose_step(steps_of_pull(manifest, pull), pin)
        if not manifest or not step or (step.branch or pull.default_branch) == pull.target:
            return pin
        facts = await ChangeReader(context.session, context.recorded, plans, manifest).pulls([step.repo])
        if step.name not in facts.steps or not facts.steps[step.name].merges:
            return pin
    return None
