"""The nearest-neighbour classifier of frames, on the paper's 81 audio features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.perceptual.features import FEATURE_NAMES, LOUDNESS, ROUGHNESS, TEAGER
from sizzle.summary.examples import SaliencyExample
from sizzle.summary.frame_index import FrameIndex
from sizzle.summary.saliency import audible

DIMENSIONS = 3 * len(FEATURE_NAMES)
TEAGER_FLOOR = 1e-11  # Near the noise of 16-bit sound in one band.
MOST_FRAMES = 1_000_000  # Over four hours. More are thinned evenly, which bounds a model's size and search time.
PROBES = 8  # Cells searched for 64 neighbours.
_FRAMES_AT_ONCE = 1 << 14


def audio_features(perceptual: NDArray[np.float32], frames: NDArray[np.intp]) -> NDArray[np.float32]:
    """(frames, 81): the 27 features, their first derivatives over 3 frames and their second over 5.

    The scales are fixed. One unit is 15 dB of Teager energy, a doubling of loudness or 0.3 of roughness: about the
    spread of each in a sound track.
    """
    around = perceptual[np.clip(frames + np.arange(-2, 3)[:, None], 0, len(perceptual) - 1)]
    around[..., TEAGER] = np.log10(around[..., TEAGER] + TEAGER_FLOOR) / 1.5
    around[..., ROUGHNESS] /= 0.3
    around[..., LOUDNESS] = np.log2(around[..., LOUDNESS] + 1)
    return np.hstack([around[2], (around[3] - around[1]) / 2, (around[4] - 2 * around[2] + around[0]) / 4])


@dataclass(frozen=True)
class AudioKnn:
    """Training frames in an inverted-file index. Silent frames are not stored, and have a confidence of 0."""

    index: FrameIndex
    salient: NDArray[np.bool_]
    example: NDArray[np.int32]  # The position of each frame's video among those it was fitted on.

    @classmethod
    def fit(cls, examples: Sequence[SaliencyExample]) -> "AudioKnn":
        usable = [np.flatnonzero(each.audio.reviewed & audible(each.perceptual)) for each in examples]
        step = max(1, sum(map(len, usable)) / MOST_FRAMES)
        chosen = [frames[np.arange(0, len(frames), step).astype(int)] for frames in usable]
        labels = [each.audio.salient[frames] for each, frames in zip(examples, chosen, strict=True)]
        salient = np.concatenate([np.empty(0, bool), *labels])
        if salient.all() or not salient.any():
            raise UsageError(
                f"The saliency classifier needs both salient and other sound, but {salient.sum():,} of the "
                f"{len(salient):,} reviewed frames that have sound are labelled salient. Add labels of the kind "
                "`audio` or `highlight` that cover parts of videos with sound."
            )
        features = np.zeros((len(salient), DIMENSIONS), np.float32)
        filled = 0
        for each, frames in zip(examples, chosen, strict=True):
            for part in _parts(frames):
                features[filled : filled + len(part)] = audio_features(each.perceptual, part)
                filled += len(part)
        example = np.repeat(np.arange(len(examples), dtype=np.int32), [len(frames) for frames in chosen])
        return cls(FrameIndex.of(features), salient, example)

    def confidences(
        self, perceptual: NDArray[np.float32], neighbours: Sequence[int], without: Sequence[int] = ()
    ) -> NDArray[np.float32]:
        """(len(neighbours), frames): the share of salient frames among the k nearest, for each k.

        `without` names training videos, by position, whose frames do not count.
        """
        allowed = ~np.isin(self.example, without) if without else None
        available = len(self.salient) if allowed is None else int(allowed.sum())
        confidences = np.zeros((len(neighbours), len(perceptual)), np.float32)
        counts = np.minimum(neighbours, available)
        most = int(counts.max())
        probes = PROBES * math.ceil(math.sqrt(most / 64))
        if without:
            probes *= 2  # The nearest cells are full of the video that is left out.
        for part in _parts(np.flatnonzero(audible(perceptual))) if available else ():
            votes = self.index.nearest_labels(audio_features(perceptual, part), self.salient, most, probes, allowed)
            confidences[:, part] = [votes[:, :count].mean(axis=1) for count in counts]
        return confidences


def _parts(frames: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    return (frames[first : first + _FRAMES_AT_ONCE] for first in range(0, len(frames), _FRAMES_AT_ONCE))
