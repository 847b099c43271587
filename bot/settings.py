"""The server's settings, read from the environment. docs/settings.md lists them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

import msgspec

from bot.github.urls import graphql_url_for, web_url_for

Role = Literal["all", "web", "worker"]

_SECRETS = {"private_key", "webhook_secret", "client_secret", "metrics_token", "database_url"}
_PLANS = re.compile(r"[\w.-]+/[\w.-]+(:[^\s:]+)?")
_LOG_LEVELS = ("debug", "info", "warning", "error")


class SettingsError(Exception):
    """One line that names the variable, what is wrong with it and the fix."""


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    app_id: int = 0
    private_key: str = ""
    webhook_secret: str = ""
    client_id: str | None = None
    client_secret: str | None = None

    api_url: str = "https://api.github.com"
    graphql_url: str = "https://api.github.com/graphql"
    web_url: str = "https://github.com"

    plans: str | None = None
    train: bool = False
    dispatch_workflow: str | None = None
    sweep_interval: float = 900
    ledger_retention_days: int = 400

    data_dir: Path = Path(".headbound")
    database_url: str | None = None  # None: SQLite in data_dir

    role: Role = "all"
    host: str = "127.0.0.1"
    port: int = 8080  # 0: any free port
    public_url: str | None = None
    concurrency: int = 16
    worker_timeout: float = 10
    drain_timeout: int = 20
    metrics_token: str | None = None
    log_level: str = "info"

    def __repr__(self) -> str:
        shown = (name for name in self.__struct_fields__ if name not in _SECRETS)
        return f"Settings({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def has_credentials(self) -> bool:
        return bool(self.app_id and self.private_key and self.webhook_secret)

    @property
    def database(self) -> str:
        """The URL of the database in use."""
        return self.database_url or f"sqlite:///{self.data_dir / 'headbound.sqlite'}"

    @classmethod
    def from_env(cls, environ: Mapping[str, str]) -> Self:
        """The App's id, key and webhook secret may all be absent, but not some of them."""
        env = _Environment(environ)
        api_url, graphql_url, web_url = _github_urls(env)
        _require_together(env)
        default = cls()
        return cls(
            app_id=env.number("GITHUB_APP_ID", 0, least=1),
            private_key=_private_key(env),
            webhook_secret=env.text("GITHUB_WEBHOOK_SECRET") or "",
            client_id=env.text("GITHUB_CLIENT_ID"),
            client_secret=env.text("GITHUB_CLIENT_SECRET"),
            api_url=api_url,
            graphql_url=graphql_url,
            web_url=web_url,
            plans=_plans(env),
            train=env.switch("HEADBOUND_TRAIN"),
            dispatch_workflow=env.text("HEADBOUND_DISPATCH_WORKFLOW"),
            sweep_interval=env.number("HEADBOUND_SWEEP_INTERVAL", default.sweep_interval, least=1),
            ledger_retention_days=env.number(
                "HEADBOUND_LEDGER_RETENTION_DAYS", default.ledger_retention_days, least=1
            ),
            data_dir=Path(env.text("HEADBOUND_DATA_DIR") or default.data_dir).expanduser(),
            database_url=env.text("DATABASE_URL"),
            # A host that assigns PORT reaches the process from outside.
            host=env.text("HEADBOUND_HOST") or ("0.0.0.0" if env.text("PORT") else default.host),
            port=env.number("PORT", default.port, least=0, most=65535),
            public_url=env.url("HEADBOUND_PUBLIC_URL"),
            concurrency=env.number("HEADBOUND_CONCURRENCY", default.concurrency, least=1, most=256),
            worker_timeout=env.number("HEADBOUND_WORKER_TIMEOUT", default.worker_timeout, least=1),
            drain_timeout=env.number("HEADBOUND_DRAIN_TIMEOUT", default.drain_timeout, least=0),
            metrics_token=env.text("HEADBOUND_METRICS_TOKEN"),
            log_level=env.choice("HEADBOUND_LOG_LEVEL", _LOG_LEVELS, default.log_level),
        )


