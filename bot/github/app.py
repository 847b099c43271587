"""The App's identities: itself, by JWT, and each installation, by a cached token."""

import asyncio
from functools import lru_cache

import aiohttp
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.clock import Clock, from_iso
from bot.github.budget import Budgets, MemoryBudgets
from bot.github.client import GitHub, token_client
from bot.github.errors import GitHubError, InstallationGone, NotFound
from bot.github.transport import Observer, Site, Transport

# GitHub refuses a JWT from the future, or one that ends over ten minutes ahead; clocks differ.
JWT_BACKDATING = 60
JWT_LIFETIME = 540
RENEWAL_MARGIN = 120


class App:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        app_id: int | str,
        private_key: str | bytes | RSAPrivateKey,
        api_url: str,
        graphql_url: str,
        clock: Clock,
        budgets: Budgets | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.id = int(app_id)
        self.site = Site(session, api_url, graphql_url, clock, observer)
        self._budgets = MemoryBudgets() if budgets is None else budgets
        key = private_key if isinstance(private_key, RSAPrivateKey) else parse_private_key(private_key)
        self.jwt = GitHub(Transport(self.site, _Jwts(self.id, key, clock), self._budgets))
        self._installations: dict[int, tuple[GitHub, _InstallationTokens]] = {}
        self._login: str | None = None

    def __repr__(self) -> str:
        return f"App({self.id}, {self.site.api_url!r})"

    def installation(self, installation: int) -> GitHub:
        if installation not in self._installations:
            tokens = _InstallationTokens(self.jwt.at("urgent"), installation, self.site.clock)
            github = GitHub(Transport(self.site, tokens, self._budgets, installation))
            self._installations[installation] = github, tokens
        return self._installations[installation][0]

    def forget_token(self, installation: int) -> None:
        """A token keeps the permissions that it was minted with; call this when they change."""
        if installation in self._installations:
            self._installations[installation][1].forget()

    def user(self, token: str | None) -> GitHub:
        """Someone who signed in through the App."""
        return token_client(self.site, token)

    async def login(self) -> str:
        """The name under which the App writes, as REST spells it."""
        if self._login is None:
            self._login = f"{(await self.jwt.at('urgent').get('/app'))['slug']}[bot]"
        return self._login


@lru_cache(maxsize=1)  # Checking a key is slow, and both the settings and the App need it.
def parse_private_key(pem: str | bytes) -> RSAPrivateKey:
    """Raises ValueError, with a message that quotes nothing of the key."""
    try:
        key = load_pem_private_key(pem.encode() if isinstance(pem, str) else pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ValueError("not an RSA private key; use the whole .pem file from the App's settings page")
    return key


class _Jwts:
    def __init__(self, app_id: int, key: RSAPrivateKey, clock: Clock) -> None:
        self._app_id = app_id
        self._key = jwt.Key.load(key, "RS256")
        self._clock = clock
        self._token = ""
        self._renew_at = float("-inf")

    async def token(self) -> str:
        now = int(self._clock())
        if now >= self._renew_at:
            claims = {"iss": str(self._app_id), "iat": now - JWT_BACKDATING, "exp": now + JWT_LIFETIME}
            self._token = jwt.encode(claims, self._key)
            self._renew_at = now + JWT_LIFETIME - RENEWAL_MARGIN
        return self._token

    def discard(self, token: str | None) -> bool:
        self._renew_at = float("-inf")  # The clock may have been corrected since it was signed.
        return True


class _InstallationTokens:
    def __init__(self, app: GitHub, installation: int, clock: Clock) -> None:
        self._app = app
        self._installation = installation
        self._clock = clock
        self._minting = asyncio.Lock()
        self._failure: GitHubError | None = None
        self._token = ""
        self._renew_at = float("-inf")

    async def token(self) -> str:
        earlier_failure = self._failure
        async with self._minting:
            if self._clock() < self._renew_at:
                return self._token
            if self._failure is not None and self._failure is not earlier_failure:
                raise self._failure  # Those who queued behind a failed mint do not each try again.
            try:
                await self._mint()
            except GitHubError as error:
                self._failure = error
                raise
            return self._token

    async def _mint(self) -> None:
        try:
            minted = await self._app.post(
                "/app/installations/{installation_id}/access_tokens",
                repeatable=True,
                installation_id=self._installation,
            )
        except NotFound:
            raise InstallationGone(f"installation {self._installation} was deleted") from None
        self._token = minted["token"]
        self._renew_at = from_iso(minted["expires_at"]) - RENEWAL_MARGIN

    def discard(self, token: str | None) -> bool:
        if token == self._token:  # Otherwise another call has already replaced it.
            self.forget()
        return True

    def forget(self) -> None:
        self._renew_at = float("-inf")
