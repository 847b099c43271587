"""One status for a commit that stands for several pull requests: a shared head, or a merge group."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.checks import Record, judge_checks
from bot.judge.judge import conclude, judge, open_case
from bot.judge.proofs import judge_proof, own_proofs
from bot.judge.snapshot import Evidence, Plan, Revert, Snapshot, StepFacts
from bot.judge.verdict import Outcome, Verdict, by_precedence
from bot.plan.pin import Pin


def _worst(verdicts: Sequence[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: (f.RANK[verdict.name], verdict.pull.number))


def _is_strangers(verdict: Verdict) -> bool:
    return verdict.pull.outsider and not (verdict.step and verdict.step.agent == verdict.pull.author)


def verdict_for_head(verdicts: Sequence[Verdict]) -> Verdict:
    """A stranger cannot block a pull request by opening a copy of it."""
    originals: dict[str, Verdict] = {}
    for verdict in sorted(verdicts, key=lambda each: (_is_strangers(each), each.pull.number)):
        originals.setdefault(verdict.pull.target, verdict)
    return _worst(
        [each for each in verdicts if not _is_strangers(each) or originals[each.pull.target] is each]
    )


def under(own: Verdict, shown: Verdict) -> Verdict:
    """A pull request's own verdict, with the reason why its status says something worse."""
    if shown.green or f.RANK[shown.name] >= f.RANK[own.name]:
        return own
    other = f.BlockedByOther(shown.pull.number, shown.pull.url, shown.name)
    return replace(own, findings=by_precedence([other, *own.findings]))


def after_reverts(snapshot: Snapshot, reverts: tuple[Revert, ...]) -> Snapshot:
    """As it will be once these, which are ahead of it in the queue, have landed on its target."""
    pull = snapshot.pull

    def reverted(step: StepFacts) -> StepFacts:
        merges = (
            replace(merge, later_reverts=merge.later_reverts + reverts)
            if pull.is_in(merge.candidate.repo) and step.branch == pull.target
            else merge
            for merge in step.merges
        )
        return replace(step, merges=tuple(merges))

    changes = {
        change: replace(facts, steps={name: reverted(step) for name, step in facts.steps.items()})
        for change, facts in snapshot.changes.items()
    }
    return replace(snapshot, changes=changes)


def judge_group(plan: Plan | None, members: Sequence[tuple[Snapshot, Evidence]]) -> Verdict:
    """Each member comes with the evidence on the group's own commit."""
    return _worst([_judge_member(plan, snapshot, evidence) for snapshot, evidence in members])


def _judge_member(plan: Plan | None, snapshot: Snapshot, evidence: Evidence) -> Verdict:
    own = judge(plan, snapshot)
    out = Outcome([each for each in own.findings if not isinstance(each, f.Behind)])
    if isinstance(snapshot.pin, Pin) and (case := open_case(plan, snapshot, snapshot.pin, Outcome())):
        on_head, on_group = Record(case, snapshot.evidence, ()), Record(case, evidence, ())
        judge_checks(on_group, out)
        for need in dict.fromkeys((*own_proofs(on_head), *own_proofs(on_group))):
            judge_proof(on_group, need, out)
    return conclude(replace(own, kind="group", commit=evidence.commit), out)
