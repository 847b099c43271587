"""What each file in the plans folder is."""

import re
from typing import Literal

Kind = Literal["manifest", "decisions", "policy", "role"]

_LAYOUT: tuple[tuple[Kind, str], ...] = (
    ("policy", r"(headbound)\.ya?ml"),
    ("decisions", r"changes/([^/]+)\.decisions\.ya?ml"),
    ("manifest", r"changes/([^/]+)\.ya?ml"),
    ("role", r"roles/([^/]+)\.ya?ml"),
)


def classify(relative_path: str) -> tuple[Kind, str] | None:
    """A file's kind, with its change id or role name. None for a file that the gate does not read."""
    for kind, pattern in _LAYOUT:
        if match := re.fullmatch(pattern, relative_path):
            return kind, match[1]
    return None
