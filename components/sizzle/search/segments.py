"""The index's files. A segment is an Arrow file with a row for each of some videos, and is never changed.

It is named by the hash of its bytes, so damage shows. Searches map it into memory, from a copy if the lake is on S3.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from sizzle.cache import cache_root, digest
from sizzle.lake.lake import Lake
from sizzle.lake.layout import INDEX
from sizzle.lake.local import LocalStore
from sizzle.lake.storage import Entry
from sizzle.search.stamp import segment_prefix

SEGMENT_BYTES = 1 << 26  # Removing a video rewrites about this much.
SCHEMA = pa.schema(
    {
        "key": pa.string(),  # The video, and the version of its features.
        "picture_codes": pa.list_(pa.int8()),  # Each clip's vector in turn,
        "picture_steps": pa.list_(pa.float32()),
        "picture_commonness": pa.list_(pa.float32()),
        "sentence_codes": pa.list_(pa.int8()),  # and each sentence's.
        "sentence_steps": pa.list_(pa.float32()),
        "sentence_terms": pa.list_(pa.list_(pa.uint32())),
        "sentence_texts": pa.list_(pa.string()),
        "outline": pa.binary(),
    }
)


def packed(parts: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The rows of `parts`, gathered into segments."""
    waiting, size_bytes = list[pa.RecordBatch](), 0
    for part in parts:
        if waiting and size_bytes + part.nbytes > SEGMENT_BYTES:
            yield pa.concat_batches(waiting)
            waiting, size_bytes = [], 0
        if len(part):
            waiting.append(part)
            size_bytes += part.nbytes
    if waiting:
        yield pa.concat_batches(waiting)


def write_segment(lake: Lake, segment: pa.RecordBatch) -> str:
    """Returns its path. The footer repeats the keys, so that a run need not fetch the rest."""
    sink, schema = pa.BufferOutputStream(), SCHEMA.with_metadata({"keys": json.dumps(segment["key"].to_pylist())})
    with pa.ipc.new_file(sink, schema) as writer:
        writer.write_batch(segment)
    data = sink.getvalue().to_pybytes()
    lake.store.write(path := segment_prefix(lake) + _name_of(data), data)
    return path


def keys_of(lake: Lake, file: Entry, *, is_checked: bool) -> list[str] | None:
    """None if the file is damaged. Unless it `is_checked`, all of it is read to find that out."""
    if not is_checked:
        segment = read_segment(lake, file)
        return None if segment is None else segment["key"].to_pylist()
    with lake.store.open(file) as stream:
        try:
            return json.loads(pa.ipc.open_file(stream).schema.metadata[b"keys"])
        except (OSError, ValueError, KeyError, TypeError):
            return None


def read_segment(lake: Lake, file: Entry) -> pa.RecordBatch | None:
    """None if the file is damaged."""
    data = lake.store.read(file.path)
    return _parsed(pa.py_buffer(data)) if file.path.endswith(_name_of(data)) else None


def map_segment(lake: Lake, file: Entry, *, is_checked: bool) -> pa.RecordBatch | None:
    """None if the file is damaged. Where it `is_checked`, only its structure is looked at."""
    if lake.store.is_local:
        data = _mapped(lake.store.uri_of(file.path))
        return _parsed(data) if is_checked or file.path.endswith(_name_of(data)) else None
    copies = copies_of(lake.uri)
    if copies.stat(file.path) and (segment := _parsed(_mapped(copies.uri_of(file.path)))) is not None:
        return segment
    if not file.path.endswith(_name_of(fetched := lake.store.read(file.path))):
        return None
    Path(copies.uri).mkdir(0o700, parents=True, exist_ok=True)  # It holds what is said in the videos.
    copies.write(file.path, fetched)
    return _parsed(_mapped(copies.uri_of(file.path)))


def drop_copies(lake_uri: str, kept: Collection[str]) -> None:
    """Remove this machine's copies of the lake's segments, but for those at the `kept` paths."""
    copies = copies_of(lake_uri)
    copies.delete(entry.path for entry in copies.list(INDEX) if entry.path not in kept)


def copies_of(lake_uri: str) -> LocalStore:
    """Where this machine keeps the segments of a lake on S3."""
    return LocalStore(str(cache_root().resolve() / "indexes" / digest(lake_uri)))


def _name_of(data: bytes | pa.Buffer) -> str:
    return f"{hashlib.sha256(data).hexdigest()[:24]}.arrow"


def _mapped(path: str) -> pa.Buffer:
    with pa.memory_map(path) as file:
        return file.read_buffer()


def _parsed(data: pa.Buffer) -> pa.RecordBatch | None:
    try:
        segment = pa.ipc.open_file(data).get_batch(0)
        segment.validate(full=True)
    except (OSError, ValueError, pa.ArrowException):
        return None
    return segment.replace_schema_metadata() if segment.schema == SCHEMA else None
