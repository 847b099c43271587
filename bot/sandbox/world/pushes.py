"""Commits and pushes."""

from collections.abc import Mapping, Sequence

import pygit2

from bot.sandbox.errors import Refusal
from bot.sandbox.git import HEADS, ZERO, File
from bot.sandbox.model import Account, Activity, Repo
from bot.sandbox.world.repositories import Repositories
from bot.sandbox.world.state import Who, require_writable

NOREPLY = "users.noreply.github.com"


class Pushes(Repositories):
    def commit(
        self,
        repo: Repo,
        branch: str | None = None,
        *,
        by: Who,
        start: str | None = None,
        message: str | None = None,
        trailers: Mapping[str, str] | None = None,
        write: Mapping[str, str | bytes | File] | None = None,
        delete: Sequence[str] = (),
        rename: Mapping[str, str] | None = None,
        merge: str | None = None,
        revert: str | None = None,
        moves_approvals: bool = False,
        push: bool = True,
    ) -> str:
        """Commit on top of `start`, else the branch, else the default branch, and push, by force if need be.

        `start`, `merge` and `revert` each name a branch or a commit.
        """
        git, branch = repo.git, branch or repo.default_branch
        parent = self.commit_id(repo, start) if start else git.tip(branch) or git.tip(repo.default_branch)
        parents = [parent] if parent else []
        tree = git.commit(parent).tree_id if parent else None
        default_message = f"Update {branch}"
        if parent and merge:
            parents.append(self.commit_id(repo, merge))
            tree = _clean(git.merge(parent, parents[1]), f"Merging {merge}")
            default_message = f"Merge branch '{merge}' into {branch}"
        elif parent and revert:
            undone = git.commit(self.commit_id(repo, revert))
            if not undone.parent_ids:
                raise Refusal(422, f"{revert} is the first commit, which cannot be reverted.")
            tree = _clean(git.merge_trees(str(undone.id), parent, str(undone.parent_ids[0])), "The revert")
            default_message = _revert_message(undone)
        files = {path: it if isinstance(it, File) else File(it) for path, it in (write or {}).items()}
        tree = git.edit_tree(tree, files, delete, rename or {})
        text = (message or default_message).rstrip("\n") + "\n"
        if trailers:
            text += "\n" + "".join(f"{key}: {value}\n" for key, value in trailers.items())
        sha = git.write_commit(tree, parents, text, self.signature(by))
        if push:
            self.push(repo, branch, sha, by=by, moves_approvals=moves_approvals)
        return sha

    def push(
        self, repo: Repo, branch: str, sha: str | None, *, by: Who, moves_approvals: bool = False
    ) -> None:
        """Point a branch, new or old, at a commit. None deletes the branch."""
        after = self.commit_id(repo, sha) if sha else None
        self.move_ref(repo, HEADS + branch, after, self.account(by), moves_approvals=moves_approvals)

    def delete_branch(self, repo: Repo, branch: str, *, by: Who) -> None:
        self.branch_tip(repo, branch)
        self.push(repo, branch, None, by=by)

    def move_ref(
        self,
        repo: Repo,
        ref: str,
        after: str | None,
        by: Account,
        *,
        kind: str | None = None,
        moves_approvals: bool = False,
    ) -> None:
        require_writable(repo)
        before = repo.git.refs.get(ref)
        if before == after:
            return
        is_branch = ref.startswith(HEADS)
        if not before or not after:
            kind = "branch_creation" if after else "branch_deletion"
        elif not kind:
            kind = "push" if is_branch and repo.git.contains(after, before) else "force_push"
        repo.git.set_ref(ref, after)
        repo.pushed_at = self.now()
        activity = Activity(self.next_large_id(), kind, ref, before or ZERO, after or ZERO, by, self.now())
        self.emit("push", by, activity, repo)
        if is_branch:
            repo.activity.append(activity)
            self._branch_moved(repo, activity, moves_approvals)

    def _branch_moved(self, repo: Repo, push: Activity, moves_approvals: bool) -> None:
        """Where pull requests and merge queues follow a push."""

    def signature(self, who: Who) -> pygit2.Signature:
        account = self.account(who)
        return pygit2.Signature(account.login, f"{account.id}+{account.login}@{NOREPLY}", int(self.now()), 0)

    def web_flow(self) -> pygit2.Signature:
        """The committer of whatever GitHub commits on someone's behalf."""
        return pygit2.Signature("GitHub", "noreply@github.com", int(self.now()), 0)

    def account_of(self, signature: pygit2.Signature) -> Account | None:
        """Whom GitHub credits for a commit: it goes by the email address, which anyone can write."""
        name, _, host = signature.email.rpartition("@")
        return self.find_account(name.rpartition("+")[2]) if host == NOREPLY else None


def _clean(tree: pygit2.Oid | None, what: str) -> pygit2.Oid:
    if tree is None:
        raise Refusal(409, f"{what} has conflicts.")
    return tree


def _revert_message(commit: pygit2.Commit) -> str:
    subject = commit.message.partition("\n")[0]
    side = f", reversing\nchanges made to {commit.parent_ids[0]}" if len(commit.parent_ids) > 1 else ""
    return f'Revert "{subject}"\n\nThis reverts commit {commit.id}{side}.'
