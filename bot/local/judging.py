"""Reads local work into a snapshot, as bot.read does a pull request, and judges it."""

import time
from collections.abc import Container

from msgspec import Struct
from msgspec.structs import replace

from bot.judge.claims import choose_step, step_of, steps_of_pull
from bot.judge.judge import judge
from bot.judge.scope import absent_names, plan_files
from bot.judge.snapshot import Candidate, ChangeFacts, Diff, Merge, Pinned, Plan, Pull, Snapshot, StepFacts
from bot.judge.unpinned import possible_claims
from bot.judge.verdict import Verdict
from bot.local.git import LocalError
from bot.local.plans import OutOfReach, PlanSource
from bot.local.work import Work, paths_between
from bot.plan.model import Manifest, Step
from bot.plan.pin import BadPin, NoChange, Pin, find_pin

Trailer = Pin | NoChange | BadPin


class Checked(Struct, frozen=True):
    verdict: Verdict
    paths: tuple[str, ...]
    caveats: tuple[str, ...]  # what could not be judged here, each with what to do about it


def pins_of(work: Work, changes: Container[str], target: str | None = None) -> list[Trailer]:
    """Newest first. Commits that the default branch or the target already has do not count."""
    clone = work.clone
    merged = {clone.require_tip(branch) for branch in (clone.default_branch, target) if branch}
    commits = clone.git.log(*work.parents, "--not", *merged)
    return [pin for _, message in commits if (pin := find_pin(message, changes))]


