"""How each kind of feature is made. This module is quick to import, since a run with nothing to do needs the spaces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.lake.kinds import Kind, Spaces
from sizzle.media.shots import table as shots
from sizzle.media.statistics import picture_statistics
from sizzle.perceptual.features import FEATURE_NAMES, PERCEPTUAL_SPACE, perceptual_features
from sizzle.text import words
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.timeline import frames_before

if TYPE_CHECKING:
    from sizzle.media.frames import Effort
    from sizzle.media.windows import Window

Measure = Callable[["Window", Sequence[Cue]], pa.Table]


@dataclass(frozen=True)
class Method:
    """The settings by which features are made, and the devices of the networks. It can be sent to workers."""

    features: FeatureSettings
    speed: SpeedSettings
    speech: SpeechSettings
    device: str = "cpu"
    has_bfloat16: bool = False  # Of that device, if it is a GPU.
    speech_device: str = "cpu"

    @property
    def spaces(self) -> Spaces:
        spaces: dict[Kind, Any] = {kind: maker.space(self) for kind, maker in MAKERS.items()}
        return Spaces(clip_s=self.features.clip_s, **spaces)

    @property
    def encoders(self) -> dict[Kind, str]:
        return {"visual": self.features.visual_encoder, "audio": self.features.audio_encoder}

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.device, self.speed.exact, self.has_bfloat16)

    @property
    def effort(self) -> "Effort":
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
class Maker:
    space: Callable[[Method], str | None]  # None where the settings turn the kind off.
    # Gives what measures a window beside the decoder, from the folder of the kind's networks and a number of threads.
    # A kind that has an encoder gets that encoder's columns too.
    measurer: Callable[[Method, Path | None, int], Measure] | None = None
    # From the tables of all windows, and the video's duration.
    join: Callable[[list[pa.Table], float], pa.Table] = lambda parts, _: pa.concat_tables(parts)


def _picture_statistics(window: "Window", _: Sequence[Cue]) -> pa.Table:
    assert window.pictures
    return pa.table(picture_statistics(window.pictures))


def _perceptual_frames(window: "Window", _: Sequence[Cue]) -> pa.Table:
    assert window.sound
    first = frames_before(window.start_s)
    frames = perceptual_features(window.sound, first, frames_before(window.end_s) - first)
    return pa.table(list(frames.T), names=list(FEATURE_NAMES))


def _word_finder(method: Method, folder: Path | None, threads: int) -> Measure:
    assert folder
    finder = words.shared_finder(folder, method.speech, threads)
    if method.speech.speech and method.speech_device != "cpu":
        from sizzle.text.on_gpu import CheckedWordFinder

        checked = CheckedWordFinder(words.WordFinder(folder, method.speech, threads, method.speech_device), finder)
        return lambda window, cues: checked.find(window.sound, window.start_s, window.end_s, cues)
    return lambda window, cues: finder.find(window.sound, window.start_s, window.end_s, cues)


def _encoder_space(kind: Kind) -> Callable[[Method], str]:
    return lambda method: encoder_named(method.encoders[kind], kind).space(method.features.clip_s)


MAKERS: dict[Kind, Maker] = {
    "visual": Maker(_encoder_space("visual"), lambda *_: _picture_statistics),
    "audio": Maker(_encoder_space("audio")),
    "perceptual": Maker(lambda _: PERCEPTUAL_SPACE, lambda *_: _perceptual_frames),
    "words": Maker(lambda method: words.words_space(method.speech), _word_finder, words.join_windows),
    "shots": Maker(
        lambda method: shots.SHOTS_SPACE if method.features.shots else None,
        lambda *_: lambda window, _: shots.window_table(window.changes),
        shots.join_windows,
    ),
}
