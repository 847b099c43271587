"""A verdict in words, for no surface in particular. It is stored for the board, so it must stay decodable."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from bot.render.text import Span, Text, listed, plain, say

SCHEMA = "headbound.verdict/1"
MOST_DETAILS = 25

ActorKind = Literal["agent", "reviewer", "coordinator", "ci", "operator", "nobody"]
Standing = Literal["passed", "failed", "stale", "pending"]

_ACTORS: dict[ActorKind, str] = {
    "agent": "Author",
    "reviewer": "Reviewer",
    "coordinator": "Coordinator",
    "ci": "CI",
    "operator": "Headbound's operator",
    "nobody": "Nobody",
}


class Actor(Struct, frozen=True):
    """`agent` is whoever opened the pull request, and `reviewer` any person whose answer is awaited."""

    kind: ActorKind
    names: tuple[str, ...] = ()

    @property
    def label(self) -> Text:
        role = say(_ACTORS[self.kind])
        return say("{} {}", role, listed(self.names)) if self.names else role


class Action(Struct, frozen=True):
    actor: Actor
    text: Text
    command: str = ""
    # Where the command goes: into a shell, or into a comment on the pull request.
    where: Literal["shell", "comment"] = "shell"


class Item(Struct, frozen=True, kw_only=True):
    """One finding, or several that are alike."""

    verdict: str = ""
    gate: str = ""
    title: Text  # short, and unchanged by progress that leaves the next action the same
    fact: Text
    details: tuple[Text, ...] = ()
    more_details: int = 0
    action: Action
    otherwise: Action | None = None


class Remark(Struct, frozen=True):
    """A note in words. It blocks nothing."""

    text: Text
    details: tuple[Text, ...] = ()
    more_details: int = 0


class ExhibitRow(Struct, frozen=True):
    """A check, a proof or a reviewer's vote."""

    name: str
    state: Standing
    commit: str | None = None
    url: str = ""


class GateRow(Struct, frozen=True):
    gate: str
    title: str
    state: Standing
    verdict: str | None  # of its first finding
    summary: Text
    exhibits: tuple[ExhibitRow, ...] = ()
    more_exhibits: int = 0


class StepRow(Struct, frozen=True):
    name: str
    repo: str
    after: tuple[str, ...]
    state: str


class Explanation(Struct, frozen=True, kw_only=True):
    verdict: str
    state: str
    commit: str
    headline: Text
    summary: Text = ()  # of a green verdict; otherwise the findings speak
    kind: str = "unpinned"
    change: str | None = None
    pin: str | None = None
    step: str | None = None
    role: str | None = None
    contract_revision: str | None = None
    plan_url: str = ""
    findings: tuple[Item, ...] = ()  # in order of precedence
    more_findings: int = 0
    notes: tuple[Remark, ...] = ()
    gates: tuple[GateRow, ...] = ()
    steps: tuple[StepRow, ...] = ()
    invariants: tuple[Text, ...] = ()
    debt: tuple[Text, ...] = ()

    @property
    def needs_agent(self) -> bool:
        return any(item.action.actor.kind == "agent" for item in self.findings)


def as_json(explanation: Explanation) -> dict[str, Any]:
    """The published form: versioned, with each sentence as one string."""
    return {"schema": SCHEMA, **_flatten(explanation)}


def _flatten(value: Any) -> Any:
    if isinstance(value, Struct):
        fields = {name: _flatten(each) for name, each in asdict(value).items()}
        return fields | {"summary": ""} if fields.get("summary") == [] else fields
    if isinstance(value, tuple):
        return plain(value) if value and isinstance(value[0], Span) else [_flatten(each) for each in value]
    return value
