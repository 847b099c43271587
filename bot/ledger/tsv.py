"""The ledger as a file."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any, TextIO

from msgspec.structs import astuple

from bot.ledger.cells import TimeReader, guard, read_amount, unguard, write_time
from bot.ledger.rows import COLUMNS, FAILURE_KINDS, MODES, REQUIRED_COLUMNS, STATUSES, Row
from bot.plan.document import nearest, quote, suggest

MAX_CELL = 1000  # bytes; PostgreSQL limits the size of an index entry
MAX_TITLE_LINES = 20
_AT = {name: position for position, name in enumerate(COLUMNS)}
_STARTED, _FINISHED, _STAGE, _NAME = (_AT[name] for name in ("started_at", "finished_at", "stage", "name"))


class BadLedger(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def write_rows(rows: Iterable[Row], stream: TextIO) -> None:
    writer = csv.writer(stream, dialect="excel-tab", lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in rows:
        cells = [guard(cell) if cell and isinstance(cell, str) else cell for cell in astuple(row)]
        cells[_STARTED], cells[_FINISHED] = write_time(row.started_at), write_time(row.finished_at)
        cells[_AT["id"]] = guard(row.identity)
        writer.writerow(cells)


def read_rows(
    lines: Iterable[str], *, time_format: str | None = None, warn: Callable[[str], None] = lambda _: None
) -> Iterator[Row]:
    """Raises BadLedger at the first line that cannot be read for certain."""
    lines = iter(lines)
    header_line, delimiter, header = _find_header(lines)
    _check_header(header, header_line, warn)
    parse = _Parser(header, TimeReader(time_format)).parse
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    done = 0  # a quoted cell may span lines, and a row is named by its first
    try:
        for cells in reader:
            if row := parse(cells):
                yield row
            done = reader.line_num
    except csv.Error as error:
        raise BadLedger(header_line + done + 1, f"{error}; check the quotes on this line") from None
    except UnicodeError:
        raise
    except ValueError as error:
        raise BadLedger(header_line + done + 1, str(error)) from None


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
    """Turns a line's cells into a row. A million rows pass through here, so absent columns cost nothing."""

    def __init__(self, header: list[str], times: TimeReader) -> None:
        self._header = header
        self._width = len(header)
        self._least = max(header.index(name) for name in REQUIRED_COLUMNS[:6]) + 1
        # Absent columns are read from two cells added at the end: empty text, and no number.
        absent = {name: -1 if name in ("cost", "human_minutes") else -2 for name in COLUMNS}
        self._pick = itemgetter(*(header.index(name) if name in header else absent[name] for name in COLUMNS))
        readers: dict[str, Callable[[str], Any]] = {
            "started_at": times.read,
            "finished_at": times.read,
            "status": _choice(STATUSES),
            "failure_kind": _choice(FAILURE_KINDS),
            "mode": _choice(MODES),
            "repository": str.lower,
            "cost": read_amount,
            "human_minutes": read_amount,
        }
        self._readers = [(_AT[name], read) for name, read in readers.items() if name in header]

    def parse(self, written: list[str]) -> Row | None:
        cells: list[Any] = list(map(str.strip, written))
        whole = "".join(cells)
        if not whole:
            return None
        if len(cells) != self._width:
            cells = self._fit(cells)
        if len(whole) > MAX_CELL or "\0" in whole or not whole.isascii():
            self._check_text(cells)
        if "'" in whole:
            cells = list(map(unguard, cells))
        values = list(self._pick([*cells, "", None]))
        if not (values[0] and values[_STAGE] and values[_STARTED] and values[_FINISHED] and values[5]):
            name = next(name for name in REQUIRED_COLUMNS if name != "agent" and not values[_AT[name]])
            raise ValueError(f"{quote(name)} is empty; fill it in, or remove the row")
        for position, read in self._readers:
            if text := values[position]:
                try:
                    values[position] = read(text)
                except ValueError as error:
                    if [_word(cell) for cell in cells] == self._header:
                        return None  # files joined end to end
                    raise ValueError(f"{COLUMNS[position]} {quote(text)} {error}") from None
            elif read is read_amount:
                values[position] = None
        if values[_FINISHED] < values[_STARTED]:
            raise ValueError("finished_at is before started_at; check the times and their zones")
        stage = values[_STAGE] = values[_STAGE].lower()
        if stage.startswith("handoff") and (named := re.fullmatch(r"handoff[\W_]+(.+)", stage)):
            values[_STAGE], values[_NAME] = "handoff", values[_NAME] or named[1]
        return Row(*values)

    def _fit(self, cells: list[str]) -> list[str]:
        """Editors drop empty cells from the end of a line, and spreadsheets add them."""
        if len(cells) < self._least or any(cells[self._width :]):
            raise ValueError(
                f"the row has {len(cells)} cells and the header {self._width}; check its separators"
            )
        return (cells + [""] * self._width)[: self._width]

    def _check_text(self, cells: list[str]) -> None:
        for name, cell in zip(self._header, cells, strict=True):
            if name not in _AT:
                continue
            if len(cell.encode()) > MAX_CELL:
                raise ValueError(
                    f"{name} is longer than the limit of {MAX_CELL} bytes; give a digest instead"
                )
            if "\0" in cell:
                raise ValueError(f"{name} holds a NUL character; remove it")
