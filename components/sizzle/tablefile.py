"""The rows of a table that a user supplied as CSV, JSON Lines or Parquet, each with its place in the file."""

import csv
import difflib
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sizzle.errors import UsageError
from sizzle.textfile import decode_text, read_start

MAX_BYTES = 64 * 2**20
MAX_ROWS = 500_000
DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50

Cell = str | float | None  # Text is trimmed, and None is a blank.


@dataclass(frozen=True)
class Row:
    place: str  # "line 7"
    cells: dict[str, Cell]
    fault: str | None = None  # Why the row could not be split into cells.


@dataclass(frozen=True)
class TableFile:
    rows: list[Row]
    delimiter: str | None = None


@dataclass(frozen=True)
class Columns:
    """The columns to read. Letter case, spaces and punctuation in a header do not matter."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    aliases: Mapping[str, str]

    def name_of(self, heading: str) -> str | None:
        known = {_bare(name): name for name in self.required + self.optional} | dict(self.aliases)
        return known.get(_bare(heading))

    def match(self, header: Sequence[str], where: str) -> list[str | None]:
        """The column that each heading stands for; None for those that are passed over."""
        names = [self.name_of(heading) for heading in header]
        absent = [name for name in self.required + self.optional if name not in names]
        for heading, name in zip(header, names, strict=True):
            if name and names.count(name) > 1:
                raise UsageError(f"{where} has the column {name} twice. Remove one.")
            if not name and (meant := difflib.get_close_matches(heading.strip().lower(), absent, n=1, cutoff=0.8)):
                raise UsageError(f"{where} has the unknown column {heading!r}. If you meant {meant[0]}, rename it so.")
        if missing := [name for name in self.required if name in absent]:
            found = ", ".join(header)[:200]
            raise UsageError(
                f"{where} lacks the column{'s' * (len(missing) > 1)} {', '.join(missing)}. It has: {found!r}."
            )
        return names


def read_table_file(path: Path, columns: Columns) -> TableFile:
    return read_table(read_content(path), path.name, columns)


def read_content(path: Path) -> bytes | str:
    """A Parquet file's bytes, or any other's text. The format is told from the content, whatever the file is called."""
    data = read_start(path, MAX_BYTES + 1, str(path))
    if len(data) > MAX_BYTES:
        raise _too_large(path.name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise UsageError(f"{path.name} is a workbook or an archive. Save the table as CSV.")
    return data if data.startswith(b"PAR1") else decode_text(data, path.name).replace("\ufeff", "")


def read_table(content: bytes | str, name: str, columns: Columns) -> TableFile:
    """The rows that are not empty."""
    delimiter = None
    if isinstance(content, bytes):
        rows = _parquet_rows(content, name, columns)
    elif not content.strip():
        raise UsageError(f"{name} is empty.")
    elif re.match(r"\s*\[\s*\{", content):
        raise UsageError(f"{name} is a JSON array. Write one object on each line (JSON Lines).")
    elif re.search(r"""^\s*\{\s*["']""", content[:1000], re.MULTILINE):
        rows = _json_rows(content, name, columns)
    else:
        delimiter, header_line = _find_header(content, columns)
        rows = _csv_rows(content, name, columns, delimiter, header_line)
    return table_of(rows, name, delimiter)


def table_of(rows: Iterable[Row], name: str, delimiter: str | None = None) -> TableFile:
    kept = (row for row in rows if row.fault or any(cell is not None for cell in row.cells.values()))
    table = TableFile(list(itertools.islice(kept, MAX_ROWS + 1)), delimiter)
    if len(table.rows) > MAX_ROWS:
        raise _too_large(name)
    return table


def has_headings(text: str, *headings: str) -> bool:
    """Whether one of the first lines has them all."""
    lines = itertools.islice(io.StringIO(text, newline=""), HEADER_WITHIN_ROWS)
    found = ({_bare(cell) for cell in re.split(f"[{DELIMITERS}]", line, maxsplit=1000)} for line in lines)
    return any(cells.issuperset(map(_bare, headings)) for cells in found)


def _too_large(name: str) -> UsageError:
    return UsageError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB or {MAX_ROWS:,} rows. Split it by video.")


def _bare(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))


def _cells(names: Iterable[str | None], values: Iterable[object]) -> dict[str, Cell]:
    return {name: _cell(value) for name, value in zip(names, values, strict=False) if name}


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return value if value == value else None  # Data frames write blanks as NaN.
    return None if value is None else str(value).strip() or None


def _find_header(text: str, columns: Columns) -> tuple[str, int]:
    """The delimiter and the line, counted from 0, that give the most known columns."""
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEADER_WITHIN_ROWS))

    def known(candidate: tuple[str, int]) -> int:
        delimiter, line = candidate
        return len({columns.name_of(heading) for heading in lines[line].split(delimiter, 1000)} - {None})

    return max(itertools.product(DELIMITERS, range(len(lines))), key=known, default=(",", 0))


def _csv_rows(text: str, name: str, columns: Columns, delimiter: str, header_line: int) -> Iterator[Row]:
    lines = itertools.islice(io.StringIO(text, newline=""), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        header = next(reader, [])
        names = columns.match(header, f"The header of {name}")
        width = max(index for index, heading in enumerate(header, 1) if heading.strip())
        line = header_line + reader.line_num + 1
        for values in reader:
            place, line = f"line {line}", header_line + reader.line_num + 1
            if any(value.strip() for value in values[width:]):
                advice = f"Put quotes around any value that holds {delimiter!r}"
                yield Row(place, {}, f"it has {len(values)} values, but the header has {width}. {advice}")
            elif list(map(_bare, values[:width])) != list(map(_bare, header[:width])):  # Joined files repeat it.
                yield Row(place, _cells(names, values))
    except csv.Error as error:
        yield Row(f"line {line}", {}, f"it is not valid CSV ({error}). Check its quotes")


def _json_rows(text: str, name: str, columns: Columns) -> Iterator[Row]:
    lenient = Columns((), columns.required + columns.optional, columns.aliases)  # A record may leave out its blanks.
    names: dict[tuple[str, ...], list[str | None]] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            yield Row(f"line {number}", {}, "it is not a JSON object. Write one whole object on each line")
            continue
        if (keys := tuple(record)) not in names:
            names[keys] = lenient.match(keys, f"Line {number} of {name}")
        yield Row(f"line {number}", _cells(names[keys], record.values()))


def _parquet_rows(data: bytes, name: str, columns: Columns) -> Iterator[Row]:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        header = file.schema_arrow.names
        names = dict(zip(header, columns.match(header, name), strict=True))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if file.metadata.num_rows > MAX_ROWS or sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise _too_large(name)
        batches = file.iter_batches(1024, columns=[heading for heading in header if names[heading]])
        records = itertools.chain.from_iterable(batch.to_pylist() for batch in batches)
        for number, record in enumerate(records, 1):
            yield Row(f"row {number}", _cells(map(names.get, record), record.values()))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UsageError(f"{name} is not a readable Parquet file: {error}") from error
