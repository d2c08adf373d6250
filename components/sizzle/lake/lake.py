"""A lake: its record, and reading its tables. Readers take no lock."""

import copy
import json
import operator
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import DamageError, StorageError, UsageError
from sizzle.lake.features import FeatureStore
from sizzle.lake.kinds import Spaces
from sizzle.lake.layout import EXPORTED, FOLDERS, FORGETTING, FORGOTTEN, INVENTORY, LEGACY_CONTENT, RECORD, is_own
from sizzle.lake.location import open_store
from sizzle.lake.parquet import from_parquet, in_schema, naming_damage
from sizzle.lake.schemas import TABLES, USABLE_STATUSES
from sizzle.lake.storage import PATIENCE_S, Entry

FORMAT_VERSION = 2
READERS = 4


@dataclass(frozen=True)
class Record:
    """What `lake.json` holds."""

    format_version: int = FORMAT_VERSION
    lake_id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    settings: dict[str, Any] = field(default_factory=dict)
    setting_origins: dict[str, str] = field(default_factory=dict)  # Where each of `settings` came from.
    spaces: Spaces | None = None
    registry: str | None = None  # Where its models are registered, once it has any.
    imported: str | None = None  # The benchmark set that it holds in place of media.
    uri: str | None = None  # Where it lay at its last run, which is the place that the addresses in it name.
    topics: dict[str, dict[str, Any]] = field(default_factory=dict)  # By name; see `sizzle.topics.store`.


