"""Searching every file of a lake, local or in a bucket, for what should be gone."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from sizzle.lake.location import open_store


def files_holding(lake, *texts):
    """The paths of the files that have any of `texts` in their path, their bytes or, as Parquet, their values."""
    store, found = open_store(lake), set()
    for entry in store.list():
        data = store.read(entry.path)
        with suppress(pa.ArrowInvalid, OSError):  # Parquet is compressed.
            table = pq.read_table(pa.BufferReader(data))
            data += str([table.to_pydict(), table.schema.metadata]).encode()
        if any(text.lower().encode() in (entry.path.encode() + data).lower() for text in texts):
            found.add(entry.path)
    return found


def folders_of(paths):
    return {path.partition("/")[0] for path in paths}
