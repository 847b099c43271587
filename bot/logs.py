"""One JSON object a line. A job's lines name its subject and the deliveries that woke it."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime

from aiohttp.http import HttpProcessingError

_bound: ContextVar[Mapping[str, object] | None] = ContextVar("log_fields", default=None)

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# No code here logs a secret. This is for what a library may put in an exception.
_SECRET_SHAPES = (
    r"\bgh[opsur]_[\w.-]+",
    r"\bgithub_pat_\w+",
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
    r"(?<=://)[^\s/@:]*:[^\s/@]+(?=@)",
    r"(?<=/app-manifests/)[\w-]+",
    r"(?<=[?&])(?:code|state|\w*(?:token|secret|password))=[^\s&'\"]+",
)
_SHORTEST_SECRET = 8  # Hiding a shorter one would garble ordinary words, and so show what it is.


def bind(**fields: object) -> None:
    """Add fields to every later line of this task."""
    _bound.set({**(_bound.get() or {}), **fields})


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        super().__init__()
        known = [re.escape(secret) for secret in secrets if secret and len(secret) >= _SHORTEST_SECRET]
        self._secret = re.compile("|".join([*known, *_SECRET_SHAPES]))

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(_bound.get() or {}),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        safe = {name: self._hide(value) if isinstance(value, str) else value for name, value in line.items()}
        return json.dumps(safe, default=self._hide)

    def _hide(self, value: object) -> str:
        return self._secret.sub("[hidden]", str(value))


def configure(level: str, secrets: Iterable[str | None] = ()) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level.upper())
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    logging.captureWarnings(True)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a request that is not HTTP as a crash, and quotes it."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
