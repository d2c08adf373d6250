"""Opening a lake's index, whatever state its files are in."""

import logging
import threading
from dataclasses import dataclass, replace

import pyarrow as pa

from sizzle.errors import StorageError
from sizzle.lake.lake import Lake
from sizzle.lake.retrying import tries
from sizzle.search.index import Index, searchable_videos
from sizzle.search.segments import drop_copies, map_segment, packed, write_segment
from sizzle.search.stamp import Stamp, segment_files, segment_prefix

log = logging.getLogger(__name__)
OPEN_LAKES = 4  # So many indexes stay open in a process.


@dataclass(frozen=True)
class _Opened:
    stamp: Stamp
    index: Index


_opened: dict[str, _Opened] = {}
_opening = threading.Lock()


def open_index(lake: Lake) -> Index:
    """It is read again only if the lake has changed. Videos that it lacks are added from their features."""
    with _opening:
        stamp, known = Stamp.now(lake), _opened.pop(lake.uri, None)
        if not known or known.stamp != stamp:
            known = _Opened(stamp, _completed(lake, Index(searchable_videos(lake), _map_segments(lake))))
        _opened[lake.uri] = known
        for uri in list(_opened)[:-OPEN_LAKES]:
            del _opened[uri]
        return known.index


def _map_segments(lake: Lake) -> list[pa.RecordBatch]:
    """Those that are whole. If a run replaces one meanwhile, its successor is there by then."""
    checked = Stamp.stored(lake).files
    for _ in tries():
        files = [file for file in segment_files(lake) if file.path.startswith(segment_prefix(lake))]
        drop_copies(lake.uri, {file.path for file in files})
        try:
            mapped = [map_segment(lake, file, is_checked=checked.get(file.path) == file.version) for file in files]
        except FileNotFoundError:
            continue
        return [segment for segment in mapped if segment is not None]
    raise StorageError(f"The search index of {lake.uri} lists files that cannot be read. Search again after a run.")


def _completed(lake: Lake, index: Index) -> Index:
    """A search takes no lock, so it only ever adds segments. The next run removes any that are spare."""
    if (index.entry_of_video >= 0).all():
        return index
    from sizzle.search.entries import entries_of

    lacking = index.videos.filter(pa.array(index.entry_of_video < 0))
    log.info("Adding %d videos to the search index.", len(lacking))
    segments = list(packed(entries_of(lake, lacking)))
    try:
        if written := [write_segment(lake, segment) for segment in segments]:
            stamp, versions = Stamp.stored(lake), Stamp.now(lake).files
            replace(stamp, files=stamp.files | {path: versions[path] for path in written if path in versions}).save(
                lake
            )
    except StorageError as error:
        log.warning("The index could not be stored, so the next search makes it again. %s", error)
    return Index(index.videos, index.segments + segments)
