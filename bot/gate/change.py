"""The job for one change: keeps its record and ledger rows, and dispatches its seam pipeline."""

import logging

import msgspec

from bot.engine import Again
from bot.gate.office import Office
from bot.gate.records import ChangeRecord, DispatchRecord, PlansRecord, PullRecord, VerdictRecord
from bot.gate.statuses import Lag
from bot.github.errors import NotFound, RateLimited, Refused
from bot.judge.progress import Progress, is_finished, progress_of
from bot.judge.seams import Seam, seam_proofs, seams
from bot.ledger.recording import change_rows
from bot.plan.model import Manifest
from bot.read import topics
from bot.read.change import ChangeReader
from bot.read.plans import Plans, manifest_revisions, read_plans
from bot.read.session import digest
from bot.store import kinds

log = logging.getLogger(__name__)

# A dispatch whose reply was lost is repeated only if no receipt has come by then.
DISPATCH_IN_DOUBT = 1800


async def follow_change(office: Office) -> Again | None:
    change = office.job.subject.key
    known = await office.get(kinds.PLANS, "", PlansRecord)
    before = await office.get(kinds.CHANGE, change, ChangeRecord)
    context = office.context(tuple(ask for ask, _ in before.asked) if before else ())
    session = context.session
    plans = await read_plans(session, context.location, known.owner) if known else None
    if plans is None or change not in plans.plan.manifests.keys() | plans.plan.broken.keys():
        await office.job.watch((), urgent=False)
        await office.delete(kinds.CHANGE, change)
        return None

    manifest = plans.plan.manifests.get(change)
    record = ChangeRecord(
        owner=plans.repo.owner,
        plans_repo_id=plans.repo.id,
        plans_url=plans.repo.url,
        manifest=manifest,
        problems=plans.plan.broken.get(change, ()),
        revisions=tuple(await manifest_revisions(session, plans, change)),
    )
    watched: set[str] = set()
    again = None
    if manifest:
        reader = ChangeReader(session, office, plans, manifest)
        facts = await reader.everything()
        progress = progress_of(manifest, facts)
        observing = any(step.observe and progress[step.name].state != "observed" for step in manifest.steps)
        live = not manifest.closed and (observing or not is_finished(progress))
        record = msgspec.structs.replace(
            record,
            repo_ids={name: repo.id for name, repo in reader.repos.items()},
            steps=tuple(progress.values()),
            finished=is_finished(progress),
            receipts=facts.receipts,
            asked=tuple(session.asked.items()) if live else (),
        )
        await office.services.store.ledger.record(office.installation, change_rows(manifest, facts))
        # Open pull requests report through their own jobs, at no further cost.
        watched = {topics.merges(change)}
        if live:
            watched |= {topic for topic in session.topics if not topics.is_about_open_pulls(topic)}
        if live and office.settings.dispatch_workflow and seam_proofs(manifest):
            watched.add(topics.verdicts(change))
            await office.job.watch(watched, urgent=False)
            again = await _dispatch(office, plans, manifest, progress, seams(manifest, facts, progress))
    await office.job.watch(watched, urgent=False)
    if record != before:
        await office.put(kinds.CHANGE, change, record)
    return Lag(office, session.seen.behind(office.reports)).retry or again


async def _dispatch(
    office: Office, plans: Plans, manifest: Manifest, progress: Progress, due: list[Seam]
) -> Again | None:
    verified: set[tuple[str | None, str | None]] = set()
    for key, each in (await office.all(kinds.VERDICT, VerdictRecord, tag=manifest.change_id)).items():
        pull = (
            await office.get(kinds.PULL, key, PullRecord) if each.state not in (None, "in_progress") else None
        )
        if pull and pull.plan_version == plans.version(pull.plan_subjects):
            verified.add((each.explanation.step, each.explanation.commit))
    verified |= {(name, step.commit) for name, step in progress.items() if step.merged}
    again = None
    for seam in due:
        unmerged = any(not progress[step].merged for step in seam.steps)
        needed = unmerged or any(need.name == seam.proof for need in manifest.proof)
        if (
            seam.attested
            or not needed
            or any((step, seam.commits.get(step)) not in verified for step in seam.steps)
        ):
            continue
        key = f"{manifest.change_id}:{digest([seam.proof, manifest.contract_revision, seam.commits])}"
        sent = await office.get(kinds.DISPATCH, key, DispatchRecord)
        if sent and not sent.confirmed and office.clock() < sent.at + DISPATCH_IN_DOUBT:
            again = Again(sent.at + DISPATCH_IN_DOUBT)
        elif not (sent and sent.confirmed) and await office.job.owned():
            again = await _send(office, plans, manifest, seam, key) or again
    return again


async def _send(office: Office, plans: Plans, manifest: Manifest, seam: Seam, key: str) -> Again | None:
    inputs = {
        "change": manifest.change_id,
        "proof": seam.proof,
        "contract_revision": manifest.contract_revision,
        "commits": msgspec.json.encode(seam.commits).decode(),
    }
    await office.put(kinds.DISPATCH, key, DispatchRecord(office.clock(), confirmed=False))
    try:
        await office.github.post(
            "/repos/{owner}/{repo}/actions/workflows/{workflow}/dispatches",
            {"ref": plans.repo.default_branch, "inputs": inputs},
            workflow=office.settings.dispatch_workflow,
            **plans.repo.at,
        )
    except (RateLimited, NotFound, Refused) as error:
        await office.delete(kinds.DISPATCH, key)
        if isinstance(error, RateLimited):
            raise
        log.warning(
            "GitHub refused to dispatch %s in %s (%s). It must be on the default branch and take the inputs %s, and the App needs `actions: write`",
            office.settings.dispatch_workflow,
            plans.repo.name,
            error,
            ", ".join(inputs),
        )
        return Again(office.clock() + office.settings.sweep_interval)
    await office.put(kinds.DISPATCH, key, DispatchRecord(office.clock(), confirmed=True))
    return None
