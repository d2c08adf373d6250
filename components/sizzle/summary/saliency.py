"""Saliency without labels. The scales are fixed, so that values compare across videos."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from sizzle.perceptual.features import LOUDNESS, ROUGHNESS, TEAGER
from sizzle.stretches import Stretches, numbers
from sizzle.timeline import frames_before

SILENT_SONE = 0.05
FAINT_SONE = 0.5  # Energy and roughness count for half at this loudness.
# Where each cue reaches one half.
HALF_SONE = 20.0
HALF_TEAGER = 1e-4
HALF_ROUGHNESS = 1.0
SURROUNDINGS_S = 20.0
LINGER_S = 0.45
RING_S = 0.15  # How long a word's loudness takes to die away.
UNRATED_WORD = 0.4  # About the mean of English words.
_FRAMES_AT_ONCE = 1 << 16


def audible(perceptual: NDArray[np.float32]) -> NDArray[np.bool_]:
    """(frames,): which frames are not silent."""
    return perceptual[:, LOUDNESS] > SILENT_SONE


def perceptual_saliency(perceptual: NDArray[np.float32]) -> NDArray[np.float32]:
    """(frames,) in 0..1 from (frames, 27): loudness, its rise above the surroundings, Teager energy and roughness."""
    loudness = np.ascontiguousarray(perceptual[:, LOUDNESS])
    surroundings = uniform_filter1d(loudness, frames_before(SURROUNDINGS_S)).clip(min=0)
    saliency = np.empty(len(perceptual), np.float32)
    for first in range(0, len(perceptual), _FRAMES_AT_ONCE):
        part = slice(first, first + _FRAMES_AT_ONCE)
        sone, around = loudness[part], surroundings[part]
        rise = _saturate(np.maximum(sone - around, 0), around + HALF_SONE / 4)
        # The power of 0.3 is the one by which loudness grows with energy.
        energy = _saturate(perceptual[part, TEAGER].max(axis=1) ** 0.3, HALF_TEAGER**0.3)
        roughness = _saturate(perceptual[part, ROUGHNESS], HALF_ROUGHNESS)
        timbre = (0.2 * energy + 0.1 * roughness) * _saturate(sone, FAINT_SONE)
        saliency[part] = (0.35 * _saturate(sone, HALF_SONE) + 0.35 * rise + timbre) * audible(perceptual[part])
    return saliency


def text_saliency(words: pa.Table | None, n_frames: int) -> NDArray[np.float32]:
    """(n_frames,) in 0..1: each word's saliency, and 0 where none is spoken."""
    if words is None:
        return np.zeros(n_frames, np.float32)
    return Stretches.of_words(words).paint(word_saliency(words).astype(np.float32), n_frames)


def word_saliency(words: pa.Table) -> NDArray[np.float64]:
    """(words,) in 0..1: each word's part of speech, arousal and strength of valence."""
    return ((np.nan_to_num(numbers(words, "pos_weight"), nan=UNRATED_WORD) + word_feeling(words)) / 2).clip(0, 1)


def word_feeling(words: pa.Table) -> NDArray[np.float64]:
    """(words,) in 0..1: each word's arousal and strength of valence."""
    feeling = ((numbers(words, "arousal") + 1) / 2 + np.abs(numbers(words, "valence"))) / 2
    return np.nan_to_num(feeling, nan=UNRATED_WORD)


def linger(saliency: NDArray[np.float32], words: Stretches) -> NDArray[np.float32]:
    """Hold each peak for `LINGER_S`, or the median filter would remove every bang. Speech is not held into pauses."""
    size = frames_before(LINGER_S)
    origin = (size - 1) // 2 - 2  # The held stretch starts two frames early, so that an onset is whole.
    speech = words.widened(RING_S).mask(len(saliency))
    held = maximum_filter1d(saliency, size, origin=origin, mode="constant")
    return np.where(speech, held, maximum_filter1d(saliency * ~speech, size, origin=origin, mode="constant"))


def _saturate(value: NDArray[np.float32], half: float | NDArray[np.float32]) -> NDArray[np.float32]:
    return value / (value + half)
