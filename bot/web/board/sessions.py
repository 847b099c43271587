"""Who is signed in. The key to each session lives only in its browser, so the database alone opens none."""

import base64
import hashlib
import re
import secrets

import msgspec
from cryptography.fernet import Fernet
from msgspec import Struct

from bot.clock import Clock
from bot.store import kinds
from bot.store.records import Put, Records

LONGEST_SESSION = 8 * 3600  # as long as GitHub's user tokens last
_APP = 0  # a session belongs to no installation
_KEY = re.compile(r"[0-9a-f]{64}")


class Session(Struct, frozen=True):
    id: str
    login: str
    token: str
    expires_at: float

    def __repr__(self) -> str:
        return f"Session({self.login!r})"


class _Sealed(Struct, frozen=True):
    session: str


class Sessions:
    def __init__(self, records: Records, clock: Clock) -> None:
        self._records, self._clock = records, clock

    async def open(self, login: str, token: str, seconds: float) -> str:
        """Returns the key, for the cookie."""
        key, now = secrets.token_hex(32), self._clock()
        session = Session(_id(key), login, token, now + min(seconds, LONGEST_SESSION))
        sealed = _cipher(key).encrypt(msgspec.json.encode(session)).decode()
        await self._records.prune(kinds.SESSION, now - LONGEST_SESSION)
        await self._records.put(Put(_APP, kinds.SESSION, session.id, _Sealed(sealed)))
        return key

    async def find(self, key: str) -> Session | None:
        if not _KEY.fullmatch(key):
            return None
        sealed = await self._records.get(_APP, kinds.SESSION, _id(key), _Sealed)
        if sealed is None:
            return None
        session = msgspec.json.decode(_cipher(key).decrypt(sealed.session), type=Session)
        return session if self._clock() < session.expires_at else None

    async def close(self, session: Session) -> None:
        await self._records.delete(_APP, kinds.SESSION, session.id)


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _cipher(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(bytes.fromhex(key)))
