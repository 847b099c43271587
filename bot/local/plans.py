"""Where a command gets its plans from, and the source that needs no network: a clone."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from bot.judge.plan_files import POLICY_FILES, Content, assemble, manifest_files, parse, pinned_at
from bot.judge.snapshot import Pinned, Plan
from bot.local.clone import Clone
from bot.local.git import LocalError
from bot.plan.document import Invalid, quote, suggest
from bot.plan.folder import classify
from bot.plan.model import Contract, Manifest, Policy, Problem, Step
from bot.plan.pin import Pin


class OutOfReach(Exception):
    """The contract's repository cannot be read from here. The text says how to change that."""


class PlanSource(Protocol):
    label: str  # where the plans are, for a message
    changes: Collection[str]

    def plan(self, change: str | None = None) -> Plan:
        """The whole plan, or at least all of it that bears on one change."""

    def pinned(self, pin: Pin) -> Pinned: ...

    def originals(self, contract: Contract, revision: str, paths: Sequence[str]) -> list[str | None] | None:
        """The contract's blobs, or None where the revision does not exist. Raises OutOfReach."""


def find_change(plan: Plan, known: Collection[str], label: str, change: str) -> Manifest:
    """The manifest of a change that a user named."""

    def invalid(what: str, problems: tuple[Problem, ...]) -> LocalError:
        first = problems[0]
        return LocalError(
            f"{what} in {label} is invalid: {first.file}:{first.line}: {first.message} (`headbound lint` lists every error)"
        )

    if plan.policy_problems:
        raise invalid("the policy", plan.policy_problems)
    if change in plan.broken:
        raise invalid(f"the manifest of {change}", plan.broken[change])
    if change not in plan.manifests:
        raise LocalError(
            f"no change {quote(change)} is on the default branch of {label}"
            + (suggest(change, sorted(known)) or "; merge its manifest there first")
        )
    return plan.manifests[change]


def find_step(manifest: Manifest, name: str) -> Step:
    if step := manifest.step(name):
        return step
    names = [step.name for step in manifest.steps]
    raise LocalError(
        f"change {manifest.change_id} has no step {quote(name)}; its steps are {', '.join(names)}"
    )


def open_step(source: PlanSource, change: str, name: str) -> tuple[Plan, Manifest, Step]:
    """A step on which work may be done."""
    plan = source.plan(change)
    manifest = find_change(plan, source.changes, source.label, change)
    if manifest.closed:
        raise LocalError(f"change {change} is closed, and admits no more work; ask {manifest.coordinator}")
    return plan, manifest, find_step(manifest, name)


class ClonePlans:
    """Reads the default branch as it was last fetched, and never the files that are checked out."""

    def __init__(self, clone: Clone, neighbours: Iterable[Path] = ()) -> None:
        """`neighbours` are folders, any of which may be or hold a clone of a contract's repository."""
        self.clone, self._neighbours = clone, [*neighbours, clone.home, clone.home.parent]
        self.label = f"{clone.root / clone.prefix} (as last fetched)"
        tip = clone.require_tip(clone.default_branch)
        self._shell = Plan(repo=clone.address[1], folder=clone.prefix, commit=tip)
        places = [clone.prefix + each for each in (*POLICY_FILES, "changes/", "roles/")]
        listing = clone.git.start("--literal-pathspecs", "ls-tree", "-z", tip, "--", *places).names()
        entries = [
            (about.split(), path.removeprefix(clone.prefix))
            for about, _, path in (each.partition("\t") for each in listing)
        ]
        self._blobs = {path: oid for (_, kind, oid), path in entries if kind == "blob" and classify(path)}
        self.changes: Collection[str] = {
            found[1] for path in self._blobs if (found := classify(path)) and found[0] == "manifest"
        }
        self._parsed: dict[str, Content | Invalid] = {}
        self._last_valid: dict[str, Content] = {}
        self._policy = Policy()
        self._policy = self._with(path for path in POLICY_FILES if path in self._blobs).policy

    def plan(self, change: str | None = None) -> Plan:
        """Parsing is most of the cost, so one change does not pay for hundreds of others."""
        if change not in self.changes:
            return self._with(path for path in self._blobs if not path.startswith("roles/"))
        plan = self._with(self._files(("manifest", change), ("decisions", change)))
        steps = plan.manifests[change].steps if change in plan.manifests else ()
        return self._with(self._files(*(("role", step.role) for step in steps if step.role)))

    def _files(self, *wanted: tuple[str, str | None]) -> list[str]:
        return [path for path in self._blobs if classify(path) in wanted]

    def _with(self, paths: Iterable[str]) -> Plan:
        new = [path for path in paths if path not in self._parsed]
        for path, data in zip(new, self.clone.git.blobs([self._blobs[path] for path in new]), strict=True):
            self._parsed[path] = parse(path, data or b"", self._policy)
            if isinstance(self._parsed[path], Invalid) and (earlier := self._earlier(path)):
                self._last_valid[path] = earlier
        return assemble(self._shell, self._parsed, self._last_valid)

    def _earlier(self, path: str) -> Content | None:
        git, file = self.clone.git, self._shell.folder + path
        commits = git("--literal-pathspecs", "rev-list", self._shell.commit, "--", file).split()
        for data in git.blobs([f"{commit}:{file}" for commit in commits]):
            if data is None:
                break
            if not isinstance(content := parse(path, data, self._policy), Invalid):
                return content
        return None

    def pinned(self, pin: Pin) -> Pinned:
        git, paths = self.clone.git, manifest_files(pin.change)
        commit = git.resolve(self._shell.commit, pin.commit)
        if commit is None:
            self.clone.require_history()
            return Pinned()
        files = zip(paths, git.blobs([f"{commit}:{self._shell.folder}{path}" for path in paths]), strict=True)
        return pinned_at(
            commit, {path: parse(path, data, self._policy) for path, data in files if data is not None}
        )

    def originals(self, contract: Contract, revision: str, paths: Sequence[str]) -> list[str | None] | None:
        clone = self._clone_of(contract.repo)
        commits = clone.git.look_up(revision)
        if len(commits) != 1:
            # It may be on a branch that was never fetched, so its absence here proves nothing.
            raise OutOfReach(f"{clone.root} lacks commit {revision}; fetch it there")
        return clone.git.ids([f"{commits[0]}:{path}" for path in paths])

    def _clone_of(self, name: str) -> Clone:
        for path in (path for folder in self._neighbours for path in (folder / name, folder)):
            with suppress(LocalError):
                if (path / ".git").exists() and (clone := Clone(path)).address[1] == name:
                    return clone
        raise OutOfReach(f"no clone of {name} is beside this one or the plans; give one with --contract PATH")
