"""What each pull request has earned, from the sandbox's own state. It shares no code with the bot.

It knows only the rules that tests.faults.traffic can bring into play.
"""

import json
import re
from collections import defaultdict
from functools import lru_cache

GREEN = {"merge_ready", "ordinary"}
RESERVED = "parts/reserved"  # owned by a step that never gets a pull request


@lru_cache(maxsize=4096)
def _steps(plans, commit, change):
    manifest = json.loads(plans.git.read(commit, f"changes/{change}.yml"))
    return {step["name"]: step for step in manifest["sequence"]}


@lru_cache(maxsize=16384)
def _work(repo, head, fork_point):
    """The newest pin, as (change, plan commit, step), and the paths that were changed."""
    pin, commit = None, repo.git.commit(head)
    while pin is None and not repo.git.contains(fork_point, str(commit.id)):
        pin = re.search(r"Change: (\S+)@(\w+)\nStep: (\S+)", commit.message)
        commit = commit.parents[0]
    diff = repo.git.commit(fork_point).tree.diff_to_tree(repo.git.commit(head).tree)
    return pin and pin.groups(), {delta.new_file.path for delta in diff.deltas}


def _results(pull, names):
    runs = sorted(
        (run for it in pull.repo.suites.get(pull.head_sha, ()) for run in it.runs), key=lambda r: r.id
    )
    newest = {run.name: run.conclusion or "running" for run in runs}
    return {newest.get(name, "missing") for name in names}


def _votes(pull):
    pushed_at = max(push.at for push in pull.repo.activity if push.after == pull.head_sha)
    last = {it.author: it for it in pull.reviews if pull.repo.allows(it.author, "write")}.values()
    approved = any(
        it.state == "APPROVED" and it.commit_id == pull.head_sha and it.submitted_at > pushed_at
        for it in last
    )
    return approved, any(it.state == "CHANGES_REQUESTED" for it in last)


def verdicts(world, pull):
    """The verdicts that an open pull request may show. Stale and missing evidence are not told apart."""
    repo, head = pull.repo, pull.head_sha
    pin, paths = _work(repo, head, pull.fork_point)
    if pin is None:
        return {"unplanned" if RESERVED in paths else "ordinary"}
    change, pinned, name = pin
    plans = world.repo(f"{repo.owner.login}/plans")
    steps = _steps(plans, plans.git.tip("main"), change)
    step, said = steps[name], [it.body for it in pull.comments if it.author.type == "User"]
    waits = [text for text in said if text.startswith(("/wait @", "/resume"))]
    results, (approved, blocked) = _results(pull, step["checks"]), _votes(pull)
    merged = {
        it.head_ref
        for other in step["after"]
        for it in world.repo(f"{repo.owner.login}/{steps[other]['repo']}").pulls.values()
        if it.merged_at
    }
    strays = any(not path.startswith(f"{step['owns'][0]}/") for path in paths)
    first_gates = {
        "stale_plan": step != _steps(plans, pinned, change)[name],
        "scope_drift": strays and f"/approve-scope {head}" not in said,
        "waiting": pull.draft or (waits and waits[-1] != "/resume"),
        "stale_base": step["freshness"] == "strict" and not repo.git.contains(head, repo.git.tip("main")),
        "checks_failed": results - {"success", "running", "missing"},
    }
    last_gates = {
        "checks_pending": results != {"success"},
        "review_blocked": blocked,
        "review_pending": not approved,
        "out_of_sequence": not merged.issuperset(step["after"]),
        "merge_ready": True,
    }
    verdict = next(verdict for verdict, applies in (first_gates | last_gates).items() if applies)
    may_be_stale = verdict in last_gates and ("missing" in results or not approved)
    return {verdict, "stale_evidence"} if may_be_stale else {verdict}


class History:
    """When each head had earned a green, and what the App wrote. Moments are the world's serial numbers."""

    def __init__(self, world, app):
        self.world, self.app = world, app
        self.earned = defaultdict(list)  # by commit: [from, until or None, the clock at `until`]
        self.comments = []  # every one that the App made, even if it deleted it again
        self._standing = {}
        world.listeners.append(self._on_event)

    def _on_event(self, event):
        if (event.name, event.action, event.sender) == ("issue_comment", "created", self.app.bot):
            self.comments.append((event.subject.pull, event.subject.body.partition("\n")[0]))

    def update(self, pulls):
        """Call it after each change to the world, with the pull requests that the change could affect."""
        now = self.world.next_large_id()
        for pull in pulls:
            if pull.merged_at:
                continue  # its head keeps what it had
            green = pull.state == "open" and verdicts(self.world, pull) <= GREEN
            before, after = self._standing.get(pull), pull.head_sha if green else None
            if before and before != after:
                self.earned[before][-1][1:] = now, self.world.clock()
            if after and before != after:
                self.earned[after].append([now, None, None])
            self._standing[pull] = after
