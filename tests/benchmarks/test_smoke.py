"""The benchmarks still run. No time is asserted."""

import pytest

from tests.benchmarks import idle
from tests.benchmarks.__main__ import main


async def test_a_tiny_idle_hour_runs_in_a_process_of_its_own():
    figures = {figure.name: figure.value for figure in await idle.run(0.005)}
    assert figures["GraphQL points"] > 0
    assert figures["writes"] == 0


def test_an_unknown_name_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["latncy"])
    assert "there is no benchmark latncy" in capsys.readouterr().err
