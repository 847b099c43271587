"""A receipt: a proof passed or failed for one exact combination of commits."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

CHECK_NAME = "headbound receipt"
SCHEMA = 1

Sha = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}\Z")]


class Statement(Struct, frozen=True, kw_only=True):
    """What `headbound attest` writes into the check run's text."""

    schema: int
    change: str
    proof: str
    contract_revision: str
    commits: Annotated[dict[str, Sha], Meta(min_length=1)]
    environment: str | None = None
    roles: dict[str, str] = {}


class Receipt(Struct, frozen=True, kw_only=True):
    id: int
    statement: Statement
    passed: bool
    by: str
    at: float
    url: str = ""


class BadReceipt(Struct, frozen=True):
    reason: str
    url: str


class _Versioned(Struct):
    schema: int


def write_statement(statement: Statement) -> str:
    """Indented, so that GitHub shows it as a code block and it is still plain JSON."""
    lines = msgspec.json.format(msgspec.json.encode(statement)).decode().split("\n")
    return "\n" + "\n".join(f"    {line}" for line in lines)


def read_statement(text: str) -> Statement:
    """Raises ValueError, with the cause."""
    try:
        schema = msgspec.json.decode(text, type=_Versioned).schema
        if schema != SCHEMA:
            raise ValueError(f"it has schema {schema}, and this Headbound reads schema {SCHEMA}")
        return msgspec.json.decode(text, type=Statement)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it is malformed: {error}") from error