class Lake:
    def __init__(self, location: str | Path, *, create: bool = False, patience_s: float = PATIENCE_S) -> None:
        """With `create`, a lake need not exist yet; nothing is written until its record is updated."""
        self.store = open_store(location, patience_s)
        self.uri = self.store.uri
        if self.store.is_local and Path(self.uri).is_file():
            raise UsageError(f"{self.uri} is a file. A lake is a folder or an s3:// prefix.")
        try:
            self.record = self._parse(self.store.read(RECORD))
            self.exists = True
        except FileNotFoundError:
            if not create:
                raise UsageError(f"There is no lake at {self.uri}. `sizzle run SOURCE --lake` makes one.") from None
            self.record, self.exists = Record(), False

    def as_it_is_now(self) -> "Lake":
        """With its record read again, over the same connection."""
        lake = copy.copy(self)
        try:
            lake.record = self._parse(self.store.read(RECORD))
        except FileNotFoundError:
            return Lake(self.uri)
        return lake

    def refuse_foreign_files(self) -> None:
        """A new lake may share its folder with other files, but with none under a name of its own."""
        for name in (*FOLDERS, EXPORTED, FORGETTING, FORGOTTEN, INVENTORY, LEGACY_CONTENT):
            is_link = self.store.is_local and Path(self.uri, name).is_symlink()
            if is_link or self.store.stat(name) or next(self.store.list(name, follow_links=False), None):
                raise UsageError(
                    f"{self.uri} is not a lake, and its {name} is in use. Name an empty folder or, if it was a lake, "
                    f"restore its {RECORD}."
                )

    def _parse(self, data: bytes) -> Record:
        try:
            values = json.loads(data)
            if (version := values["format_version"]) > FORMAT_VERSION:
                raise UsageError(f"The lake at {self.uri} has format {version}, which needs a newer Sizzle.")
            return Record(**values | {"spaces": values["spaces"] and Spaces(**values["spaces"])})
        except (ValueError, KeyError, TypeError) as error:
            raise StorageError(f"{self.store.uri_of(RECORD)} is damaged ({error}). Restore it.") from error

    def update_record(self, **changes: Any) -> None:
        """Change these fields of the record, and keep what others changed in the meantime."""
        self.change_record(lambda record: replace(record, **changes))

    def change_record(self, change: Callable[[Record], Record]) -> None:
        """Replace the record by `change(record)`, which is called again if someone else wrote in the meantime."""

        def rewrite(data: bytes | None) -> bytes | None:
            self.record = change(self._parse(data) if data else self.record)
            changed = json.dumps(asdict(self.record), indent=1, sort_keys=True).encode()
            return None if changed == data else changed

        self.store.update(RECORD, rewrite)
        self.exists = True

    def own_files(self, folder: str) -> Iterator[Entry]:
        """The files below `folder` that Sizzle wrote."""
        return (entry for entry in self.store.list(folder, follow_links=False) if is_own(entry.path))

    def delete(self, paths: Iterable[str]) -> None:
        """Remove those of the files that Sizzle wrote. The deepest go first, so that emptied folders go too."""
        self.store.delete(sorted(filter(is_own, paths), key=lambda path: -path.count("/")))

    @property
    def spaces(self) -> Spaces:
        if self.record.spaces is None:
            raise UsageError(f"The lake at {self.uri} has no features yet. Run `sizzle run` or `sizzle import` first.")
        return self.record.spaces

    @property
    def features(self) -> FeatureStore:
        return FeatureStore(self.store, self.spaces)

    def inventory(self) -> set[str]:
        """The table files that have been written. None is ever removed, so one that is absent has been lost."""
        if not self.store.stat(INVENTORY):
            return set()
        with naming_damage(self.store.uri_of(INVENTORY)):
            return set(json.loads(self.store.read(INVENTORY)))

    def write_inventory(self, paths: Collection[str]) -> None:
        self.store.write(INVENTORY, json.dumps(sorted(paths), indent=0).encode())

    def table_files(self, table: str) -> list[str]:
        """Raises DamageError if one is lost."""
        written = {path for path in self.inventory() if path.startswith(f"{table}/")}
        present = sorted(entry.path for entry in self.store.list(table) if is_own(entry.path))
        if lost := written.difference(present):
            raise DamageError.of(self.store.uri_of(min(lost)), "is missing")
        return present

    def read_file(self, path: str, schema: pa.Schema, columns: Sequence[str] | None = None) -> pa.Table:
        wanted = pa.schema(map(schema.field, columns), schema.metadata) if columns else schema
        with naming_damage(self.store.uri_of(path)):
            return in_schema(from_parquet(self.store.read(path), wanted.names), wanted)

    def parts(
        self, table: str, columns: Sequence[str] | None = None, video_ids: Collection[str] | None = None
    ) -> Iterator[pa.Table]:
        """A published table, file by file. Each video's rows lie in one part."""
        return (read() for read in self._readers(table, columns, video_ids))

    def _readers(
        self, table: str, columns: Sequence[str] | None, video_ids: Collection[str] | None
    ) -> list[Callable[[], pa.Table]]:
        if table not in TABLES:
            raise UsageError(f"There is no table {table!r}. The tables are {', '.join(TABLES)}.")
        names = list(columns or TABLES[table].names)
        if unknown := set(names).difference(TABLES[table].names):
            raise UsageError(f"The table {table} has no column {min(unknown)!r}.")
        wanted = None if video_ids is None else pa.array(list(video_ids), pa.string())
        endings = ".parquet" if video_ids is None else tuple({f"-{bucket_of(one)}.parquet" for one in video_ids})

        def read(path: str) -> pa.Table:
            if wanted is None:
                return self.read_file(path, TABLES[table], names)
            part = self.read_file(path, TABLES[table], list({*names, "video_id"}))
            return part.filter(pc.is_in(part["video_id"], wanted)).select(names)

        return [partial(read, path) for path in self.table_files(table) if path.endswith(endings)]

    def read(
        self, table: str, columns: Sequence[str] | None = None, video_ids: Collection[str] | None = None
    ) -> pa.Table:
        with ThreadPoolExecutor(READERS) as pool:  # A year leaves a hundred files, and on S3 each is a round trip.
            parts = list(pool.map(operator.call, self._readers(table, columns, video_ids)))
        return pa.concat_tables(parts) if parts else TABLES[table].empty_table().select(columns or TABLES[table].names)

    def usable_videos(self) -> pa.Table:
        """The rows of `videos` whose features are in the lake's present spaces, in order of `video_id`.

        Pruned videos are among them only if their features were kept, as those of labelled videos are.
        """
        videos = self.read("videos")
        usable = pc.field("status").isin([*USABLE_STATUSES, "deleted"])
        for kind in ("visual", "audio"):
            usable &= pc.field(f"{kind}_space") == self.spaces.of(kind)
        return videos.filter(usable).sort_by("video_id")


def bucket_of(video_id: str) -> int:
    """Which of a month's eight files holds a video."""
    return int(video_id[:2], 16) % 8
