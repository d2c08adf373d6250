"""Videos as models take them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights import cues
from sizzle.lake.features import VideoFeatures
from sizzle.timeline import Grid

Floats = NDArray[np.floating[Any]]
CUES = ("sound", "speech", "motion", *cues.SOUND_EVENTS)


@dataclass(frozen=True, eq=False)
class Example:
    """One video. It has at least one of the two modalities."""

    visual: Floats | None  # (clips, features)
    audio: Floats | None  # (clips, features)
    targets: Floats | None = None  # (clips,) from 0 to 1; None for a video with no labels.
    reviewed: NDArray[np.bool_] | None = None  # (clips,): which targets count; None for all.
    prior: Floats | None = None  # (clips,) from 0 to 1: the label-free or prompt score, for a video that has media.
    cues: Mapping[str, Floats] = field(default_factory=dict)  # Those of `CUES` that it has, each (clips,).

    @classmethod
    def of(cls, features: VideoFeatures, prior: Floats | None) -> "Example":
        edges_s = Grid(features.clip_s).clip_edges_s(features.duration_s)
        found = {"speech": cues.speech(features.words, edges_s) if len(features.words) else np.zeros(len(edges_s) - 1)}
        if features.perceptual is not None:
            found["sound"] = cues.sound(features.perceptual, edges_s)
        if features.visual is not None and "motion" in features.visual.column_names:
            found["motion"] = cues.motion(features.visual)
        if features.audio is not None and "tags" in features.audio.column_names:
            found |= cues.sound_events(features.audio)
        return cls(features.visual_embeddings, features.audio_embeddings, prior=prior, cues=found)

    @property
    def n_clips(self) -> int:
        return max(len(features) for features in (self.visual, self.audio) if features is not None)


@dataclass(frozen=True)
class Examples:
    """Examples that `read` gives afresh each time they are iterated, so that they need not fit in memory."""

    read: Callable[[], Iterator[Example]]

    def __iter__(self) -> Iterator[Example]:
        return self.read()


class Widths(NamedTuple):
    """How many features a clip has in each modality; 0 where no training video had that modality."""

    visual: int
    audio: int
