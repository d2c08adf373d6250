"""Every change to a lake's labels, as one small Parquet file each, numbered from 1.

A change takes effect when its file is created. Only one writer can create a number, so no lock is needed.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sizzle.cache import digest
from sizzle.errors import StorageError
from sizzle.labels.schema import LABELS, in_order, label_table
from sizzle.lake.storage import Store

FOLDER = "labels/history"
CURE = "`sizzle run SOURCE --retry-failed` mends it."
_NOTE_KEY = b"sizzle"


class DamagedLabelsError(StorageError):
    """The labels, or a part of their history, are lost or cannot be read."""


@dataclass(frozen=True)
class Revision:
    """One change to the labels."""

    number: int
    action: str  # As the user would say it, such as "add labels.csv".
    added: pa.Table
    removed: pa.Table
    fingerprint: str  # Of all the labels after it.
    undoes: int | None = None
    is_whole: bool = False  # `added` holds all the labels, so no earlier revision is needed to rebuild them.
    made_at: str = field(default_factory=lambda: datetime.now(UTC).isoformat())

    @classmethod
    def between(cls, before: pa.Table, after: pa.Table, number: int, action: str, undoes: int | None) -> "Revision":
        return cls(number, action, _without(after, before), _without(before, after), fingerprint(after), undoes)

    def applied_to(self, labels: pa.Table) -> pa.Table:
        return self.added if self.is_whole else in_order(pa.concat_tables([_without(labels, self.removed), self.added]))

    def taken_back_from(self, labels: pa.Table) -> pa.Table:
        return in_order(pa.concat_tables([_without(labels, self.added), self.removed]))


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    def numbers(self) -> list[int]:
        found = (re.fullmatch(rf"{FOLDER}/(\d{{8}})\.parquet", entry.path) for entry in self._store.list(FOLDER))
        return sorted(int(match[1]) for match in found if match)

    def has(self, number: int) -> bool:
        return self._store.stat(_path(number)) is not None

    def read(self, number: int) -> Revision:
        try:
            rows, note = decode(self._store.read(_path(number)))
            added, removed = (as_labels(rows.filter(pc.field("change") == side)) for side in ("added", "removed"))
            return Revision(number, added=added, removed=removed, **note)
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
            uri = self._store.uri_of(_path(number))
            raise DamagedLabelsError(f"{uri} is lost or damaged. {CURE}") from error

    def append(self, revision: Revision) -> bool:
        """False if another writer took its number first."""
        data, is_first = _encode_revision(revision), False

        def create(present: bytes | None) -> bytes | None:
            nonlocal is_first
            is_first = present in (None, data)
            return data if present is None else None

        self._store.update(_path(revision.number), create)
        return is_first

    def overwrite(self, revision: Revision) -> None:
        self._store.write(_path(revision.number), _encode_revision(revision))

    def blank_out(self, number: int) -> None:
        """Empty a damaged revision's file. Its number stays taken."""
        self._store.write(_path(number), b"")

    def overview(self) -> list[dict[str, Any]]:
        """Each revision's number, time, action and counts of rows, oldest first."""
        rows: list[tuple[Any, ...]] = []
        for number in self.numbers():
            try:
                found = self.read(number)
                rows.append((number, f"{found.made_at[:19]}Z", found.action, len(found.added), len(found.removed)))
            except DamagedLabelsError:
                rows.append((number, None, "(damaged)", None, None))
        return [dict(zip(("change", "made_at", "action", "added", "removed"), row, strict=True)) for row in rows]

    def labels_after(self, number: int) -> pa.Table:
        """The labels as a revision left them, rebuilt from the history alone."""
        held: Counter[tuple[Any, ...]] = Counter()
        for earlier in range(number, 0, -1):
            revision = self.read(earlier)
            held.update(_rows(revision.added))
            if revision.is_whole:
                break
            held.subtract(_rows(revision.removed))
        return in_order(_table(held.elements()))


def fingerprint(labels: pa.Table) -> str:
    """The same whatever the order of the rows, and whatever empty columns a later version adds."""
    return digest(sorted(str([cell for cell in row.items() if cell[1] is not None]) for row in labels.to_pylist()))


def encode(table: pa.Table, note: Mapping[str, Any]) -> bytes:
    """Plain Parquet with checksums, and `note` in its metadata."""
    sink = pa.BufferOutputStream()
    noted = table.replace_schema_metadata({_NOTE_KEY: json.dumps(note)})
    pq.write_table(noted, sink, compression="zstd", write_page_checksum=True, write_statistics=False)
    return sink.getvalue().to_pybytes()


def decode(data: bytes) -> tuple[pa.Table, dict[str, Any]]:
    table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
    return table, json.loads((table.schema.metadata or {}).get(_NOTE_KEY, "{}"))


def as_labels(stored: pa.Table) -> pa.Table:
    if "topic" not in stored.column_names:  # Sizzle 0.1 had none.
        stored = stored.append_column("topic", pa.nulls(len(stored), pa.string()))
    return stored.select(LABELS.names).cast(LABELS)


def _encode_revision(revision: Revision) -> bytes:
    note = {key: value for key, value in vars(revision).items() if key not in ("number", "added", "removed")}
    sides = pa.array(["added"] * len(revision.added) + ["removed"] * len(revision.removed), pa.string())
    rows = pa.concat_tables([revision.added, revision.removed])
    return encode(pa.table([*rows.columns, sides], names=[*LABELS.names, "change"]), note)


def _path(number: int) -> str:
    return f"{FOLDER}/{number:08}.parquet"


def _rows(labels: pa.Table) -> Counter[tuple[Any, ...]]:
    return Counter(zip(*labels.to_pydict().values(), strict=True))


def _table(rows: Iterable[tuple[Any, ...]]) -> pa.Table:
    return label_table(dict(zip(LABELS.names, row, strict=True)) for row in rows)


def _without(labels: pa.Table, others: pa.Table) -> pa.Table:
    return _table((_rows(labels) - _rows(others)).elements())
