"""A video's unfinished work, kept in the lake so that any worker, or the next run, can go on from it."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.extraction import WindowFeatures
from sizzle.lake.storage import Store
from sizzle.media.windows import Window
from sizzle.timeline import SAMPLE_RATE_HZ
from sizzle_pipelines.run.leftovers import STAGING

_FULL_SCALE = 32767


def _packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


@dataclass(frozen=True)
class Progress:
    done: frozenset[int]  # Windows.
    last: int | None  # The video's last window, once it has been reached.

    @property
    def is_complete(self) -> bool:
        return self.last is not None and self.done.issuperset(range(self.last + 1))


NOT_BEGUN = Progress(frozenset(), None)


@dataclass(frozen=True)
class Staging:
    """`features_key` and `sound_key` change with anything that would change what is kept under them."""

    store: Store
    video_id: str
    features_key: str
    sound_key: str

    @property
    def _windows(self) -> str:
        return f"{STAGING}/{self.video_id}/{self.features_key}"

    @property
    def _sounds(self) -> str:
        return f"{STAGING}/{self.video_id}/{self.sound_key}"

    def write_window(self, features: WindowFeatures) -> None:
        facts = {"facts": json.dumps([features.end_s, features.damage])}
        tables = pa.table({kind: [_packed(table)] for kind, table in features.tables.items()}, metadata=facts)
        self.store.write(f"{self._windows}/{features.index}{'.last' * features.is_last}", _packed(tables))

    def progress(self) -> Progress:
        names = [entry.path.rpartition("/")[2].partition(".") for entry in self.store.list(self._windows)]
        last = min((int(index) for index, _, mark in names if mark), default=None)
        return Progress(frozenset(int(index) for index, *_ in names), last)

    def read_windows(self, on_read: Callable[[], None]) -> Iterable[WindowFeatures]:
        """All of a complete video's."""
        last = self.progress().last or 0
        for index in range(last + 1):
            on_read()
            held = pa.ipc.open_stream(self.store.read(f"{self._windows}/{index}{'.last' * (index == last)}")).read_all()
            end_s, damage = json.loads(held.schema.metadata[b"facts"])
            tables = {kind: pa.ipc.open_stream(held[kind][0].as_buffer()).read_all() for kind in held.column_names}
            yield WindowFeatures(index, end_s, index == last, damage, tables)

    def write_sound(self, window: Window) -> None:
        """A summary is cut from these, which spares a second pass over the source."""
        if window.sound:
            samples = window.sound.between(window.start_s, window.end_s).clip(-1, 1) * _FULL_SCALE
            self.store.write(f"{self._sounds}/{window.index}", samples.round().astype("<i2").tobytes())


class StagedSound:
    def __init__(self, staging: Staging, window_s: float, window_count: int) -> None:
        self._store, self._folder = staging.store, staging._sounds
        self._starts = [round(index * window_s * SAMPLE_RATE_HZ) for index in range(window_count)]
        self._window = lru_cache(2)(self._fetch)
        self.is_whole = sum(1 for _ in self._store.list(self._folder)) >= window_count

    def _fetch(self, index: int) -> NDArray[np.int16]:
        return np.frombuffer(self._store.read(f"{self._folder}/{index}"), "<i2")

    def read(self, start_s: float, end_s: float) -> NDArray[np.float32]:
        first, stop = round(start_s * SAMPLE_RATE_HZ), round(end_s * SAMPLE_RATE_HZ)
        first_window, last_window = np.maximum(np.searchsorted(self._starts, [first, stop], "right") - 1, 0).tolist()
        samples = np.concatenate([self._window(index) for index in range(first_window, last_window + 1)])
        return samples[first - self._starts[first_window] :][: stop - first] / np.float32(_FULL_SCALE)
