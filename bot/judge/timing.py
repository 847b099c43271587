"""The wait and base gates: whether it is this pull request's turn, and whether it is up to date."""

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.commands import open_waits
from bot.judge.snapshot import Snapshot
from bot.judge.verdict import Outcome


def judge_waits(snapshot: Snapshot, out: Outcome) -> None:
    for wait in open_waits(snapshot.commands):
        out.findings.append(f.Waiting(wait) if snapshot.now < wait.deadline else f.WaitExpired(wait))


def judge_turn(case: Case, out: Outcome) -> None:
    if case.snapshot.pull.draft:
        out.findings.append(f.Draft())
    judge_waits(case.snapshot, out)
    wave = case.manifest.wave
    if wave is None or case.progress[case.step.name].merged:
        return
    # In sequence order, not by age: a later step that opened first would wait on the one that it keeps out.
    before = case.manifest.steps[: case.manifest.steps.index(case.step)]
    ahead = tuple(step.name for step in before if case.progress[step.name].state == "in_progress")
    if len(ahead) >= wave:
        out.findings.append(f.WaveFull(wave, ahead[:wave]))


def judge_base(case: Case, out: Outcome) -> None:
    """Runs after the sequence gate, whose findings change the advice."""
    pull, diff, pinned, step = case.snapshot.pull, case.snapshot.diff, case.snapshot.pinned, case.step
    wait_for = tuple(dict.fromkeys(each.step for each in out.findings if isinstance(each, f.DependencyUnmet)))
    expected = step.branch or pull.default_branch
    if step.base and pinned.base is None:
        out.findings.append(f.Unresolved("base", step.base))
    if pull.target != expected:
        out.findings.append(f.WrongTarget(expected))
    elif pinned.base and not pinned.has_base:
        out.findings.append(f.LacksBase(pinned.base, diff.tip, wait_for))
    elif diff.behind and step.freshness == "strict":
        out.findings.append(f.Behind(diff.tip, (), wait_for))
    elif diff.behind and step.freshness == "paths" and (missed := _missed_paths(case)):
        out.findings.append(f.Behind(diff.tip, missed, wait_for))


def _missed_paths(case: Case) -> tuple[str, ...]:
    paths, contract = case.snapshot.pinned.missing_paths, case.manifest.contract
    missed = set(case.step.owns.select(paths))
    if contract:
        shared = {copy.path for copy in contract.copies if copy.repo == case.step.repo}
        if contract.repo == case.step.repo:
            shared.update(contract.paths.select(paths), (copy.original for copy in contract.copies))
        missed |= shared.intersection(paths)
    return tuple(sorted(missed))
