"""A worktree made for one step. What it remembers lives in its own git folder, and goes when it does."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.local.clone import Clone
from bot.local.git import Git, GitFailed, LocalError
from bot.plan.pin import Pin, find_pin

# Hooks whose mere presence changes what git does, such as push-to-checkout, are left out.
HOOKS = (
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-push", "pre-auto-gc"),
    *("reference-transaction", "post-index-change", "pre-receive", "update", "post-receive", "post-update"),
)
_TRAILERS = "headbound/trailers"
_INCLUDE = re.compile(r"(includeif\.gitdir:worktrees/.+)\.path")
_LOCK_TRIES = 20


def saved_pin(git_dir: Path) -> Pin | None:
    file = git_dir / _TRAILERS
    pin = find_pin(file.read_text("utf-8"), (), has_subject=False) if file.is_file() else None
    return pin if isinstance(pin, Pin) else None


def save_pin(git_dir: Path, trailers: Sequence[str]) -> None:
    (git_dir / _TRAILERS).write_bytes("".join(f"{line}\n" for line in trailers).encode())


def started(clone: Clone) -> dict[Path, Pin]:
    """The clone's worktrees that `start` made."""
    return {
        (folder / (folder / "gitdir").read_text("utf-8").strip()).parent: pin
        for folder in sorted(clone.common_dir.glob("worktrees/*"))
        if (pin := saved_pin(folder))
    }


def refuse_if_taken(clone: Clone, workspace: str, path: Path, branch: str, tip: str) -> None:
    for where, pin in started(clone).items():
        if pin.workspace == workspace:
            raise LocalError(
                f"workspace {workspace} is taken by {where}; leave --workspace out for a new one"
            )
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise LocalError(f"{path} is taken; choose another --path")
    if clone.tip(branch) or clone.git.commit(f"refs/heads/{branch}"):
        raise LocalError(f"branch {branch} is taken; choose another --branch or --workspace")
    grep = ("--fixed-strings", f"--grep=Workspace: {workspace}")
    for sha, message in clone.git.log(*grep, "--branches", "--remotes", "--not", tip):
        if isinstance(other := find_pin(message, ()), Pin) and other.workspace == workspace:
            raise LocalError(
                f"workspace {workspace} is taken by the unmerged commit {sha[:7]}; leave --workspace out for a new one"
            )


def create(
    clone: Clone, path: Path, branch: str, tip: str, trailers: Sequence[str], settings: Mapping[str, str]
) -> None:
    """`settings` become the worktree's `headbound.*` configuration. On failure, nothing is left."""
    git = Git(clone.root)
    git("branch", "--no-track", "--", branch, tip)  # of two commands that race for it, one fails here
    try:
        git("worktree", "add", "--quiet", "--", str(path), branch)
        _equip(Clone(path), trailers, {**settings, "start": tip})
    except BaseException:
        for undo in (("worktree", "remove", "--force", str(path)), ("branch", "-D", branch)):
            with suppress(GitFailed):
                git(*undo)
        raise


def _equip(tree: Clone, trailers: Sequence[str], settings: Mapping[str, str]) -> None:
    home = tree.git_dir / "headbound"
    (home / "hooks").mkdir(parents=True)
    save_pin(tree.git_dir, trailers)
    script = Path(__file__).with_name("hook.sh").read_bytes()
    for name in HOOKS:
        (home / "hooks" / name).write_bytes(script)
        (home / "hooks" / name).chmod(0o755)
    entries = {f"headbound.{key}": value for key, value in settings.items()}
    for key, value in {"core.hooksPath": (home / "hooks").as_posix(), **entries}.items():
        tree.git("config", "--file", str(home / "config"), key, value)
    if tree.git("config", "--type=bool", "extensions.worktreeConfig", or_none=True) == "true":
        tree.git("config", "--worktree", "--add", "include.path", "headbound/config")
    else:
        _include(tree)


def _include(tree: Clone) -> None:
    """A conditional include reaches one worktree, and needs no extension that other tools may not know."""
    for key, file in tree.config.items():
        gone = file.endswith("/headbound/config") and not (tree.common_dir / file).parent.parent.exists()
        if gone and (found := _INCLUDE.fullmatch(key)):
            with suppress(GitFailed):  # it is only tidying, and another command may have been first
                tree.git(
                    "config", "--local", "--remove-section", found[1].replace("includeif", "includeIf", 1)
                )
    name = tree.git_dir.name
    for tries_left in reversed(range(_LOCK_TRIES)):
        try:
            tree.git(
                "config",
                "--local",
                f"includeIf.gitdir:worktrees/{name}.path",
                f"worktrees/{name}/headbound/config",
            )
            return
        except GitFailed as failure:  # agents start at once, and git does not wait for its own lock
            if not tries_left or "could not lock" not in failure.reason:
                raise
            time.sleep(0.1)
