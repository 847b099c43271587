from pathlib import Path

import pytest

from bot.plan.document import Invalid
from bot.plan.manifest import read_manifest
from bot.plan.model import Policy

CONFIG = Path(__file__).parents[2] / "config"

PLAN = """\
change_id: currency
contract_revision: 3e81d07
coordinator: leads
repositories:
  - name: api
    base: 0412345
    owns: [openapi, src/invoice]
    checks: [build, unit]
  - name: web
    owns: [client]
    checks: [bundle]
sequence:
  - name: api-compatible
  - name: web-producer
"""


def edited(*, top="", api="", web="", swap=()):
    """PLAN with lines added to the change or to a step. `top` starts on line 15 if it stands alone."""
    text = PLAN
    for heading, lines in (("name: api-compatible\n", api), ("name: web-producer\n", web)):
        text = text.replace(heading, heading + "".join(f"    {line}\n" for line in lines.splitlines()))
    if swap:
        assert swap[0] in text
        text = text.replace(*swap)
    return text + top


def read(text, policy=None):
    return read_manifest(text.encode(), "changes/currency.yml", policy or Policy())


def errors(text, reader=read):
    with pytest.raises(Invalid) as caught:
        reader(text)
    return [(problem.line, problem.message) for problem in caught.value.problems]
