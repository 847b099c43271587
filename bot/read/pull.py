"""Reads one pull request, and all that its verdict depends on, into a snapshot."""

from msgspec import Struct
from msgspec.structs import replace

from bot.clock import from_iso
from bot.judge.claims import choose_step, steps_of_pull
from bot.judge.command_rights import Standing
from bot.judge.commands import ApproveScope
from bot.judge.findings import ADMINISTRATORS
from bot.judge.proposal import consents, role_gates
from bot.judge.scope import absent_names, plan_files
from bot.judge.snapshot import Diff, Pinned, Plan, Proposal, Pull, Review, Snapshot
from bot.judge.unpinned import changes_here, planners, possible_claims, scope_approvers
from bot.plan.location import Location
from bot.plan.model import Manifest, Step
from bot.plan.pin import BadPin, NoChange, Pin
from bot.read import topics
from bot.read.change import ChangeReader
from bot.read.claims import Claim, claim_from, fetch_claim, pull_ref, remember
from bot.read.comments import Comment, admit_commands, read_comments
from bot.read.diffs import changes
from bot.read.evidence import Checks, Wanted, read_checks, read_evidence
from bot.read.history import Ahead, ahead_of
from bot.read.people import can_write, read_groups
from bot.read.plans import Plans, read_pin, read_plans
from bot.read.proposal import read_proposal
from bot.read.pulse import Pulse, pulse_of
from bot.read.pushes import mark_updates, read_pushes
from bot.read.recorded import CommandLog, Recorded
from bot.read.repos import Repo, read_repo, repo_from
from bot.read.session import Ask, Incomplete, Node, Session, both, digest, every, login_of
from bot.read.step import read_step, wanted_by

WATCHED_COMMITS = 20  # of a pull request's own, for another pull request coming to have one as its head


class Context(Struct, frozen=True):
    """How one session reads pull requests."""

    session: Session
    location: Location = Location()
    recorded: Recorded = Recorded()
    train_enabled: bool = False


class Reading(Struct, frozen=True, kw_only=True):
    repo: Repo
    node: Node
    plans: Plans | None
    pull: Pull
    checks: Checks  # on the head
    claim: Claim | None = None  # None once closed unmerged
    comments: list[Comment]
    log_before: CommandLog | None  # as it was recorded
    log: CommandLog
    snapshot: Snapshot | None = None  # None unless it is open
    wanted: Wanted = Wanted(frozenset())
    pulse: Pulse | None = None

    @property
    def plan(self) -> Plan | None:
        return self.plans.plan if self.plans else None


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
    names = {name for manifest in plan.manifests.values() if not manifest.closed for name in manifest.repos}
    unsure = sorted(
        name
        for name in names - {repo.name}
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
        reading, claim=claim, log=await _commands(context, reading, (manifest.coordinator,), manifest, True)
    )


