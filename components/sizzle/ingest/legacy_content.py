"""Content that lake format 1 named by a hash of sampled bytes.

Labels, splits and models refer to those ids, so they stay. A table in the lake ties each to the hash of the whole file
that it was given to, and only a file with that hash inherits it.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa

from sizzle.errors import DamageError
from sizzle.ingest.discovery import SourceFile
from sizzle.ingest.hashing import READERS, hash_of
from sizzle.labels.store import stored_labels
from sizzle.lake.ids import is_legacy_id
from sizzle.lake.lake import Lake
from sizzle.lake.layout import LEGACY_CONTENT
from sizzle.lake.parquet import to_parquet
from sizzle.lake.schemas import Row

log = logging.getLogger(__name__)
SCHEMA = pa.schema({"video_id": pa.string(), "size_bytes": pa.int64(), "hash": pa.string(), "content_id": pa.string()})
SAVE_EVERY = 1000


class LegacyContent:
    def __init__(self, lake: Lake, *, mend: bool = False) -> None:
        self._lake = lake
        self._rows: dict[str, Row] = {}  # By `video_id`.
        self._by_size: defaultdict[int, dict[str, str]] = defaultdict(dict)
        with suppress(*[DamageError] * mend):  # The files are then hashed again.
            for row in lake.read_file(LEGACY_CONTENT, SCHEMA).to_pylist() if lake.store.stat(LEGACY_CONTENT) else ():
                self._add(row)

    def _add(self, row: Row) -> None:
        self._rows[row["video_id"]] = row
        self._by_size[row["size_bytes"]][row["hash"]] = row["content_id"]

    def ids_by_hash(self, size_bytes: int) -> Mapping[str, str]:
        """The `content_id` that a file of this size takes, if it has one of these hashes."""
        return self._by_size.get(size_bytes, {})

    def hash_of(self, video: Row) -> str | None:
        """Of a video's whole file, if that is known."""
        if not is_legacy_id(video["content_id"]):
            return video["content_id"]
        if row := self._rows.get(video["video_id"]):
            return row["hash"]
        return next(
            (whole for whole, its in self.ids_by_hash(video["size_bytes"]).items() if its == video["content_id"]), None
        )

    def is_mistaken(self, video: Row) -> bool:
        """Whether the video was given the id of other content, whose sampled bytes were the same."""
        row = self._rows.get(video["video_id"])
        return row is not None and is_legacy_id(video["content_id"]) and row["content_id"] != video["content_id"]

    def learn(self, files: Mapping[str, SourceFile], videos: Iterable[Row], is_out_of_time: Callable[[], bool]) -> None:
        """Hash the listed, unchanged files that have such an id, once. The caller holds the lake.

        An object's ETag already stands for its whole content, so in a bucket only labelled videos are read.
        """
        unknown = [row for row in videos if is_legacy_id(row["content_id"]) and row["video_id"] not in self._rows]
        unknown = [row for row in unknown if (file := files.get(row["video_id"])) and file.is_as_in(row)]
        if not unknown:
            return
        labelled = {row["content_id"]: row["name"] for row in stored_labels(self._lake).to_pylist()}
        unknown = [row for row in unknown if files[row["video_id"]].store.is_local or row["content_id"] in labelled]
        # Of different files that share an id, the one that was labelled keeps it.
        unknown.sort(key=lambda row: labelled.get(row["content_id"]) != row["name"])
        if unknown:
            log.info(
                "Hashing %d files of an earlier release, to know them when renamed. This is done once.", len(unknown)
            )
        with ThreadPoolExecutor(READERS) as pool:
            for first in range(0, len(unknown), SAVE_EVERY):
                some = unknown[first : first + SAVE_EVERY]
                hashes = pool.map(lambda row: None if is_out_of_time() else hash_of(files[row["video_id"]]), some)
                for video, whole in zip(some, hashes, strict=True):
                    if whole:
                        self._tie(video, whole)
                table = pa.Table.from_pylist(list(self._rows.values()), SCHEMA)
                self._lake.store.write(LEGACY_CONTENT, to_parquet(SCHEMA, [table]))

    def _tie(self, video: Row, whole: str) -> None:
        known = self.ids_by_hash(video["size_bytes"])
        content_id = known.get(whole, whole if video["content_id"] in known.values() else video["content_id"])
        self._add(
            {name: video[name] for name in ("video_id", "size_bytes")} | {"hash": whole, "content_id": content_id}
        )
