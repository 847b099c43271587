"""GitHub's OAuth web flow, with `state` and PKCE, and the cookies that it needs."""

import base64
import hashlib
import hmac
import logging
import re
import secrets
from urllib.parse import quote, unquote

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from bot.github.app import App
from bot.github.errors import GitHubError
from bot.github.transport import https_proxy_for
from bot.settings import Settings
from bot.web.board.pages import Pages
from bot.web.board.sessions import LONGEST_SESSION, Session, Sessions

log = logging.getLogger(__name__)

SESSION_COOKIE = "headbound_session"
ATTEMPT_COOKIE = "headbound_sign_in"
ATTEMPT_SECONDS = 600  # as long as GitHub's code lasts
EXCHANGE_TIMEOUT = aiohttp.ClientTimeout(total=15)
_OWN_PAGE = re.compile(r"/board/[\w./%?=&+~:@-]{1,1000}", re.ASCII)


class _Grant(msgspec.Struct, frozen=True):
    access_token: str = ""
    expires_in: int = LONGEST_SESSION
    error: str = ""


class SignIn:
    def __init__(self, settings: Settings, app: App, sessions: Sessions, pages: Pages) -> None:
        self._settings, self._app, self._sessions, self._pages = settings, app, sessions, pages
        # Without one, GitHub returns to the App's first callback URL.
        public = settings.public_url
        self._callback = {"redirect_uri": f"{public}/auth/callback"} if public else {}

    @property
    def _configured(self) -> bool:
        return bool(self._settings.client_id and self._settings.client_secret)

    async def session_of(self, request: web.Request) -> Session | None:
        return await self._sessions.find(self._cookie(request, SESSION_COOKIE)) if self._configured else None

    def invitation(self, request: web.Request) -> web.Response:
        """The same for every address, so that it tells nothing of what exists."""
        if not self._configured:
            address = self._settings.public_url or "https://YOUR-HOST"
            return self._pages.render("unconfigured.html", 503, address=address)
        back = _own_page(request.raw_path)
        return self._pages.render("sign_in.html", 200 if request.path == "/" else 401, link=self._link(back))

    async def begin(self, request: web.Request) -> web.Response:
        if not self._configured:
            return self.invitation(request)
        state, verifier = secrets.token_hex(16), secrets.token_hex(32)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        query = self._callback | {
            "client_id": self._settings.client_id or "",
            "state": state,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        response = self._pages.redirect(URL(f"{self._settings.web_url}/login/oauth/authorize") % query)
        back = quote(_own_page(request.query.get("next", "")), safe="")
        self._set_cookie(request, response, ATTEMPT_COOKIE, f"{state}|{verifier}|{back}", ATTEMPT_SECONDS)
        return response

    async def finish(self, request: web.Request) -> web.Response:
        attempt, state = self._cookie(request, ATTEMPT_COOKIE).split("|"), request.query.get("state", "")
        if len(attempt) != 3 or not _same(attempt[0], state):
            return self._failure(400, "This sign-in has expired, or was started in another browser.")
        if not (code := request.query.get("code")):
            return self._failure(403, "It was cancelled on GitHub.")
        try:
            grant = await self._exchange(code, attempt[1])
            if not grant.access_token:
                return self._refusal(grant.error)
            user = await self._app.user(grant.access_token).get("/user")
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError, GitHubError) as error:
            # Only the kind: aiohttp's errors can quote the request.
            log.warning("a sign-in failed: %s", type(error).__name__)
            return self._failure(502, "GitHub did not answer, or does not know GITHUB_CLIENT_ID.")
        key = await self._sessions.open(user["login"], grant.access_token, grant.expires_in)
        response = self._pages.redirect(self._pages.root + _own_page(unquote(attempt[2])))
        self._set_cookie(request, response, SESSION_COOKIE, key, LONGEST_SESSION)
        self._set_cookie(request, response, ATTEMPT_COOKIE, "", 0)
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        response = self._pages.redirect(f"{self._pages.root}/")
        # SameSite keeps other sites out, and this their sibling domains.
        ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if ours and (session := await self.session_of(request)):
            await self._sessions.close(session)
            self._set_cookie(request, response, SESSION_COOKIE, "", 0)
        return response

    async def _exchange(self, code: str, verifier: str) -> _Grant:
        url = f"{self._settings.web_url}/login/oauth/access_token"
        form = self._callback | {
            "client_id": self._settings.client_id,
            "client_secret": self._settings.client_secret,
            "code": code,
            "code_verifier": verifier,
        }
        async with self._app.site.session.post(
            url,
            json=form,
            headers={"Accept": "application/json"},
            timeout=EXCHANGE_TIMEOUT,
            proxy=https_proxy_for(url),
            allow_redirects=False,
            raise_for_status=True,
        ) as reply:
            return msgspec.json.decode(await reply.read(), type=_Grant)

    def _refusal(self, error: str) -> web.Response:
        reasons = {
            "bad_verification_code": "GitHub's code has expired or been used.",
            "incorrect_client_credentials": "GitHub refused GITHUB_CLIENT_SECRET. The operator must set a current one.",
            "redirect_uri_mismatch": "The App's callback URL must be HEADBOUND_PUBLIC_URL followed by /auth/callback.",
        }
        return self._failure(400, reasons.get(error, f"GitHub refused: {error[:100]}."))

    def _failure(self, status: int, reason: str) -> web.Response:
        return self._pages.message(status, "You are not signed in", reason, ("Try again", self._link("/")))

    def _link(self, back: str) -> str:
        # On the public address, where GitHub will return, or the cookie would be left on another host.
        return f"{self._settings.public_url or ''}/auth/login?next={quote(back, safe='')}"

    def _is_https(self, request: web.Request) -> bool:
        if self._settings.public_url:
            return self._settings.public_url.startswith("https:")
        return request.secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")

    def _name(self, request: web.Request, name: str) -> str:
        # A browser lets no other host, and no plain connection, set a cookie with this prefix.
        return f"__Host-{name}" if self._is_https(request) else name

    def _cookie(self, request: web.Request, name: str) -> str:
        return request.cookies.get(self._name(request, name), "")

    def _set_cookie(
        self, request: web.Request, response: web.Response, name: str, value: str, seconds: int
    ) -> None:
        name, secure = self._name(request, name), self._is_https(request)
        response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="Lax", secure=secure)


def _own_page(path: str) -> str:
    return path if _OWN_PAGE.fullmatch(path) and "/.." not in path else "/"


def _same(expected: str, given: str) -> bool:
    return bool(given) and (expected + given).isascii() and hmac.compare_digest(expected, given)
