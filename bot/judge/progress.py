"""How far each step of a change has come, on artifacts alone."""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.judge.claims import agent_for, contenders, may_hold
from bot.judge.combination import newest_current
from bot.judge.findings import Gate
from bot.judge.snapshot import ChangeFacts, Merge, Revert, StepFacts
from bot.judge.verdict import StepProgress, StepState, Verdict
from bot.plan.model import Manifest, Step

Progress = dict[str, StepProgress]

_LOCAL_GATES: frozenset[Gate] = frozenset({"plan", "isolation", "scope", "checks"})


def _undoes(revert: Revert, names: frozenset[str]) -> bool:
    # git may abbreviate the commit in a revert's message.
    return any(
        name == target or (not target.startswith("#") and name.startswith(target))
        for target in revert.undoes
        for name in names
    )


def _live(reverts: tuple[Revert, ...]) -> list[Revert]:
    """Those that no later revert has undone in turn, newest first."""
    live: list[Revert] = []
    for revert in reversed(reverts):
        if not any(_undoes(later, revert.names) for later in live):
            live.append(revert)
    return live


def _names(merges: list[Merge]) -> frozenset[str]:
    return frozenset(
        name for merge in merges for name in (merge.commit, f"#{merge.candidate.number}", *merge.commits)
    )


def _landing(merge: Merge, names: frozenset[str]) -> str:
    """The commit that a deployment must contain: the merge, or what last restored it."""
    commit = merge.commit
    for revert in merge.later_reverts:
        if _undoes(revert, names):
            commit, names = revert.commit, names | revert.names
    return commit


def _without_reverts(merges: Iterable[Merge]) -> list[Merge]:
    """A pull request that reverts the step may carry its pin, and is no follow-up fix for that."""
    kept: list[Merge] = []
    for merge in merges:
        reverts = (each for each in kept[-1].later_reverts if each.commit == merge.commit) if kept else ()
        if not any(_undoes(revert, _names(kept)) for revert in reverts):
            kept.append(merge)
    return kept


def standing_merge(
    manifest: Manifest, step: Step, facts: ChangeFacts
) -> tuple[Merge | None, str, StepProgress]:
    """The merge that counts, the commit that landed it, and the step as its merges alone leave it."""
    agent = agent_for(manifest, step, facts)
    merges = _without_reverts(
        merge
        for merge in facts.steps.get(step.name, StepFacts()).merges
        # One that passed the gate held the step then, whoever its agent is now.
        if not merge.bypassed or may_hold(merge.candidate.author, merge.candidate.outsider, agent)
    )
    bare = StepProgress(
        name=step.name,
        repo=step.repo,
        after=tuple(after.step for after in step.after),
        state="planned",
        cleanup=step.cleanup,
    )
    unmerged = bare
    for count in range(len(merges), 0, -1):
        # A follow-up fix falls with the merge that it fixed; a merge made after the revert does not.
        merge, names = merges[count - 1], _names(merges[:count])
        revert = next((each for each in _live(merge.later_reverts) if _undoes(each, names)), None)
        if revert or not merge.on_branch:
            unmerged = replace(bare, taken_back="reverted", taken_back_by=revert.commit if revert else "")
        elif merge.contract_revision in (manifest.contract_revision, *step.carried):
            merged = replace(
                bare, state="merged", merged=merge.candidate, merged_at=merge.at, bypassed=merge.bypassed
            )
            return merge, _landing(merge, names), merged
        elif unmerged is bare:
            unmerged = replace(bare, taken_back="old_contract", taken_back_by=merge.contract_revision or "")
    return None, "", unmerged


def progress_of(manifest: Manifest, facts: ChangeFacts) -> Progress:
    open_pulls = contenders(manifest, facts)
    progress: Progress = {}
    for step in manifest.steps:
        merge, _, standing = standing_merge(manifest, step, facts)
        rollout = facts.steps.get(step.name, StepFacts()).rollout
        holder = next(iter(open_pulls[step.name]), None)
        deployed_at = rollout.contains_step_since if merge else None
        state: StepState = "in_progress" if holder and not merge else standing.state
        progress[step.name] = replace(
            standing,
            state=state if deployed_at is None else "deployed",
            holder=holder,
            deploys=step.environment is not None and rollout.ever_deployed,
            deployed_at=deployed_at,
            failed_deployment=rollout.failed if merge and deployed_at is None else None,
        )
    commits = current_commits(progress)
    for step in manifest.steps:
        since = live_since(step, progress[step.name])
        if step.observe and since is not None:
            receipts = newest_current(manifest, facts.receipts, step.observe, {step.name}, commits)
            if receipts and all(receipt.passed and receipt.at > since for receipt in receipts):
                progress[step.name] = replace(progress[step.name], state="observed")
    return progress


def live_since(step: Step, progress: StepProgress) -> float | None:
    """Since when the step is deployed. A library is as deployed as it gets once it is merged."""
    return progress.merged_at if step.environment is None else progress.deployed_at


def current_commits(progress: Progress) -> dict[str, str]:
    return {name: step.commit for name, step in progress.items() if step.commit}


def has_landed(step: StepProgress) -> bool:
    return step.merged is not None and (step.deployed_at is not None or not step.deploys)


def is_finished(progress: Progress) -> bool:
    return all(has_landed(step) for step in progress.values())


def verified_state(verdict: Verdict) -> StepState:
    """How far an open pull request has brought its step."""
    if verdict.green:
        return "merge_ready"
    open_gates = {finding.gate for finding in verdict.findings}
    if open_gates & _LOCAL_GATES:
        return "in_progress"
    return "locally_verified" if "proof" in open_gates else "integration_verified"


def refine(step: StepProgress, state_of_holder: StepState | None) -> StepProgress:
    return replace(step, state=state_of_holder) if state_of_holder and step.state == "in_progress" else step
