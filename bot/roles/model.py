"""A role after reading, and which of its versions a step is given."""

import hashlib
from typing import Any, Literal

from msgspec import Struct

from bot.plan.patterns import Patterns

Stage = Literal["draft", "canary", "main", "deprecated", "retired"]
Schema = dict[str, Any] | bool
SIDES = ("input", "output")


class Contract(Struct, frozen=True):
    """JSON Schemas, with every `$ref` replaced by what it points to."""

    input: Schema
    output: Schema


class Samples(Struct, frozen=True):
    """Artifacts that a version really took and made."""

    input: tuple[Any, ...] = ()
    output: tuple[Any, ...] = ()


class Permissions(Struct, frozen=True):
    paths: Patterns | None = None  # None: whatever the step owns
    tools: frozenset[str] = frozenset()
    network: frozenset[str] = frozenset()
    secrets: frozenset[str] = frozenset()


class RoleVersion(Struct, frozen=True, kw_only=True):
    version: str
    stage: Stage
    share: int = 0  # per cent of steps, for a canary
    contract: Contract
    implementation: str
    permissions: Permissions
    model: str
    breaking: bool = False
    samples: Samples = Samples()

    @property
    def admitted(self) -> bool:
        """Whether work from this version may merge."""
        return self.stage in ("canary", "main", "deprecated")


class Role(Struct, frozen=True, kw_only=True):
    name: str
    versions: tuple[RoleVersion, ...]
    permissions_owner: str  # the team or login that approves wider permissions

    def version(self, version: str) -> RoleVersion | None:
        return next((each for each in self.versions if each.version == version), None)

    @property
    def main(self) -> RoleVersion | None:
        return next((each for each in self.versions if each.stage == "main"), None)


def assign(role: Role, change_id: str, step: str) -> RoleVersion | None:
    """The version that a step should use: a canary for its share of steps, otherwise main.

    The answer is the same on every machine, and raising a lone canary's share only adds steps to it.
    """
    digest = hashlib.sha256(f"{role.name}\n{change_id}\n{step}".encode()).digest()
    ticket = int.from_bytes(digest[:8]) % 100
    for version in role.versions:
        if ticket < version.share:
            return version
        ticket -= version.share
    return role.main
