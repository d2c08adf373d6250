"""Times and numbers as people write them in a table."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from sizzle.tablefile import Cell

TIMECODE = re.compile(r"\d\d?[:;][0-5]\d[:;][0-5]\d[:;]\d{2,3}")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
_THREE_DECIMALS_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([1-9]\d{0,2})([.,'’\s])(\d{3})((?!\2)[.,]\d+)?")
_MINUTES_POINT_SECONDS = re.compile(r"(\d+)(?:[.,]([0-5]\d?))?")
_WHOLE_MINUTES = re.compile(r"(\d+):([0-5]\d):00")
_NOT_FROM_A_SPREADSHEET = re.compile(r"\d+:\d\d|0+:\d\d:(?!00$)\d\d([.,]\d+)?")  # It would have changed 1:05.
SPREADSHEET_HINT = "A spreadsheet turns m:ss into h:mm:00. Format the columns as text, and type the times again"


@dataclass(frozen=True)
class Notation:
    """How one file writes its times, which decides whether 1,234 is more or less than a thousand."""

    decimal_marks: str  # Those seen in times that can be read in one way only.
    custom: str  # The mark that goes with the file's delimiter.
    may_be_minutes: bool  # No number has a fraction that rules out minutes and seconds, as 1.75 and 1.125 do.
    may_be_mangled: bool  # No time shows that the file's m:ss were spared by spreadsheets.

    @classmethod
    def of(cls, cells: Iterable[Cell], delimiter: str | None) -> "Notation":
        texts = [str(cell) for cell in cells if cell is not None]
        clear = [text for text in texts if _PLAIN.fullmatch(text) and not _THREE_DECIMALS_OR_THOUSANDS.fullmatch(text)]
        marks = "".join(mark for mark in ".," if any(mark in text for text in clear))
        return cls(
            marks,
            "," if delimiter == ";" else ".",
            may_be_minutes=all(_MINUTES_POINT_SECONDS.fullmatch(text) for text in texts if _PLAIN.fullmatch(text)),
            may_be_mangled=not any(map(_NOT_FROM_A_SPREADSHEET.fullmatch, texts)),
        )

    def as_minutes(self, cell: str | float) -> str | None:
        """`1:05`, where the cell's 1.05 may have been meant so."""
        match = _MINUTES_POINT_SECONDS.fullmatch(str(cell)) if self.may_be_minutes else None
        return match and f"{match[1]}:{match[2] or '':0<2}"

    def before_spreadsheet(self, cell: str | float) -> str | None:
        """`1:05`, where a spreadsheet may have made the cell's 01:05:00 of that."""
        match = _WHOLE_MINUTES.fullmatch(str(cell)) if self.may_be_mangled else None
        return match and f"{int(match[1])}:{match[2]}"

    def seconds(self, cell: str | float, longest_s: float) -> float:
        """From seconds, m:ss or h:mm:ss. ValueError says what is wrong with the cell."""
        if isinstance(cell, str):
            if clock := _CLOCK.fullmatch(cell):
                hours, minutes, seconds = clock.groups("0")
                return float(hours) * 3600 + float(minutes) * 60 + number(seconds)
            if unclear := _THREE_DECIMALS_OR_THOUSANDS.fullmatch(cell):
                whole = cell.replace(unclear[1], "")
                if self.decimal_marks and unclear[1] not in self.decimal_marks:
                    return float(whole)
                if unclear[1] != (self.decimal_marks or self.custom) and int(whole) <= longest_s:
                    raise ValueError(f"{cell!r} could mean {whole} or {number(cell)} seconds. Write {whole} or {cell}0")
            elif grouped := _GROUPED.fullmatch(cell):
                return number(grouped[1] + grouped[3] + (grouped[4] or ""))
            cell = re.sub(r"(?<=\d)\s*s$", "", cell)
        try:
            return number(cell)
        except ValueError:
            advice = "Write seconds (65.5), m:ss (1:05), h:mm:ss or timecode (00:01:05:12)"
            if re.search(r"\d:\d\d(:00\b|\s*[AP]M)", str(cell)):  # As in 1:05:00 AM, or after a date.
                advice = SPREADSHEET_HINT
            raise ValueError(f"{cell!r} is not a time. {advice}") from None


def number(cell: str | float) -> float:
    """A finite number with a decimal point or comma."""
    if isinstance(cell, str):
        cell = float(cell.replace(",", ".")) if _PLAIN.fullmatch(cell) else math.nan
    if not math.isfinite(cell):
        raise ValueError("not a number")
    return cell
