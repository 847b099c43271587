"""The sequence gate: all that must come first has happened, and still holds."""

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.combination import newest_current
from bot.judge.progress import live_since
from bot.judge.snapshot import Snapshot
from bot.judge.verdict import DeploymentNotVerified, MergeBypassed, Outcome, StepProgress
from bot.plan.model import After, Manifest, Milestone, Step


def dependencies(manifest: Manifest, step: Step) -> list[After]:
    """Also those of its dependencies: a step is no safer for standing two steps from a rollback."""
    steps = {each.name: each for each in manifest.steps}
    found = list(step.after)
    if step.cleanup:
        found += [After(each.name, "deployed") for each in manifest.steps[: manifest.steps.index(step)]]
    seen = set(found)
    for after in found:
        further = [each for each in steps[after.step].after if each not in seen]
        seen.update(further)
        found += further
    return found


def related_steps(manifest: Manifest, step: Step, snapshot: Snapshot) -> set[str] | None:
    """The steps whose open pull requests can bear on this one's verdict. None: any of them can."""
    pushed_by_others = any(push.by != snapshot.pull.author for push in snapshot.pushes)
    has_receipts = bool(snapshot.changes[manifest.change_id].receipts)
    answers_for_all = step == manifest.last_step and bool(manifest.proof)
    if (
        manifest.wave
        or manifest.mode == "single_owner"
        or pushed_by_others
        or has_receipts
        or answers_for_all
    ):
        return None
    seams = (name for need in (*(step.proof or ()), *manifest.proof) for name in need.with_steps)
    return {step.name, *seams, *(after.step for after in dependencies(manifest, step))}


def judge_sequence(case: Case, out: Outcome) -> None:
    steps = {step.name: step for step in case.manifest.steps}
    unmet: dict[str, f.DependencyUnmet] = {}
    for after in dependencies(case.manifest, case.step):
        step, progress = steps[after.step], case.progress[after.step]
        needs: Milestone = after.state or ("deployed" if progress.deploys else "merged")
        if shortfall := _shortfall(step, progress, needs):
            unmet.setdefault(step.name, shortfall)
        elif after.state is None and step.environment and not progress.deploys:
            out.notes.append(DeploymentNotVerified(step.name, step.environment))
    out.findings.extend(unmet[name] for name in steps if name in unmet)
    out.notes.extend(
        MergeBypassed(name, each.merged)
        for name, each in case.progress.items()
        if each.merged and each.bypassed
    )
    if case.step.cleanup and case.manifest.remove_after:
        _judge_removal(case, case.manifest.remove_after, out)


def _shortfall(step: Step, progress: StepProgress, needs: Milestone) -> f.DependencyUnmet | None:
    name, repo = step.name, step.repo
    if progress.merged is None:
        reason = progress.taken_back or ("open" if progress.holder else "not_started")
        return f.DependencyUnmet(name, repo, needs, reason, progress.taken_back_by, progress.holder)
    if needs != "merged" and live_since(step, progress) is None:
        return f.DependencyUnmet(
            name,
            repo,
            needs,
            "not_deployed" if progress.deploys else "never_deploys",
            step.environment or "",
            progress.merged,
        )
    if needs == "observed" and progress.state != "observed":
        return f.DependencyUnmet(name, repo, needs, "not_observed", step.observe or "", progress.merged)
    return None


def _judge_removal(case: Case, name: str, out: Outcome) -> None:
    manifest = case.manifest
    before = [step for step in manifest.steps[: manifest.steps.index(case.step)] if not step.cleanup]
    names = tuple(step.name for step in before)
    receipts = newest_current(manifest, case.facts.receipts, name, set(names), case.commits)
    live = [live_since(step, case.progress[step.name]) for step in before]
    if not receipts:
        out.findings.append(f.RemoveAfterUnmet(name, names, "missing"))
    for receipt in receipts:
        if not receipt.passed:
            out.findings.append(f.RemoveAfterUnmet(name, names, "failed", receipt.url))
        elif any(since is None or receipt.at <= since for since in live):
            out.findings.append(f.RemoveAfterUnmet(name, names, "before_deployment", receipt.url))
