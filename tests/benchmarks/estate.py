"""A made-up organisation: repositories, changes of three steps, and their open pull requests."""

from itertools import count

from bot.judge.runs import CONTEXT

REQUIRED = ["build", "unit", "contract"]
OTHER_CHECKS = [f"extra-{number}" for number in range(5)]
FILES = 5  # changed by each pull request
STEPS = 3


class Estate:
    def __init__(self, rig, repositories, name="acme"):
        self.world = world = rig.world
        self.clock = rig.clock
        if name != rig.stage.owner.login:
            world.install(rig.stage.app, world.add_org(name))
        self.lead, self.reviewer, self.author = (f"{name}-{who}" for who in ("lead", "reviewer", "author"))
        world.add_user(self.lead, name, "admin", ["leads"])
        world.add_user(self.reviewer, name)
        world.add_user(self.author, name)
        self.plans, *self.repos = (
            world.create_repo(f"{name}/{each}")
            for each in ("plans", *(f"service{number}" for number in range(repositories)))
        )
        for repo in (self.plans, *self.repos):
            world.commit(repo, by=self.lead, write={"README.md": repo.name})
        self.suites = {}  # each pull request's newest
        self._numbers = count()

    def pinned(self, changes, *, chained=True):
        """One pull request for each step. Where `chained`, the last step waits for the first."""
        manifests, steps = {}, []
        for number in (next(self._numbers) for _ in range(changes)):
            repos = [self.repos[(number * STEPS + part) % len(self.repos)] for part in range(STEPS)]
            names = [f"{repo.name}-part{number}x{part}" for part, repo in enumerate(repos)]
            manifests[f"changes/change{number}.yml"] = _manifest(f"change{number}", repos, names, chained)
            steps += [(f"change{number}", repo, name) for repo, name in zip(repos, names, strict=True)]
        plan = self.world.commit(self.plans, by=self.lead, write=manifests)
        return [
            self._open(repo, step, {"Change": f"{change}@{plan}", "Step": step, "Workspace": f"wt-{step}"})
            for change, repo, step in steps
        ]

    def ordinary(self, pulls):
        numbers = [next(self._numbers) for _ in range(pulls)]
        return [self._open(self.repos[each % len(self.repos)], f"fix{each}", None) for each in numbers]

    def _open(self, repo, branch, trailers):
        files = {f"src/{branch}/module{number}.py": branch for number in range(FILES)}
        self.world.commit(repo, branch, by=self.author, write=files, trailers=trailers)
        pull = self.world.open_pull(repo, branch, by=self.author, body="What this changes, and why. " * 10)
        self.check(pull)
        return pull

    def check(self, pull):
        self.suites[pull] = self.world.check(pull.repo, pull.head_sha, REQUIRED + OTHER_CHECKS)

    def push(self, pull):
        files = {f"src/{pull.head_ref}/module0.py": str(next(self._numbers))}
        self.world.commit(pull.repo, pull.head_ref, by=self.author, write=files)

    def review(self, pulls, state="approved"):
        self.clock.advance(2)  # An approval in the second of its push does not count.
        for pull in pulls:
            self.world.review(pull, by=self.reviewer, state=state)

    def fill(self, pulls):
        """Three in ten are pinned, and half of those approved. Returns the pinned and the ordinary."""
        pinned = self.pinned(max(pulls // 10, 1))
        self.review(pinned[::2])
        return pinned, self.ordinary(pulls - len(pinned))


def _manifest(change, repos, steps, chained):
    lines = [f"change_id: {change}", "contract_revision: r1", "coordinator: leads", "repositories:"]
    lines += [
        f"  - {{name: {repo.name}, base: '{repo.git.tip('main')}', checks: [build, unit]}}"
        for repo in dict.fromkeys(repos)
    ]
    lines.append("sequence:")
    for step in steps:
        after = steps[0] if chained and step == steps[-1] else ""
        lines.append(f"  - {{name: {step}, owns: [src/{step}], proof: [contract], after: [{after}]}}")
    return "\n".join(lines) + "\n"


def verdict_on(pull):
    """The name of the verdict that stands on its head, if any."""
    ours = [each for each in pull.repo.statuses.get(pull.head_sha, ()) if each.context == CONTEXT]
    return ours[-1].description.partition(":")[0] if ours else None
