"""Pull requests: opened, edited, closed, and following their branches."""

from bot.sandbox.errors import Refusal, invalid
from bot.sandbox.git import HEADS, ZERO
from bot.sandbox.model import Account, Activity, Json, Pull, Repo, TimelineEvent
from bot.sandbox.world.pushes import Pushes
from bot.sandbox.world.state import Who, require_writable


class Pulls(Pushes):
    def open_pull(
        self,
        repo: Repo,
        branch: str,
        *,
        by: Who,
        into: str | None = None,
        title: str | None = None,
        body: str = "",
        draft: bool = False,
        head_repo: Repo | None = None,
    ) -> Pull:
        require_writable(repo)
        head_repo, into = head_repo or repo, into or repo.default_branch
        head, base = self.branch_tip(head_repo, branch), self.branch_tip(repo, into)
        if repo.git.contains(base, head):
            raise invalid("PullRequest", "head", f"No commits between {into} and {branch}")
        _require_only_one(repo, head_repo, branch, into)
        pull = Pull(
            id=self.next_large_id(),
            number=len(repo.pulls) + 1,
            repo=repo,
            author=self.account(by),
            title=title or repo.git.commit(head).message.partition("\n")[0],
            body=body,
            head_repo=head_repo,
            head_ref=branch,
            head_sha=head,
            base_ref=into,
            base_sha=base,
            created_at=self.now(),
            updated_at=self.now(),
            draft=draft,
        )
        repo.pulls[pull.number] = self.keep(pull)
        self._set_head(pull, head)
        self.emit("pull_request.opened", pull.author, pull, repo)
        return pull

    def edit_pull(
        self,
        pull: Pull,
        *,
        by: Who,
        into: str | None = None,
        title: str | None = None,
        body: str | None = None,
        draft: bool | None = None,
    ) -> None:
        require_writable(pull.repo)
        actor = self.account(by)
        changes: Json = {}
        if into is not None and into != pull.base_ref:
            if pull.state != "open":
                raise invalid(
                    "PullRequest", "base", "Cannot change the base branch of a closed pull request."
                )
            tip = self.branch_tip(pull.repo, into)
            _require_only_one(pull.repo, pull.head_repo, pull.head_ref, into)
            self.dequeue(pull, by=actor)
            changes["base"] = {"ref": {"from": pull.base_ref}, "sha": {"from": pull.base_sha}}
            self.note(pull, "base_ref_changed", actor, pull.base_ref, into)
            pull.base_ref, pull.base_sha = into, tip
        for key, value in (("title", title), ("body", body)):
            if value is not None and value != getattr(pull, key):
                changes[key] = {"from": getattr(pull, key)}
                setattr(pull, key, value)
        if changes:
            pull.updated_at = self.now()
            self.emit("pull_request.edited", actor, pull, pull.repo, changes=changes)
        if draft is not None and draft != pull.draft:
            self.dequeue(pull, by=actor)
            pull.draft = draft
            self.note(pull, "convert_to_draft" if draft else "ready_for_review", actor)
            action = "converted_to_draft" if draft else "ready_for_review"
            self.emit(f"pull_request.{action}", actor, pull, pull.repo)

    def close_pull(self, pull: Pull, *, by: Who) -> None:
        if pull.state != "open":
            raise Refusal(422, f"Pull request #{pull.number} is closed already.")
        actor = self.account(by)
        self.dequeue(pull, by=actor)
        pull.state, pull.closed_at = "closed", self.now()
        self.note(pull, "closed", actor)
        self.emit("pull_request.closed", actor, pull, pull.repo)

    def reopen_pull(self, pull: Pull, *, by: Who) -> None:
        if pull.state == "open" or pull.merged_at:
            raise Refusal(422, f"Pull request #{pull.number} is open or merged, so it cannot be reopened.")
        _require_only_one(pull.repo, pull.head_repo, pull.head_ref, pull.base_ref)
        self._set_head(pull, self.branch_tip(pull.head_repo, pull.head_ref))
        pull.state, pull.closed_at = "open", None
        self.note(pull, "reopened", self.account(by))
        self.emit("pull_request.reopened", self.account(by), pull, pull.repo)

    def update_branch(self, pull: Pull, *, by: Who, moves_approvals: bool = False) -> str:
        """The "Update branch" button."""
        git, target = pull.repo.git, self.branch_tip(pull.repo, pull.base_ref)
        tree = git.merge(pull.head_sha, target)
        if tree is None:
            raise Refusal(422, "merge conflict between base and head")
        message = f"Merge branch '{pull.base_ref}' into {pull.head_ref}"
        sha = git.write_commit(tree, [pull.head_sha, target], message, self.signature(by), self.web_flow())
        self.push(pull.head_repo, pull.head_ref, sha, by=by, moves_approvals=moves_approvals)
        return sha

    def dequeue(self, pull: Pull, *, by: Who) -> None:
        """Where the merge queue lets go of a pull request that changes."""

    def note(
        self, pull: Pull, kind: str, actor: Account, before: str | None = None, after: str | None = None
    ) -> None:
        pull.timeline.append(TimelineEvent(self.next_large_id(), kind, actor, self.now(), before, after))
        pull.updated_at = self.now()

    def mark_merged(self, pull: Pull, sha: str, by: Account) -> None:
        pull.state, pull.merged_by, pull.merge_commit_sha = "closed", by, sha
        pull.merged_at = pull.closed_at = self.now()
        self.note(pull, "merged", by, after=sha)
        self.note(pull, "closed", by)

    def delete_repo(self, repo: Repo) -> None:
        super().delete_repo(repo)
        for pull in self._open_pulls_near(repo):
            if pull.head_repo is repo and pull.repo is not repo:
                self.close_pull(pull, by=repo.owner)

    def _set_head(self, pull: Pull, sha: str) -> None:
        pull.head_sha, pull.base_sha = sha, self.branch_tip(pull.repo, pull.base_ref)
        pull.repo.git.set_ref(f"refs/pull/{pull.number}/head", sha)

    def _open_pulls_near(self, repo: Repo) -> list[Pull]:
        """Those that can have a branch of this repository at either end."""
        repos = [repo, repo.parent] if repo.parent else [repo]
        return [pull for each in repos for pull in each.pulls.values() if pull.state == "open"]

    def _branch_moved(self, repo: Repo, push: Activity, moves_approvals: bool) -> None:
        branch = push.ref.removeprefix(HEADS)
        for pull in self._open_pulls_near(repo):
            is_head = pull.head_ref == branch and pull.head_repo is repo
            is_base = pull.base_ref == branch and pull.repo is repo
            if push.after == ZERO and (is_head or is_base):
                if is_head:
                    self.note(pull, "head_ref_deleted", push.actor)
                self.close_pull(pull, by=push.actor)
            elif is_head:
                self._synchronize(pull, push, moves_approvals)
            elif is_base and repo.git.contains(push.after, pull.head_sha):
                # GitHub calls a pull request merged once its head reaches the target, however it got there.
                self.dequeue(pull, by=push.actor)
                self.mark_merged(pull, push.after, push.actor)
                self.emit("pull_request.closed", push.actor, pull, repo)

    def _synchronize(self, pull: Pull, push: Activity, moves_approvals: bool) -> None:
        self.dequeue(pull, by=push.actor)
        self._set_head(pull, push.after)
        pull.updated_at = self.now()
        if push.kind == "force_push":
            self.note(pull, "head_ref_force_pushed", push.actor, push.before, push.after)
        for review in pull.reviews:
            if moves_approvals and review.state == "APPROVED":
                review.commit_id = push.after
        self.emit(
            "pull_request.synchronize", push.actor, pull, pull.repo, before=push.before, after=push.after
        )


def _require_only_one(repo: Repo, head_repo: Repo, branch: str, into: str) -> None:
    for pull in repo.pulls.values():
        if (pull.head_ref, pull.head_repo, pull.base_ref, pull.state) == (branch, head_repo, into, "open"):
            message = f"A pull request already exists for {head_repo.owner.login}:{branch}."
            raise invalid("PullRequest", "head", message)
