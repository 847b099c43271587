"""An App's own endpoints: installations, tokens and the delivery log."""

from bot.clock import to_iso
from bot.sandbox.caller import Caller
from bot.sandbox.errors import Refusal, not_found
from bot.sandbox.model import Installation, Json
from bot.sandbox.rest.call import Call, found, route
from bot.sandbox.shapes import accounts
from bot.sandbox.webhooks import Delivery

TOKEN_SECONDS = 3600
MAX_TOKEN_REPOSITORIES = 500


@route("GET /app", identity="jwt")
def get_own_app(call: Call) -> Json:
    return accounts.app(call.world, call.app) | {"installations_count": len(call.app.installations)}


@route("GET /apps/{app_slug}")
def get_app(call: Call) -> Json:
    return accounts.app(call.world, found(call.world.apps.get(call.params["app_slug"])))


@route("POST /app-manifests/{code}/conversions", identity="any", status=201)
def convert_manifest(call: Call) -> Json:
    app, expires_at = found(call.world.manifest_codes.pop(call.params["code"], None))
    if expires_at <= call.world.now():
        raise not_found()
    secrets = {"client_secret": app.client_secret, "webhook_secret": app.webhook_secret}
    return accounts.app(call.world, app) | secrets | {"pem": call.world.private_key(app)}


@route("GET /app/installations", identity="jwt")
def list_installations(call: Call) -> list[Json]:
    return [accounts.installation(call.world, each) for each in call.page(call.app.installations)]


def _installation(call: Call) -> Installation:
    return found(next((it for it in call.app.installations if it.id == call.number("installation_id")), None))


@route("GET /app/installations/{installation_id}", identity="jwt")
def get_installation(call: Call) -> Json:
    return accounts.installation(call.world, _installation(call))


@route("GET ~/installation", identity="jwt")
def get_repo_installation(call: Call) -> Json:
    covering = (each for each in call.app.installations if each.covers(call.repo))
    return accounts.installation(call.world, found(next(covering, None)))


@route("POST /app/installations/{installation_id}/access_tokens", identity="jwt", status=201)
def create_token(call: Call) -> Json:
    world, installation = call.world, _installation(call)
    if installation.suspended_at is not None:
        raise Refusal(403, "This installation has been suspended")
    caller = Caller("installation", call.app.bot, call.app, installation, dict(installation.permissions))
    wanted = call.field("permissions", dict[str, str], None) or installation.permissions
    if not all(level in ("read", "write") and caller.holds(name, level) for name, level in wanted.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    caller.permissions, caller.expires_at = dict(wanted), world.now() + TOKEN_SECONDS
    if chosen := [*call.field("repositories", list[str], ()), *call.field("repository_ids", list[int], ())]:
        known = {key: repo.id for repo in world.installed_repos(installation) for key in (repo.name, repo.id)}
        if len(chosen) > MAX_TOKEN_REPOSITORIES or not known.keys() >= set(chosen):
            raise Refusal(422, "There is at least one repository that does not exist or is not accessible.")
        caller.repo_ids = frozenset(known[key] for key in chosen)
    return {
        # As long as GitHub's newer tokens, so that a client that assumes forty characters fails here.
        "token": world.issue_token(f"ghs_{call.app.id}_{'x' * 300}", caller),
        "expires_at": to_iso(caller.expires_at),
        "permissions": wanted,
        "repository_selection": "selected" if chosen else accounts.selection(installation),
    }


@route("GET /installation/repositories")
def list_installed_repos(call: Call) -> Json:
    installation = call.caller.installation
    if installation is None:
        raise Refusal(403, "You must authenticate with an installation access token.")
    repos = [repo for repo in call.world.installed_repos(installation) if call.caller.sees(repo)]
    listing = call.counted("repositories", repos, lambda repo: accounts.repository(call.world, repo))
    return listing | {"repository_selection": accounts.selection(installation)}


@route("GET /app/hook/config", identity="jwt")
def get_hook_config(call: Call) -> Json:
    app = call.app
    config = {"url": found(app.webhook_url), "content_type": app.webhook_content_type, "insecure_ssl": "0"}
    return config | ({"secret": "********"} if app.webhook_secret else {})


@route("PATCH /app/hook/config", identity="jwt")
def update_hook_config(call: Call) -> Json:
    app = call.app
    app.webhook_url = call.field("url", str, app.webhook_url)
    app.webhook_secret = call.field("secret", str, app.webhook_secret)
    app.webhook_content_type = call.field("content_type", str, app.webhook_content_type)
    return dict(get_hook_config(call))


def _attempt_shape(it: Delivery) -> Json:
    failure = f"Invalid HTTP Response: {it.status_code}" if it.status_code else "failed to connect to host"
    return {
        "id": it.id,
        "guid": it.guid,
        "event": it.event,
        "action": it.action,
        "redelivery": it.redelivery,
        "installation_id": it.installation_id,
        "repository_id": it.repository_id,
        "delivered_at": to_iso(it.delivered_at),
        "duration": 0.0,
        "status_code": it.status_code,
        "status": "OK" if 200 <= it.status_code < 300 else failure,
    }


def _attempt(call: Call) -> Delivery:
    number = call.number("delivery_id")
    return found(next((each for each in call.webhooks.attempts(call.app) if each.id == number), None))


@route("GET /app/hook/deliveries", identity="jwt")
def list_deliveries(call: Call) -> list[Json]:
    attempts = call.webhooks.attempts(call.app)
    if status := call.query.get("status"):
        attempts = [each for each in attempts if (200 <= each.status_code < 400) == (status == "success")]
    return [_attempt_shape(each) for each in call.cursor_page(attempts, "cursor", lambda each: each.id)]


@route("GET /app/hook/deliveries/{delivery_id}", identity="jwt")
def get_delivery(call: Call) -> Json:
    attempt = _attempt(call)
    request = {"headers": attempt.request()[0], "payload": attempt.payload}
    return _attempt_shape(attempt) | {"request": request, "response": {"headers": {}, "payload": None}}


@route("POST /app/hook/deliveries/{delivery_id}/attempts", identity="jwt", status=202)
def redeliver(call: Call) -> Json:
    call.webhooks.redeliver(_attempt(call))
    return {}


@route("GET /rate_limit", identity="any")
def get_rate_limit(call: Call) -> Json:
    if not call.limits.enabled:
        raise Refusal(404, "Rate limiting is not enabled.")
    resources = {
        name: call.limits.budget(call.caller, name).figures() for name in ("core", "graphql", "search")
    }
    return {"resources": resources, "rate": resources["core"]}
