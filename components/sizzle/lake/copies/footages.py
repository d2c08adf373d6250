"""Giving a video the `footage_id` of any copy or re-encode of it that the lake already has.

Lengths and fingerprints, which are columns of `videos`, leave a few suspects. Their stored features then decide.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sizzle.lake.copies.signals import LOOK, Signals
from sizzle.lake.features import FeatureStore
from sizzle.lake.kinds import Kind
from sizzle.lake.schemas import USABLE_STATUSES, Row

COLUMNS = ("video_id", "content_id", "footage_id", "fingerprint", "duration_s", "has_video", "has_audio")  # Those read.
SAME_LENGTH_S = 0.25
MOST_DIFFERING_BITS = 20  # Of 64. Unrelated videos differ in 32.
MOST_SUSPECTS = 3
READING_THREADS = 16
_KEY = np.dtype([("duration_s", "f8"), ("has_video", "?"), ("pictures", "u8"), ("has_sound", "?"), ("sound", "u8")])


def stored_signals(features: FeatureStore, video: Row) -> Signals:
    """Only a few narrow columns are fetched. A file that is missing or damaged gives no signal."""

    def read(kind: Kind, columns: list[str]) -> pa.Table | None:
        if not (entry := features.store.stat(features.path(kind, video["video_id"]))):
            return None
        with features.store.open(entry) as file:
            try:
                return pq.ParquetFile(file).read(columns, use_threads=False)
            except pa.ArrowInvalid:
                return None

    visual = read("visual", list(LOOK)) if video["has_video"] else None
    frames = read("perceptual", ["loudness"]) if video["has_audio"] else None
    return Signals.of(visual, None if frames is None else frames["loudness"].to_numpy())


class Footages:
    """The videos that a new one may be a copy of. `signals_of` is called for a few of them at most."""

    def __init__(self, videos: Iterable[Row], signals_of: Callable[[Row], Signals]) -> None:
        self._signals_of = signals_of
        self._videos: list[Row] = []
        self._keys = np.zeros(1024, _KEY)  # Of those videos, and room for more.
        self._places: dict[str, int] = {}  # In those, by `video_id`.
        self._by_content: dict[str, str] = {}
        for video in videos:
            if video["footage_id"] and video["fingerprint"]:
                self._remember(video)

    def identify(self, video: Row) -> str:
        """The `footage_id` of a row that has its `fingerprint`. Later videos are compared with this one too."""
        if (earlier := self._places.get(video["video_id"])) is not None:
            self._keys["duration_s"][earlier] = np.inf  # The features of that row have been replaced.
        footage_id = self._by_content.get(video["content_id"]) or self._of_a_copy(video) or video["content_id"]
        self._remember(video | {"footage_id": footage_id})
        return footage_id

    def _of_a_copy(self, video: Row) -> str | None:
        key, keys = _key_of(video), self._keys[: len(self._videos)]
        near = np.flatnonzero(np.abs(keys["duration_s"] - key["duration_s"]) <= SAME_LENGTH_S)
        near = near[keys["has_video"][near] == key["has_video"]]
        sound, pictures = (np.bitwise_count(keys[part][near] ^ key[part]) for part in ("sound", "pictures"))
        differing = np.where(keys["has_sound"][near] & key["has_sound"], sound, pictures)
        close = np.flatnonzero(differing <= MOST_DIFFERING_BITS)
        suspects = [self._videos[at] for at in near[close[differing[close].argsort(kind="stable")[:MOST_SUSPECTS]]]]
        if not suspects:
            return None
        own = self._signals_of(video)
        return next((other["footage_id"] for other in suspects if own.is_copy_of(self._signals_of(other))), None)

    def _remember(self, video: Row) -> None:
        if len(self._videos) == len(self._keys):
            self._keys = np.concatenate([self._keys, self._keys])
        self._keys[len(self._videos)] = _key_of(video)
        self._places[video["video_id"]] = len(self._videos)
        self._videos.append({name: video[name] for name in COLUMNS})
        self._by_content[video["content_id"]] = video["footage_id"]


def with_footage_ids(files: Iterable[pa.Table], features: FeatureStore) -> Iterator[pa.Table]:
    """Each file of a `videos` table that was made without them. Only stored features are read."""
    footages = Footages([], signals_of := partial(stored_signals, features))
    for videos in files:
        rows = videos.to_pylist()
        usable = [row for row in rows if row["status"] in USABLE_STATUSES]
        with ThreadPoolExecutor(READING_THREADS) as pool:
            fingerprints = pool.map(lambda row: row["fingerprint"] or signals_of(row).fingerprint(), usable)
            for row, fingerprint in zip(usable, fingerprints, strict=True):
                row["fingerprint"] = fingerprint
                row["footage_id"] = footages.identify(row)
        yield pa.Table.from_pylist(rows, videos.schema)


def _key_of(video: Row) -> np.ndarray:
    pictures, sound = video["fingerprint"].split("-")
    key = video["duration_s"], video["has_video"], int(pictures or "0", 16), bool(sound), int(sound or "0", 16)
    return np.array(key, _KEY)
