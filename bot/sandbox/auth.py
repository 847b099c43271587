"""From an Authorization header to a caller."""

import base64

import jwt

from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal
from bot.sandbox.world import World
from bot.sandbox.world.apps import signing_key

MAX_JWT_SECONDS = 600
UNDECODABLE = "A JSON web token could not be decoded"


def authenticate(world: World, header: str | None) -> Caller:
    if not header:
        return Caller("anonymous")
    scheme, _, token = header.partition(" ")
    if scheme.lower() == "basic":
        token = _basic_token(token)
    elif scheme.lower() == "bearer" and token.startswith("eyJ"):
        return _app(world, token)
    caller = world.tokens.get(token)
    if caller is None or caller.expires_at <= world.clock():
        raise Refusal(401, "Bad credentials")
    if caller.installation and caller.installation.suspended_at is not None:
        raise Refusal(403, "This installation has been suspended")
    return caller


def _basic_token(encoded: str) -> str:
    """git sends the token as the password, or as the name."""
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return ""
    return password or name


def _app(world: World, token: str) -> Caller:
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
        issuer = str(claims.get("iss"))
        app = next((app for app in world.apps.values() if issuer in (str(app.id), app.client_id)), None)
        if app is None:
            raise Refusal(401, UNDECODABLE)
        # The signature alone: the times are judged by the sandbox's clock, not the machine's.
        jwt.PyJWS().decode(token, jwt.Key.load(signing_key(app.slug).public_key(), "RS256"))
    except jwt.PyJWTError as error:
        raise Refusal(401, UNDECODABLE) from error
    issued, expires, now = claims.get("iat"), claims.get("exp"), world.clock()
    if not isinstance(issued, int) or issued > now:
        raise Refusal(401, "'Issued at' claim ('iat') must be an Integer representing a time in the past")
    if not isinstance(expires, int) or expires <= now:
        raise Refusal(
            401, "'Expiration time' claim ('exp') must be a numeric value representing a future time"
        )
    if expires > now + MAX_JWT_SECONDS:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return Caller("app", app.bot, app)
