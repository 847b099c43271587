"""The one-time page that registers the App. It runs only while there are no credentials."""

import asyncio
import hmac
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web
from cachetools import TTLCache
from yarl import URL

from bot.github.errors import GitHubError, Unavailable
from bot.install import credentials
from bot.install.registration import Answers, Registered, register
from bot.settings import Settings

# GitHub's code lasts an hour from when the App is created, which may be well after the form was sent.
ATTEMPT_SECONDS = 2 * 3600
LARGEST_FORM = 16 * 1024
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "strict-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bot.web", "templates/setup"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


async def run_setup(environ: Mapping[str, str], announce: Callable[[str], None] | None = None) -> Settings:
    """Serve the page until an App is registered, free the port, and return the settings with that App."""
    settings = Settings.from_env(environ)
    credentials.prepare(settings.data_dir)
    page = SetupPage(settings)
    runner = web.AppRunner(page.application(), access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
        port = runner.addresses[0][1]
        (announce or _print_invitation)(f"{_address(settings, port)}/setup?token={page.token}")
        variables = await page.registered
    finally:
        await runner.cleanup()
    return credentials.settings_with(
        variables, {**environ, "PORT": str(port), "HEADBOUND_HOST": settings.host}
    )


def _address(settings: Settings, port: int) -> str:
    host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
    return settings.public_url or str(URL.build(scheme="http", host=host, port=port))


def _print_invitation(url: str) -> None:
    print(
        f"Headbound has no GitHub App yet. To register one, open\n\n    {url}\n\n"
        "On a remote host, put its public address before /setup. Keep the link to yourself.",
        flush=True,
    )


class SetupPage:
    def __init__(self, settings: Settings) -> None:
        self.token = secrets.token_urlsafe(24)
        self.registered: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()
        self._settings = settings
        # By `state`, which only the token's holder is given, and which GitHub hands back.
        self._attempts: TTLCache[str, Answers] = TTLCache(100, ATTEMPT_SECONDS)
        self._converting = asyncio.Lock()

    def application(self) -> web.Application:
        application = web.Application(client_max_size=LARGEST_FORM)
        application.add_routes(
            [
                web.get("/", self._ask),
                web.get("/setup", self._ask),
                web.post("/setup", self._review),
                web.get("/setup/done", self._finish, allow_head=False),
                web.get("/healthz", _alive),
                web.post("/webhook", _not_yet),
            ]
        )
        return application

    async def _ask(self, request: web.Request) -> web.Response:
        if not self._admits(request.query.get("token")):
            return _locked()
        settings = self._settings
        scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
        suggested = Answers(
            address=settings.public_url or f"{scheme}://{request.host}",
            plans=settings.plans or "",
            train=settings.train,
            dispatch=bool(settings.dispatch_workflow),
            workflow=settings.dispatch_workflow or Answers().workflow,
        )
        return _page("form.html", token=self.token, answers=suggested, problems={})

    async def _review(self, request: web.Request) -> web.Response:
        try:
            form = await request.post()
        except (ValueError, LookupError):
            raise web.HTTPBadRequest(text="The form could not be read.") from None
        if not self._admits(form.get("token")):
            return _locked()
        answers = Answers.from_form(form)
        if problems := answers.problems(self._settings.web_url):
            return _page("form.html", 400, token=self.token, answers=answers, problems=problems)
        state = secrets.token_urlsafe(24)
        self._attempts[state] = answers
        # Return to where the browser is now: the public address may not lead here yet.
        origin = request.headers.get("Origin", "")
        elsewhere = origin.startswith("http") and not f"{answers.address}/".startswith(f"{origin}/")
        return _page(
            "review.html",
            answers=answers,
            manifest=answers.manifest(f"{origin if elsewhere else answers.address}/setup/done"),
            action=f"{answers.account_settings(self._settings.web_url)}/apps/new?state={state}",
        )

    async def _finish(self, request: web.Request) -> web.Response:
        async with self._converting:
            answers = self._attempts.get(request.query.get("state", ""))
            code = request.query.get("code")
            if answers is None or not code or self.registered.done():
                return _message(
                    403,
                    "This link is not from the current set-up",
                    "It has expired or been used, or the server has restarted. If GitHub created an App, "
                    "delete it there. Then start again from the link on the server's console.",
                )
            try:
                registered = await register(code, answers, self._settings)
            except Unavailable as error:
                return _message(502, "GitHub did not answer", f"{error}. Reload this page to try again.")
            except GitHubError as error:
                return _message(
                    400,
                    "GitHub did not hand over the credentials",
                    f"{error}. Its code works once, for an hour. Delete the new App on GitHub, "
                    "then start again from the link on the server's console.",
                )
            response = self._keep(registered, answers)
            self.registered.set_result(registered.variables)
            return response

    def _keep(self, registered: Registered, answers: Answers) -> web.Response:
        warnings = [registered.warning] if registered.warning else []
        path: Path | None = None
        try:
            path = credentials.store(self._settings.data_dir, registered.variables).resolve()
        except OSError as error:
            warnings.append(
                f"The credentials could not be saved ({error.strerror}). "
                "Copy them from below into the server's environment before it restarts."
            )
        return _page(
            "done.html",
            app=registered,
            answers=answers,
            path=path,
            warnings=warnings,
            variables=credentials.as_text(registered.variables),
        )

    def _admits(self, token: object) -> bool:
        return isinstance(token, str) and token.isascii() and hmac.compare_digest(token, self.token)


async def _alive(request: web.Request) -> web.Response:
    """Healthy, or a host would restart the process and change the token."""
    return web.json_response({"status": "waiting for set-up"})


async def _not_yet(request: web.Request) -> web.Response:
    return web.Response(status=503, text="Headbound is not set up yet.")


def _locked() -> web.Response:
    return _message(
        403,
        "Open the link from the console",
        "Headbound is not set up yet. The server printed a link with a token when it started; "
        "each restart prints a new one.",
    )


def _message(status: int, title: str, text: str) -> web.Response:
    return _page("message.html", status, title=title, text=text)


def _page(template: str, status: int = 200, /, **values: Any) -> web.Response:
    html = TEMPLATES.get_template(template).render(values)
    return web.Response(status=status, text=html, content_type="text/html", headers=HEADERS)
