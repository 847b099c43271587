"""What follows from one pull request's judgement: what to watch, what to record, and whom to tell."""

from msgspec.structs import replace

from bot.clock import from_iso
from bot.gate.office import Office
from bot.gate.records import PlansRecord, PullRecord, VerdictRecord
from bot.judge.isolation import entangled_changes
from bot.judge.progress import verified_state
from bot.judge.sequence import related_steps
from bot.judge.verdict import Verdict
from bot.ledger.recording import rows_for
from bot.plan.pin import Pin
from bot.read import topics
from bot.read.judging import Judged
from bot.read.lag import Updated
from bot.read.session import Session, digest
from bot.render.explain import explain
from bot.store import kinds
from bot.store.inbox import Signal, Wake
from bot.store.records import Put

_ABOUT_COMMITS = frozenset({"invalid_plan", "unplanned", "isolation_failed", "scope_drift"})
NARROW_CHANGE = 12  # steps; up to here every comment's picture of the sequence follows every pull request
_OWN_QUERIES = frozenset({"pull", "reviews", "checks", "suites", "runs", "ahead_of_default"})


def claim_topics(repo: int, record: PullRecord) -> set[str]:
    """Where others listen for a pinned pull request that comes or goes."""
    if record.change is None:
        return set()
    named = {topics.change(record.change), topics.step(record.change, record.step)}
    return {*named, topics.head(repo, record.head)} | (
        {topics.workspace(record.workspace)} if record.workspace else set()
    )


