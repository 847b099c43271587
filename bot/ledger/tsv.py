"""The ledger as a file."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from operator import lt
from typing import Any, TextIO
from unicodedata import normalize

from msgspec.structs import astuple

from bot.ledger.cells import TimeReader, guard, read_amount, unguard, write_time
from bot.ledger.rows import COLUMNS, FAILURE_KINDS, MODES, REQUIRED_COLUMNS, STATUSES, Row
from bot.plan.document import nearest, quote, suggest

MAX_CELL = 1000  # bytes; PostgreSQL limits the size of an index entry
MAX_TITLE_LINES = 20
BATCH = 250
_SPACES = [character for character in map(chr, range(128)) if character.isspace()]
_NEVER_EMPTY = ("run_id", "stage", "started_at", "finished_at", "status")
_STARTED, _FINISHED, _ID = map(COLUMNS.index, ("started_at", "finished_at", "id"))


class BadLedger(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def write_rows(rows: Iterable[Row], stream: TextIO) -> None:
    writer = csv.writer(stream, dialect="excel-tab", lineterminator="\n")
    # A lone carriage return may be quoted only where lines end in one.
    quoting_writer = csv.writer(stream, dialect="excel-tab", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for row in rows:
        cells = [guard(cell) if cell and isinstance(cell, str) else cell for cell in astuple(row)]
        cells[_STARTED], cells[_FINISHED] = write_time(row.started_at), write_time(row.finished_at)
        cells[_ID] = guard(row.identity)
        has_return = any("\r" in cell for cell in cells if isinstance(cell, str))
        (quoting_writer if has_return else writer).writerow(cells)


def read_rows(
    lines: Iterable[str], *, time_format: str | None = None, warn: Callable[[str], None] = lambda _: None
) -> Iterator[Row]:
    """Raises BadLedger at the first line that cannot be read for certain."""
    lines = iter(lines)
    header_line, delimiter, header = _find_header(lines)
    _check_header(header, header_line, warn)
    parser = _Parser(header, TimeReader(time_format), warn)
    line = header_line + 1
    while batch := list(islice(lines, BATCH)):
        rows = None
        if columns := _plain_columns(batch, delimiter, len(header)):
            with suppress(ValueError):
                rows = parser.parse_columns(columns, short=True)
        read = len(batch)
        if rows is None:
            rows, read = _read_carefully(parser, chain(batch, lines), len(batch), delimiter, line)
        yield from rows
        line += read


def _plain_columns(batch: list[str], delimiter: str, width: int) -> list[list[str]] | None:
    """Most lines are short, whole and unquoted. Splitting those takes half the csv module's time."""
    text = delimiter.join(batch)
    if '"' in text or max(map(len, batch if text.isascii() else map(str.encode, batch))) > MAX_CELL:
        return None
    cells = text.split(delimiter)
    columns = [cells[position::width] for position in range(width)]
    # Every line is as wide as the header if every line end fell in the last column.
    aligned = len(cells) == width * len(batch) and "".join(columns[-1]).count("\n") == len(batch)
    return columns if aligned else None


def _read_carefully(
    parser: "_Parser", lines: Iterator[str], count: int, delimiter: str, line: int
) -> tuple[list[Row], int]:
    """Reads `count` records, and gives the number of lines that they took."""
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    batch: list[list[str]] = []
    try:
        batch.extend(islice(reader, count))
    except csv.Error as error:
        _, line = _one_by_one(parser, batch, line)
        raise BadLedger(line, f"{error}; check the quotes on this line") from None
    try:
        return parser.parse(batch), reader.line_num
    except ValueError:
        return _one_by_one(parser, batch, line)[0], reader.line_num


def _one_by_one(parser: "_Parser", batch: list[list[str]], line: int) -> tuple[list[Row], int]:
    """Passes over empty rows and repeated headers, and finds the line of a bad row. Gives the next line."""
    rows = []
    for cells in batch:
        text = "".join(cells)
        try:
            if text.strip():
                rows += parser.parse([cells])
        except ValueError as error:
            if [_word(cell.lstrip("\ufeff")) for cell in cells] != parser.header:
                raise BadLedger(line, str(error)) from None
        line += 1 + text.count("\n")  # a quoted cell may span lines
    return rows, line


