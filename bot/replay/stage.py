"""The sandbox's world as a scenario knows it: its people, its App, and what its labels stand for."""

import secrets

from bot.install.manifest import load_app_manifest
from bot.plan.document import quote, suggest
from bot.replay.events import ACTIONS
from bot.replay.scenario import Scenario
from bot.sandbox.clock import ManualClock
from bot.sandbox.model import Comment, Pull, Repo
from bot.sandbox.world import World

APP_SLUG = "headbound"


class Impossible(Exception):
    """An event that cannot happen after those before it."""


class Stage:
    def __init__(
        self, world: World, clock: ManualClock, scenario: Scenario, plans: str | None, extras: list[str]
    ) -> None:
        """An `org` that is one of the people is that person's own account."""
        self.world = world
        self.clock = clock
        self.scenario = Scenario(org=scenario.org)
        self.commits: dict[str, tuple[Repo, str]] = {}
        self.pulls: dict[str, Pull] = {}
        self.comments: dict[str, Comment] = {}
        self._repos: dict[str, Repo] = {}  # under every name that they have had

        is_personal = scenario.org in scenario.people
        self.owner = world.add_user(scenario.org) if is_personal else world.add_org(scenario.org)
        full_name, _, self.plans_folder = (plans or "/plans").partition(":")
        self.plans_name = full_name.partition("/")[2]
        manifest = load_app_manifest()
        self.app = world.add_app(
            APP_SLUG,
            permissions=manifest.permissions(extras),
            events=manifest.default_events,
            webhook_secret=secrets.token_hex(20),
            owner=self.owner,
        )
        self.admit(scenario)
        self.installation = world.install(self.app, self.owner)

    def admit(self, scenario: Scenario) -> None:
        """Adds the people and Apps that are new."""
        if scenario.org != self.scenario.org:
            raise Impossible("`org` cannot change once the sandbox is running")
        for login, member in scenario.people.items():
            if login not in self.scenario.people and login != scenario.org:
                self.world.add_user(login, self.owner, member.access, member.teams)
        for slug in scenario.apps:
            if slug not in self.scenario.apps and slug != ACTIONS:
                self.world.add_app(slug)
        self.scenario = scenario

    def actor(self, by: str) -> str:
        if not (by or self.scenario.people):
            raise Impossible("nobody is there to do it; add `by`, or list someone under `people`")
        return by or next(iter(self.scenario.people))

    def repo(self, name: str) -> Repo:
        repo = self._repos.get(name.lower())
        if repo is None or repo.deleted:
            known = [each for each, repo in self._repos.items() if not repo.deleted]
            raise Impossible(f"there is no repository {quote(name)}{suggest(name, known)}")
        return repo

    def repo_made_if_new(self, name: str) -> Repo:
        if name.lower() not in self._repos or self._repos[name.lower()].deleted:
            is_public = name.lower() in map(str.lower, self.scenario.public)
            repo = self.world.create_repo(f"{self.owner.login}/{name}", private=not is_public)
            self.remember(repo)
            self.set_installed(repo, True)
        return self.repo(name)

    def remember(self, repo: Repo) -> None:
        self._repos[repo.name.lower()] = repo

    def set_installed(self, repo: Repo, installed: bool) -> None:
        if self.installation.covers(repo) != installed:
            others = [each for each in self.world.installed_repos(self.installation) if each is not repo]
            self.world.select_repos(self.installation, [*others, repo] if installed else others)

    @property
    def commit_labels(self) -> set[str]:
        return {*self.commits, *self.pulls}

    def commit(self, label: str) -> tuple[Repo, str]:
        """A pull request's label stands for its head or, once it has merged, for its merge."""
        if pull := self.pulls.get(label):
            return pull.repo, pull.merge_commit_sha or pull.head_sha
        return self.commits[label]

    def sha(self, label: str) -> str:
        return self.commit(label)[1]

    def label_commit(self, label: str, repo: Repo, sha: str) -> None:
        if label:
            self.pulls.pop(label, None)
            self.commits[label] = (repo, sha)

    def revision(self, repo: Repo, name: str) -> str:
        """The commit of a label, else of a branch here, else of a branch upstream."""
        if name in self.commit_labels and self.commit(name)[0] in (repo, repo.parent):
            return self.sha(name)
        if tip := repo.git.tip(name) or (repo.parent and repo.parent.git.tip(name)):
            return tip
        here = [label for label in sorted(self.commit_labels) if self.commit(label)[0] in (repo, repo.parent)]
        advice = suggest(name, [*repo.git.branches, *here])
        raise Impossible(f"{quote(name)} is no branch or label of {quote(repo.name)}{advice}")
