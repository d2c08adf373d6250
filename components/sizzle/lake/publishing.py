"""Replacing videos' rows in the published tables, so that a plain glob sees each video once at every moment."""

import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sizzle.errors import UsageError
from sizzle.lake.ids import new_run_id
from sizzle.lake.lake import Lake, bucket_of
from sizzle.lake.lock import LEASE_S, writer_lock
from sizzle.lake.parquet import ROW_GROUP_ROWS, from_parquet, to_parquet
from sizzle.lake.schemas import TABLES

PENDING = "pending"  # A batch lies here, whole, until every table has it.
_OWN_FOLDERS = (*TABLES, PENDING, "features", "staging", "summaries", "runs", "reels")
Tables = Mapping[str, pa.Table]


class Publisher:
    """A context that holds the lake for one run, and first finishes what a crashed run left half published."""

    def __init__(self, lake: Lake, lease_s: float = LEASE_S) -> None:
        self._lake, self._store, self._lease_s = lake, lake.store, lease_s
        self._batch_numbers = itertools.count()

    def __enter__(self) -> Self:
        if not self._lake.exists:
            self._refuse_foreign_files()
        with ExitStack() as stack:
            self.check_hold = stack.enter_context(writer_lock(self._store, self._lease_s))
            self.run_id = new_run_id()
            self._lake.update_record()
            for table, schema in TABLES.items():
                if not self._store.stat(path := f"{table}/empty.parquet"):  # So that a glob always finds the schema.
                    self._store.write(path, to_parquet(schema, []))
            self._repair()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _refuse_foreign_files(self) -> None:
        for folder in _OWN_FOLDERS:
            if next(self._store.list(folder), None):
                raise UsageError(f"{self._lake.uri} is not a lake, and its {folder}/ is in use. Name an empty folder.")

    def publish(self, tables: Tables) -> None:
        """Make `tables` the rows of the videos in `tables["videos"]`. A table that is left out has none for them.

        A row of `videos` that keeps its earlier `run_id` is an amendment: the video's other rows stay.
        """
        tables = {name: rows.select(TABLES[name].names).cast(TABLES[name]) for name, rows in tables.items()}
        folder = f"{PENDING}/{self.run_id}-{next(self._batch_numbers):06}"
        paths = {name: f"{folder}/{name}.parquet" for name in TABLES if name in tables}
        self.check_hold()
        for name, path in paths.items():
            self._store.write(path, to_parquet(TABLES[name], [tables[name]]))
        self._apply(tables)
        self._store.delete([paths.pop("videos")])
        self._store.delete(paths.values())

    def _repair(self) -> None:
        pending = sorted(entry.path for entry in self._store.list(PENDING))
        for folder, group in itertools.groupby(pending, lambda path: path.rpartition("/")[0]):
            paths = {path.rpartition("/")[2].removesuffix(".parquet"): path for path in group}
            if "videos" in paths:  # It is written last, so the batch is whole.
                tables = {name: from_parquet(self._store.read(path)) for name, path in paths.items()}
                # A writer that was paused may have left its batch after a later run had come and gone.
                present = self._lake.read("videos", ["video_id", "run_id"], tables["videos"]["video_id"].to_pylist())
                newer = present.filter(pc.field("run_id") > folder.removeprefix(f"{PENDING}/"))["video_id"]
                is_current = pc.invert(pc.is_in(tables["videos"]["video_id"], newer.combine_chunks()))
                self._apply(tables | {"videos": tables["videos"].filter(is_current)})
                self._store.delete([paths.pop("videos")])
            self._store.delete(paths.values())

    def _apply(self, tables: Tables) -> None:
        videos = tables["videos"]
        keys = zip(videos["first_seen_at"].to_pylist(), videos["video_id"].to_pylist(), strict=True)
        shard_of = pa.array([f"{seen:%Y-%m}-{bucket_of(video_id)}" for seen, video_id in keys], pa.string())
        shards = {shard: videos.filter(pc.equal(shard_of, shard)) for shard in shard_of.unique().to_pylist()}
        with ThreadPoolExecutor(4) as pool:
            for name, schema in TABLES.items():
                rows = tables.get(name, schema.empty_table())
                paths = [f"{name}/{shard}.parquet" for shard in shards]
                changes = [partial(self._merged, name, rows, its_videos) for its_videos in shards.values()]
                list(pool.map(self._store.update, paths, changes))

    def _merged(self, name: str, rows: pa.Table, videos: pa.Table, present: bytes | None) -> bytes | None:
        """A table's file with the rows of `videos` replaced, or None if nothing changes."""
        # Checked after the file was read: a newer writer has either been seen here, or makes the write conflict.
        self.check_hold()
        rows = rows.filter(pc.is_in(rows["video_id"], videos["video_id"]))
        if present is None:
            return to_parquet(TABLES[name], [rows]) if len(rows) else None
        renewed = rows["video_id"].unique()

        def stale(part: pa.Table) -> pa.ChunkedArray:
            run_ids = videos["run_id"].take(pc.index_in(part["video_id"], videos["video_id"]))
            return pc.or_(pc.not_equal(part["run_id"], run_ids).fill_null(False), pc.is_in(part["video_id"], renewed))

        def parts(columns: list[str] | None = None) -> Iterator[pa.Table]:
            batches = pq.ParquetFile(pa.BufferReader(present)).iter_batches(ROW_GROUP_ROWS, columns=columns)
            return (pa.Table.from_batches([batch]) for batch in batches)

        if not len(rows) and not any(pc.any(stale(part)).as_py() for part in parts(["video_id", "run_id"])):
            return None
        kept = (part.filter(pc.invert(stale(part))) for part in parts())
        return to_parquet(TABLES[name], itertools.chain(kept, [rows]))
