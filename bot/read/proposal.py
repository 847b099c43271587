"""What a pull request to the plan would make of it."""

from msgspec.structs import replace

from bot.judge.plan_files import parse
from bot.judge.snapshot import Proposal
from bot.plan.folder import classify
from bot.plan.lint import lint
from bot.read.change import ChangeReader
from bot.read.history import object_at
from bot.read.plans import Plans, read_blob
from bot.read.recorded import Recorded
from bot.read.session import Session, every
from bot.roles.model import Role


async def read_proposal(
    session: Session, recorded: Recorded, plans: Plans, head: str, paths: list[str]
) -> Proposal:
    plan = plans.plan
    proposal = await session.memory.recall(
        ("proposal", plans.repo.id, plan.commit, head, tuple(paths)),
        lambda: _linted(session, plans, head, paths),
        lambda found: 100 * len(found.paths),
    )
    touched = [
        manifest
        for name, manifest in plan.manifests.items()
        if not manifest.closed
        and (name in proposal.manifests or any(step.role in proposal.roles for step in manifest.steps))
    ]
    found = await every(
        ChangeReader(session, recorded, plans, manifest).pulls(merged=False) for manifest in touched
    )
    open_work = (
        candidate
        for manifest, facts in zip(touched, found, strict=True)
        for candidate in facts.candidates
        if candidate.pin.change == manifest.change_id
    )
    return replace(proposal, open_work=tuple(open_work))


async def _linted(session: Session, plans: Plans, head: str, paths: list[str]) -> Proposal:
    """The changed files laid over the current plan."""
    from bot.roles.reading import read_role  # slow to import, and a command seldom gets here

    repo, plan = plans.repo, plans.plan
    kinds = {name: classify(name) for name in (path.removeprefix(plan.folder) for path in paths)}
    changed = [name for name, kind in kinds.items() if kind]
    oids = await every(object_at(session, repo, head, plan.folder + name) for name in changed)
    blobs = {name: oid for name, oid in (plans.blobs | dict(zip(changed, oids, strict=True))).items() if oid}
    files = dict(
        zip(blobs, await every(read_blob(session, repo, oid) for oid in blobs.values()), strict=True)
    )
    report = lint(files | {name: b"" for name, kind in kinds.items() if kind is None}, read_role)

    valid = {manifest.change_id: manifest for manifest in report.manifests}
    roles = {
        role.name: role
        for name, data in files.items()
        if name in kinds and isinstance(role := parse(name, data, plan.policy), Role)
    }
    by_kind = {
        wanted: [kind[1] for kind in kinds.values() if kind and kind[0] == wanted]
        for wanted in ("manifest", "decisions", "role")
    }
    # Another change's manifest that is broken already is not this pull request's to mend.
    sound = {
        name
        for name in files
        if (kind := classify(name)) and kind[0] == "manifest" and kind[1] not in plan.broken
    }
    return Proposal(
        paths=tuple(paths),
        manifests={name: valid.get(name) for name in by_kind["manifest"]},
        decision_logs=tuple(by_kind["decisions"]),
        roles={name: roles.get(name) for name in by_kind["role"]},
        other_files=tuple(name for name, kind in kinds.items() if kind is None or kind[0] == "policy"),
        errors=tuple(error for error in report.errors if error.file in kinds or error.file in sound),
        warnings=tuple(warning for warning in report.warnings if warning.file in kinds),
    )
