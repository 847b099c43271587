"""The pages that a browser is sent to: registering an App from a manifest, and signing in to one."""

import base64
import hashlib
import html
import re
import secrets
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec
from aiohttp import web
from yarl import URL

from bot.sandbox.caller import Caller
from bot.sandbox.model import Account, App
from bot.sandbox.webhooks import NEEDS
from bot.sandbox.world import World

MANIFEST_SECONDS = 3600
CODE_SECONDS = 600
USER_TOKEN_SECONDS = 8 * 3600
MAX_APP_NAME = 34


class _Hook(msgspec.Struct):
    url: str
    active: bool = True


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    redirect_url: str
    name: str = "app"
    description: str = ""
    public: bool = False
    hook_attributes: _Hook | None = None
    callback_urls: list[str] = []
    setup_url: str = ""
    setup_on_update: bool = False
    request_oauth_on_install: bool = False
    default_events: list[str] = []
    default_permissions: dict[str, str] = {}


class _Grant(NamedTuple):
    app: App
    user: Account
    redirect_uri: str
    challenge: str | None
    expires_at: float


class Browser:
    """There are no passwords or consent screens: `signed_in`, or the `login` parameter, says who agrees."""

    def __init__(self, world: World) -> None:
        self.signed_in: str | None = None
        self._world = world
        self._grants: dict[str, _Grant] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/settings/apps/new", self.register_app),
            web.post("/organizations/{org}/settings/apps/new", self.register_app),
            web.get("/login/oauth/authorize", self.authorize),
            web.post("/login/oauth/access_token", self.exchange_code),
        ]

    def _people(self) -> list[Account]:
        return [each for each in self._world.accounts.values() if each.type == "User" and not each.deleted]

    async def register_app(self, request: web.Request) -> web.Response:
        world, form = self._world, await request.post()
        login = request.match_info.get("org") or self.signed_in
        owner = world.find_account(login) if login else next(iter(self._people()), None)
        if owner is None or ("org" in request.match_info and owner.type != "Organization"):
            raise web.HTTPNotFound()
        try:
            manifest = msgspec.json.decode(str(form.get("manifest")), type=_Manifest)
        except msgspec.DecodeError as error:
            raise _invalid_manifest(str(error)) from error
        slug = re.sub(r"[^a-z0-9]+", "-", manifest.name.lower()).strip("-")
        if slug in world.apps or not 0 < len(manifest.name) <= MAX_APP_NAME:
            raise _invalid_manifest(f"Name is already taken, or longer than {MAX_APP_NAME} characters")
        readable = {"metadata", *manifest.default_permissions}
        if unsupported := [event for event in manifest.default_events if NEEDS.get(event) not in readable]:
            raise _invalid_manifest(
                f"Default events are not supported by permissions: {', '.join(unsupported)}"
            )
        app = world.add_app(
            slug, permissions=manifest.default_permissions, events=manifest.default_events, owner=owner
        )
        app.callback_urls = manifest.callback_urls
        if manifest.hook_attributes and manifest.hook_attributes.active:
            app.webhook_url, app.webhook_secret = manifest.hook_attributes.url, secrets.token_hex(20)
        code = secrets.token_hex(20)
        world.manifest_codes[code] = (app, world.now() + MANIFEST_SECONDS)
        raise _back_to(manifest.redirect_url, code, request.query.get("state") or str(form.get("state", "")))

    def _app(self, client_id: object) -> App:
        for app in self._world.apps.values():
            if app.client_id == client_id:
                return app
        raise web.HTTPNotFound()

    async def authorize(self, request: web.Request) -> web.Response:
        query = request.query
        app = self._app(query.get("client_id"))
        redirect_uri = query.get("redirect_uri") or next(iter(app.callback_urls), "")
        if redirect_uri not in app.callback_urls:
            raise web.HTTPBadRequest(text="The redirect_uri is not associated with this application.")
        user = self._world.find_account(query.get("login") or self.signed_in or "")
        if user is None or user.type != "User":
            return self._chooser(request)
        code, expires_at = secrets.token_hex(10), self._world.now() + CODE_SECONDS
        self._grants[code] = _Grant(app, user, redirect_uri, query.get("code_challenge"), expires_at)
        raise _back_to(redirect_uri, code, query.get("state", ""))

    def _chooser(self, request: web.Request) -> web.Response:
        links = "".join(
            f'<li><a href="{html.escape(str(request.rel_url.update_query(login=person.login)))}">'
            f"{html.escape(person.login)}</a></li>"
            for person in self._people()
        )
        page = (
            f'<!doctype html><html lang="en"><title>Sandbox GitHub</title><h1>Sign in as</h1><ul>{links}</ul>'
        )
        return web.Response(text=page, content_type="text/html")

    async def exchange_code(self, request: web.Request) -> web.Response:
        """Failures too are HTTP 200, and the reply is a form unless JSON is asked for."""
        try:
            is_json = request.content_type == "application/json"
            body = msgspec.json.decode(await request.read(), type=dict) if is_json else await request.post()
        except msgspec.DecodeError as error:
            raise web.HTTPBadRequest(text="Problems parsing JSON") from error
        reply = self._redeem({key: str(value) for key, value in {**request.query, **body}.items()})
        if "json" in request.headers.get("Accept", ""):
            return web.json_response(reply)
        return web.Response(text=urlencode(reply), content_type="application/x-www-form-urlencoded")

    def _redeem(self, given: dict[str, str]) -> dict[str, str | int]:
        world, app = self._world, self._app(given.get("client_id"))
        if given.get("client_secret") != app.client_secret:
            return _failure(
                "incorrect_client_credentials", "The client_id and/or client_secret passed are incorrect."
            )
        grant = self._grants.pop(given.get("code", ""), None)
        digest = hashlib.sha256(given.get("code_verifier", "").encode()).digest()
        proofs = (None, base64.urlsafe_b64encode(digest).decode().rstrip("="))
        if (
            not grant
            or grant.app is not app
            or grant.expires_at <= world.now()
            or grant.challenge not in proofs
        ):
            return _failure("bad_verification_code", "The code passed is incorrect or expired.")
        if given.get("redirect_uri", grant.redirect_uri) != grant.redirect_uri:
            return _failure(
                "redirect_uri_mismatch", "The redirect_uri MUST match the registered callback URL."
            )
        caller = Caller("user", grant.user, app, permissions=app.permissions)
        caller.expires_at = world.now() + USER_TOKEN_SECONDS
        token = world.issue_token("ghu", caller)
        return {"access_token": token, "token_type": "bearer", "scope": "", "expires_in": USER_TOKEN_SECONDS}


def _failure(error: str, description: str) -> dict[str, str | int]:
    return {"error": error, "error_description": description}


def _invalid_manifest(reason: str) -> web.HTTPException:
    return web.HTTPUnprocessableEntity(text=f"Invalid GitHub App configuration: {reason}")


def _back_to(url: str, code: str, state: str) -> web.HTTPException:
    return web.HTTPFound(URL(url).update_query({"code": code} | ({"state": state} if state else {})))
