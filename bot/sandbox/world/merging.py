"""Merges, the Revert button, and the merge queue."""

import pygit2

from bot.sandbox.errors import Refusal
from bot.sandbox.git import HEADS
from bot.sandbox.model import Account, Activity, Json, Pull, QueueEntry, Repo
from bot.sandbox.world import rules
from bot.sandbox.world.evidence import Evidence
from bot.sandbox.world.state import Who, require_writable

METHODS = ("merge", "squash", "rebase")
QUEUE_APP = "github-merge-queue"
NOT_MERGEABLE = "Pull Request is not mergeable"


class Merging(Evidence):
    def add_ruleset(self, repo: Repo, ruleset: Json) -> Json:
        """Add a ruleset, written as for the REST API. By default it is active on the default branch."""
        conditions = {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}}
        defaults = {"name": "rules", "target": "branch", "enforcement": "active", "conditions": conditions}
        number = self.next_id()
        repo.rulesets[number] = defaults | {"bypass_actors": [], "rules": []} | ruleset | {"id": number}
        return repo.rulesets[number]

    def require_checks(
        self, repo: Repo, *contexts: str, app_id: int | None = None, strict: bool = False, queue: bool = False
    ) -> Json:
        """Add the usual ruleset: these contexts on the default branch, and a merge queue if asked."""
        source = {"integration_id": app_id} if app_id else {}
        checks = [{"context": context} | source for context in contexts]
        settings = {"required_status_checks": checks, "strict_required_status_checks_policy": strict}
        required: list[Json] = [{"type": "required_status_checks", "parameters": settings}]
        if queue:
            required.append({"type": "merge_queue", "parameters": dict(_QUEUE_DEFAULTS)})
        return self.add_ruleset(repo, {"name": f"Require {', '.join(contexts)}", "rules": required})

    def merge(
        self,
        pull: Pull,
        *,
        by: Who,
        method: str = "squash",
        sha: str | None = None,
        enforce: bool = False,
        message: str | None = None,
    ) -> str:
        """Merge, provided that the head is `sha`. Protection applies only with `enforce`, as for the API."""
        actor, repo = self.account(by), pull.repo
        self._require_mergeable(pull, actor, sha, enforce, queueing=False)
        tip = self.branch_tip(repo, pull.base_ref)
        merged = self._merge_commit(pull, tip, method, actor, message)
        if merged is None:
            raise Refusal(405, NOT_MERGEABLE)
        self.dequeue(pull, by=actor)
        pull.base_sha = tip
        self.mark_merged(pull, merged, actor)
        self.move_ref(repo, HEADS + pull.base_ref, merged, actor, kind="pr_merge")
        self.emit("pull_request.closed", actor, pull, repo)
        return merged

    def revert_pull(self, pull: Pull, *, by: Who) -> Pull:
        """The Revert button: a new branch that undoes the merge, and a pull request for it."""
        if not pull.merge_commit_sha:
            raise Refusal(422, f"Pull request #{pull.number} was not merged.")
        repo, tip = pull.repo, self.branch_tip(pull.repo, pull.base_ref)
        tree = repo.git.merge_trees(pull.merge_commit_sha, tip, pull.base_sha)
        if tree is None:
            raise Refusal(422, f"Pull request #{pull.number} cannot be reverted automatically.")
        title, branch = f'Revert "{pull.title}"', f"revert-{pull.number}-{pull.head_ref}"
        # The message need not name the commit, so only the description ties it to what it undoes.
        sha = repo.git.write_commit(tree, [tip], title, self.signature(by), self.web_flow())
        self.push(repo, branch, sha, by=by)
        body = f"Reverts {repo.full_name}#{pull.number}"
        return self.open_pull(repo, branch, by=by, into=pull.base_ref, title=title, body=body)

    def _require_mergeable(
        self, pull: Pull, actor: Account, sha: str | None, enforce: bool, *, queueing: bool
    ) -> None:
        require_writable(pull.repo)
        if pull.state != "open":
            raise Refusal(405, NOT_MERGEABLE)
        if sha is not None and sha != pull.head_sha:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if not enforce:
            return
        if pull.draft:
            raise Refusal(405, "Pull Request is still a draft")
        if queueing and not _queue_settings(pull.repo, pull.base_ref):
            raise Refusal(422, f"Merge queue is not enabled for {pull.base_ref}")
        binding = rules.active_rules(pull.repo, pull.base_ref, actor)
        if violations := list(rules.merge_violations(pull, binding, queueing=queueing)):
            raise Refusal(405, "\n\n".join(["Repository rule violations found", *violations]))

    def _merge_commit(
        self, pull: Pull, onto: str, method: str, by: Account, message: str | None = None
    ) -> str | None:
        """The commit that merging on top of `onto` gives, or None on a conflict."""
        if method not in METHODS:
            raise Refusal(422, f"The merge method is one of {', '.join(METHODS)}, not {method}.")
        git = pull.repo.git
        own = [commit for commit in git.commits(pull.head_sha, onto) if len(commit.parent_ids) == 1]
        if method == "rebase":
            return self._rebase(pull.repo, own, onto)
        tree = git.merge(onto, pull.head_sha)
        if tree is None:
            return None
        if method == "merge":
            source = f"{pull.head_repo.owner.login}/{pull.head_ref}"
            message = message or f"Merge pull request #{pull.number} from {source}\n\n{pull.title}"
            return git.write_commit(tree, [onto, pull.head_sha], message, self.signature(by), self.web_flow())
        message = message or _squash_message(pull, own)
        return git.write_commit(tree, [onto], message, self.signature(pull.author), self.web_flow())

    def _rebase(self, repo: Repo, commits: list[pygit2.Commit], onto: str) -> str | None:
        for commit in commits:
            tree = repo.git.merge_trees(str(commit.parent_ids[0]), onto, str(commit.id))
            if tree is None:
                return None
            onto = repo.git.write_commit(tree, [onto], commit.message, commit.author, self.web_flow())
        return onto

    def enqueue(self, pull: Pull, *, by: Who, sha: str | None = None, enforce: bool = False) -> QueueEntry:
        """Add a group to the chain. Groups merge by themselves only where a rule sets up a queue."""
        actor = self.account(by)
        self._require_mergeable(pull, actor, sha, enforce, queueing=True)
        if pull.queue_entry:
            raise Refusal(422, "Pull request is already in the queue")
        queue = pull.repo.queues.setdefault(pull.base_ref, [])
        entry = self.keep(QueueEntry(self.next_id(), pull, actor, self.now()))
        if not self._build_group(
            entry, queue[-1].head_sha if queue else self.branch_tip(pull.repo, pull.base_ref)
        ):
            raise Refusal(405, NOT_MERGEABLE)
        queue.append(entry)
        self.note(pull, "added_to_merge_queue", actor)
        self.emit("pull_request.enqueued", actor, pull, pull.repo)
        self.advance_queues(pull.repo)
        return entry

    def dequeue(self, pull: Pull, *, by: Who, reason: str = "MANUAL") -> None:
        """Take a pull request out of the queue, if it is there. The groups behind it are built again."""
        if entry := pull.queue_entry:
            self._destroy_group(entry, "dequeued")
            self._leave_queue(entry, self.account(by), reason)
            self._rechain(pull.repo, pull.base_ref)

    def advance_queues(self, repo: Repo) -> None:
        """Merge the groups that passed, and drop those that failed or timed out."""
        for branch, queue in repo.queues.items():
            while queue and not repo.archived and (settings := _queue_settings(repo, branch)):
                required = rules.active_rules(repo, branch)
                unmet = [rules.unmet_checks(repo, entry.head_sha, required) for entry in queue]
                candidates = unmet if settings["grouping_strategy"] == "HEADGREEN" else unmet[:1]
                passed = [position for position, checks in enumerate(candidates) if not checks]
                if passed:
                    self._land(queue[: passed[-1] + 1])
                elif all("failing" in checks.values() for checks in candidates):
                    self.dequeue(queue[0].pull, by=self._queue_bot(), reason="CI_FAILURE")
                elif self.now() - queue[0].enqueued_at >= settings["check_response_timeout_minutes"] * 60:
                    self.dequeue(queue[0].pull, by=self._queue_bot(), reason="CI_TIMEOUT")
                else:
                    break

    def _land(self, entries: list[QueueEntry]) -> None:
        bot, last = self._queue_bot(), entries[-1]
        repo = last.pull.repo
        for entry in entries:
            entry.pull.base_sha = entry.base_sha
            self.mark_merged(entry.pull, entry.head_sha, entry.enqueuer)
            self._leave_queue(entry, bot, "MERGE")
        self.move_ref(repo, HEADS + last.pull.base_ref, last.head_sha, bot, kind="merge_queue_merge")
        for entry in entries:
            self._destroy_group(entry, "merged")
            self.emit("pull_request.closed", bot, entry.pull, repo)

    def _leave_queue(self, entry: QueueEntry, by: Account, reason: str) -> None:
        pull = entry.pull
        pull.repo.queues[pull.base_ref].remove(entry)
        self.note(pull, "removed_from_merge_queue", by)
        self.emit("pull_request.dequeued", by, pull, pull.repo, reason=reason)

    def _build_group(self, entry: QueueEntry, base: str) -> bool:
        pull = entry.pull
        settings = _queue_settings(pull.repo, pull.base_ref) or _QUEUE_DEFAULTS
        head = self._merge_commit(pull, base, settings["merge_method"].lower(), entry.enqueuer)
        if head is None:
            return False
        entry.base_sha, entry.head_sha = base, head
        entry.head_ref = f"{HEADS}gh-readonly-queue/{pull.base_ref}/pr-{pull.number}-{base}"
        self.move_ref(pull.repo, entry.head_ref, head, self._queue_bot())
        self.emit("merge_group.checks_requested", entry.enqueuer, entry, pull.repo)
        return True

    def _destroy_group(self, entry: QueueEntry, reason: str) -> None:
        self.emit("merge_group.destroyed", self._queue_bot(), entry, entry.pull.repo, reason=reason)
        self.move_ref(entry.pull.repo, entry.head_ref, None, self._queue_bot())

    def _rechain(self, repo: Repo, branch: str) -> None:
        base = repo.git.tip(branch)
        for entry in list(repo.queues.get(branch, ())):
            if base and entry.base_sha != base:
                self._destroy_group(entry, "invalidated")
                if not self._build_group(entry, base):
                    self._leave_queue(entry, self._queue_bot(), "MERGE_CONFLICT")
                    continue
            base = base and entry.head_sha

    def _branch_moved(self, repo: Repo, push: Activity, moves_approvals: bool) -> None:
        super()._branch_moved(repo, push, moves_approvals)
        self._rechain(repo, push.ref.removeprefix(HEADS))

    def _synchronize(self, pull: Pull, push: Activity, moves_approvals: bool) -> None:
        super()._synchronize(pull, push, moves_approvals)
        settings = rules.parameters(rules.active_rules(pull.repo, pull.base_ref), "pull_request")
        if any(each.get("dismiss_stale_reviews_on_push") for each in settings):
            git, target = pull.repo.git, pull.base_sha
            old_diff = git.diff(git.merge_base(target, push.before), push.before)
            if old_diff != git.diff(pull.fork_point, pull.head_sha):
                for review in pull.reviews:
                    if review.state == "APPROVED":
                        self.dismiss(review, by=push.actor)

    def _queue_bot(self) -> Account:
        return (self.apps.get(QUEUE_APP) or self.add_app(QUEUE_APP)).bot


_QUEUE_DEFAULTS: Json = {
    "check_response_timeout_minutes": 60,
    "grouping_strategy": "ALLGREEN",
    "max_entries_to_build": 5,
    "max_entries_to_merge": 5,
    "merge_method": "SQUASH",
    "min_entries_to_merge": 1,
    "min_entries_to_merge_wait_minutes": 0,
}


def _queue_settings(repo: Repo, branch: str) -> Json | None:
    found = rules.parameters(rules.ruleset_rules(repo, branch), "merge_queue")
    return _QUEUE_DEFAULTS | found[0] if found else None


def _squash_message(pull: Pull, commits: list[pygit2.Commit]) -> str:
    """GitHub's default: one commit's own message, or the title above a list of them all."""
    if len(commits) == 1:
        subject, _, body = commits[0].message.partition("\n")
        return f"{subject} (#{pull.number})\n{body}"
    return f"{pull.title} (#{pull.number})\n" + "".join(f"\n* {it.message.rstrip()}\n" for it in commits)
