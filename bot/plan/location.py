"""Where the plans are on GitHub."""

from msgspec import Struct


class Location(Struct, frozen=True):
    """Where plans are. With no owner, each owner has its own."""

    owner: str | None = None
    repo: str = "plans"
    folder: str = ""

    @classmethod
    def parse(cls, text: str | None) -> "Location":
        """From `owner/repo` or `owner/repo:folder`."""
        if not text:
            return cls()
        name, _, folder = text.partition(":")
        owner, _, repo = name.lower().partition("/")
        parts = [part for part in folder.split("/") if part not in ("", ".")]
        return cls(owner, repo, "".join(f"{part}/" for part in parts))
