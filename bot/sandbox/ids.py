"""Global node ids, which REST and GraphQL share."""

import base64
from typing import Protocol


class Entity(Protocol):
    id: int


def node_id(entity: Entity) -> str:
    return encode(type(entity).__name__, entity.id)


def encode(kind: str, key: object) -> str:
    return f"{kind}_{base64.b32encode(str(key).encode()).decode().rstrip('=')}"


def database_id(node: str) -> int | None:
    key = node.partition("_")[2]
    try:
        return int(base64.b32decode(key + "=" * (-len(key) % 8)))
    except ValueError:
        return None
