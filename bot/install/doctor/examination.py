"""The order of the examination: the App, then each installation, its plans and its repositories."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from typing import Any

import aiohttp
import msgspec

from bot.clock import Clock
from bot.github.app import App
from bot.github.errors import GitHubError, Unavailable
from bot.install.doctor import app as registered
from bot.install.doctor.notes import Note, Section, gather_notes, listed
from bot.install.doctor.repositories import check_branches, check_plans
from bot.install.manifest import load_app_manifest
from bot.install.plans import plans_home, read_plans
from bot.install.rules import Repository
from bot.settings import Settings

APP = "App"
REPOSITORIES_AT_ONCE = 8


async def examine(settings: Settings, clock: Clock, only: Collection[str] = ()) -> list[Section]:
    """With `only`, the rules of other repositories are not read."""
    if not settings.has_credentials:
        fix = "Run `headbound serve` and open the link that it prints, or run doctor where the server runs."
        return [_fault(APP, "credentials", "No App is set in the environment or the data directory.", fix)]
    async with aiohttp.ClientSession() as session:
        try:
            app = App(
                session, settings.app_id, settings.private_key, settings.api_url, settings.graphql_url, clock
            )
            registration = await app.jwt.get("/app")
        except Unavailable as error:
            return [_fault(APP, "credentials", str(error), "Check the network and GITHUB_API_URL.")]
        except (GitHubError, ValueError) as error:
            fix = "Check GITHUB_APP_ID, that the key is still listed on the App's page, and this machine's clock."
            return [_fault(APP, "credentials", str(error), fix)]
        return await _Examination(app, registration, settings, {name.lower() for name in only}).run()


class _Examination:
    def __init__(self, app: App, registration: Mapping[str, Any], settings: Settings, only: set[str]) -> None:
        self._app = app
        self._registration = registration
        self._settings = settings
        self._only = only
        self._slots = asyncio.Semaphore(REPOSITORIES_AT_ONCE)
        self._sections: list[Section] = []
        self._seen: set[str] = set()

    async def run(self) -> list[Section]:
        page = registered.settings_page(self._registration, self._settings.web_url)
        notes = (
            *registered.check_registration(self._registration, self._settings),
            *await gather_notes("webhook", registered.check_webhook(self._app.jwt, page, self._settings)),
            *await gather_notes("installations", self._installations()),
        )
        return [Section(APP, notes), *self._sections]

    async def _installations(self) -> AsyncIterator[Note]:
        install = f"Install it at {self._registration['html_url']}/installations/new"
        installations = [each async for each in self._app.jwt.pages("/app/installations")]
        for installation in installations:
            account = installation["account"].get("login") or installation["account"]["slug"]
            position = len(self._sections)
            notes = await gather_notes("installation", self._installation(installation, account))
            self._sections.insert(position, Section(account, notes))
        if not installations:
            yield Note("fault", "installations", "The App is not installed anywhere.", install)
        elif unseen := self._only - self._seen:
            yield Note("fault", "installations", f"The App cannot see {listed(unseen)}.", install)

    async def _installation(self, installation: Mapping[str, Any], account: str) -> AsyncIterator[Note]:
        page = installation["html_url"]
        if installation.get("suspended_at"):
            yield Note("fault", "installation", "The installation is suspended.", f"Unsuspend it at {page}")
            return
        for note in self._unaccepted(installation):
            yield note
        github = self._app.installation(installation["id"])
        installed = {
            each["full_name"].lower(): msgspec.convert(each, Repository)
            async for each in github.pages("/installation/repositories", "repositories")
        }
        self._seen |= installed.keys()
        yield Note("ok", "installation", f"The App is installed (repositories: {len(installed)}).")

        # A public repository can be read without being installed, but would send no webhooks.
        plans = await read_plans(github, account, self._settings.plans)
        if plans is None or plans.home not in installed:
            fix = f"Create it with a first commit and add it at {page}, or correct HEADBOUND_PLANS."
            expected = plans_home(account, self._settings.plans)
            yield Note("fault", "plans", f"The App sees no plans for {account} in {expected}.", fix)
            plans = None
        home = plans and plans.home
        add = f"Add to the App's repositories at {page}"
        about_plans = await gather_notes("plans", check_plans(github, plans, installed, add)) if plans else ()

        async def section(name: str, repository: Repository) -> Section:
            async with self._slots:
                notes = await gather_notes(
                    "protection", check_branches(github, repository, plans, self._app.id)
                )
            return Section(repository.full_name, (*about_plans, *notes) if name == home else notes)

        self._sections += await asyncio.gather(
            *(
                section(name, repository)
                for name, repository in sorted(installed.items())
                if name == home or (not repository.archived and (not self._only or name in self._only))
            )
        )

    def _unaccepted(self, installation: Mapping[str, Any]) -> Iterator[Note]:
        """What the App asks for and needs, but the account's owner has not agreed to yet."""
        needed = registered.needed_permissions(self._settings)
        pending = registered.beyond(needed, installation["permissions"]).keys() - registered.beyond(
            needed, self._registration["permissions"]
        )
        subscribed = set(load_app_manifest().default_events) & set(self._registration["events"])
        pending |= subscribed - set(installation["events"])
        if installation["target_type"] == "User":
            pending -= registered.ORGANISATION_ONLY
        if pending:
            message = f"The account has not accepted the App's request for {listed(pending)}."
            yield Note("fault", "permissions", message, f"Accept it at {installation['html_url']}")


def _fault(subject: str, check: str, message: str, fix: str) -> Section:
    return Section(subject, (Note("fault", check, message, fix),))
