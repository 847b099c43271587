"""On random histories, `check` finds what the server's readers find for the same commit."""

import asyncio
import random

from bot.cli.options import open_plans
from bot.github.client import user_client
from bot.judge import findings as f
from bot.judge.judge import LOCAL_GATES
from bot.local.clone import Clone
from bot.local.judging import Checker
from bot.local.online import new_session
from bot.local.work import Work
from bot.plan.location import Location
from bot.read.judging import judge_pull
from bot.read.pull import Context
from bot.sandbox.errors import Refusal
from bot.sandbox.git import File
from tests.cli.support import git

HISTORIES = 24
PATHS = [
    "lib/a",
    "lib/b.pem",
    "lib/sub/c",
    "lib/é d",
    "docs/a.md",
    "docs/x/b.md",
    "top",
    ".github/ci.yml",
    "copy.yml",
]
MANIFEST = """\
change_id: c{n}
contract_revision: {revision}
coordinator: leads
contract: {{repo: api, copies: {{{copies}}}}}
repositories:
  - {{name: r{n}, base: {base}, branch: {branch}, freshness: {freshness}, forbidden: ["*.pem"], owns: {owns}}}
sequence: [r{n}-step]
"""


class History:
    def __init__(self, rig, n, chance):
        self.rig, self.n, self.chance = rig, n, chance
        self.repo = rig.stage.repo_made_if_new(f"r{n}")
        self.files = {"main": set(PATHS)}
        self.bases = [self.commit("main", write=dict.fromkeys(PATHS, "version: 1\n"))]
        self.branch = chance.choice(["main", "main", "release"])
        self.commit("release")
        self.commit("work", start=self.bases[0])
        self.pins = [self.plan()]
        for _ in range(chance.randint(2, 7)):
            chance.choice([self.advance, self.advance, self.work, self.work, self.update, self.replan])()
        self.work()
        self.target = self.branch if chance.random() < 0.9 else "main"
        self.pull = rig.world.open_pull(self.repo, "work", by="hugo", into=self.target, title="Work")

    def commit(self, branch, repo=None, **edits):
        self.rig.clock.advance(1)
        return self.rig.world.commit(repo or self.repo, branch, by="hugo", **edits)

    def edit(self, branch):
        chance, tip = self.chance, self.repo.git.tip(branch)
        path = chance.choice([each for each in PATHS if self.repo.git.read(tip, each)] or ["top"])
        new = f"{chance.choice(['lib', 'docs', 'other'])}/n{chance.randrange(10**6)}"
        return chance.choice(
            [
                {"write": {path: f"{chance.random()}\n"}},
                {"write": {new: "new\n"}},
                {"write": {path: File("version: 1\n", 0o100755)}},
                {"write": {new: File("1" * 40, 0o160000)}},
                {"write": {new: File("top", 0o120000)}},
                {"delete": [path]},
                {"rename": {path: new}},
            ]
        )

    def plan(self):
        chance, n = self.chance, self.n
        text = MANIFEST.format(
            n=n,
            revision=self.rig.sha("api0"),
            copies=chance.choice(
                [f"r{n}: {{copy.yml: openapi/invoice.yml}}"] * 3 + [f"r{n}: {{top: README.md}}"]
            ),
            base=chance.choice([self.bases[-1], self.bases[-1][:7], self.bases[0]] * 4 + ["abcdef0"]),
            branch=self.branch,
            freshness=chance.choice(["strict", "paths", "paths", "loose"]),
            owns=chance.choice(['[lib, "docs/*", copy.yml]', "[lib, docs, ghost]", '["**"]']),
        )
        return self.commit("main", self.rig.repo("plans"), write={f"changes/c{n}.yml": text})

    def replan(self):
        self.pins.append(self.plan())

    def advance(self):
        self.bases.append(self.commit(self.branch, **self.edit(self.branch)))

    def update(self):
        try:
            self.commit("work", merge=self.branch)
        except Refusal:  # a conflict
            self.advance()

    def work(self):
        good = [f"c{self.n}@{pin[: self.chance.choice([7, 40])]}" for pin in (*self.pins, self.pins[-1])]
        odd = [None, None, "none", f"c{self.n}@1234567", f"c{self.n}@tip", f"d{self.n}@{self.pins[0]}"]
        change = self.chance.choice(good if self.chance.random() < 0.75 else odd)
        self.commit("work", trailers=change and {"Change": change}, **self.edit("work"))


def judged_locally(machine, history, head):
    """The commit itself, and then the same content as edits that were never committed."""
    folder = machine.root / history.repo.name
    git(machine.root, "clone", "-q", history.repo.git.path, folder, "--branch", "work")
    git(folder, "remote", "set-head", "origin", "main")

    def check(extent):
        clone = Clone(folder)
        with open_plans(machine.root / "plans", clone) as source:
            return Checker(Work(clone, extent), source, history.repo.name, history.target).check()

    committed = check("commit")
    git(folder, "reset", "-q", "--soft", "HEAD~")
    git(folder, "commit", "-q", "--allow-empty", "--only", "-C", head)
    if "160000" not in git(folder, "diff", "--cached", "--raw"):  # a submodule exists only in the index
        git(folder, "reset", "-q")
    return committed, check("files")


def comparable(verdict):
    findings = [
        each for each in verdict.findings if each.gate in LOCAL_GATES and not isinstance(each, f.NeedsGitHub)
    ]
    return findings, [note for note in verdict.notes if type(note).__name__ == "NameMatchesNothing"]


async def test_check_agrees_with_the_server(machine):
    chance, seen = random.Random(1), set()
    async with machine.github("_world.yml", serve=False) as rig, user_client() as github:
        histories = [History(rig, n, chance) for n in range(HISTORIES)]
        for name in ("plans", "api"):
            git(machine.root, "clone", "-q", rig.repo(name).git.path, name)
            git(machine.root / name, "remote", "set-url", "origin", f"{rig.sandbox.url}/acme/{name}")
        context = Context(new_session(github), Location("acme"))
        for history in histories:
            server = (await judge_pull(context, "acme", history.repo.name, history.pull.number)).own
            for local in await asyncio.to_thread(judged_locally, machine, history, server.commit):
                assert comparable(local.verdict) == comparable(server), history.repo.name
                assert not local.verdict.green
            seen.update(each.verdict for each in comparable(server)[0])
    assert seen >= {"scope_drift", "stale_base", "stale_plan", "invalid_plan"}
