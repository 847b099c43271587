"""A clone: which repository it is of, and its branches as they were last fetched."""

import re
from functools import cached_property
from pathlib import Path

from bot.local.git import Git, GitFailed, LocalError

FETCH_SECONDS = 120


class NoRepository(LocalError):
    pass


def address_in(url: str) -> tuple[str, str]:
    """The owner and the name, from any form of a remote's URL."""
    *_, owner, name = ["", *re.split(r"[/:\\]+", re.sub(r"(/?\.git)?/*$", "", url).lower())]
    return owner, name


class Clone:
    def __init__(self, path: Path | None = None) -> None:
        """Without a path, the one that the command was run in. Raises NoRepository."""
        probe = Git(path or Path(), ambient=path is None)
        try:
            shallow, inside, git_dir, common_dir, prefix, *up = probe(
                *("rev-parse", "--is-shallow-repository", "--is-inside-work-tree", "--path-format=absolute"),
                *("--git-dir", "--git-common-dir", "--show-prefix", "--show-cdup"),
            ).split("\n")
        except GitFailed as failure:
            if "not a git repository" not in failure.reason:
                raise
            fix = "give the path of a clone" if path else "run this in a clone"
            raise NoRepository(f"{path or 'this folder'} is not in a git repository; {fix}") from None
        self.is_shallow, self.has_files = shallow == "true", inside == "true"
        self.git_dir, self.common_dir = Path(git_dir), Path(common_dir)
        self.prefix = prefix  # of the folder that was asked for; empty, or ends in a slash
        self.root = probe.path.joinpath(*up).resolve()
        self.git = Git(self.root, ambient=path is None)
        entries = (entry.partition("\n") for entry in self.git.start("config", "-z", "--list").names())
        self.config = {key: value for key, _, value in entries}

    @property
    def home(self) -> Path:
        """The folder of the clone itself, also from one of its worktrees."""
        return self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir

    @cached_property
    def remote(self) -> str | None:
        """The one that pull requests merge into."""
        remotes = [found[1] for key in self.config if (found := re.fullmatch(r"remote\.(.+)\.url", key))]
        chosen = self.config.get("headbound.remote") or (remotes[0] if len(remotes) == 1 else "origin")
        if remotes and chosen not in remotes:
            raise LocalError(
                f"{self.root} has no remote {chosen}; name one with `git config headbound.remote NAME`"
            )
        return chosen if remotes else None

    @cached_property
    def address(self) -> tuple[str, str]:
        """Owner and name. With no remote there is no owner, and the folder gives the name."""
        if self.remote:
            return address_in(self.config[f"remote.{self.remote}.url"])
        return "", address_in(self.home.name)[1]

    @cached_property
    def _branches(self) -> tuple[dict[str, str], str]:
        """The remote's, since only what is merged there counts. With no remote, the clone's own."""
        under = f"refs/remotes/{self.remote}/" if self.remote else "refs/heads/"
        tips, default = self._refs(under)
        if not tips and not self.has_files:  # a bare clone keeps the remote's branches as its own
            tips, default = self._refs("refs/heads/")
        return tips, default

    def _refs(self, under: str) -> tuple[dict[str, str], str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", under).splitlines()
        refs = {name.removeprefix(under): (sha, to) for name, sha, to in (line.split(" ") for line in lines)}
        _, default = refs.pop("HEAD", ("", ""))
        return {name: sha for name, (sha, _) in refs.items()}, default.removeprefix(under)

    @property
    def default_branch(self) -> str:
        tips, named = self._branches
        usual = [name for name in tips if name in ("main", "master")] or list(tips)
        if named or len(usual) == 1:
            return named or usual[0]
        if not self.remote:
            raise LocalError(
                f"{self.root} has no remote, and no one branch `main` or `master`; commit to `main`"
            )
        raise LocalError(
            f"the default branch of {self.root} is not known; "
            f"run `git fetch {self.remote} && git remote set-head {self.remote} --auto` there"
        )

    def tip(self, branch: str) -> str | None:
        return self._branches[0].get(branch)

    def require_tip(self, branch: str) -> str:
        if tip := self.tip(branch):
            return tip
        remote = self.remote or "REMOTE"
        raise LocalError(
            f"{self.root} has no branch {branch} of its remote; "
            f"run `git fetch {remote} {branch}:refs/remotes/{remote}/{branch}` there"
        )

    def require_history(self) -> None:
        if self.is_shallow:
            raise LocalError(
                f"{self.root} is a shallow clone, which hides history; run `git fetch --unshallow` there"
            )

    def fetch(self) -> None:
        """Raises GitFailed."""
        if self.remote:
            self.git.start("fetch", "--quiet", "--no-recurse-submodules", self.remote).output(
                timeout=FETCH_SECONDS
            )
            self.__dict__.pop("_branches", None)