async def _commands(
    context: Context,
    reading: Reading,
    coordinators: tuple[str, ...],
    manifest: Manifest | None,
    has_trailer: bool,
) -> CommandLog:
    plans = reading.plans
    standing = Standing(
        solo=bool(plans and plans.plan.policy.solo),
        has_change=manifest is not None and not manifest.closed,
        has_trailer=has_trailer,
        train_enabled=context.train_enabled,
        now=context.session.now,
    )
    repos = [plans.repo, reading.repo] if plans else [reading.repo]
    return await admit_commands(
        context.session, repos, reading.pull, reading.comments, reading.log, coordinators, standing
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
        return await _read_pinned(context, reading, plans, snapshot, snapshot.pin, ahead)
    return await _read_unpinned(context, reading, plans, snapshot, ahead)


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


async def _with_paths(session: Session, reading: Reading, snapshot: Snapshot, ahead: Ahead) -> Snapshot:
    # The commits that the head is ahead by fix the merge base, so a target that moves costs no new diff.
    commits = digest([commit.sha for commit in ahead.commits])
    found = await changes(
        session,
        reading.repo,
        ahead.tip,
        snapshot.pull.head,
        same_as=commits,
        at_least=reading.node["changedFiles"],
    )
    return replace(snapshot, diff=replace(snapshot.diff, merge_base=found.merge_base, paths=found.paths))


async def _with_pushes(context: Context, reading: Reading, snapshot: Snapshot) -> Snapshot:
    session, repo = context.session, reading.repo
    session.topics.update(topics.access(review.by) for review in snapshot.reviews)
    session.topics.add(topics.reviews(repo.id, snapshot.pull.number))
    pushes = await read_pushes(session, context.recorded, repo, reading.node, snapshot.reviews)
    return replace(
        snapshot, pushes=await mark_updates(session, repo, snapshot.diff.tip, pushes, snapshot.reviews)
    )


async def _read_pinned(
    context: Context, reading: Reading, plans: Plans, snapshot: Snapshot, pin: Pin, ahead: Ahead
) -> Reading:
    session, pull = context.session, reading.pull
    pinned = await read_pin(session, plans, pin)
    manifest = plans.plan.manifests.get(pin.change)
    coordinators = (manifest.coordinator,) if manifest else ()
    log = await _commands(context, reading, coordinators, manifest, not snapshot.pinned_at)
    snapshot = replace(snapshot, pinned=pinned, commands=log.commands)
    chosen = pinned.manifest and choose_step(steps_of_pull(pinned.manifest, pull), pin)
    step = manifest.step(chosen.name) if manifest and chosen and not manifest.closed else None
    if manifest is None or step is None or not pull.is_in(step.repo):
        return replace(reading, log=log, snapshot=snapshot)

    if pin.workspace:
        session.topics.add(topics.workspace(pin.workspace))
    snapshot, pushed = await both(
        _with_paths(session, reading, snapshot, ahead), _with_pushes(context, reading, snapshot)
    )
    snapshot = replace(
        snapshot, pushes=pushed.pushes, pinned=_with_absent_names(pinned, step, reading.node, snapshot)
    )
    change = ChangeReader(session, context.recorded, plans, manifest)
    snapshot = await read_step(change, reading.repo, step, snapshot, reading.checks)
    return replace(reading, log=log, snapshot=snapshot, wanted=wanted_by(manifest, step, snapshot.diff.paths))


def _with_absent_names(pinned: Pinned, step: Step, node: Node, snapshot: Snapshot) -> Pinned:
    present = {
        entry["name"] for each in node["commits"]["nodes"] for entry in each["commit"]["tree"]["entries"]
    }
    return replace(pinned, absent_names=absent_names(step, present, snapshot.diff.paths))


async def _read_unpinned(
    context: Context, reading: Reading, plans: Plans, snapshot: Snapshot, ahead: Ahead
) -> Reading:
    session, pull, plan = context.session, reading.pull, plans.plan
    to_plans = reading.repo.id == plans.repo.id and pull.target == pull.default_branch
    if to_plans or (changes_here(plan, pull) and pull.author not in plan.policy.exempt):
        snapshot = await _with_paths(session, reading, snapshot, ahead)
    claims = possible_claims(plan, pull, snapshot.diff.paths)
    approvers = scope_approvers(plan, pull, claims)
    log = await _commands(context, reading, approvers, None, snapshot.pin is not None)
    claimants = {manifest.change_id: (manifest, step.repo) for manifest, step in claims}
    facts = await every(
        ChangeReader(session, context.recorded, plans, manifest).pulls([name])
        for manifest, name in claimants.values()
    )
    snapshot = replace(snapshot, commands=log.commands, changes=dict(zip(claimants, facts, strict=True)))

    involved = {command.by for command in log.commands if isinstance(command, ApproveScope)}
    names = set(approvers if involved or (claims and isinstance(snapshot.pin, NoChange)) else ())
    if to_plans and (paths := plan_files(plan, pull, snapshot.diff.paths)):
        proposal, snapshot = await both(
            read_proposal(session, context.recorded, plans, pull.head, paths),
            _with_pushes(context, reading, snapshot),
        )
        owners, proofs = _asked_by(plan, proposal)
        evidence = await read_evidence(session, reading.repo, reading.checks, Wanted(proofs), plan.policy)
        snapshot = replace(snapshot, proposal=proposal, evidence=evidence)
        names |= owners
        involved |= {
            pull.author,
            *(review.by for review in snapshot.reviews),
            *(push.by for push in snapshot.pushes if push.by),
        }
    groups = await read_groups(session, names, [plans.repo, reading.repo], involved)
    return replace(reading, log=log, snapshot=replace(snapshot, groups=groups))


def _asked_by(plan: Plan, proposal: Proposal) -> tuple[set[str], frozenset[str]]:
    """The groups and the proofs that a pull request to the plan may need."""
    gates = [result for _, result in role_gates(plan, proposal)]
    owners = {
        ADMINISTRATORS,
        *planners(plan),
        *(name for names, _, _ in consents(plan, proposal) for name in names),
        *(manifest.coordinator for manifest in proposal.manifests.values() if manifest),
        *(result.needs for result in gates if result.outcome == "needs_approval"),
    }
    return owners, frozenset(result.needs for result in gates if result.outcome == "needs_proof")
