"""One change across its repositories: who holds each step, what has merged, deployed and been proved."""

from collections.abc import Iterable
from math import inf

from msgspec.structs import replace

from bot.judge.claims import choose_step, step_of, steps_in
from bot.judge.progress import Progress, progress_of, standing_merge
from bot.judge.receipts import BadReceipt, Receipt
from bot.judge.runs import ACTIONS, trusted_logins
from bot.judge.sequence import dependencies
from bot.judge.snapshot import Candidate, ChangeFacts, Evidence, Merge, StepFacts, is_bot
from bot.plan.model import Manifest, Step
from bot.plan.pin import Pin
from bot.read import topics
from bot.read.claims import Claim, Landing, read_claims
from bot.read.evidence import Wanted, read_checks, read_evidence
from bot.read.people import can_write
from bot.read.plans import Plans, manifest_revisions, read_pin
from bot.read.receipts import read_receipts
from bot.read.recorded import Recorded
from bot.read.repos import Repo, read_repo, read_tip
from bot.read.reverts import reverts_since
from bot.read.rollout import read_rollout
from bot.read.session import Session, both, every

CLOCK_SLACK = 86400  # a plan's commit date comes from its author's clock
NEWEST_REVISIONS = 50  # of a manifest, whose receipts are read


class ChangeReader:
    def __init__(self, session: Session, recorded: Recorded, plans: Plans, manifest: Manifest) -> None:
        self.session, self.recorded, self.plans, self.manifest = session, recorded, plans, manifest
        self.repos: dict[str, Repo] = {}  # by the name that the plan uses

    async def pulls(self, only: Iterable[str] | None = None, *, merged: bool = True) -> ChangeFacts:
        """The open pull requests and the merges, in all of the change's repositories or in `only` these."""
        session, names = self.session, list(self.manifest.repos if only is None else dict.fromkeys(only))
        session.topics.update(topic(self.manifest.change_id) for topic in (topics.change, topics.merges))
        found, revisions = await both(
            every(read_repo(session, self.plans.repo.owner, name) for name in names),
            manifest_revisions(session, self.plans, self.manifest.change_id),
        )
        self.repos |= {name: repo for name, repo in zip(names, found, strict=True) if repo}
        session.topics.update(topics.repository(repo.id) for repo in found if repo)
        if any(repo is None or repo.name != name for name, repo in zip(names, found, strict=True)):
            session.topics.add(topics.REPOSITORIES)  # the name is free for another repository to take
        # Nothing can have pinned the change before its manifest existed.
        since = (
            min((revision.at for revision in revisions), default=session.now) - CLOCK_SLACK if merged else inf
        )
        parts = await every(self._in_repo(name, since) for name in names if name in self.repos)
        return ChangeFacts(
            candidates=tuple(candidate for part in parts for candidate in part.candidates),
            steps={name: facts for part in parts for name, facts in part.steps.items()},
            unreadable=tuple(name for name in names if name not in self.repos),
        )

    async def everything(self, focus: Step | None = None, heads: tuple[str, ...] = ()) -> ChangeFacts:
        """All that bears on `focus`, or on any step. `heads` are the focus's own, newest first."""
        facts = await self.pulls()
        progress = progress_of(self.manifest, facts)
        (steps, receipts), evidence = await both(
            both(self._rollouts(facts, progress, focus), self._receipts(progress, focus, heads)),
            self._evidence(progress, focus),
        )
        ours = [
            each
            for each in receipts
            if isinstance(each, Receipt) and each.statement.change == self.manifest.change_id
        ]
        if ours or evidence:
            holders = filter(None, (each.holder for each in progress.values()))
            self.session.topics.update(topics.pull(self.repos[each.repo].id, each.number) for each in holders)
        bad = tuple(each for each in receipts if isinstance(each, BadReceipt))
        return replace(facts, steps=steps, receipts=tuple(ours), bad_receipts=bad, evidence=evidence)

    async def _in_repo(self, name: str, since: float) -> ChangeFacts:
        repo, change = self.repos[name], self.manifest.change_id
        claims = await read_claims(self.session, self.recorded, repo, self.plans.plan.manifests, since)
        pinned = [
            (claim, pin)
            for claim in claims
            if (pin := self._aimed(claim, name)) and (pin.change == change or not claim.landing)
        ]
        # Most need no further read, and a task for each of a thousand would cost more than the rest together.
        plain = {claim.number: _candidate(name, claim, pin) for claim, pin in pinned}
        unsure = [
            claim for claim, pin in pinned if claim.from_fork or (pin.change == change and not pin.step)
        ]
        candidates = plain | {
            each.number: each
            for each in await every(self._settled(plain[claim.number], claim) for claim in unsure)
        }
        merged = sorted(
            ((claim.landing, candidates[claim.number]) for claim, _ in pinned if claim.landing),
            key=lambda each: (each[0].at, each[1].number),
        )
        steps = {}
        for step in steps_in(self.manifest, [name]):
            branch = step.branch or repo.default_branch
            merges = await every(
                self._merge(candidate, landing, branch, claims)
                for landing, candidate in merged
                if step_of(self.manifest, candidate) == step
            )
            steps[step.name] = StepFacts(branch=branch, merges=tuple(filter(None, merges)))
        return ChangeFacts(
            candidates=tuple(candidates[claim.number] for claim, _ in pinned if not claim.landing),
            steps=steps,
        )

    def _aimed(self, claim: Claim, repo: str) -> Pin | None:
        """A cherry-pick brings its original's pin along, so one for a step on the target comes first."""
        if len(claim.trailers) + bool(claim.command) > 1:
            for pin in claim.pins:
                manifest = self.plans.plan.manifests.get(pin.change)
                step = choose_step(steps_in(manifest, [repo]), pin) if manifest else None
                if step is None or (step.branch or self.repos[repo].default_branch) == claim.target:
                    return pin
        return claim.pin

    async def _settled(self, candidate: Candidate, claim: Claim) -> Candidate:
        """Whether it is an outsider's, and the step that a pin without one meant when it was made."""
        pin = candidate.pin
        if pin.change == self.manifest.change_id and not pin.step:
            then = (await read_pin(self.session, self.plans, pin)).manifest
            step = then and choose_step(steps_in(then, [candidate.repo]), pin)
            pin = replace(pin, step=step.name) if step else pin
        outsider = claim.from_fork and not await can_write(
            self.session, self.repos[candidate.repo], claim.author
        )
        return replace(candidate, pin=pin, outsider=outsider)

    async def _merge(
        self, candidate: Candidate, landing: Landing, branch: str, claims: list[Claim]
    ) -> Merge | None:
        """None for a merge elsewhere. A target that is gone may have been renamed to `branch`."""
        repo, elsewhere = self.repos[candidate.repo], candidate.target != branch
        if elsewhere and await read_tip(self.session, repo, candidate.target):
            return None
        tip, pinned = await both(
            read_tip(self.session, repo, branch), read_pin(self.session, self.plans, candidate.pin)
        )
        reverts = await reverts_since(self.session, repo, landing, tip, claims) if tip else None
        if elsewhere and reverts is None:
            return None
        return Merge(
            candidate=candidate,
            commit=landing.commit,
            commits=landing.commits,
            at=landing.at,
            by=landing.by,
            contract_revision=pinned.manifest.contract_revision if pinned.manifest else None,
            bypassed=not landing.was_green,
            on_branch=reverts is not None,
            later_reverts=reverts or (),
        )

    async def _rollouts(
        self, facts: ChangeFacts, progress: Progress, focus: Step | None
    ) -> dict[str, StepFacts]:
        manifest = self.manifest
        needed = {after.step for after in dependencies(manifest, focus)} if focus else set(progress)
        agents = self._agents(progress)

        async def rolled_out(step: Step) -> StepFacts:
            known, landing = facts.steps[step.name], standing_merge(manifest, step, facts)[1] or None
            if step.environment is None or not (landing or step.name in needed):
                return known
            dated = bool(step.observe or (manifest.remove_after and (focus is None or focus.cleanup)))
            rollout = await read_rollout(
                self.session, self.repos[step.repo], step.environment, landing, agents, dated=dated
            )
            return replace(known, rollout=rollout)

        steps = [step for step in manifest.steps if step.name in facts.steps]
        return dict(zip((step.name for step in steps), await every(map(rolled_out, steps)), strict=True))

    def _agents(self, progress: Progress) -> frozenset[str]:
        """Under `solo`, an agent's login is also the person's."""
        authors = (pull.author for each in progress.values() for pull in (each.holder, each.merged) if pull)
        named = (login for login in self.manifest.agents if is_bot(login) or not self.plans.plan.policy.solo)
        return frozenset({*named, *filter(is_bot, authors)} - {ACTIONS})

    async def _receipts(
        self, progress: Progress, focus: Step | None, heads: tuple[str, ...]
    ) -> list[Receipt | BadReceipt]:
        manifest, plans = self.manifest, self.plans
        proved = any(step.proof for step in ([focus] if focus else manifest.steps))
        if not (
            proved or manifest.proof or manifest.remove_after or any(step.observe for step in manifest.steps)
        ):
            return []
        self.session.topics.add(topics.receipts(manifest.change_id))
        sources = plans.plan.policy.receipts_from
        places: list[tuple[Repo, str]] = []
        if sources is None or plans.repo.name in sources:
            revisions = await manifest_revisions(self.session, plans, manifest.change_id)
            places += [(plans.repo, revision.commit) for revision in revisions[:NEWEST_REVISIONS]]
        for name, each in progress.items():
            repo = self.repos.get(each.repo)
            if repo and (
                repo.id == plans.repo.id if sources is None else {each.repo, repo.name} & set(sources)
            ):
                commits = [pull.head for pull in (each.holder, each.merged) if pull]
                places += [
                    (repo, sha) for sha in (*commits, *(heads if focus and name == focus.name else ()))
                ]
                if each.holder:
                    self.session.topics.add(topics.pull(repo.id, each.holder.number))
        trusted = trusted_logins(plans.plan.policy) - self._agents(progress)
        found = await every(
            read_receipts(self.session, repo, sha, trusted) for repo, sha in dict.fromkeys(places)
        )
        return [receipt for receipts in found for receipt in receipts]

    async def _evidence(self, progress: Progress, focus: Step | None) -> dict[str, Evidence]:
        """The last step answers for the change's proofs, which may have run on any step's commit."""
        wanted = Wanted(frozenset(need.name for need in self.manifest.proof if not need.with_steps))
        if focus is None or focus != self.manifest.last_step or not wanted.names:
            return {}

        async def read(repo: Repo, sha: str) -> Evidence:
            checks = await read_checks(self.session, repo, sha)
            return await read_evidence(self.session, repo, checks, wanted, self.plans.plan.policy)

        others = {
            name: (self.repos[each.repo], each.commit)
            for name, each in progress.items()
            if each.commit and name != focus.name
        }
        return dict(zip(others, await every(read(*place) for place in others.values()), strict=True))


def _candidate(repo: str, claim: Claim, pin: Pin) -> Candidate:
    return Candidate(
        repo=repo,
        number=claim.number,
        url=claim.url,
        author=claim.author,
        head=claim.head,
        target=claim.target,
        created_at=claim.created_at,
        pin=pin,
    )
