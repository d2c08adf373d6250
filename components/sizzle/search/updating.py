"""Bringing the index into line with the `videos` table.

New segments are written before those that they replace are removed. Searches go by `videos`, and pass over a row that
is stale or comes twice, so neither a kill nor a search at the same time can give a wrong result.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.lake import Lake
from sizzle.lake.storage import Entry
from sizzle.search import segments
from sizzle.search.entries import entries_of
from sizzle.search.index import searchable_videos
from sizzle.search.stamp import Stamp, segment_files, segment_prefix

MOST_SMALL_SEGMENTS = 8  # Each run adds one. Beyond this many, they are merged.


def update_index(lake: Lake, *, adds: bool = True) -> None:
    """Add the videos that it lacks, and remove every byte of those that are gone. The caller holds the lake.

    Without `adds` it only removes, which needs no weights.
    """
    state, checked, videos = Stamp.now(lake).videos, Stamp.stored(lake).files, searchable_videos(lake)
    files, lacking = segment_files(lake), set(videos["key"].to_pylist())
    sound: list[Entry] = []
    wanted: dict[Entry, set[str]] = {}  # The rows to keep of each segment.
    for file in files:
        if file.path.startswith(segment_prefix(lake)):
            keys = segments.keys_of(lake, file, is_checked=checked.get(file.path) == file.version) or []
            wanted[file] = lacking.intersection(keys)
            lacking -= wanted[file]
            sound += [file] * (0 < len(keys) == len(wanted[file]))
    small = [file for file in sound if file.size_bytes < segments.SEGMENT_BYTES // 2]
    if len(small) > MOST_SMALL_SEGMENTS:
        sound = [file for file in sound if file not in small]

    def rows() -> Iterator[pa.RecordBatch]:
        for file in wanted:
            if file not in sound and wanted[file]:
                if (segment := segments.read_segment(lake, file)) is None:
                    lacking.update(wanted[file])
                else:
                    yield segment.filter(pc.is_in(segment["key"], pa.array(list(wanted[file]))))
        if adds:
            yield from entries_of(lake, videos.filter(pc.is_in(videos["key"], pa.array(list(lacking), pa.string()))))

    written = (segments.write_segment(lake, segment) for segment in segments.packed(rows()))
    kept = {*(file.path for file in sound), *written}
    lake.delete(file.path for file in files if file.path not in kept)
    segments.drop_copies(lake.uri, kept)
    state = state if adds or not lacking else ""
    Stamp(state, {file.path: file.version for file in segment_files(lake) if file.path in kept}).save(lake)
