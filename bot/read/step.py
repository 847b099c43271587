"""What a pinned pull request's step demands to be read: base, contract, evidence and the rest of the change."""

from msgspec.structs import replace

from bot.judge.approvals import touched_decisions
from bot.judge.checks import listed_checks, possible_proofs
from bot.judge.runs import admitted
from bot.judge.snapshot import Evidence, Pinned, Snapshot
from bot.plan.model import Contract, Manifest, Step
from bot.read import topics
from bot.read.change import ChangeReader
from bot.read.diffs import changes
from bot.read.evidence import Checks, Wanted, as_listed, read_checks, read_evidence
from bot.read.history import contains, look_up, object_at, resolve
from bot.read.people import read_groups
from bot.read.repos import Repo, read_repo, read_tip
from bot.read.session import Session, both, every

EARLIER_HEADS = 3  # evidence older than this is reported as missing, not stale


def wanted_by(manifest: Manifest, step: Step, paths: tuple[str, ...]) -> Wanted:
    plain = (need for need in possible_proofs(manifest, step) if not need.with_steps)
    names = frozenset(need.name for need in (*listed_checks(step, paths), *plain))
    return Wanted(names, everything=step.checks is None, history=manifest.retry is not None)


def earlier_heads(snapshot: Snapshot) -> tuple[str, ...]:
    """Newest first. Where the pushes are not all known, the pull request's own commits stand in."""
    pushed = [
        sha for push in reversed(snapshot.pushes) for sha in (push.after, push.before) if sha.strip("0")
    ]
    known = all(push.by for push in snapshot.pushes)
    commits = () if known else (commit.sha for commit in reversed(snapshot.diff.commits))
    return tuple(sha for sha in dict.fromkeys((*pushed, *commits)) if sha != snapshot.pull.head)[
        :EARLIER_HEADS
    ]


async def read_step(
    change: ChangeReader, repo: Repo, step: Step, snapshot: Snapshot, checks: Checks
) -> Snapshot:
    session, manifest, plans = change.session, change.manifest, change.plans
    owners = (decision.owner for decision, _ in touched_decisions(manifest, step, snapshot.diff.paths))
    involved = {command.by for command in snapshot.commands} | {review.by for review in snapshot.reviews}
    heads = earlier_heads(snapshot)
    ((facts, groups), (evidence, earlier)), (based, (found, differing)) = await both(
        both(
            both(
                change.everything(step, (snapshot.pull.head, *heads)),
                read_groups(session, (manifest.coordinator, *owners), [plans.repo, repo], involved),
            ),
            _evidence(change, repo, step, snapshot, checks, heads),
        ),
        both(_base(session, repo, step, snapshot), _contract(session, repo, manifest, step, snapshot)),
    )
    return replace(
        snapshot,
        pinned=replace(based, contract_found=found, differing_copies=differing),
        changes={manifest.change_id: facts},
        groups=groups,
        evidence=evidence,
        earlier=earlier,
    )


async def _evidence(
    change: ChangeReader, repo: Repo, step: Step, snapshot: Snapshot, checks: Checks, heads: tuple[str, ...]
) -> tuple[Evidence, tuple[Evidence, ...]]:
    session, policy, author = change.session, change.plans.plan.policy, snapshot.pull.author
    wanted = wanted_by(change.manifest, step, snapshot.diff.paths)
    evidence = await read_evidence(session, repo, checks, wanted, policy)
    reported = admitted(evidence, policy, author)
    missing = wanted.names - reported.keys()
    silent = wanted.everything and not any(
        run.result == "success" for runs in reported.values() for run in runs
    )
    if not (missing or silent or wanted.history):
        return evidence, ()
    earlier = [as_listed(each) for each in await every(read_checks(session, repo, sha) for sha in heads)]
    # A check that reports late on an earlier head turns "missing" into "stale".
    seen = {name for each in earlier for name in admitted(each, policy, author)}
    names = [None] if silent and not seen else list(missing - seen)
    session.topics.update(topics.check(repo.id, sha, name) for sha in heads for name in names)
    return evidence, tuple(earlier)


async def _base(session: Session, repo: Repo, step: Step, snapshot: Snapshot) -> Pinned:
    pull, diff, pinned = snapshot.pull, snapshot.diff, snapshot.pinned
    branch = step.branch or repo.default_branch
    if step.base:
        tip = diff.tip if pull.target == branch else await read_tip(session, repo, branch)
        base = await resolve(session, repo, tip, step.base) if tip else None
        has_base = (
            base is None
            or pull.target != branch
            or not diff.behind
            or await contains(session, repo, diff.merge_base, base)
            or await contains(session, repo, pull.head, base)
        )
        pinned = replace(pinned, base=base, has_base=has_base)
    if diff.behind and step.freshness == "paths":
        pinned = replace(
            pinned, missing_paths=(await changes(session, repo, diff.merge_base, diff.tip)).paths
        )
    return pinned


async def _contract(
    session: Session, repo: Repo, manifest: Manifest, step: Step, snapshot: Snapshot
) -> tuple[bool, tuple[str, ...]]:
    """Whether the contract revision exists, and which copies differ from it."""
    contract = manifest.contract
    if contract is None:
        return True, ()
    found = await contract_commit(session, repo.owner, contract, manifest.contract_revision)
    if found is None:
        return False, ()
    copies = [copy for copy in contract.copies if copy.repo == step.repo]
    blobs = await every(
        both(
            object_at(session, repo, snapshot.pull.head, copy.path), object_at(session, *found, copy.original)
        )
        for copy in copies
    )
    return True, tuple(
        copy.path for copy, (ours, theirs) in zip(copies, blobs, strict=True) if ours != theirs or not ours
    )


async def contract_commit(
    session: Session, owner: str, contract: Contract, revision: str
) -> tuple[Repo, str] | None:
    """It need not have merged: the provider's own pull request may be what introduces it."""
    repo = await read_repo(session, owner, contract.repo)
    if repo is None:
        return None
    key = ("contract", repo.id, revision)
    commit = session.memory.get(key) or await look_up(session, repo, revision)
    if commit is None and (tip := await read_tip(session, repo, repo.default_branch)):
        commit = await resolve(session, repo, tip, revision)
    if commit is None:
        return None
    session.memory.put(key, commit)
    return repo, commit
