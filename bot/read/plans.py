"""The coordinating repository: the plan at its tip, and a manifest at a pin."""

from msgspec import Struct

from bot.judge.plan_files import POLICY_FILES, Content, assemble, manifest_files, parse, pinned_at
from bot.judge.snapshot import Pinned, Plan
from bot.plan.document import MAX_BYTES, Invalid
from bot.plan.folder import classify
from bot.plan.location import Location
from bot.plan.model import Policy
from bot.plan.pin import Pin
from bot.read import topics
from bot.read.history import Revision, object_at, resolve, revisions
from bot.read.repos import Repo, repo_from
from bot.read.session import Ask, Incomplete, Session, digest, every


class Plans(Struct, frozen=True):
    repo: Repo
    plan: Plan
    blobs: dict[str, str]  # by path within the folder

    def version(self, subjects: tuple[str, ...]) -> str:
        """Changes whenever the plan does for a change (`change:ID`), a repository (`repo:NAME`), or at all."""
        if "all" in subjects:
            return self.plan.commit
        changes = {subject.removeprefix("change:") for subject in subjects}
        if repos := {subject.removeprefix("repo:") for subject in subjects if subject.startswith("repo:")}:
            changes.update(
                name for name, manifest in self.plan.manifests.items() if not repos.isdisjoint(manifest.repos)
            )
        pinned = any(subject.startswith("change:") for subject in subjects)
        paths = [
            *POLICY_FILES,
            *(path for name in sorted(changes) for path in manifest_files(name)),
            *(f"changes/{name}.decisions.{ending}" for name in sorted(changes) for ending in ("yml", "yaml")),
            *(path for path in self.blobs if pinned and path.startswith("roles/")),
        ]
        return digest([self.repo.id, self.repo.private, *(self.blobs.get(path) for path in paths)])


async def read_plans(session: Session, location: Location, owner: str) -> Plans | None:
    """None where this owner has no coordinating repository in sight."""
    node = await session.answer(Ask.of("default_tip", owner=location.owner or owner, repo=location.repo))
    if node is None or node["it"] is None or node["owner"]["login"].lower() != owner:
        return None
    repo, tip = repo_from(node), node["it"]["target"]["oid"]
    session.seen.commit(topics.branch(repo.id, repo.default_branch), tip)
    key = ("plans", repo, location.folder)
    # One entry, not one per tip: an old tip is never wanted again.
    async with session.memory.lock(key):
        plans: Plans | None = session.memory.get(key)
        if plans is None or plans.plan.commit != tip:
            plans = await _read_folder(session, repo, tip, location.folder)
            session.memory.put(key, plans, 2 * len(plans.blobs))
    return plans


async def _read_folder(session: Session, repo: Repo, tip: str, folder: str) -> Plans:
    parts = ("", "changes/", "roles/")
    trees = await every(
        session.ask("tree", expression=f"{tip}:{(folder + part).rstrip('/')}", **repo.at) for part in parts
    )
    if trees[0] is None and not await session.ask("object", expression=tip, **repo.at):
        raise Incomplete(f"commit {tip[:7]} of the coordinating repository cannot be read yet")
    blobs = {
        part + entry["name"]: entry["oid"]
        for part, tree in zip(parts, trees, strict=True)
        for entry in (tree or {}).get("entries") or ()
        if entry["type"] == "blob" and classify(part + entry["name"])
    }
    await every(read_blob(session, repo, oid) for oid in blobs.values())
    shell = Plan(repo=repo.name, folder=folder, commit=tip, url=repo.url, private=repo.private)
    parsed: dict[str, Content | Invalid] = {}
    last_valid: dict[str, Content] = {}
    policy = Policy()
    for path in sorted(blobs, key=lambda path: path not in POLICY_FILES):
        parsed[path] = await _parsed(session, repo, path, blobs[path], policy)
        if isinstance(parsed[path], Invalid) and (
            earlier := await _last_valid(session, repo, shell, path, policy)
        ):
            last_valid[path] = earlier
        if isinstance(content := last_valid.get(path, parsed[path]), Policy):
            policy = content
    return Plans(repo, assemble(shell, parsed, last_valid), blobs)


async def read_blob(session: Session, repo: Repo, oid: str) -> bytes:
    async def read() -> bytes:
        blob = await session.ask("blob", oid=oid, **repo.at)
        if not blob:
            raise Incomplete(f"blob {oid[:7]} of the plan cannot be read")
        if blob["byteSize"] > MAX_BYTES:
            return bytes(MAX_BYTES + 1)  # refused for its size alone, so it is not worth fetching
        data: bytes = (blob["text"] or "").encode()
        if len(data) == blob["byteSize"] and not blob["isTruncated"]:
            return data
        return await session.github.raw("/repos/{owner}/{repo}/git/blobs/{oid}", oid=oid, **repo.at)

    return await session.memory.recall(("blob", repo.id, oid), read, lambda data: len(data) // 100)


async def _parsed(session: Session, repo: Repo, path: str, oid: str, policy: Policy) -> Content | Invalid:
    async def read() -> tuple[Content | Invalid, int]:
        data = await read_blob(session, repo, oid)
        return parse(path, data, policy), len(data) // 6

    content, _ = await session.memory.recall(("parsed", path, oid, policy), read, lambda found: found[1])
    return content


async def _last_valid(session: Session, repo: Repo, plan: Plan, path: str, policy: Policy) -> Content | None:
    for revision in await revisions(session, repo, plan.commit, plan.folder + path):
        oid = await object_at(session, repo, revision.commit, plan.folder + path)
        if oid is None:
            break
        if not isinstance(content := await _parsed(session, repo, path, oid, policy), Invalid):
            return content
    return None


async def read_pin(session: Session, plans: Plans, pin: Pin) -> Pinned:
    """The manifest that a pin names, under today's policy."""
    repo, plan = plans.repo, plans.plan
    session.topics.update((topics.rewrite(repo.id, repo.default_branch), topics.repository(repo.id)))
    commit = await resolve(session, repo, plan.commit, pin.commit)
    if commit is None:
        return Pinned()
    paths = manifest_files(pin.change)
    oids = (
        [plans.blobs.get(path) for path in paths]
        if commit == plan.commit
        else await every(object_at(session, repo, commit, plan.folder + path) for path in paths)
    )
    found = {path: oid for path, oid in zip(paths, oids, strict=True) if oid}
    return pinned_at(
        commit, {path: await _parsed(session, repo, path, oid, plan.policy) for path, oid in found.items()}
    )


async def manifest_revisions(session: Session, plans: Plans, change_id: str) -> list[Revision]:
    """The commits that changed a manifest, newest first. Receipts are written on the newest."""
    plan = plans.plan
    paths = sorted(manifest_files(change_id), key=lambda path: path not in plans.blobs)
    histories = await every(revisions(session, plans.repo, plan.commit, plan.folder + path) for path in paths)
    return list(dict.fromkeys(revision for history in histories for revision in history))
