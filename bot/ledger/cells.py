"""One cell of a ledger file, read as spreadsheets write it, and written so that it survives them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import msgspec

_Zoned = list[Annotated[datetime, msgspec.Meta(tz=True)]]
_EPOCH, _NAIVE_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_LATEST = 32503680000  # the year 3000
# What a spreadsheet would run as a formula, or change by reading it as a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"[=+\-@'\t\r\n＝＋－＠]|\s+[=+\-@]|(?:0\d+|\d{12,}|\d+e\d+|\d[\d ]*[-/.,:%][\d\-/.,:% ]*|true|false)\Z",  # noqa: RUF001
    re.IGNORECASE,
)
_PLAIN_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
_PLAIN_TIMES = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")


def guard(text: str) -> str:
    return "'" + text if _NOT_TEXT.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _NOT_TEXT.match(text, 1) else text


def write_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


class TimeReader:
    """A time with no zone is UTC."""

    def __init__(self, time_format: str | None) -> None:
        plain = [f"{date} {time}" for date in _PLAIN_DATES for time in _PLAIN_TIMES]
        self._formats = [time_format] if time_format else plain

    def read_all(self, texts: list[str]) -> list[float]:
        try:
            seconds = list(map(datetime.timestamp, msgspec.convert(texts, _Zoned)))
        except msgspec.ValidationError:
            seconds = self._read_any(texts)
        if min(seconds) < 0 or max(seconds) >= _LATEST:
            raise ValueError("is not between the years 1970 and 3000")
        return seconds

    def _read_any(self, texts: list[str]) -> list[float]:
        try:
            moments = list(map(datetime.fromisoformat, texts))
        except ValueError:
            moments = []
        # Digits alone can pass for ISO 8601's compact form.
        if not moments or any(map(str.isdigit, texts)):
            moments = list(map(self._moment, texts))
        return [(each - (_EPOCH if each.tzinfo else _NAIVE_EPOCH)).total_seconds() for each in moments]

    def _moment(self, text: str) -> datetime:
        if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            return datetime.fromtimestamp(float(text), UTC)
        if re.fullmatch(r"\d{13}", text):
            return datetime.fromtimestamp(int(text) / 1000, UTC)
        if not text.isdigit():
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        for position, time_format in enumerate(self._formats):
            try:
                moment = datetime.strptime(" ".join(text.removesuffix("UTC").split()), time_format)
            except (ValueError, re.error):
                continue
            self._formats.insert(0, self._formats.pop(position))  # the next row will be like this one
            return moment
        if re.match(r"\d\d?[/-]\d\d?[/-]\d", text):
            raise ValueError(
                "may have the day or the month first; say which, as in --time-format '%d/%m/%Y %H:%M'"
            )
        raise ValueError("is not a time; write it as 2026-03-01T14:05:00Z, or give --time-format")


def read_amount(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError("may have a decimal comma or a thousands separator; write it as 1234 or 1.234")
    try:
        amount = float(text.replace(",", "."))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < 1e15:
        raise ValueError("is not a plain number of zero or more; write it as 1234.5, with no unit")
    return amount
