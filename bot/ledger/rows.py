"""One line of the ledger."""

import hashlib

import msgspec

STATUSES = ("ok", "failed", "retry", "superseded")
FAILURE_KINDS = ("transport", "comprehension", "freshness")
MODES = ("parallel", "single_owner")


class Row(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Something that happened in a run. In the bot's own rows, the run is the change."""

    run_id: str
    stage: str
    agent: str
    started_at: float
    finished_at: float
    status: str
    input_artifact: str = ""
    output_artifact: str = ""

    step: str = ""
    repository: str = ""
    name: str = ""  # of the check, command, environment or handoff
    outcome: str = ""  # the verdict, the review's state or the check's conclusion
    failure_kind: str = ""
    purpose: str = ""
    task_type: str = ""
    mode: str = ""
    role_version: str = ""  # implementer@3
    cost: float | None = None
    human_minutes: float | None = None
    id: str = ""  # empty: the row is identified by its content

    @property
    def identity(self) -> str:
        """Rows with one identity are one fact, however often it is reported."""
        return self.id or identify(self)


COLUMNS = Row.__struct_fields__
REQUIRED_COLUMNS = COLUMNS[:8]


def identify(*fact: object) -> str:
    # The letter keeps a spreadsheet from reading the digest as a number.
    return "r" + hashlib.blake2b(msgspec.json.encode(fact), digest_size=12).hexdigest()


def changed_verdict(row: Row, last: Row | None) -> Row | None:
    """A verdict is a fact only where it differs from the pull request's last one, which it then follows."""
    if last is None:
        return row
    if (last.outcome, last.input_artifact) == (row.outcome, row.input_artifact):
        return None
    # Two workers' clocks may disagree, and the order of verdicts must not depend on them.
    at = max(row.finished_at, round(last.finished_at + 0.001, 3))
    return msgspec.structs.replace(row, started_at=at, finished_at=at, id=identify(row.id, last.id))
