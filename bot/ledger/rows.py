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
