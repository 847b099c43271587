"""The App's registration: what it may do, what it hears of, and whether its webhooks arrive."""

import stat
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from bot.github.client import GitHub
from bot.github.errors import NotFound
from bot.install.credentials import FILE_NAME
from bot.install.doctor.notes import Note, listed
from bot.install.manifest import extras, load_app_manifest
from bot.settings import Settings

LEVELS = (None, "read", "write", "admin")
# A personal account has no members, so GitHub grants an installation there none of this.
ORGANISATION_ONLY = {"members", "member", "membership", "team", "organization"}
DELIVERY_FIXES = {
    401: "Set GITHUB_WEBHOOK_SECRET and the App's webhook secret to the same value.",
    404: "Make the webhook URL end in /webhook.",
    405: "Make the webhook URL end in /webhook.",
    413: "Let the proxy in front of the server accept bodies of 25 MB.",
}


def settings_page(registration: Mapping[str, Any], web_url: str) -> str:
    owner = registration.get("owner") or {}
    account = f"/organizations/{owner['login']}" if owner.get("type") == "Organization" else ""
    return f"{web_url}{account}/settings/apps/{registration['slug']}"


def needed_permissions(settings: Settings) -> dict[str, str]:
    return load_app_manifest().permissions(extras(settings.train, bool(settings.dispatch_workflow)))


def beyond(permissions: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    """Those of `permissions` that `other` does not cover."""
    return {name: level for name, level in permissions.items() if _rank(level) > _rank(other.get(name))}


def spelled(permissions: Mapping[str, str]) -> str:
    return listed(f"{name}: {level}" for name, level in permissions.items())


def check_registration(registration: Mapping[str, Any], settings: Settings) -> Iterator[Note]:
    page = settings_page(registration, settings.web_url)
    yield Note(
        "ok", "credentials", f"GitHub accepts the key of {registration['slug']} (App {settings.app_id})."
    )
    stored = settings.data_dir / FILE_NAME
    if sys.platform != "win32" and stored.exists() and stored.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        yield Note("fault", "credentials", f"Other users can read {stored}.", f"Run: chmod 600 {stored}")
    own_client = registration.get("client_id", settings.client_id) == settings.client_id
    if not (settings.client_id and settings.client_secret and own_client):
        yield Note(
            "warning",
            "sign_in",
            "Nobody can sign in to the board: this App's client id and secret are not set.",
            f"Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET from {page}",
        )

    needed, granted = needed_permissions(settings), registration["permissions"]
    if missing := beyond(needed, granted):
        yield Note("fault", "permissions", f"The App lacks {spelled(missing)}.", f"Add at {page}/permissions")
    else:
        yield Note("ok", "permissions", "It has every permission that it needs.")
    if spare := beyond(granted, needed):
        message = f"These settings have no use for {spelled(spare)}."
        yield Note("warning", "permissions", message, f"Lower at {page}/permissions")

    if unheard := set(load_app_manifest().default_events) - set(registration["events"]):
        message = f"The App is not told of {listed(unheard)}."
        yield Note("fault", "events", message, f"Subscribe at {page}/permissions")
    else:
        yield Note("ok", "events", "It subscribes to every event that it needs.")


async def check_webhook(github: GitHub, page: str, settings: Settings) -> AsyncIterator[Note]:
    try:
        config = await github.get("/app/hook/config")
    except NotFound:
        config = {}
    url = config.get("url")
    if not url:
        yield Note(
            "fault", "webhook", "The App has no webhook.", f"Enter this server's /webhook URL at {page}"
        )
        return
    if not config.get("secret"):
        message = "Webhooks are not signed, so the server refuses them."
        yield Note("fault", "webhook", message, f"Enter GITHUB_WEBHOOK_SECRET as the secret at {page}")
    if str(config.get("insecure_ssl", 0)) != "0":
        message = "GitHub does not verify the server's certificate."
        yield Note("warning", "webhook", message, f"Enable SSL verification at {page}")
    if settings.public_url and url != f"{settings.public_url}/webhook":
        fix = f"Unless that is a relay, enter {settings.public_url}/webhook at {page}"
        yield Note("info", "webhook", f"Webhooks go to {url}, not to HEADBOUND_PUBLIC_URL.", fix)
    yield _judge_deliveries(await github.get("/app/hook/deliveries?per_page=100"), url, page)


def _judge_deliveries(log: list[dict[str, Any]], url: str, page: str) -> Note:
    # GitHub pings a new App before the server has its secret.
    log = [each for each in log if each["event"] != "ping" or _arrived(each)]
    if not log:
        fix = f"Open a pull request. If this stays, tick Active under Webhook at {page}"
        return Note("warning", "deliveries", "GitHub has sent no webhook lately.", fix)
    newest = max(log, key=lambda each: (each["delivered_at"], each["id"]))
    if not _arrived(newest):
        fix = DELIVERY_FIXES.get(newest["status_code"], f"Start the server, and see that {url} reaches it.")
        return Note("fault", "deliveries", f"The last webhook to {url} failed: {newest['status']}.", fix)
    events = {each["guid"] for each in log}
    if lost := events - {each["guid"] for each in log if _arrived(each)}:
        message = f"Webhooks arrive now, but {len(lost)} of the last {len(events)} did not."
        fix = f"The next sweep repairs that. If it recurs, see why at {page}/advanced"
        return Note("warning", "deliveries", message, fix)
    return Note("ok", "deliveries", f"Every recent webhook arrived at {url}.")


def _arrived(delivery: Mapping[str, Any]) -> bool:
    return bool(200 <= delivery["status_code"] < 300)


def _rank(level: str | None) -> int:
    return LEVELS.index(level)