class _Environment:
    """Typed reads, in which an empty variable is an unset one."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def text(self, name: str) -> str | None:
        return self._environ.get(name, "").strip() or None

    def number(self, name: str, default: float, *, least: int, most: int = 2**53) -> int:
        text = self.text(name)
        if text is None:
            return int(default)
        if not (re.fullmatch(r"[0-9]{1,16}", text) and least <= int(text) <= most):
            bounds = f"from {least} to {most}" if most < 2**53 else f"of at least {least}"
            raise SettingsError(f"{name} is {text[:40]!r}; set it to a whole number {bounds}")
        return int(text)

    def choice(self, name: str, choices: tuple[str, ...], default: str) -> str:
        text = (self.text(name) or default).lower()
        if text not in choices:
            raise SettingsError(f"{name} is {text[:40]!r}; set it to one of {', '.join(choices)}")
        return text

    def switch(self, name: str) -> bool:
        on, off = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
        return self.choice(name, on + off, "false") in on

    def url(self, name: str) -> str | None:
        text = self.text(name)
        if text is not None and not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/[^\s?#]*)?", text):
            raise SettingsError(f"{name} is not a plain URL; write it as https://host/path")
        return text and text.rstrip("/")


def _require_together(env: _Environment) -> None:
    given = {
        "GITHUB_APP_ID": env.text("GITHUB_APP_ID"),
        "GITHUB_PRIVATE_KEY": env.text("GITHUB_PRIVATE_KEY") or env.text("GITHUB_PRIVATE_KEY_FILE"),
        "GITHUB_WEBHOOK_SECRET": env.text("GITHUB_WEBHOOK_SECRET"),
    }
    missing = [name for name, value in given.items() if not value]
    if 0 < len(missing) < len(given):
        raise SettingsError(
            f"{' and '.join(missing)} must be set too; see the App's settings page on GitHub, "
            "or unset the App's other variables to register a new one"
        )


def _private_key(env: _Environment) -> str:
    name, key = "GITHUB_PRIVATE_KEY", env.text("GITHUB_PRIVATE_KEY")
    if file := env.text("GITHUB_PRIVATE_KEY_FILE"):
        if key:
            raise SettingsError("GITHUB_PRIVATE_KEY_FILE and GITHUB_PRIVATE_KEY are both set; unset one")
        name = "GITHUB_PRIVATE_KEY_FILE"
        try:
            key = Path(file).expanduser().read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise SettingsError(f"{name} cannot be read ({error.strerror}); give the .pem's path") from None
    if key is None:
        return ""
    from bot.github.app import parse_private_key

    key = key.replace("\\n", "\n")  # as hosts with one-line variables need it
    try:
        parse_private_key(key)
    except ValueError:
        raise SettingsError(f"{name} is not a PEM private key; use the whole .pem file from GitHub") from None
    return key


def _github_urls(env: _Environment) -> tuple[str, str, str]:
    """The REST, GraphQL and web roots. Either of the first and the last implies the others."""
    api, web = env.url("GITHUB_API_URL"), env.url("GITHUB_SERVER_URL")
    if api is None:
        web = web or "https://github.com"
        host = urlsplit(web).netloc
        hosted = host == "github.com" or host.endswith(".ghe.com")
        api = f"https://api.{host}" if hosted else f"{web}/api/v3"
    return api, env.url("GITHUB_GRAPHQL_URL") or graphql_url_for(api), web or web_url_for(api)


def _plans(env: _Environment) -> str | None:
    plans = env.text("HEADBOUND_PLANS")
    if plans is not None and not _PLANS.fullmatch(plans):
        raise SettingsError("HEADBOUND_PLANS is not a repository; write owner/repo or owner/repo:folder")
    return plans
