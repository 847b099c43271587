import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.cli.main import main
from bot.ledger.tsv import BadLedger, read_rows, write_rows
from bot.store.ledger import import_rows, insert, select
from bot.store.store import Store
from tests.ledger.support import WORKED, row, worked_rows

TEXT = WORKED.read_text()


def read(text, **options):
    return list(read_rows(io.StringIO(text, newline=""), **options))


def written(rows):
    write_rows(rows, stream := io.StringIO(newline=""))
    return stream.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\t", ";").replace("1.25", "1,25"),
        "Ledger for March\n\n" + TEXT.replace("\t", ",") + ",,,,\n\n",
        re.sub(r"\t+\n", "\n", TEXT),
        TEXT.replace("\n", "\t\t\n").replace("run_id", "Run ID").replace("\tok\t", "\t OK \t"),
        re.sub(r"2026-03-02T(\d\d:\d\d):00Z", r"02.03.2026 \1", TEXT),
        re.sub(r"T(\d\d:\d\d:00)Z", r" \1", TEXT),
        TEXT.replace("docs\tplan", TEXT.partition("\n")[0] + "\ndocs\tplan"),
    ],
)
def test_saved_another_way_it_reads_the_same(text):
    assert read(text) == worked_rows()


def test_an_ambiguous_date_needs_its_format():
    text = re.sub(r"2026-03-02T(\d\d:\d\d):00Z", r"3/2/2026 \1", TEXT)
    with pytest.raises(BadLedger, match="day or the month"):
        read(text)
    assert read(text, time_format="%m/%d/%Y %H:%M") == worked_rows()


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("\tsuperseded", "\tsuperceded", 34, "did you mean `superseded`"),
        ("1.25", "1,250", 32, "thousands separator"),
        ("1.25", "nan", 32, "not a plain number"),
        ("10:05:00Z", "09:05:00Z", 3, "before started_at"),
        ("\tplan\t", '\t"plan\t', 28, "quotes"),
        ("\tplan\t", "\t\t", 28, "stage is empty"),
        ("\tplan\t", "\t" + "é" * 600 + "\t", 28, "limit"),
        ("\t0.5", "\t0.5\tmore", 28, "15 cells"),
        ("\tstatus", "\tstats", 1, "rename `stats`"),
    ],
)
def test_a_bad_row_is_named_by_line(old, new, line, message):
    with pytest.raises(BadLedger, match=message) as caught:
        read(TEXT.replace(old, new))
    assert caught.value.line == line


def test_a_retyped_run_and_an_unknown_column_get_warnings():
    warnings = []
    read(TEXT.replace("docs\tplan", "Docs\tplan").replace("\tcost", "\tcosts"), warn=warnings.append)
    assert "did you mean `cost`" in warnings[0] and "count as two runs" in warnings[1]


def test_lines_are_counted_across_batches_and_long_cells():
    text = written([row("plan", n, name="two\nlines") for n in range(600)])
    with pytest.raises(BadLedger) as caught:
        read(text + "broken\n")
    assert caught.value.line == 1202


def test_plain_and_quoted_stretches_of_one_file_read_alike():
    rows = [row("plan", n, name="a\tb\n" * (n in (249, 700)) + "c", id=f"r{n}") for n in range(1000)]
    assert read(written(rows)) == rows
    with pytest.raises(BadLedger, match="status") as caught:
        read(written([*rows, row("plan", 0, status="fine")]))
    assert caught.value.line == 1004


def test_a_short_line_and_a_long_one_do_not_cancel_out():
    header, first, second = written([row("plan", 0, id="x"), row("plan", 1, id="y")]).splitlines(
        keepends=True
    )
    with pytest.raises(BadLedger, match="21 cells"):
        read(header + first.replace("\tx", "") + "x\t" + second)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "0412345", "1234e56", "1-2", "'quoted"])
def test_exported_cells_stay_text(text):
    assert f"\t'{text}\t" in written([row("plan", 0, name=text)])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("'=\"\t\r\n,0e1-é a", max_size=6).map(str.strip))
def test_any_text_survives_the_round_trip(text):
    original = row("plan", 1.25, 1780000000.123, name=text, cost=0.1, id="x")
    assert read(written([original])) == [original]


@pytest.fixture
def headbound(capsys, monkeypatch, tmp_path, database_url):
    monkeypatch.setenv("DATABASE_URL", database_url)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main(list(map(str, arguments)))
        output = capsys.readouterr()
        return code, output.out + output.err

    return run


def test_importing_twice_or_importing_an_export_changes_nothing(headbound, tmp_path):
    assert headbound("ledger", "import", WORKED) == (0, "Rows added: 34. Already there: 0.\n")
    exported = tmp_path / "exported.tsv"
    exported.write_text(headbound("ledger", "export")[1])
    assert headbound("ledger", "import", WORKED, exported) == (0, "Rows added: 0. Already there: 34.\n")
    code, stored = headbound("report", "--json")
    assert (code, json.loads(stored)["handoff_failure_rate"]) == (0, 0.6)
    assert headbound("report", WORKED, exported, "--json") == (0, stored)


def test_nothing_is_half_imported(headbound, tmp_path):
    (tmp_path / "bad.tsv").write_text(TEXT + "broken\n")
    code, output = headbound("ledger", "import", WORKED, "bad.tsv")
    assert code == 2 and "bad.tsv:36:" in output
    assert "Rows added: 34." in headbound("ledger", "import", WORKED)[1]


async def test_others_can_write_while_an_import_is_staged(database_url):
    def rows():
        yield from (row("plan", n) for n in range(1000))
        with store.database.transaction() as other:  # would time out behind the import's lock
            insert(other, 1, [row("plan", 0)])
            assert len(list(select(other, 1))) == 1

    async with Store(database_url) as store:
        with store.database.engine.connect() as connection:
            assert import_rows(connection, 1, rows()) == (999, 1)
        assert len(await store.ledger.of_runs(1)) == 1000


def test_installations_are_kept_apart(headbound):
    headbound("ledger", "import", WORKED, "--installation", 1)
    assert "Rows added: 34." in headbound("ledger", "import", WORKED, "--installation", 2)[1]
    assert "choose one with --installation" in headbound("report")[1]
    assert headbound("report", "--installation", 2, "--run", "docs")[1].startswith("8 rows in 1 run\n")


def test_signals_that_need_the_extra_columns_are_null_without_them(headbound, tmp_path):
    (tmp_path / "eight.tsv").write_text(
        "\n".join("\t".join(line.split("\t")[:8]) for line in TEXT.split("\n"))
    )
    found = json.loads(headbound("report", "eight.tsv", "--json")[1])
    assert found["handoff_failure_rate"] == 0.6
    for name in ("contract_stops", "out_of_scope_patches", "dependency_wait_seconds"):
        assert found[name] is None and "with an outcome" in found["missing"][name]


def test_another_encoding_is_named_and_then_read(headbound, tmp_path):
    (tmp_path / "wide.tsv").write_text(TEXT, "utf-16")
    assert "--encoding utf-16" in headbound("report", "wide.tsv")[1]
    assert headbound("report", "wide.tsv", "--encoding", "utf-16") == headbound("report", WORKED)
