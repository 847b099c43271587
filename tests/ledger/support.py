from pathlib import Path

from bot.ledger.rows import Row
from bot.ledger.tsv import read_rows

WORKED = Path(__file__).with_name("worked.tsv")
MINUTE = 60


def worked_rows():
    return list(read_rows(WORKED.read_text().splitlines()))


def row(stage, start, end=None, status="ok", run="run", agent="agent", **columns):
    return Row(run, stage, agent, float(start), float(start if end is None else end), status, **columns)