def _word(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        for delimiter in "\t,;":
            cells = [_word(cell.strip().strip('"')) for cell in line.split(delimiter)]
            if len(set(cells) & set(REQUIRED_COLUMNS)) >= 3:
                return number, delimiter, cells
    raise BadLedger(1, f"found no header; start with these, separated by tabs: {' '.join(REQUIRED_COLUMNS)}")


def _check_header(header: list[str], line: int, warn: Callable[[str], None]) -> None:
    unknown = [name for name in header if name and name not in COLUMNS]
    for name in COLUMNS:
        if header.count(name) > 1:
            raise BadLedger(line, f"the column {quote(name)} appears twice; remove one")
        if name in REQUIRED_COLUMNS and name not in header:
            close = nearest(name, unknown)
            raise BadLedger(
                line, f"the header lacks {quote(name)}; " + (f"rename {quote(close)}" if close else "add it")
            )
    for name in unknown:
        close = nearest(name, set(COLUMNS) - set(header))
        warn(f"the column {quote(name)} is ignored" + (f"; did you mean {quote(close)}?" if close else ""))


def _choice(options: tuple[str, ...]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in options and (text := _word(text)) not in options:
            raise ValueError(f"is not allowed{suggest(text, options)}")
        return text

    return read


class _Parser:
    """Reads a batch of lines column by column, which keeps the loops over a million rows out of Python."""

    def __init__(self, header: list[str], times: TimeReader, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._spellings: dict[str, str] | None = {}
        self.header = header
        self._least = max(header.index(name) for name in REQUIRED_COLUMNS[:6]) + 1
        self._readers: dict[str, Callable[[list[str]], list[Any]]] = {
            "started_at": times.read_all,
            "finished_at": times.read_all,
            "stage": _each(str.lower),
            "status": _each(_choice(STATUSES)),
            "failure_kind": _each(_choice(FAILURE_KINDS)),
            "mode": _each(_choice(MODES)),
            "repository": _each(str.lower),
            "cost": _each(read_amount, None),
            "human_minutes": _each(read_amount, None),
        }

    def parse(self, batch: list[list[str]]) -> list[Row]:
        """Raises ValueError, whose message is exact where the batch is one row."""
        width = len(self.header)
        batch = [cells if len(cells) == width else self._fit(cells) for cells in batch if cells]
        return self.parse_columns(list(map(list, zip(*batch, strict=True)))) if batch else []

    def parse_columns(self, written: list[list[str]], *, short: bool = False) -> list[Row]:
        """`short`: no cell can be over the limit."""
        named = zip(self.header, written, strict=True)
        columns = {name: self._column(name, cells, short) for name, cells in named if name in COLUMNS}
        if any(map(lt, columns["finished_at"], columns["started_at"])):
            raise ValueError("finished_at is before started_at; check the times and their zones")
        _split_handoff_names(columns)
        self._watch_spelling(columns["run_id"])
        empty = Row("", "", "", 0, 0, "")
        return list(map(Row, *(columns.get(name) or repeat(getattr(empty, name)) for name in COLUMNS)))

    def _watch_spelling(self, run_ids: list[str]) -> None:
        """Ids are exact, so a retyped one starts another run. One warning is enough."""
        if self._spellings is None:
            return
        for run_id in dict.fromkeys(run_ids):
            first = self._spellings.setdefault(normalize("NFKC", run_id).lower().rstrip("."), run_id)
            if first != run_id:
                self._warn(
                    f"{quote(first)} and {quote(run_id)} count as two runs; if they are one, spell them alike"
                )
                self._spellings = None
                return

    def _fit(self, cells: list[str]) -> list[str]:
        """Editors drop empty cells from the end of a line, and spreadsheets add them."""
        width = len(self.header)
        if len(cells) < self._least or "".join(cells[width:]).strip():
            raise ValueError(f"the row has {len(cells)} cells and the header {width}; check its separators")
        return (cells + [""] * width)[:width]

    def _column(self, name: str, cells: list[str], short: bool) -> list[Any]:
        text = "".join(cells)
        if not text.isascii() or any(map(text.__contains__, _SPACES)):
            cells = list(map(str.strip, cells))
        if not short and max(map(len, cells if text.isascii() else map(str.encode, cells))) > MAX_CELL:
            raise ValueError(f"{name} is longer than the limit of {MAX_CELL} bytes; give a digest instead")
        if "\0" in text:
            raise ValueError(f"{name} holds a NUL character; remove it")
        if name in _NEVER_EMPTY and not all(cells):
            raise ValueError(f"{name} is empty; fill it in, or remove the row")
        if "'" in text:
            cells = list(map(unguard, cells))
        try:
            return self._readers[name](cells) if name in self._readers else cells
        except ValueError as error:
            raise ValueError(f"{name} {quote(cells[0])} {error}") from None


def _each(read: Callable[[str], Any], empty: str | None = "") -> Callable[[list[str]], list[Any]]:
    def read_column(cells: list[str]) -> list[Any]:
        values = {text: read(text) if text else empty for text in set(cells)}
        return list(map(values.__getitem__, cells))

    return read_column


def _split_handoff_names(columns: dict[str, list[Any]]) -> None:
    """The stage `handoff:review` is the handoff named `review`."""
    stages = columns["stage"]
    named = {stage: match[1] for stage in set(stages) if (match := re.fullmatch(r"handoff[\W_]+(.+)", stage))}
    if named:
        names = columns.get("name") or [""] * len(stages)
        columns["name"] = [name or named.get(stage, "") for stage, name in zip(stages, names, strict=True)]
        columns["stage"] = ["handoff" if stage in named else stage for stage in stages]
