"""Replacing videos' rows in the published tables, so that a plain glob sees each video once at every moment."""

import itertools
import json
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import DamageError
from sizzle.lake.ids import new_run_id
from sizzle.lake.lake import FORMAT_VERSION, Lake, bucket_of
from sizzle.lake.layout import PENDING, is_own
from sizzle.lake.lock import LEASE_S, writer_lock
from sizzle.lake.mending import mend_tables
from sizzle.lake.parquet import ROW_GROUP_ROWS, in_schema, naming_damage, open_parquet, to_parquet
from sizzle.lake.schemas import TABLES, Row
from sizzle.lake.upgrade import add_columns, upgrade

log = logging.getLogger(__name__)
Tables = Mapping[str, pa.Table]
# A batch's note holds the `run_id`s that it found. Its name tells whether `publish` or `amend` wrote it.
_REPLACES, _AMENDS = "replaces.json", "amends.json"


class Publisher:
    """A context that holds the lake for one run, and first finishes what a crashed run left half published.

    A batch lies whole under `pending/` until every table has it.
    """

    def __init__(self, lake: Lake, lease_s: float = LEASE_S, *, mend: bool = False) -> None:
        """Without `mend`, a lost or damaged table file raises DamageError."""
        self._lake, self._store, self._lease_s, self._mend = lake, lake.store, lease_s, mend
        self._batch_numbers = itertools.count()

    def __enter__(self) -> Self:
        if not self._lake.exists:
            self._lake.refuse_foreign_files()
        with ExitStack() as stack:
            self.check_hold = stack.enter_context(writer_lock(self._store, self._lease_s))
            self.run_id = new_run_id()
            self._lake.update_record()
            for table, schema in TABLES.items():
                if not self._store.stat(path := f"{table}/empty.parquet"):  # So that a glob always finds the schema.
                    self._store.write(path, to_parquet(schema, []))
            if self._mend:
                mend_tables(self._lake)
            self._finish_pending()
            if self._lake.record.format_version < FORMAT_VERSION:
                upgrade(self._lake)
            self._check_tables()
            add_columns(self._lake)
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _check_tables(self) -> None:
        for table in TABLES:
            self._lake.table_files(table)
            for entry in self._store.list(table):
                if entry.path.endswith(".parquet") and not is_own(entry.path):
                    log.warning("%s is not Sizzle's, but a glob reads it. Remove it.", self._store.uri_of(entry.path))

    def publish(self, tables: Tables) -> None:
        """Make `tables` the rows of the videos in `tables["videos"]`. A table that is left out has none for them.

        A row of `videos` that keeps its earlier `run_id` is an amendment: the video's other rows stay.
        """
        self._journal_and_apply(tables, _REPLACES)

    def amend(self, tables: Tables) -> None:
        """Replace the rows of the videos in `tables["videos"]` in the other given tables alone, even by none.

        The rows carry the `run_id` that their video has. A video that no longer has it is left as it is.
        """
        videos, present = tables["videos"], self._present_run_ids(tables["videos"])
        keys = videos.select(["video_id", "run_id"]).to_pylist()
        is_current = pa.array([present.get(key["video_id"]) == key["run_id"] for key in keys], pa.bool_())
        self._journal_and_apply({**tables, "videos": videos.filter(is_current)}, _AMENDS)

    def remove(self, video_ids: Collection[str]) -> None:
        """Take these videos out of every table. It keeps no journal: after a crash, call it again."""
        videos = pa.table(
            [list(video_ids), [""] * len(video_ids)], pa.schema({"video_id": "string", "run_id": "string"})
        )
        endings = tuple({f"-{bucket_of(video_id)}.parquet" for video_id in video_ids})
        with ThreadPoolExecutor(4) as pool:
            for name, schema in TABLES.items():
                paths = [path for path in self._lake.table_files(name) if path.endswith(endings)]
                changes = [partial(self._merged, path, True, schema.empty_table(), videos, False) for path in paths]
                list(pool.map(self._store.update, paths, changes))

    def _journal_and_apply(self, tables: Tables, note: str) -> None:
        tables = {name: in_schema(rows, TABLES[name]) for name, rows in tables.items()}
        folder = f"{PENDING}/{self.run_id}-{next(self._batch_numbers):06}"
        replaced = self._present_run_ids(tables["videos"])
        self.check_hold()
        self._store.write(f"{folder}/{note}", json.dumps(replaced).encode())
        paths = [f"{folder}/{name}.parquet" for name in TABLES if name in tables]
        for name in filter(tables.__contains__, TABLES):
            self._store.write(f"{folder}/{name}.parquet", to_parquet(TABLES[name], [tables[name]]))
        self._apply(tables, amends=note == _AMENDS)
        self._drop_batch(folder, [*paths, f"{folder}/{note}"])

    def _present_run_ids(self, videos: pa.Table) -> dict[str, str]:
        paths = filter(self._store.stat, {f"videos/{shard}.parquet" for shard in _shards_of(videos).to_pylist()})
        parts = (self._lake.read_file(path, TABLES["videos"], ["video_id", "run_id"]) for path in paths)
        present = (part.filter(pc.is_in(part["video_id"], videos["video_id"])).to_pylist() for part in parts)
        return {row["video_id"]: row["run_id"] for rows in present for row in rows}

    def _drop_batch(self, folder: str, paths: Iterable[str]) -> None:
        self._lake.delete([f"{folder}/videos.parquet"])  # First, since a batch that has it counts as whole.
        self._lake.delete(paths)

    def _finish_pending(self) -> None:
        pending = sorted(entry.path for entry in self._store.list(PENDING) if is_own(entry.path))
        for folder, group in itertools.groupby(pending, lambda path: path.rpartition("/")[0]):
            paths = list(group)
            if f"{folder}/videos.parquet" in paths:
                names = [name for name in TABLES if f"{folder}/{name}.parquet" in paths]
                tables = {name: self._lake.read_file(f"{folder}/{name}.parquet", TABLES[name]) for name in names}
                note = _AMENDS if f"{folder}/{_AMENDS}" in paths else _REPLACES
                videos = self._still_current(folder, note, tables["videos"])
                self._apply(tables | {"videos": videos}, amends=note == _AMENDS)
            self._drop_batch(folder, paths)

    def _still_current(self, folder: str, note: str, videos: pa.Table) -> pa.Table:
        """A writer that was paused may have left its batch after a later run had published the same videos.

        Which run was later is told by the rows that the batch was to replace, since clocks can be wrong.
        """
        present = self._present_run_ids(videos)
        if self._store.stat(path := f"{folder}/{note}"):
            with naming_damage(self._store.uri_of(path)):
                replaced = json.loads(self._store.read(path))
        else:  # Format 1 did not record them. A run that is dated after now did not come later.
            began, now = folder.removeprefix(f"{PENDING}/"), new_run_id()
            replaced = {video_id: run_id for video_id, run_id in present.items() if not began < run_id < now}
        keys = videos.select(["video_id", "run_id"]).to_pylist()
        return videos.filter(
            [present.get(key["video_id"]) in (None, key["run_id"], replaced.get(key["video_id"])) for key in keys]
        )

    def _apply(self, tables: Tables, *, amends: bool) -> None:
        videos = tables["videos"]
        of_each = _shards_of(videos)
        shards = {shard: videos.filter(pc.equal(of_each, shard)) for shard in of_each.unique().to_pylist()}
        inventory = self._lake.inventory()
        written = set(inventory)
        with ThreadPoolExecutor(4) as pool:
            for name, schema in TABLES.items():
                if amends and (name == "videos" or name not in tables):
                    continue
                rows = tables.get(name, schema.empty_table())
                paths = [f"{name}/{shard}.parquet" for shard in shards]
                changes = [
                    partial(self._merged, path, path in inventory, rows, its_videos, amends)
                    for path, its_videos in zip(paths, shards.values(), strict=True)
                ]
                list(pool.map(self._store.update, paths, changes))
                written.update(paths)
        if written != inventory:
            self._lake.write_inventory(written)

    def _merged(
        self, path: str, existed: bool, rows: pa.Table, videos: pa.Table, amends: bool, present: bytes | None
    ) -> bytes | None:
        """A table's file with the rows of `videos` replaced, or None if nothing changes."""
        # Checked after the file was read: a newer writer has either been seen here, or makes the write conflict.
        self.check_hold()
        rows = rows.filter(pc.is_in(rows["video_id"], videos["video_id"]))
        renewed = (videos if amends else rows)["video_id"].unique()
        if present is None:
            if existed:
                raise DamageError.of(self._store.uri_of(path), "is missing")
            return to_parquet(rows.schema, [rows])

        def stale(part: pa.Table) -> pa.ChunkedArray:
            run_ids = videos["run_id"].take(pc.index_in(part["video_id"], videos["video_id"]))
            return pc.or_(pc.not_equal(part["run_id"], run_ids).fill_null(False), pc.is_in(part["video_id"], renewed))

        def parts(columns: list[str] | None = None) -> Iterator[pa.Table]:
            batches = open_parquet(present).iter_batches(ROW_GROUP_ROWS, columns=columns)
            return (pa.Table.from_batches([batch]) for batch in batches)

        with naming_damage(self._store.uri_of(path)):
            if not len(rows) and not any(pc.any(stale(part)).as_py() for part in parts(["video_id", "run_id"])):
                return None
            kept = (in_schema(part.filter(pc.invert(stale(part))), rows.schema) for part in parts())
            return to_parquet(rows.schema, itertools.chain(kept, [rows]))


def shard_of(video: Row) -> str:
    """The name of the file that holds a video, in every table."""
    return f"{video['first_seen_at']:%Y-%m}-{bucket_of(video['video_id'])}"


def _shards_of(videos: pa.Table) -> pa.Array:
    return pa.array(map(shard_of, videos.select(["first_seen_at", "video_id"]).to_pylist()), pa.string())
