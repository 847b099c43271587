"""GitHub's manifest flow: from the operator's answers to a manifest, and from its code to credentials."""

import ipaddress
import re
import secrets
import time
from collections.abc import Mapping
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from bot.github.app import App
from bot.github.client import token_client
from bot.github.errors import GitHubError
from bot.github.transport import Site
from bot.install.manifest import extras, load_app_manifest
from bot.settings import Settings, SettingsError

LONGEST_NAME = 34
LOGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")
WORKFLOW = re.compile(r"[A-Za-z0-9_.-]{1,200}\.ya?ml")


class Answers(msgspec.Struct, frozen=True, kw_only=True):
    account: str = ""
    personal: bool = False
    address: str = ""
    relay: str = ""
    plans: str = ""
    train: bool = False
    dispatch: bool = False
    workflow: str = "seam.yml"

    @classmethod
    def from_form(cls, form: Mapping[str, object]) -> "Answers":
        def text(name: str) -> str:
            return str(form.get(name, "")).strip()

        return cls(
            # People paste the account's page as readily as its name.
            account=text("account").rstrip("/").rpartition("/")[2].removeprefix("@"),
            personal=text("kind") == "personal",
            address=text("address").rstrip("/").removesuffix("/webhook"),
            relay=text("relay"),
            plans=text("plans"),
            train="train" in form,
            dispatch="dispatch" in form,
            workflow=text("workflow"),
        )

    @property
    def webhook_url(self) -> str:
        return self.relay or f"{self.address}/webhook"

    def problems(self, web_url: str) -> dict[str, str]:
        """What is wrong, by field."""
        found = {}
        if not LOGIN.fullmatch(self.account):
            found["account"] = "Enter the account's name as it appears in its address on GitHub."
        if not _is_setting("HEADBOUND_PUBLIC_URL", self.address):
            found["address"] = "Enter an address such as https://headbound.example.com."
        if self.relay and not _is_setting("HEADBOUND_PUBLIC_URL", self.relay):
            found["relay"] = "Enter the relay's whole address, starting with https://."
        if not found.keys() & {"address", "relay"} and is_local(self.webhook_url) and not is_local(web_url):
            found["relay" if self.relay else "address"] = (
                "GitHub cannot send webhooks to this machine's own address. "
                "Enter the public address of the server or of a tunnel to it, or a relay."
            )
        if self.plans and not _is_setting("HEADBOUND_PLANS", self.plans):
            found["plans"] = "Write owner/repository, or owner/repository:folder."
        elif (
            self.plans
            and "account" not in found
            and not self.plans.lower().startswith(f"{self.account.lower()}/")
        ):
            found["plans"] = f"The plans must be in a repository of {self.account}."
        if self.dispatch and not WORKFLOW.fullmatch(self.workflow):
            found["workflow"] = "Enter the workflow's file name, such as seam.yml."
        return found

    def account_settings(self, web_url: str) -> str:
        return f"{web_url}/settings" if self.personal else f"{web_url}/organizations/{self.account}/settings"

    def manifest(self, redirect_url: str) -> dict[str, Any]:
        app = load_app_manifest()
        return {
            # Names are unique across GitHub, whose own page lets the operator change this one.
            "name": f"{app.name} {self.account}"[:LONGEST_NAME],
            "description": app.description,
            "url": self.address,
            "hook_attributes": {"url": self.webhook_url, "active": True},
            "redirect_url": redirect_url,
            "callback_urls": [f"{self.address}/auth/callback"],
            "public": app.public,
            "default_permissions": app.permissions(extras(self.train, self.dispatch)),
            "default_events": app.default_events,
        }


class Registered(msgspec.Struct, frozen=True):
    name: str
    html_url: str
    variables: dict[str, str]
    warning: str | None = None

    def __repr__(self) -> str:
        return f"Registered({self.name!r})"


async def register(code: str, answers: Answers, settings: Settings) -> Registered:
    """Exchange the code, which works once. After that nothing may fail, or the key would be lost."""
    async with aiohttp.ClientSession() as session:
        site = Site(session, settings.api_url, settings.graphql_url, time.time)
        created = await token_client(site, None).post("/app-manifests/{code}/conversions", code=code)
        secret, warning = created["webhook_secret"], None
        if not secret:
            secret = secrets.token_hex(32)
            app = App(session, created["id"], created["pem"], site.api_url, site.graphql_url, site.clock)
            try:
                await app.jwt.patch("/app/hook/config", {"secret": secret, "content_type": "json"})
            except GitHubError as error:
                warning = (
                    f"The App has no webhook secret yet ({error}). "
                    "Copy GITHUB_WEBHOOK_SECRET from below to the App's settings page."
                )
    variables = {
        "GITHUB_APP_ID": str(created["id"]),
        "GITHUB_PRIVATE_KEY": created["pem"],
        "GITHUB_WEBHOOK_SECRET": secret,
        "GITHUB_CLIENT_ID": created["client_id"],
        "GITHUB_CLIENT_SECRET": created["client_secret"],
        "GITHUB_API_URL": settings.api_url if settings.api_url != Settings().api_url else "",
        "HEADBOUND_PUBLIC_URL": answers.address,
        "HEADBOUND_PLANS": answers.plans,
        "HEADBOUND_TRAIN": "true" if answers.train else "",
        "HEADBOUND_DISPATCH_WORKFLOW": answers.workflow if answers.dispatch else "",
    }
    given = {name: value for name, value in variables.items() if value}
    return Registered(created["name"], created["html_url"], given, warning)


def is_local(url: str) -> bool:
    host = URL(url).host or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_setting(name: str, value: str) -> bool:
    """Whether the server would start with it."""
    try:
        Settings.from_env({name: value})
        URL(value)  # Refuses a port that is out of range.
    except (SettingsError, ValueError):
        return False
    return bool(value)
