"""A video's unfinished work, kept in the lake so that any worker, or the next run, can go on from it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.errors import DamageError
from sizzle.extraction import WindowFeatures
from sizzle.lake.layout import STAGING, is_own
from sizzle.lake.parquet import naming_damage
from sizzle.lake.storage import Store
from sizzle.media.windows import Span, Window
from sizzle.timeline import SAMPLE_RATE_HZ

_FULL_SCALE = 32767


def packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def unpacked(data: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


@dataclass(frozen=True)
class DoneWindows:
    """Which windows of a video have been extracted."""

    indices: frozenset[int] = frozenset()
    last: int | None = None  # The video's last window, once it has been reached.

    def including(self, index: int, *, is_last: bool) -> "DoneWindows":
        ends = [each for each in (self.last, index if is_last else None) if each is not None]
        return DoneWindows(self.indices | {index}, min(ends, default=None))

    @property
    def is_complete(self) -> bool:
        return self.last is not None and self.indices.issuperset(range(self.last + 1))

    def rest_of(self, span: Span) -> Span | None:
        """The span from its first window that is still to do."""
        while span.first in self.indices and span.first != span.stop:
            span = replace(span, first=span.first + 1)
        return None if span.first == span.stop or (self.last is not None and span.first > self.last) else span


NO_WINDOWS = DoneWindows()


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

    def write_window(self, window: WindowFeatures) -> None:
        facts = {"facts": json.dumps([window.end_s, window.damage])}
        tables = pa.table({kind: [packed(table)] for kind, table in window.tables.items()}, metadata=facts)
        self.store.write(f"{self._windows}/{window.index}{'.last' * window.is_last}", packed(tables))

    def done(self) -> DoneWindows:
        paths = filter(is_own, (entry.path for entry in self.store.list(self._windows)))
        names = [path.rpartition("/")[2].partition(".") for path in paths]
        last = min((int(index) for index, _, mark in names if mark), default=None)
        return DoneWindows(frozenset(int(index) for index, *_ in names), last)

    def read_windows(self, on_read: Callable[[], None]) -> list[WindowFeatures]:
        """All of a complete video's. A damaged one raises DamageError and is removed, so that it is extracted again."""
        last, windows = self.done().last or 0, []
        for index in range(last + 1):
            on_read()
            path = f"{self._windows}/{index}{'.last' * (index == last)}"
            try:
                with naming_damage(self.store.uri_of(path)):
                    held = unpacked(self.store.read(path))
                    end_s, damage = json.loads(held.schema.metadata[b"facts"])
                    tables = {kind: unpacked(held[kind][0].as_buffer()) for kind in held.column_names}
            except DamageError:
                self.store.delete([path])
                raise
            windows.append(WindowFeatures(index, end_s, index == last, damage, tables))
        return windows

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
        self.is_whole = sum(is_own(entry.path) for entry in self._store.list(self._folder)) >= window_count

    def _fetch(self, index: int) -> NDArray[np.int16]:
        return np.frombuffer(self._store.read(f"{self._folder}/{index}"), "<i2")

    def read(self, start_s: float, end_s: float) -> NDArray[np.float32]:
        first, stop = round(start_s * SAMPLE_RATE_HZ), round(end_s * SAMPLE_RATE_HZ)
        first_window, last_window = np.maximum(np.searchsorted(self._starts, [first, stop], "right") - 1, 0).tolist()
        samples = np.concatenate([self._window(index) for index in range(first_window, last_window + 1)])
        return samples[first - self._starts[first_window] :][: stop - first] / np.float32(_FULL_SCALE)
