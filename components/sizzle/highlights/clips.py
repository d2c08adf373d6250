"""Clips of any number of videos, as the arrays that a correction reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.examples import CUES, Example, Floats, Widths


class Clips(NamedTuple):
    visual: NDArray[np.float32]  # (clips, features), square-rooted; zero where the video lacks the modality.
    audio: NDArray[np.float32]
    prior: NDArray[np.float32]  # (clips,); NaN where it is not known.
    cues: NDArray[np.float32]  # (clips, CUES); likewise.

    @classmethod
    def of(cls, example: Example, widths: Widths) -> "Clips":
        count = example.n_clips
        unknown = np.full(count, np.nan)
        visual, audio = (
            _rooted(features) if features is not None and width else np.zeros((count, width), np.float32)
            for features, width in zip((example.visual, example.audio), widths, strict=True)
        )
        return cls(
            visual,
            audio,
            np.asarray(unknown if example.prior is None else example.prior, np.float32),
            np.column_stack([example.cues.get(name, unknown) for name in CUES]).astype(np.float32),
        )

    @classmethod
    def joined(cls, parts: Sequence["Clips"]) -> "Clips":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, which: slice | NDArray) -> "Clips":
        return Clips(*(array[which] for array in self))


def _rooted(features: Floats) -> NDArray[np.float32]:
    """So that an embedding's few large numbers do not decide what is alike."""
    return np.copysign(np.sqrt(np.abs(features, dtype=np.float32)), features, dtype=np.float32)