class Checker:
    def __init__(self, work: Work, source: PlanSource, repo: str, target: str | None = None) -> None:
        """Without a `target`, the work is taken to be for its step's branch, or else the default one."""
        self._work, self._clone, self._source, self._target = work, work.clone, source, target
        default = self._clone.default_branch
        self._pull = Pull(
            owner=self._clone.address[0],
            repo=repo,
            number=0,
            author="",
            head=work.head,
            target=target or default,
            default_branch=default,
        )
        self._caveats: list[str] = []

    def check(self, *, given: Pin | None = None, fallback: Pin | None = None) -> Checked:
        """`given` overrides the commits' pins. `fallback` is the one that the next commit will carry."""
        pin, pinned, plan, step = self._deciding(given, fallback)
        if step and not self._target:
            self._pull = replace(self._pull, target=step.branch or self._pull.default_branch)
        snapshot = Snapshot(
            now=time.time(), pull=self._pull, diff=self._diff(), pin=pin, pinned=pinned, local=True
        )
        if not isinstance(pin, Pin):
            plan, snapshot = self._unpinned(plan, snapshot)
        elif step:
            pinned = self._with_base(pinned, step, snapshot.diff)
            snapshot = replace(snapshot, pinned=self._with_contract(pinned, plan.manifests[pin.change], step))
        elif pinned.commit is None:
            self._caveats.append(f"The plans are those of {self._source.label}.")
        return Checked(judge(plan, snapshot), snapshot.diff.paths, tuple(self._caveats))

    def _deciding(
        self, given: Pin | None, fallback: Pin | None
    ) -> tuple[Trailer | None, Pinned, Plan, Step | None]:
        source, pull = self._source, self._pull
        pins = (
            [given]
            if given
            else [*pins_of(self._work, source.changes, self._target), *filter(None, [fallback])]
        )
        for pin in dict.fromkeys(pins):
            if not isinstance(pin, Pin):
                return pin, Pinned(), source.plan(), None
            pinned = source.pinned(pin)
            plan = source.plan(pin.change if pinned.manifest else None)
            then = pinned.manifest and choose_step(steps_of_pull(pinned.manifest, pull), pin)
            if pinned.manifest and then and self._is_backport(pinned.manifest, then):
                continue
            manifest = plan.manifests.get(pin.change)
            step = manifest.step(then.name) if manifest and then and not manifest.closed else None
            return pin, pinned, plan, step if step and pull.is_in(step.repo) else None
        return None, Pinned(), source.plan(), None

    def _is_backport(self, manifest: Manifest, step: Step) -> bool:
        elsewhere = self._target not in (None, step.branch or self._pull.default_branch)
        return elsewhere and bool(self._merges(manifest, step).merges)

    def _diff(self) -> Diff:
        clone, target = self._clone, self._pull.target
        tip = clone.require_tip(target)
        merge_base = clone.git("merge-base", tip, *self._work.parents, or_none=True)
        if not merge_base:
            raise LocalError(f"this work shares no history with {target}; start it from that branch")
        behind = (
            0
            if merge_base == tip
            else clone.git("rev-list", "--count", tip, "--not", *self._work.parents, "--")
        )
        return Diff(tip=tip, merge_base=merge_base, behind=int(behind), paths=self._work.paths(merge_base))

    def _with_base(self, pinned: Pinned, step: Step, diff: Diff) -> Pinned:
        git, branch = self._clone.git, step.branch or self._pull.default_branch
        if step.base:
            tip = self._clone.tip(branch)
            base = git.resolve(tip, step.base) if tip else None
            has_base = base is None or not diff.behind or git.contains(self._work.parents, base)
            pinned = replace(pinned, base=base, has_base=has_base)
            if base is None:
                self._caveats.append(
                    f"Branch {branch} is as this clone last fetched it; `git fetch` may bring the base."
                )
        if diff.behind and step.freshness == "paths":
            pinned = replace(pinned, missing_paths=paths_between(self._clone, diff.merge_base, diff.tip))
        if step.owns.bare_names:
            top_level = set(git.start("ls-tree", "-z", "--name-only", diff.merge_base).names())
            pinned = replace(pinned, absent_names=absent_names(step, top_level, diff.paths))
        return pinned

    def _with_contract(self, pinned: Pinned, manifest: Manifest, step: Step) -> Pinned:
        contract = manifest.contract
        if contract is None:
            return pinned
        copies = [copy for copy in contract.copies if copy.repo == step.repo]
        try:
            theirs = self._source.originals(
                contract, manifest.contract_revision, [copy.original for copy in copies]
            )
        except OutOfReach as reason:
            what = "The copies of the contract were" if copies else "The contract revision was"
            self._caveats.append(f"{what} not checked: {reason}.")
            return pinned
        if theirs is None:
            return replace(pinned, contract_found=False)
        pairs = zip(copies, self._work.blobs([copy.path for copy in copies]), theirs, strict=True)
        return replace(pinned, differing_copies=tuple(copy.path for copy, a, b in pairs if a != b or not a))

    def _unpinned(self, plan: Plan, snapshot: Snapshot) -> tuple[Plan, Snapshot]:
        paths = snapshot.diff.paths
        if proposed := plan_files(plan, self._pull, paths):
            self._caveats.append("The plan's own files were not checked; `headbound lint` does that.")
            if len(proposed) == len(paths):  # such a pull request is never asked for a pin
                plan = replace(plan, policy=replace(plan.policy, unplanned="allow"))
        elif snapshot.pin is None:
            self._caveats.append(
                "No commit here has a pin, so this was judged as a person's unplanned work. "
                "For a step, use `headbound start`, or give --change and --step."
            )
        changes: dict[str, ChangeFacts] = {}
        for manifest, step in possible_claims(plan, self._pull, paths):
            changes.setdefault(manifest.change_id, ChangeFacts()).steps[step.name] = self._merges(
                manifest, step
            )
        return plan, replace(snapshot, changes=changes)

    def _merges(self, manifest: Manifest, step: Step) -> StepFacts:
        """A clone has no pull requests, so a step has merged where its branch holds a commit with its pin."""
        branch, merges = step.branch or self._pull.default_branch, []
        tip = self._clone.tip(branch)
        commits = self._clone.git.log("--fixed-strings", f"--grep={manifest.change_id}@", tip) if tip else []
        pins = {
            pin: sha for sha, message in reversed(commits) if isinstance(pin := find_pin(message, ()), Pin)
        }
        for pin, sha in pins.items():
            candidate = Candidate(
                repo=step.repo, number=0, author=step.agent or "", head=sha, target=branch, pin=pin
            )
            then = self._source.pinned(pin).manifest
            if then and (held := step_of(then, candidate)) and held.name == step.name:
                merges.append(
                    Merge(candidate=candidate, commit=sha, at=0, contract_revision=then.contract_revision)
                )
        return StepFacts(branch=branch, merges=tuple(merges))
