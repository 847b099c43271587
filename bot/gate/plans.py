"""The job for the coordinating repository: when it moves, wake just what the move concerns."""

from functools import cache

from bot.engine import Again
from bot.gate.office import Office
from bot.gate.records import PlansRecord, PullRecord
from bot.gate.statuses import Lag
from bot.read import topics
from bot.read.history import contains
from bot.read.plans import read_plans
from bot.store import kinds
from bot.store.inbox import Wake


async def follow_plans(office: Office) -> Again | None:
    before = await office.get(kinds.PLANS, "", PlansRecord)
    owners = [note for note in office.job.notes if not note.startswith("[")]
    owner = owners[-1] if owners else before and before.owner
    if not owner:
        return None
    context = office.context()
    plans = await read_plans(context.session, context.location, owner)
    watched = {topics.REPOSITORIES}
    if plans:
        watched.add(topics.branch(plans.repo.id, plans.repo.default_branch))
    # Urgent, since it stands between a push to the plan and the greens which that withdraws.
    await office.job.watch(watched, urgent=True)

    version = cache(plans.version) if plans else lambda _: ""
    changes = plans.plan.manifests.keys() | plans.plan.broken.keys() if plans else set()
    record = PlansRecord(
        owner=owner,
        repo_id=plans.repo.id if plans else None,
        commit=plans.plan.commit if plans else None,
        versions={change: version((f"change:{change}",)) for change in changes},
    )
    known = before.versions if before else {}
    changed = [
        change for change in known.keys() | changes if known.get(change) != record.versions.get(change)
    ]
    news = [topics.PLAN] if record != before else []
    earlier = before.commit if before and before.repo_id == record.repo_id else None
    if plans and earlier and not await contains(context.session, plans.repo, plans.plan.commit, earlier):
        # It can strand a pin though no file differs, and its webhook may have been lost.
        news.append(topics.rewrite(plans.repo.id, plans.repo.default_branch))
    # Recorded before the search below, so that a verdict which the search misses sees this record.
    await office.commit(
        office.record(kinds.PLANS, "", record),
        *(Wake(office.subject(kinds.CHANGE, change), priority="background") for change in changed),
        *news,
    )
    outdated = [
        Wake(office.subject(kinds.PULL, each.key), priority="normal" if each.value.status else "background")
        async for each in office.services.store.records.scan(office.installation, kinds.PULL, PullRecord)
        if each.value.open and each.value.plan_version != version(each.value.plan_subjects)
    ]
    await office.commit(*outdated)
    return Lag(office, context.session.seen.behind(office.reports)).retry
