"""What one viewer may see of one installation. Every record and ledger row passes through here."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from bot.gate.records import ChangeRecord, VerdictRecord
from bot.ledger.rows import Row
from bot.render.actions import NOBODY
from bot.render.explanation import Action, Explanation, GateRow, Item, Remark
from bot.render.text import Text, say

_PULL = re.compile(r"([\w.-]+)#\d+")
_WITHHELD = say("It concerns a repository that you cannot read")


class Sight(Struct, frozen=True):
    owner: str  # in lower case
    web_url: str
    ids: frozenset[int]
    names: frozenset[str]  # the readable repositories, also as plans still name them
    # Steps in unreadable repositories, and the names of those repositories. Within one change only.
    hidden_steps: frozenset[str] = frozenset()
    hidden_repos: frozenset[str] = frozenset()

    @classmethod
    def of(cls, owner: str, web_url: str, readable: Mapping[int, str]) -> "Sight":
        return cls(owner.lower(), web_url.lower(), frozenset(readable), frozenset(readable.values()))

    def within(self, change: ChangeRecord | None) -> "Sight":
        """A name in a plan means the repository that it resolved to, whatever that is called today."""
        if change is None:
            return self
        hidden = frozenset(name for name, repo in change.repo_ids.items() if repo not in self.ids)
        renamed = change.repo_ids.keys() - hidden - self.names
        if not hidden and not renamed:
            return self
        steps = frozenset(step.name for step in change.steps if step.repo in hidden)
        return replace(self, names=(self.names | renamed) - hidden, hidden_steps=steps, hidden_repos=hidden)

    def sees_url(self, url: str) -> bool:
        path = url.lower().removeprefix(f"{self.web_url}/{self.owner}/")
        return len(path) == len(url) or path.partition("/")[0] in self.names

    def sees(self, *texts: Text) -> bool:
        for text in texts:
            for span in text:
                if span.url and not self.sees_url(span.url):
                    return False
                if span.kind == "code" and not self._sees_names(span.text):
                    return False
        return True

    def _sees_names(self, code: str) -> bool:
        if "#" in code and (pull := _PULL.fullmatch(code)):
            return pull[1] in self.names
        return not self.hidden_steps or not any(
            word in self.hidden_steps or word in self.hidden_repos for word in code.replace(",", " ").split()
        )

    def pulls(self, records: Iterable[VerdictRecord]) -> tuple[VerdictRecord, ...]:
        return tuple(
            replace(record, explanation=self._explanation(record.explanation))
            for record in records
            if record.repo_id in self.ids
        )

    def _explanation(self, explanation: Explanation) -> Explanation:
        findings = tuple(map(self._item, explanation.findings))
        return replace(
            explanation,
            headline=findings[0].title if findings else explanation.headline,
            findings=findings,
            notes=tuple(filter(None, map(self._remark, explanation.notes))),
            gates=tuple(self._gate(gate, explanation.commit) for gate in explanation.gates),
            steps=(),
        )

    def _gate(self, gate: GateRow, head: str) -> GateRow:
        if self.hidden_steps and gate.gate == "proof":
            # One that passed on another step's commit may link to that repository's CI, on any host.
            own = (each if each.commit == head else replace(each, url="") for each in gate.exhibits)
            gate = replace(gate, exhibits=tuple(own))
        return gate if self.sees(gate.summary) else replace(gate, summary=_WITHHELD)

    def _item(self, item: Item) -> Item:
        actions = [item.action, *([item.otherwise] if item.otherwise else [])]
        if not self.sees(item.title, item.fact, *(action.text for action in actions)):
            return Item(
                verdict=item.verdict,
                gate=item.gate,
                title=say("Held back by work that you cannot see"),
                fact=say("{}.", _WITHHELD),
                action=Action(NOBODY, say("Ask the coordinator, or ask for access.")),
            )
        # These tell of runs on other steps' commits without naming the steps.
        elsewhere = self.hidden_steps and item.verdict == "outcome_unverified"
        shown = () if elsewhere else tuple(filter(self.sees, item.details))
        if len(shown) == len(item.details):
            return item
        return replace(item, details=(*shown, _WITHHELD), more_details=0)

    def _remark(self, remark: Remark) -> Remark | None:
        shown = tuple(filter(self.sees, remark.details))
        if not self.sees(remark.text) or (remark.details and not shown):
            return None
        return remark if len(shown) == len(remark.details) else Remark(remark.text, shown)

    def rows(self, rows: Iterable[Row], changes: Mapping[str, ChangeRecord]) -> list[Row]:
        """Given run by run. A row that names no repository is shown only if all of its run may be."""
        shown = []
        for run_id, of_run in groupby(rows, attrgetter("run_id")):
            sight, run = self.within(changes.get(run_id)), list(of_run)
            named = {row.repository for row in run} - {""}
            readable = {name for name in named if name.lower().removeprefix(f"{self.owner}/") in sight.names}
            if readable == named and not sight.hidden_steps:
                readable.add("")
            shown += [row for row in run if row.repository in readable and row.step not in sight.hidden_steps]
        return shown
