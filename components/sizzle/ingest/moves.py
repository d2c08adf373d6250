"""Finding the videos whose source has moved: the same content lies under another root, and the old place is gone.

A file that leaves its place within the run's own sources is a rename, which the plan handles.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sizzle.errors import SizzleError
from sizzle.ingest.discovery import Listing, SourceFile
from sizzle.ingest.hashing import READERS, hash_of
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.lake.ids import is_legacy_id
from sizzle.lake.location import open_store
from sizzle.lake.publishing import shard_of
from sizzle.lake.schemas import Row

log = logging.getLogger(__name__)
BATCH_FILES = 1000
MOST_SUSPECTS = 100  # Uncompressed files can all have one size.
PATIENCE_S = 10.0  # For a store that the run itself does not need.


@dataclass(frozen=True)
class Move:
    row: Row  # Of `videos`, as it was.
    file: SourceFile

    @property
    def new_row(self) -> Row:
        """A video that was never read keeps its version, so that it is tried again unless that is the same."""
        place = {"uri": self.file.uri, "source": self.file.store.uri, "name": self.file.name}
        return self.row | place | ({"source_version": self.file.entry.version} if self.row["content_id"] else {})


class MoveFinder:
    """`away` are the rows of the videos that the run has not listed.

    With `presumes`, as in a dry run, a file is not read if it has the name and size of a video that is gone.
    """

    def __init__(self, away: Sequence[Row], listing: Listing, legacy: LegacyContent, *, presumes: bool) -> None:
        self._listing, self._legacy, self._presumes = listing, legacy, presumes
        self._alike = defaultdict[tuple, list[Row]](list)
        for row in away:
            for key in _keys(row["name"], row["size_bytes"], row["content_id"]):
                self._alike[key].append(row)
        self._store_of = cache(lambda source: open_store(source, PATIENCE_S))
        self._gone: dict[str, bool] = {}  # By `video_id`.
        self._unreachable: set[str] = set()  # Sources.
        self._taken: set[str] = set()

    def batches(self, arrivals: Sequence[SourceFile], is_out_of_time: Callable[[], bool]) -> Iterator[list[Move]]:
        """Of the `arrivals`, which are the files that the lake has not read."""
        files = sorted(arrivals, key=self._turn_of)
        with ThreadPoolExecutor(READERS) as pool:
            for first in range(0, len(files), BATCH_FILES):
                some = files[first : first + BATCH_FILES]
                contents = list(pool.map(lambda file: None if is_out_of_time() else self._content_of(file), some))
                if moves := list(filter(None, map(self._move_of, some, contents))):
                    yield moves

    def _turn_of(self, file: SourceFile) -> tuple:
        """A copy has the first claim on the row of its own name. Then a batch should touch few files of the tables."""
        alike = [self._alike.get(key) for key in _keys(file.name, file.entry.size_bytes)]
        return next(((rank, shard_of(rows[0])) for rank, rows in enumerate(alike) if rows), (len(alike), ""))

    def _content_of(self, file: SourceFile) -> str | None:
        """None if it cannot be that of any video that is gone, or cannot be read now."""
        keys = _keys(file.name, size_bytes := file.entry.size_bytes)
        suspects = (row for key in keys for row in self._alike.get(key, [])[:MOST_SUSPECTS] if row["content_id"])
        if not (row := next((row for row in suspects if self._may_have_moved(row, file)), None)):
            return None
        by_hash, has_its_name = self._legacy.ids_by_hash(size_bytes), row["name"] == file.name
        was_never_hashed = is_legacy_id(row["content_id"]) and row["content_id"] not in by_hash.values()
        if file.is_as_in(row) and (not file.store.is_local or (was_never_hashed and has_its_name)):
            return row["content_id"]  # An ETag stands for the whole content.
        if self._presumes and has_its_name:
            return row["content_id"]
        whole = hash_of(file)
        return whole and by_hash.get(whole, whole)

    def _move_of(self, file: SourceFile, content_id: str | None) -> Move | None:
        """A video that was never read, as one that failed, is known by its name and size alone."""
        by_name, *others = _keys(file.name, file.entry.size_bytes, content_id)
        rows = [row for row in self._alike.get(by_name, []) if row["content_id"] in (content_id, None)]
        for key in (others[0], others[-1]) if content_id else ():
            rows += [row for row in self._alike.get(key, [])[:MOST_SUSPECTS] if row["content_id"] == content_id]
        if not (row := next((row for row in rows if self._may_have_moved(row, file)), None)):
            return None
        self._taken.add(row["video_id"])
        return Move(row, file)

    def _may_have_moved(self, row: Row, file: SourceFile) -> bool:
        if row["video_id"] in self._taken or (row["name"] != file.name and self._listing.missed(row["uri"])):
            return False
        if row["video_id"] not in self._gone:
            self._gone[row["video_id"]] = self._is_gone(row)
        return self._gone[row["video_id"]]

    def _is_gone(self, row: Row) -> bool:
        """False where that cannot be told: the store is away or refuses, or a link on the way leads nowhere."""
        if row["source"] in self._unreachable:
            return False
        try:
            store = self._store_of(row["source"])
            if store.stat(row["name"]):
                return False
        except SizzleError as error:
            self._unreachable.add(row["source"])
            log.warning("The videos of %s keep their rows, and any copies get their own. %s", row["source"], error)
            return False
        path = Path(row["uri"])
        return not store.is_local or next(filter(os.path.lexists, [path, *path.parents])).exists()


def _keys(name: str, size_bytes: int, content_id: str | None = None) -> list[tuple]:
    """What a file shares with a row that it may have come from, the most telling name first."""
    keys = [("name", size_bytes, name), ("file", size_bytes, name.rpartition("/")[2]), ("size", size_bytes)]
    return [*keys, ("content", content_id)] if content_id else keys
