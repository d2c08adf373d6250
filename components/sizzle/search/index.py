"""A lake's index as a search sees it: every searchable video once, with its clips and sentences."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sizzle.lake.lake import Lake
from sizzle.lake.schemas import USABLE_STATUSES, VIDEOS
from sizzle.moments.outline import Outline
from sizzle.search.vectors import ByteVectors, Floats
from sizzle.variety.top import VIDEO_COLUMNS

_KEY_COLUMNS = ("video_id", "content_id", "features_version", "duration_s")
_COLUMNS = {*_KEY_COLUMNS, *VIDEO_COLUMNS, "name", "has_video", "status", "visual_space"}


def searchable_videos(lake: Lake) -> pa.Table:
    """The videos that have features in the lake's space, each with the `key` that its row of the index has."""
    videos = lake.read("videos", [name for name in VIDEOS.names if name in _COLUMNS])
    is_usable = pc.is_in(videos["status"], pa.array(USABLE_STATUSES))
    videos = videos.filter(pc.and_(is_usable, pc.equal(videos["visual_space"], lake.spaces.visual)))
    parts = (videos[name].cast(pa.string()) for name in _KEY_COLUMNS)
    keys = pc.binary_join_element_wise(*parts, " ", null_handling="replace")
    return videos.append_column("key", keys).combine_chunks()


class Items:
    """The clips, or the sentences, of all entries, numbered in one sequence."""

    def __init__(self, segments: list[pa.RecordBatch], kind: str) -> None:
        self._vectors = []
        for segment in segments:
            codes, steps = (segment[f"{kind}_{part}"].values.to_numpy() for part in ("codes", "steps"))
            if len(steps):
                self._vectors.append(ByteVectors(codes.reshape(len(steps), -1), steps))
        self.counts = _joined([np.diff(segment[f"{kind}_steps"].offsets.to_numpy()) for segment in segments], np.intp)
        self.firsts = np.append(0, self.counts.cumsum())  # Entry i has the items from `firsts[i]` to `firsts[i + 1]`.

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def similarities(self, query: Floats) -> Floats:
        """The dot product of every item's vector with `query`."""
        rounded = ByteVectors.of(query[None])
        return _joined([vectors.dot(rounded) for vectors in self._vectors], np.float32)


class Index:
    """An entry is a row of a segment. Entries are numbered through all segments."""

    def __init__(self, videos: pa.Table, segments: list[pa.RecordBatch]) -> None:
        self.videos, self.segments = videos, segments
        self._first_entries = np.cumsum([0, *map(len, segments)])
        keys = pa.chunked_array([segment["key"] for segment in segments], pa.string()).combine_chunks()
        self.entry_of_video = pc.index_in(videos["key"], keys).fill_null(-1).combine_chunks().to_numpy()
        self.video_of_entry = np.full(len(keys), -1)  # Stale and repeated entries have none.
        self.video_of_entry[self.entry_of_video[self.entry_of_video >= 0]] = np.flatnonzero(self.entry_of_video >= 0)

    @cached_property
    def pictures(self) -> Items:
        return Items(self.segments, "picture")

    @cached_property
    def sentences(self) -> Items:
        return Items(self.segments, "sentence")

    @cached_property
    def commonness(self) -> Floats:
        return _joined([segment["picture_commonness"].values.to_numpy() for segment in self.segments], np.float32)

    def entries_among(self, video_ids: Collection[str] | None) -> NDArray[np.bool_]:
        """Which entries are current and of one of these videos. None stands for all."""
        if video_ids is None:
            return self.video_of_entry >= 0
        chosen = pc.indices_nonzero(pc.is_in(self.videos["video_id"], pa.array(list(video_ids), pa.string())))
        return np.isin(self.video_of_entry, chosen.to_numpy().astype(np.intp))

    def entry_of(self, video_id: str) -> int | None:
        row = pc.index(self.videos["video_id"], video_id).as_py()
        return int(self.entry_of_video[row]) if row >= 0 and self.entry_of_video[row] >= 0 else None

    def outline(self, entry: int) -> Outline:
        return Outline.from_bytes(memoryview(self._cell(entry, "outline").as_buffer()))

    def said(self, entry: int, start_s: float, end_s: float) -> str:
        """The sentences of which some is said between two times."""
        starts_s, ends_s = self.outline(entry).sentences_s.T
        first, stop = np.searchsorted(ends_s, start_s, "right"), np.searchsorted(starts_s, end_s)
        return " ".join(self._cell(entry, "sentence_texts").values[first:stop].to_pylist())

    def _cell(self, entry: int, column: str) -> pa.Scalar:
        segment = int(np.searchsorted(self._first_entries, entry, "right")) - 1
        return self.segments[segment][column][entry - self._first_entries[segment]]


def _joined(parts: list[NDArray], dtype: type) -> NDArray:
    return np.concatenate([np.empty(0, dtype), *parts])
