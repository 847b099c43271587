"""A repository's life: made, forked, renamed, transferred, archived and deleted."""

import re

from bot.sandbox.errors import Refusal
from bot.sandbox.git import HEADS, Git
from bot.sandbox.model import Account, Installation, Repo
from bot.sandbox.world.apps import Apps
from bot.sandbox.world.state import Who


class Repositories(Apps):
    def create_repo(
        self,
        full_name: str,
        *,
        private: bool = True,
        default_branch: str = "main",
        parent: Repo | None = None,
    ) -> Repo:
        login, _, name = full_name.partition("/")
        owner = self.account(login)
        self._require_free(owner, name)
        number = self.next_id()
        git = Git(self.root / f"{number}.git", default_branch, parent.git if parent else None)
        repo = Repo(number, owner, name, git, self.now(), self.now(), private, default_branch, parent)
        self.repos[number] = self._repo_names[repo.full_name.lower()] = self.keep(repo)
        self.emit("repository.created", owner, repo, repo)
        self._announce(repo, "added")
        return repo

    def fork(self, repo: Repo, by: Who) -> Repo:
        """This account's fork of the repository, made on first use."""
        owner = self.account(by)
        for existing in self.repos.values():
            if existing.parent is repo and existing.owner is owner:
                return existing
        name = f"{owner.login}/{repo.name}"
        fork = self.create_repo(name, private=repo.private, default_branch=repo.default_branch, parent=repo)
        for branch, sha in repo.git.branches.items():
            fork.git.set_ref(HEADS + branch, sha)
        return fork

    def rename_repo(self, repo: Repo, name: str) -> None:
        """The old name redirects until another repository takes it."""
        self._require_free(repo.owner, name)
        old_name, repo.name = repo.name, name
        self._repo_names[repo.full_name.lower()] = repo
        changes = {"repository": {"name": {"from": old_name}}}
        self.emit("repository.renamed", repo.owner, repo, repo, changes=changes)

    def transfer_repo(self, repo: Repo, to: Who) -> None:
        old_owner, new_owner = repo.owner, self.account(to)
        self._require_free(new_owner, repo.name)
        self._announce(repo, "removed")
        repo.owner = new_owner
        repo.team_access.clear()
        self._repo_names[repo.full_name.lower()] = repo
        self._announce(repo, "added")
        self.emit("repository.transferred", old_owner, repo, repo, old_owner=old_owner)

    def archive_repo(self, repo: Repo, archived: bool = True) -> None:
        repo.archived = archived
        self.emit("repository.archived" if archived else "repository.unarchived", repo.owner, repo, repo)

    def set_private(self, repo: Repo, private: bool) -> None:
        repo.private = private
        self.emit("repository.privatized" if private else "repository.publicized", repo.owner, repo, repo)

    def set_default_branch(self, repo: Repo, branch: str) -> None:
        self.branch_tip(repo, branch)
        changes = {"default_branch": {"from": repo.default_branch}}
        repo.default_branch = branch
        repo.git.set_default_branch(branch)
        self.emit("repository.edited", repo.owner, repo, repo, changes=changes)

    def delete_repo(self, repo: Repo) -> None:
        self.emit("repository.deleted", repo.owner, repo, repo)
        self._announce(repo, "removed")
        repo.deleted = True
        del self.repos[repo.id]
        self._repo_names = {name: each for name, each in self._repo_names.items() if each is not repo}

    def branch_tip(self, repo: Repo, branch: str) -> str:
        if sha := repo.git.tip(branch):
            return sha
        raise Refusal(422, f"{repo.full_name} has no branch {branch}.")

    def installations_on(self, repo: Repo) -> list[Installation]:
        return [installation for installation in self.installations.values() if installation.covers(repo)]

    def _announce(self, repo: Repo, action: str) -> None:
        for installation in self.installations_on(repo):
            if installation.selected and action == "removed":
                installation.selected.remove(repo)
            self.announce_repos(installation, action, [repo])

    def _require_free(self, owner: Account, name: str) -> None:
        if not re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII):
            raise Refusal(422, f"{name!r} is not a repository name: use letters, digits, '.', '-' and '_'.")
        holder = self.find_repo(f"{owner.login}/{name}")
        if holder and holder.owner is owner and holder.name.lower() == name.lower():
            raise Refusal(422, f"{holder.full_name} already exists.")