class Aftermath:
    def __init__(self, office: Office, session: Session, judged: Judged) -> None:
        self.office, self.session, self.judged, self.reading = office, session, judged, judged.reading
        self.repo, self.key = self.reading.repo, office.job.subject.key

    @property
    def _follows_target(self) -> bool:
        """Whether a push to the target could change the verdict. One that is behind stays behind."""
        verdict, snapshot = self.judged.own, self.reading.snapshot
        if verdict is None or snapshot is None:
            return False
        if any(each.verdict in _ABOUT_COMMITS for each in verdict.findings):
            return True  # the target may take over the commits at fault
        if verdict.green and snapshot.pin and len(snapshot.diff.commits) > 1:
            return True  # or the one with the trailer, and leave the rest
        return (
            verdict.step is not None
            and verdict.step.freshness != "loose"
            and not any(each.verdict == "stale_base" for each in verdict.findings)
        )

    def topics(self, comment: int | None) -> set[str]:
        if self.reading.snapshot is None:
            return set()
        repo = self.repo.id
        watched = self.session.topics - {topics.pull(repo, self.reading.pull.number)}
        watched = self._narrowed(watched)
        if self._follows_target:
            watched.add(topics.branch(repo, self.reading.pull.target))
        if comment:
            watched.add(topics.own_comment(repo, comment))
        if (pin := self.reading.snapshot.pin) and isinstance(pin, Pin) and self.office.settings.train:
            watched.add(topics.train(pin.change))
        return watched

    def _narrowed(self, watched: set[str]) -> set[str]:
        """In a wide change, were each pull request to wake all the others, the cost would grow as the square."""
        verdict, snapshot = self.judged.own, self.reading.snapshot
        if verdict is None or snapshot is None or self.judged.sharing:
            return watched
        if verdict.kind == "unpinned":
            return watched - {topics.change(change) for change in snapshot.changes}
        manifest, step = verdict.manifest, verdict.step
        if manifest is None or step is None or len(manifest.steps) <= NARROW_CHANGE:
            return watched
        related = related_steps(manifest, step, snapshot)
        if related is None:
            return watched
        change = manifest.change_id
        return watched - {topics.change(change)} | {topics.step(change, name) for name in (*related, None)}

    def _plan_subjects(self) -> tuple[str, ...]:
        verdict, pull = self.judged.own, self.reading.pull
        to_plan = self.reading.snapshot is not None and self.reading.snapshot.proposal is not None
        if verdict and (to_plan or verdict.name == "invalid_plan" or self.judged.sharing):
            return ("all",)
        if verdict and verdict.pin and self.reading.snapshot:
            others = sorted(entangled_changes(self.reading.snapshot, verdict.pin))
            return tuple(f"change:{change}" for change in (verdict.pin.change, *others))
        return tuple(f"repo:{name}" for name in sorted({pull.repo, *pull.aliases}))

    async def save(self, before: PullRecord, description: str | None, *, settled: bool) -> None:
        office, reading, verdict = self.office, self.reading, self.judged.own
        snapshot, claim, pull = reading.snapshot, reading.claim, reading.pull
        pin = (verdict.pin if verdict else None) or (claim.pin if claim else None)
        subjects = self._plan_subjects()
        version = reading.plans.version(subjects) if reading.plans else ""
        record = replace(
            before,
            open=snapshot is not None,
            judged_at=self.session.now,
            head=pull.head,
            head_seen_at=before.head_seen_at if before.head == pull.head else self.session.now,
            green=bool(verdict and verdict.green),
            claim=digest([pin, pull.target, pull.outsider, reading.node["state"]]) if pin else "",
            change=pin.change if pin else None,
            step=verdict.step.name if verdict and verdict.step else (pin and pin.step) or before.step,
            workspace=pin.workspace if pin else None,
            standing=digest([pull.head, verdict.name, verified_state(verdict), version])
            if verdict and pin
            else "",
            pulse=reading.pulse if settled else None,
            needs_evidence=bool(verdict and (verdict.step or verdict.kind == "plan")),
            follows_tip=snapshot.diff.tip
            if snapshot and verdict and (self._follows_target or (verdict.step and verdict.green))
            else None,
            status=description,
            asked=tuple(self.session.asked.items()) if snapshot else (),
            plan_subjects=subjects,
            plan_version=version,
        )
        if record.needs_evidence:
            # A first guess for the next pull request that is opened here.
            office.memory.put(
                ("usual", self.repo.id),
                tuple(ask for ask in self.session.asked if ask.query not in _OWN_QUERIES),
                100,
            )
        shown = await self._for_board(verdict)
        await office.commit(
            office.record(kinds.PULL, self.key, record, str(self.repo.id)),
            *shown,
            *self._news(before, record),
        )
        if snapshot and reading.plan and verdict and (rows := rows_for(reading.plan, snapshot, verdict)):
            await office.services.store.ledger.record(office.installation, rows)

        # The plans job may have looked for outdated verdicts before this one was recorded, or missed a push.
        plans = await office.get(kinds.PLANS, "", PlansRecord)
        if plans is None or plans.commit != (reading.plan.commit if reading.plan else None):
            await office.commit(Wake(office.subject(kinds.PLANS), self.repo.owner))

    def _news(self, before: PullRecord, record: PullRecord) -> list[Signal]:
        news: set[str] = set()
        changes = {before.change, record.change} - {None}
        if before.claim != record.claim:
            news |= claim_topics(self.repo.id, before) | claim_topics(self.repo.id, record)
            if self.reading.node["state"] == "MERGED":
                news.update(topics.merges(change) for change in changes if change)
        if before.standing != record.standing:
            news.update(topics.verdicts(change) for change in changes if change)
        scope = topics.pull(self.repo.id, self.reading.pull.number)
        announced = any(
            each.head == record.head
            for each in self.office.updates_of(self.repo.id, self.reading.pull.number)
        )
        if not announced and (before.head, before.open) != (record.head, record.open):
            news.update(
                (scope, *(topics.head(self.repo.id, head) for head in (before.head, record.head) if head))
            )
        # So that whoever hears of it can tell a read from before it.
        seen = Updated(scope, from_iso(self.reading.node["updatedAt"]), record.head)
        return [self.office.signal(topic, seen) for topic in sorted(news)]

    async def _for_board(self, verdict: Verdict | None) -> list[Put]:
        office, pull = self.office, self.reading.pull
        before = await office.get(kinds.VERDICT, self.key, VerdictRecord)
        if verdict is None or (verdict.name == "ordinary" and verdict.kind != "plan"):
            if before:
                await office.delete(kinds.VERDICT, self.key)
            return []
        holds = any(
            verdict.step
            and step.name == verdict.step.name
            and step.holder
            and step.holder.number == pull.number
            for step in verdict.steps
        )
        unchanged = before and (before.explanation.verdict, before.explanation.commit) == (
            verdict.name,
            verdict.commit,
        )
        record = VerdictRecord(
            repo_id=self.repo.id,
            repo=pull.repo,
            number=pull.number,
            url=pull.url,
            title=pull.title,
            author=pull.author,
            created_at=pull.created_at,
            since=before.since if before and unchanged else self.session.now,
            state=verified_state(verdict) if holds else None,
            explanation=explain(replace(verdict, discreet=False)),
        )
        return (
            []
            if record == before
            else [office.record(kinds.VERDICT, self.key, record, verdict.pin.change if verdict.pin else "")]
        )
