"""Where GitHub is, and how values get into its URLs without changing their meaning."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from gidgethub import sansio
from yarl import URL

from bot.github.errors import NotFound

API_URL = sansio.DOMAIN
PATH_VARIABLE = re.compile(r"\{(\+?)(\w+)\}")


def graphql_url_for(api_url: str) -> str:
    """Enterprise Server has REST at /api/v3 and GraphQL at /api/graphql."""
    return api_url.rstrip("/").removesuffix("/v3") + "/graphql"


def web_url_for(api_url: str) -> str:
    base = api_url.rstrip("/")
    if base.endswith("/api/v3"):
        return base.removesuffix("/api/v3")
    return base.replace("://api.", "://", 1)


def expand(api_url: str, template: str, values: Mapping[str, Any]) -> URL:
    """Fill a URI template. `{name}` is one path segment; `{+name}` keeps its slashes and nothing else."""
    # uritemplate would drop a zero and capitalise a boolean.
    filled = {name: str(value).lower() if isinstance(value, int) else value for name, value in values.items()}
    for keeps_slashes, name in PATH_VARIABLE.findall(template):
        if filled.get(name) is None:
            raise TypeError(f"{template} needs a value for {name}")
        if keeps_slashes:
            filled[name] = quote(filled[name])
    url = URL(sansio.format_url(template, filled, base_url=api_url), encoded=True)
    if {".", ".."} & set(url.raw_parts):
        raise NotFound(f"{url.path}: nothing on GitHub is named '.' or '..'")
    return url
