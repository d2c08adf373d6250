"""A lake's labels: one Parquet file that is replaced atomically. It needs no lock, so it works during a run."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import StorageError
from sizzle.labels.changes import Difference, difference, merged
from sizzle.labels.schema import LABELS
from sizzle.lake.lake import Lake
from sizzle.lake.parquet import from_parquet, to_parquet

PATH = "labels/labels.parquet"


def stored_labels(lake: Lake) -> pa.Table:
    """Every row, with those of content that the lake no longer has."""
    try:
        return _parse(lake, lake.store.read(PATH))
    except FileNotFoundError:
        return LABELS.empty_table()


def labelled_content_ids(lake: Lake) -> set[str]:
    return set(stored_labels(lake)["content_id"].unique().to_pylist())


def add_labels(lake: Lake, labels: pa.Table) -> Difference:
    """Store a `label_table`, in place of the earlier labels of each video, annotator and kind that it names.

    Settings are chosen on `validation` videos, so a data set's reported videos belong in `test`.
    """
    return _change(lake, lambda present: merged(present, labels))


def remove_labels(lake: Lake, which: pc.Expression) -> Difference:
    return _change(lake, lambda present: present.filter(~pc.coalesce(which, pc.scalar(False))))


def _change(lake: Lake, change: Callable[[pa.Table], pa.Table]) -> Difference:
    before = after = LABELS.empty_table()

    def rewrite(data: bytes | None) -> bytes | None:
        nonlocal before, after
        before = LABELS.empty_table() if data is None else _parse(lake, data)
        after = change(before)
        return None if after.equals(before) else to_parquet(LABELS, [after])

    lake.store.update(PATH, rewrite)
    return difference(before, after)


def _parse(lake: Lake, data: bytes) -> pa.Table:
    try:
        return from_parquet(data, LABELS.names).cast(LABELS)
    except (ValueError, OSError) as error:
        raise StorageError(f"{lake.store.uri_of(PATH)} is damaged ({error}). Restore it.") from error
