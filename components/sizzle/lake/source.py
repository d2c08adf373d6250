"""Opening the file behind a row of `videos`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from sizzle.errors import UnavailableError
from sizzle.lake.hls import open_entry, stat_source
from sizzle.lake.location import open_store
from sizzle.lake.schemas import Row
from sizzle.lake.storage import PATIENCE_S


@contextmanager
def open_source(video: Row, patience_s: float = PATIENCE_S) -> Iterator[BinaryIO]:
    """Raises UnavailableError if the file is not the one that the row was made from."""
    store = open_store(video["source"], patience_s)
    entry = stat_source(store, video["name"])
    if not entry or (entry.version, entry.size_bytes) != (video["source_version"], video["size_bytes"]):
        raise UnavailableError(f"{video['uri']} is needed, but is gone or has changed since it was processed.")
    with open_entry(store, entry) as file:
        yield file
