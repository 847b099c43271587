"""app.yml: the permissions and events that the App asks GitHub for."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

PACKAGE = Path(__file__).parent.parent


class AppManifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    description: str
    public: bool
    default_permissions: dict[str, str]
    default_events: tuple[str, ...]
    extras: dict[str, dict[str, str]]

    def permissions(self, extras: Iterable[str] = ()) -> dict[str, str]:
        """What the gate needs, widened by the named opt-in features."""
        widened = dict(self.default_permissions)
        for extra in extras:
            widened |= self.extras[extra]
        return widened


def extras(train: bool, dispatch: bool) -> list[str]:
    return [name for name, wanted in (("train", train), ("dispatch", dispatch)) if wanted]


def load_app_manifest() -> AppManifest:
    # A wheel carries the file inside the package; a checkout has it at the root.
    packaged = PACKAGE / "app.yml"
    path = packaged if packaged.exists() else PACKAGE.parent / "app.yml"
    return msgspec.yaml.decode(path.read_bytes(), type=AppManifest)
