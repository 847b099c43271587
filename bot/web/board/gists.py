"""The records as the list of changes reads them: most of their bulk is skipped, not decoded.

A field is skipped by giving it a name that no record has. Gists are never written.
"""

from msgspec import field

from bot.gate.records import Asked, ChangeRecord, VerdictRecord
from bot.judge.receipts import Receipt
from bot.render.explanation import Action, Explanation, GateRow, Item, Remark, StepRow
from bot.render.text import Text


class _Action(Action, frozen=True, gc=False):
    text: Text = field(default=(), name="-text")


class _Item(Item, frozen=True, kw_only=True, gc=False):
    action: _Action
    fact: Text = field(default=(), name="-fact")
    details: tuple[Text, ...] = field(default=(), name="-details")
    otherwise: Action | None = field(default=None, name="-otherwise")


class _Explanation(Explanation, frozen=True, kw_only=True, gc=False):
    findings: tuple[_Item, ...] = ()
    notes: tuple[Remark, ...] = field(default=(), name="-notes")
    gates: tuple[GateRow, ...] = field(default=(), name="-gates")
    steps: tuple[StepRow, ...] = field(default=(), name="-steps")
    invariants: tuple[Text, ...] = field(default=(), name="-invariants")
    debt: tuple[Text, ...] = field(default=(), name="-debt")


class VerdictGist(VerdictRecord, frozen=True, kw_only=True, gc=False):
    explanation: _Explanation


class ChangeGist(ChangeRecord, frozen=True, kw_only=True, gc=False):
    receipts: tuple[Receipt, ...] = field(default=(), name="-receipts")
    asked: Asked = field(default=(), name="-asked")
