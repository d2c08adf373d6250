"""From a span of a video to its features: decode each window, encode it, and join all of a video's windows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from sizzle.encoders.batching import Encoders
from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.encoder import Prepared
from sizzle.lake.features import vectors
from sizzle.lake.kinds import KINDS, Kind
from sizzle.makers import MAKERS, Method
from sizzle.media.hardware.spans import Hardware
from sizzle.media.probe import Media
from sizzle.media.windows import Span, Window, decode_windows
from sizzle.text.cues import Cue
from sizzle.timeline import Grid


@dataclass(frozen=True)
class WindowFeatures:
    index: int
    end_s: float
    is_last: bool
    damage: str
    tables: dict[Kind, pa.Table]


@dataclass(frozen=True)
class Decoded:
    """A window's features but for the encoders' part, and the encoders' inputs."""

    features: WindowFeatures
    prepared: dict[Kind, Prepared]


class Decoder:
    """All the work on a window that stays on the CPU."""

    def __init__(self, method: Method, folders: Mapping[Kind, Path], threads: int = 1) -> None:
        self._method, self._grid = method, Grid(method.features.clip_s)
        self._measures = {
            kind: maker.measurer(method, folders.get(kind), threads) for kind, maker in MAKERS.items() if maker.measurer
        }

    def windows(
        self,
        file: BinaryIO,
        media: Media,
        span: Span,
        kinds: Collection[Kind],
        cues: Sequence[Cue],
        on_read: Callable[[], object] = lambda: None,
        hardware: Hardware | None = None,
    ) -> Iterator[tuple[Window, Decoded]]:
        """Only what `kinds` need is decoded. `hardware` is not used for exact decoding, nor for keyframes alone."""
        encoders = {kind: encoder_named(name) for kind, name in self._method.encoders.items() if kind in kinds}
        sample = encoders["visual"].sampling if "visual" in encoders else None
        sampling = sample(self._grid.clip_s) if sample else None
        decode = partial(
            decode_windows,
            file,
            media,
            self._grid,
            sampling=sampling,
            with_sound=any(KINDS[kind].uses_sound for kind in kinds),
            with_shots="shots" in kinds,
            effort=self._method.effort,
            on_read=on_read,
        )
        if hardware and sampling and self._method.effort == "fast":
            windows = hardware.windows(decode, span, media, sampling)
        else:
            windows = decode(span)
        for window in windows:
            tables = {kind: measure(window, cues) for kind, measure in self._measures.items() if kind in kinds}
            features = WindowFeatures(window.index, window.end_s, window.is_last, window.damage, tables)
            yield window, Decoded(features, {kind: encoder.prepare(window) for kind, encoder in encoders.items()})


def side_by_side(
    windows_of: Callable[[Collection[Kind]], Iterator[tuple[Window, Decoded]]], kinds: Collection[Kind]
) -> Iterator[tuple[Window, Decoded]]:
    """As `windows_of(kinds)`, but a second thread works on the sound. Each reads the file for itself."""
    of_sound = [kind for kind in kinds if KINDS[kind].uses_sound]
    of_pictures = [kind for kind in kinds if kind not in of_sound]
    if not (of_sound and of_pictures):
        yield from windows_of(kinds)
        return
    sounds = windows_of(of_sound)
    with ThreadPoolExecutor(1) as thread:
        next_sound = thread.submit(next, sounds, None)
        for picture_window, seen in windows_of(of_pictures):
            if not (sound := next_sound.result()):
                return
            next_sound, (window, heard) = thread.submit(next, sounds, None), sound
            tables, damage = seen.features.tables | heard.features.tables, picture_window.damage or window.damage
            features = replace(seen.features, tables=tables, damage=damage)
            yield replace(picture_window, sound=window.sound), Decoded(features, seen.prepared | heard.prepared)


def encode(encoders: Encoders, windows: Sequence[Decoded]) -> list[WindowFeatures]:
    """The whole features of windows that may be of different videos."""
    tables = [dict(window.features.tables) for window in windows]
    for kind in KINDS:
        if takers := [place for place, window in enumerate(windows) if kind in window.prepared]:
            encoded = encoders.encode(kind, [windows[place].prepared[kind] for place in takers])
            for place, columns in zip(takers, encoded, strict=True):
                measured = tables[place].get(kind, pa.table({}))
                own = {name: vectors(values) for name, values in columns.items()}
                tables[place][kind] = pa.table(own | {name: measured[name] for name in measured.column_names})
    return [replace(window.features, tables=its) for window, its in zip(windows, tables, strict=True)]


@dataclass(frozen=True)
class Joined:
    duration_s: float
    damage: str
    tables: dict[Kind, pa.Table]


def join(windows: Sequence[WindowFeatures]) -> Joined:
    """`windows` are all of a video's, in order."""
    duration_s = windows[-1].end_s
    tables = {
        kind: MAKERS[kind].join([each.tables[kind] for each in windows], duration_s) for kind in windows[0].tables
    }
    return Joined(duration_s, next((window.damage for window in windows if window.damage), ""), tables)
