"""From a span of a video to its features, one window at a time, and from all its windows to the whole."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from sizzle.encoders.batching import Encoders
from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.encoder import Columns, Prepared
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.lake.features import Kind, vectors
from sizzle.media.frames import Effort
from sizzle.media.probe import Media
from sizzle.media.statistics import picture_statistics
from sizzle.media.windows import Span, Window, decode_windows
from sizzle.perceptual.features import FEATURE_NAMES, perceptual_features
from sizzle.text import words
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.timeline import Grid, frames_before

Encode = Callable[[Kind, Sequence[Prepared]], list[Columns]]


@dataclass(frozen=True)
class Method:
    """How features are made. It can be sent to workers."""

    features: FeatureSettings
    speed: SpeedSettings
    speech: SpeechSettings
    device: str = "cpu"

    @property
    def encoders(self) -> dict[Kind, str]:
        return {"visual": self.features.visual_encoder, "audio": self.features.audio_encoder}

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.device, self.speed.exact)

    @property
    def effort(self) -> Effort:
        return "exact" if self.speed.exact else "keyframes" if self.speed.keyframes_only else "fast"

    def describe(self, kind: Kind) -> str:
        if kind not in self.encoders:
            return ""
        precision = self.runtime.precision(encoder_named(self.encoders[kind]))
        return f"{precision} on {self.device}" + (f", {self.effort} decoding" if kind == "visual" else "")

    def fetch_weights(self) -> None:
        """Raises WeightsError if some cannot be had."""
        for name in reversed(self.encoders.values()):
            encoder_named(name).weights.pull()
        words.prepare(self.speech)

    def prepare(self) -> dict[Kind, Path]:
        """The folder of each kind's networks."""
        folders: dict[Kind, Path] = {"words": words.prepare(self.speech)}
        return folders | {kind: self.runtime.prepare(encoder_named(name)) for kind, name in self.encoders.items()}


@dataclass(frozen=True)
class WindowFeatures:
    index: int
    end_s: float
    is_last: bool
    damage: str
    tables: dict[Kind, pa.Table]


class Extractor:
    def __init__(
        self, method: Method, folders: Mapping[Kind, Path], threads: int = 1, encode: Encode | None = None
    ) -> None:
        """`encode` stands in for this process's own networks, as when they are on another's GPU."""
        self._method, self._grid = method, Grid(method.features.clip_s)
        self._encode = encode or Encoders(method.encoders, method.runtime, folders, threads).encode
        self._word_finder = words.WordFinder(folders["words"], method.speech, threads)

    def windows(
        self,
        file: BinaryIO,
        media: Media,
        span: Span,
        kinds: Collection[Kind],
        cues: Sequence[Cue],
        on_read: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[Window, WindowFeatures]]:
        """Only what `kinds` need is decoded."""
        sample = encoder_named(self._method.features.visual_encoder).sampling
        sampling = sample(self._grid.clip_s) if sample and "visual" in kinds else None
        with_sound = bool({*kinds} - {"visual"})
        for window in decode_windows(
            file,
            media,
            self._grid,
            span,
            sampling=sampling,
            with_sound=with_sound,
            effort=self._method.effort,
            on_read=on_read,
        ):
            tables = self._tables(window, kinds, cues)
            yield window, WindowFeatures(window.index, window.end_s, window.is_last, window.damage, tables)

    def _tables(self, window: Window, kinds: Collection[Kind], cues: Sequence[Cue]) -> dict[Kind, pa.Table]:
        names = {kind: name for kind, name in self._method.encoders.items() if kind in kinds}
        encoded = {kind: self._encode(kind, [encoder_named(name).prepare(window)])[0] for kind, name in names.items()}
        columns = {kind: {name: vectors(each) for name, each in found.items()} for kind, found in encoded.items()}
        if window.pictures:
            columns["visual"] |= picture_statistics(window.pictures)
        if window.sound and "perceptual" in kinds:
            first = frames_before(window.start_s)
            frames = perceptual_features(window.sound, first, frames_before(window.end_s) - first)
            columns["perceptual"] = dict(zip(FEATURE_NAMES, frames.T, strict=True))
        tables = {kind: pa.table(each) for kind, each in columns.items()}
        if "words" in kinds:
            tables["words"] = self._word_finder.find(window.sound, window.start_s, window.end_s, cues)
        return tables


@dataclass(frozen=True)
class Joined:
    duration_s: float
    damage: str
    tables: dict[Kind, pa.Table]


def join(windows: Sequence[WindowFeatures]) -> Joined:
    """`windows` are all of a video's, in order."""
    duration_s = windows[-1].end_s
    parts = {kind: [window.tables[kind] for window in windows] for kind in windows[0].tables}
    tables = {
        kind: words.join_windows(each, duration_s) if kind == "words" else pa.concat_tables(each)
        for kind, each in parts.items()
    }
    return Joined(duration_s, next((window.damage for window in windows if window.damage), ""), tables)
