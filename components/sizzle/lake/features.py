"""The feature cache: one Parquet file for each kind of feature, space and video."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.errors import DamageError
from sizzle.lake.kinds import KINDS, Kind, Spaces, kinds_of
from sizzle.lake.layout import FEATURES
from sizzle.lake.parquet import from_parquet, naming_damage, to_parquet
from sizzle.lake.schemas import TIMED_WORDS, Row
from sizzle.lake.storage import Store

_KEYS = ("video_id", "clip_index", "frame_index")


@dataclass(frozen=True)
class Stamp:
    """What a feature file was made from, and how."""

    content_id: str
    source_version: str = ""
    inputs: str = ""  # A hash of the audio tracks and subtitles that went in.
    duration_s: float = 0.0
    damage: str = ""
    method: str = ""  # Precision, device and frame skipping.


def stamp_at(store: Store, path: str) -> Stamp | None:
    """Of the feature file at `path`, in any space. None if it is damaged."""
    try:
        with naming_damage(path):
            return _stamp_of(from_parquet(store.read(path), []))
    except DamageError:
        return None


def _stamp_of(table: pa.Table) -> Stamp:
    return Stamp(**json.loads(table.schema.metadata[b"stamp"]))


def matrix(column: pa.ChunkedArray) -> NDArray[np.float32]:
    """A column of fixed-size lists as (rows, size)."""
    return np.array(column.combine_chunks().flatten()).reshape(len(column), column.type.list_size)


def vectors(values: NDArray[np.floating]) -> pa.FixedSizeListArray:
    """(rows, size) as a plain Arrow column."""
    return pa.FixedSizeListArray.from_arrays(values.astype(np.float32, copy=False).ravel(), values.shape[1])


@dataclass(frozen=True)
class VideoFeatures:
    """All that scoring needs. `visual` and `audio` have a row per clip, with `embedding` and any further columns."""

    duration_s: float
    clip_s: float
    visual: pa.Table | None = None
    audio: pa.Table | None = None
    perceptual: NDArray[np.float32] | None = None  # (frames, 27)
    words: pa.Table = field(default_factory=TIMED_WORDS.empty_table)
    shots: pa.Table | None = None  # `sizzle.media.shots.table.STORED_SHOTS`. None or empty where they are not known.

    @classmethod
    def from_tables(cls, duration_s: float, clip_s: float, tables: dict[Kind, pa.Table]) -> "VideoFeatures":
        perceptual = None
        if frames := tables.get("perceptual"):
            names = [name for name in frames.column_names if name not in _KEYS]
            perceptual = np.empty((len(frames), len(names)), np.float32)
            for index, name in enumerate(names):
                perceptual[:, index] = frames[name].to_numpy()
        words = tables["words"].select(TIMED_WORDS.names) if "words" in tables else TIMED_WORDS.empty_table()
        return cls(
            duration_s, clip_s, tables.get("visual"), tables.get("audio"), perceptual, words, tables.get("shots")
        )

    @property
    def visual_embeddings(self) -> NDArray[np.float32] | None:
        return None if self.visual is None else matrix(self.visual["embedding"])

    @property
    def audio_embeddings(self) -> NDArray[np.float32] | None:
        return None if self.audio is None else matrix(self.audio["embedding"])


@dataclass(frozen=True)
class FeatureStore:
    """The features of a lake in one set of spaces. It can be sent to workers."""

    store: Store
    spaces: Spaces

    def path(self, kind: Kind, video_id: str) -> str:
        return f"{FEATURES}/{kind}/{self.spaces.of(kind)}/{video_id}.parquet"

    def write(self, kind: Kind, video_id: str, table: pa.Table, stamp: Stamp) -> None:
        """Store `table`, numbering its rows and marking them as this video's."""
        table = table.drop_columns([key for key in _KEYS if key in table.column_names])
        if index := KINDS[kind].index_column:
            table = table.add_column(0, index, pa.array(np.arange(len(table), dtype=np.int32)))
        schema = table.schema.insert(0, pa.field("video_id", pa.string()))
        parts = (table.slice(start, 100_000) for start in range(0, len(table), 100_000))
        marked = (part.add_column(0, "video_id", pa.repeat(video_id, len(part))) for part in parts)
        data = to_parquet(schema.with_metadata({"stamp": json.dumps(asdict(stamp))}), marked)
        self.store.write(self.path(kind, video_id), data)

    def table(self, kind: Kind, video_id: str, content_id: str | None = None) -> tuple[pa.Table, Stamp]:
        """Raises DamageError unless the file is whole and, with `content_id`, is of that content."""
        uri = self.store.uri_of(path := self.path(kind, video_id))
        with naming_damage(uri):
            table = from_parquet(self.store.read(path))
            stamp = _stamp_of(table)
        if content_id and stamp.content_id != content_id:
            raise DamageError.of(uri, "is of another version of its video")
        return table, stamp

    def read(self, video: Row, kinds: Collection[Kind] = KINDS, *, any_words: bool = False) -> VideoFeatures:
        """The features of a row of `videos`. With `any_words`, words of an earlier space will do."""
        held = kinds_of(has_video=video["has_video"], has_audio=video["has_audio"])
        features = self
        # A pruned video's words cannot be found anew, so any that it has will serve.
        if "words" in kinds and (any_words or video.get("status") == "deleted"):
            for space in [self.spaces.words, *self.store.folders(f"{FEATURES}/words")]:
                if self.store.stat(f"{FEATURES}/words/{space}/{video['video_id']}.parquet"):
                    features = replace(self, spaces=replace(self.spaces, words=space))
                    break
        tables = {
            kind: features.table(kind, video["video_id"], video["content_id"])[0]
            for kind in held
            if kind in kinds
            and self.spaces.of(kind)
            and (not KINDS[kind].is_optional or self.store.stat(self.path(kind, video["video_id"])))
        }
        return VideoFeatures.from_tables(video["duration_s"], self.spaces.clip_s, tables)
