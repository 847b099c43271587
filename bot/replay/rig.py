"""The real server and the sandbox GitHub in one process, talking over HTTP, on one manual clock."""

import logging
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from msgspec.structs import replace

from bot.plan.document import Invalid
from bot.plan.model import Problem
from bot.replay import events
from bot.replay.acts import act
from bot.replay.labels import expand, expand_event
from bot.replay.observe import Observation, Seen, look, unmet
from bot.replay.scenario import Scenario, read_fragment
from bot.replay.stage import Impossible, Stage
from bot.replay.wipe import wipe_database
from bot.sandbox.clock import ManualClock
from bot.sandbox.errors import Refusal
from bot.sandbox.model import Pull, Repo
from bot.sandbox.server import Sandbox
from bot.server import Server
from bot.settings import Settings

MAX_ROUNDS = 50


class Unmet(AssertionError):
    """In `Rig.play`, an `expect` does not hold, or the bot has logged an error."""


class _ErrorLog(logging.Handler):
    def __init__(self, errors: list[str]) -> None:
        super().__init__(logging.ERROR)
        self._errors = errors

    def emit(self, record: logging.LogRecord) -> None:
        self._errors.append(self.format(record))


class Rig:
    """Starts with the scenario's people and settings, and plays nothing until asked.

    `settings` override fields of the server's Settings. `extends` in a text given to `play` looks in
    `folder`. With `serve=False` no server is started, for callers that run their own.
    `errors` collects what the bot logs as errors; the engine would otherwise retry a crash unseen.
    """

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        database_url: str | None = None,
        folder: Path = Path(),
        clock: ManualClock | None = None,
        serve: bool = True,
        allow_errors: bool = False,
    ) -> None:
        self.clock = clock or ManualClock()
        self._scenario = scenario or Scenario()
        self._overrides = self._scenario.settings | {"database_url": database_url} | dict(settings or {})
        self._folder = folder
        self._serve = serve
        self._allow_errors = allow_errors
        self.errors: list[str] = []
        self._running = AsyncExitStack()
        self._server: Server | None = None
        self._requests_seen = 0

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            error_log = _ErrorLog(self.errors)
            logging.getLogger("bot").addHandler(error_log)
            stack.callback(logging.getLogger("bot").removeHandler, error_log)
            root = Path(stack.enter_context(TemporaryDirectory(prefix="headbound-")))
            self.sandbox = await stack.enter_async_context(Sandbox(self.clock))
            self.world = self.sandbox.world
            opted_in = {"train": "train", "dispatch": "dispatch_workflow"}
            extras = [extra for extra, setting in opted_in.items() if self._overrides.get(setting)]
            try:
                self.stage = Stage(
                    self.world, self.clock, self._scenario, self._overrides.get("plans"), extras
                )
            except Refusal as error:
                raise Invalid([Problem(self._scenario.file, self._scenario.line, str(error))]) from None
            self.settings = replace(self._default_settings(root), **self._overrides)
            stack.push_async_callback(self.stop)
            if self._serve:
                await self.start()
            self._running = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._running.aclose()

    def _default_settings(self, root: Path) -> Settings:
        app = self.stage.app
        return Settings(
            app_id=app.id,
            private_key=self.world.private_key(app),
            webhook_secret=app.webhook_secret or "",
            client_id=app.client_id,
            client_secret=app.client_secret,
            api_url=self.sandbox.api_url,
            graphql_url=self.sandbox.graphql_url,
            web_url=self.sandbox.url,
            data_dir=root / "data",
            port=0,
        )

    @property
    def server(self) -> Server:
        if self._server is None:
            raise RuntimeError("the server is not running")
        return self._server

    async def start(self) -> None:
        self._server = await Server(self.settings, clock=self.clock).__aenter__()
        self.stage.app.webhook_url = f"{self._server.url}/webhook"
        self.stage.app.callback_urls = [f"{self.settings.public_url or self._server.url}/auth/callback"]
        await self.settle()

    async def stop(self) -> None:
        """Until `start`, webhooks fail, as they do during an outage."""
        server, self._server = self._server, None
        if server:
            await server.__aexit__(None, None, None)

    async def restart(self, *, wipe: bool = False, **settings: Any) -> None:
        await self.stop()
        if wipe:
            wipe_database(self.settings.database)
        self.settings = replace(self.settings, **settings)
        await self.start()

    async def settle(self) -> None:
        """Returns once every webhook is delivered and the bot has no work due, its own echoes included."""
        webhooks = self.sandbox.webhooks
        for _ in range(MAX_ROUNDS):
            await webhooks.flush()
            requests = len(self.sandbox.requests)
            if self._server:
                await self._server.settle()
            await webhooks.flush()
            if self._server is None or len(self.sandbox.requests) == requests:
                return
        raise RuntimeError(f"the bot is still making requests after {MAX_ROUNDS} rounds of webhooks")

    async def play(self, story: str | events.Event | Scenario, *, settle: bool = True) -> list[Seen]:
        """Plays YAML text, an event or a scenario's events. Gives what each `expect` saw, or raises Unmet.

        Without `settle`, the bot works while the caller goes on.
        """
        if isinstance(story, str):
            story = read_fragment(story, replace(self.stage.scenario, events=()), self._folder)
        if isinstance(story, Scenario):
            self.stage.admit(story)
        seen = []
        for event in story.events if isinstance(story, Scenario) else [story]:
            observation = await self.step(event, settle=settle)
            if self.errors and not self._allow_errors:
                raise Unmet(f"{event.file}:{event.line}: the bot logged an error: {self.errors[0]}")
            if observation:
                if observation.unmet:
                    raise Unmet(str(observation))
                seen.append(observation.seen)
        return seen

    async def step(self, event: events.Event, *, settle: bool = True) -> Observation | None:
        """Plays one event. Raises Invalid if it cannot happen."""
        self.clock.advance(1)
        try:
            event = expand_event(event, self.stage.commit_labels, self.sha)
            if isinstance(event, events.Restart):
                await self.restart(wipe=event.database == "wipe")
            elif settle and self._server:
                async with self._server.paused():
                    self._happen(event)
                    await self.sandbox.webhooks.flush()
            else:
                self._happen(event)
        except (Impossible, Refusal) as error:
            raise Invalid([Problem(event.file, event.line, f"this event cannot happen: {error}")]) from None
        if settle:
            await self.settle()
        return self._observe(event) if isinstance(event, events.Expect) else None

    def _happen(self, event: events.Event) -> None:
        match event:
            case events.Webhooks(action=action):
                if action == "drop" or action == "hold":
                    self.sandbox.webhooks.mode = action
                else:
                    self.sandbox.webhooks.release(action)
            case events.Say() | events.Expect():
                pass
            case _:
                act(event, self.stage)

    def _observe(self, expect: events.Expect) -> Observation:
        seen = look(self.stage, expect, self.sandbox.requests[self._requests_seen :])
        self._requests_seen = len(self.sandbox.requests)
        if expect.as_:
            pull = self.pull(expect.pr)
            sha = pull.queue_entry.head_sha if pull.queue_entry else self.sha(expect.pr)
            self.stage.label_commit(expect.as_, pull.repo, sha)
        return Observation(expect, seen, tuple(unmet(self.stage, expect, seen)))

    def seen(self, pull: str) -> Seen:
        """A pull request's status and comments now, and the requests since the last `expect`."""
        return look(self.stage, events.Expect(pr=pull), self.sandbox.requests[self._requests_seen :])

    def sha(self, label: str) -> str:
        return self.stage.sha(label)

    def pull(self, label: str) -> Pull:
        return self.stage.pulls[label]

    def repo(self, name: str) -> Repo:
        return self.stage.repo(name)

    def expand(self, text: str) -> str:
        return expand(text, self.stage.commit_labels, self.sha)

    def user_environment(self, login: str) -> dict[str, str]:
        """The variables that point the command line and git at the sandbox, as this person."""
        token = self.world.user_token(login)
        return self._github_environment() | {
            "GH_TOKEN": token,
            "HEADBOUND_PLANS": self.settings.plans or f"{self.stage.owner.login}/{self.stage.plans_name}",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.sandbox.url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Bearer {token}",
        }

    def server_environment(self) -> dict[str, str]:
        """The variables for a `headbound serve` of the caller's own; point `stage.app.webhook_url` at it."""
        settings = self.settings
        return self._github_environment() | {
            "GITHUB_APP_ID": str(settings.app_id),
            "GITHUB_PRIVATE_KEY": settings.private_key,
            "GITHUB_WEBHOOK_SECRET": settings.webhook_secret,
            "HEADBOUND_DATA_DIR": str(settings.data_dir),
            "HEADBOUND_PLANS": settings.plans or "",
            "HEADBOUND_TRAIN": str(settings.train),
            "HEADBOUND_DISPATCH_WORKFLOW": settings.dispatch_workflow or "",
            "DATABASE_URL": settings.database_url or "",
        }

    def _github_environment(self) -> dict[str, str]:
        return {
            "GITHUB_API_URL": self.sandbox.api_url,
            "GITHUB_GRAPHQL_URL": self.sandbox.graphql_url,
            "GITHUB_SERVER_URL": self.sandbox.url,
        }
