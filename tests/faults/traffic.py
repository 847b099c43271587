"""A seeded stream of what people, agents and CI do to pull requests. Left alone, each heads for green."""

import json
import random
from collections import Counter
from dataclasses import dataclass

from bot.sandbox.model import Pull, Repo
from tests.faults import oracle

AGENT = "agent"
REPOSITORIES = ("api", "web")
STEPS_IN_A_CHANGE = 8
CHECKS = (["build", "unit"], ["build", "unit", "e2e"])
WEIGHTS = {
    "progress": 50, "push": 4, "force_push": 2, "stray": 2, "fail": 3, "rerun": 6, "approve": 2, "object": 2,
    "dismiss": 3, "wait": 2, "chat": 3, "draft": 1, "close": 2, "merge": 3, "move_target": 1, "edit_plan": 2,
    "change_access": 0.5,
}  # fmt: skip
_REACH_OTHERS = {"merge", "move_target", "edit_plan", "change_access"}


@dataclass(eq=False)
class Task:
    """One branch and its pull request. Without a step, it is unrelated work."""

    repo: Repo
    plans: Repo
    branch: str
    manifest: dict | None = None
    step: dict | None = None
    pull: Pull | None = None


class Traffic:
    def __init__(self, rig, seed, pulls, organisations):
        self.world, self.chance, self.counts = rig.world, random.Random(seed), Counter()
        self.history = oracle.History(self.world, rig.stage.app)
        self.world.add_app(AGENT)
        for login in ("cora", "rita", "hugo"):
            self.world.add_user(login)
        self.tasks = [
            task
            for n in range(organisations)
            for task in self._found(rig, f"org-{n}", pulls // organisations)
        ]
        self.world.uninstall(rig.stage.installation)
        self._unopened = self.chance.sample(self.tasks, len(self.tasks))

    @property
    def pulls(self):
        return [task.pull for task in self.tasks if task.pull]

    def _found(self, rig, name, size):
        world, org = self.world, self.world.add_org(name)
        for login, level in (("cora", "admin"), ("rita", "write"), ("hugo", "write")):
            world.set_access(org, login, level)
        world.join_team(world.team(org, "leads"), "cora")
        repos = [world.create_repo(f"{name}/{each}") for each in REPOSITORIES]
        plans = world.create_repo(f"{name}/plans")
        bases = [
            {"name": it.name, "base": world.commit(it, by="cora", write={"README": it.full_name})}
            for it in repos
        ]
        tasks = [Task(self.chance.choice(repos), plans, f"notes-{n}") for n in range(size // 8)]
        for n in range(size - len(tasks)):
            if n % STEPS_IN_A_CHANGE == 0:
                manifest = {"change_id": f"change-{n}", "contract_revision": "r1", "coordinator": "leads"}
                reserved = [self._step(it, f"{it.name}-reserved", oracle.RESERVED) for it in repos]
                manifest |= {"repositories": bases, "sequence": reserved}
            repo = self.chance.choice(repos)
            step = self._step(repo, f"part-{n}", f"parts/{n}")
            if n % 4 == 3:
                step["after"] = [f"part-{n - 1}"]
            manifest["sequence"].append(step)
            tasks.append(Task(repo, plans, step["name"], manifest, step))
        self._write_plans(plans, [task.manifest for task in tasks if task.manifest])
        world.install(rig.stage.app, org)
        return tasks

    def _step(self, repo, name, path):
        freshness = "strict" if self.chance.random() < 0.2 else "loose"
        step = {"name": name, "repo": repo.name, "owns": [path], "after": []}
        return step | {"checks": CHECKS[0], "freshness": freshness}

    def _write_plans(self, plans, manifests):
        files = {f"changes/{it['change_id']}.yml": json.dumps(it, indent=1) for it in manifests}
        self.world.commit(plans, by="cora", write=files)

    def open_one(self):
        task = self._unopened.pop()
        self.push(task)
        task.pull = self.world.open_pull(task.repo, task.branch, by=AGENT)
        self.history.update([task.pull])
        self.counts["open"] += 1

    def act(self):
        """One random event."""
        task = self.chance.choice([it for it in self.tasks if it.pull and not it.pull.merged_at])
        [name] = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        if task.pull.state != "open":
            name = "reopen" if name == "progress" and self.chance.random() < 0.3 else None
        if name and getattr(self, name)(task) is not False:
            self.counts[name] += 1
            others = [pull for pull in self.pulls if pull.repo.owner is task.repo.owner]
            self.history.update(others if name in _REACH_OTHERS else [task.pull])

    def _verdict(self, task):
        return oracle.verdicts(self.world, task.pull)

    def progress(self, task):
        """Whatever the pull request needs next."""
        world, pull, verdict = self.world, task.pull, self._verdict(task)
        if verdict & {"stale_plan", "unplanned"}:
            self.force_push(task)
        elif "scope_drift" in verdict:
            world.comment(pull, f"/approve-scope {pull.head_sha}", by="cora")
        elif "waiting" in verdict:
            world.edit_pull(pull, by=AGENT, draft=False) if pull.draft else world.comment(
                pull, "/resume", by="rita"
            )
        elif "stale_base" in verdict:
            world.update_branch(pull, by=AGENT)
        elif verdict & {"checks_failed", "checks_pending"}:
            suites = pull.repo.suites.get(pull.head_sha, ())
            running = [run for suite in suites for run in suite.runs if not run.conclusion]
            for run in running:
                world.finish(run)
            if not running:
                world.check(pull.repo, pull.head_sha, task.step["checks"])
        elif "review_blocked" in verdict:
            world.review(pull, by="hugo")
        elif "review_pending" in verdict:
            self.approve(task)
        else:
            return False
        return True

    def push(self, task, start=None, path=None):
        trailers = task.step and {
            "Change": f"{task.manifest['change_id']}@{task.plans.git.tip('main')}",
            "Step": task.step["name"],
        }
        self.world.commit(
            task.repo,
            task.branch,
            by=AGENT,
            start=start,
            write={
                path or f"{task.step['owns'][0] if task.step else task.branch}/file": str(
                    self.chance.random()
                )
            },
            trailers=trailers,
            moves_approvals=self.chance.random() < 0.3,
        )

    def force_push(self, task):
        self.push(task, start="main")

    def stray(self, task):
        self.push(task, path=f"elsewhere/{task.branch}" if task.step else oracle.RESERVED)

    def fail(self, task):
        result = self.chance.choice(["failure", "cancelled", "skipped"])
        self.world.check(task.repo, task.pull.head_sha, CHECKS[0][1:], result=result)

    def rerun(self, task):
        if not (suites := task.repo.suites.get(task.pull.head_sha)):
            return False
        return self.world.rerun(suites[-1], "unit", result="in_progress")

    def approve(self, task):
        self.world.review(task.pull, by=self.chance.choice(["rita", "rita", "hugo"]))

    def object(self, task):
        self.world.review(task.pull, by="hugo", state="changes_requested")

    def dismiss(self, task):
        votes = [review for review in task.pull.reviews if review.state != "DISMISSED"]
        return bool(votes) and self.world.dismiss(votes[-1], by="cora")

    def wait(self, task):
        return bool(task.step) and self.world.comment(task.pull, "/wait @cora 4h a question", by="rita")

    def chat(self, task):
        self.world.comment(task.pull, self.chance.choice(["/recheck", "/help", "/wait", "Thanks"]), by="rita")

    def draft(self, task):
        self.world.edit_pull(task.pull, by=AGENT, draft=True)

    def close(self, task):
        self.world.close_pull(task.pull, by=AGENT)

    def reopen(self, task):
        self.world.reopen_pull(task.pull, by=AGENT)

    def merge(self, task):
        is_last = sum(not pull.merged_at for pull in self.pulls) == 1
        method = self.chance.choice(["squash", "merge"])
        ready = self._verdict(task) <= oracle.GREEN and not is_last
        return ready and self.world.merge(task.pull, by="cora", method=method)

    def move_target(self, task):
        self.world.commit(task.repo, by="cora", write={"README": str(self.chance.random())})

    def edit_plan(self, task):
        if task.step is None:
            return False
        task.step["checks"] = CHECKS[task.step["checks"] == CHECKS[0]]
        return self._write_plans(task.plans, [task.manifest])

    def change_access(self, task):
        can_write = task.repo.allows(self.world.account("hugo"), "write")
        self.world.set_access(task.repo.owner, "hugo", "none" if can_write else "write")
