"""A video's outline, from its stored features."""

import math

import numpy as np
from numpy.typing import NDArray

from sizzle.lake.features import VideoFeatures
from sizzle.moments.outline import Outline
from sizzle.perceptual.features import LOUDNESS
from sizzle.stretches import numbers
from sizzle.text.sentences import Sentences, find_sentences
from sizzle.timeline import ACTIVITY_HOP_S, FRAME_HOP_S

# Where each reaches half of its scale.
HALF_MOTION = 0.05
HALF_SONE = 20.0


def outline_of(features: VideoFeatures, sentences: Sentences | None = None) -> Outline:
    """Any kind of feature may be missing. `sentences` spares finding them again."""
    sentences = find_sentences(features.words) if sentences is None else sentences
    shots_s = np.array([[0, 0, features.duration_s]], np.float64)
    if features.shots:
        shots_s = np.column_stack([numbers(features.shots, name) for name in ("start_s", "clear_from_s", "clear_to_s")])
    steps = max(math.ceil(features.duration_s / ACTIVITY_HOP_S), 1)
    motion, sone = _motion(features, steps), _loudness_sone(features, steps)
    activity = np.column_stack([motion / (motion + HALF_MOTION), sone / (sone + HALF_SONE)])
    sentences_s = np.column_stack([sentences.starts_s, sentences.ends_s])
    return Outline(features.duration_s, shots_s, sentences_s, (255 * activity).round().astype(np.uint8))


def _motion(features: VideoFeatures, steps: int) -> NDArray[np.float64]:
    """Shots know it for each step. Without them, each clip's has to do."""
    if features.shots:
        values, hop_s = np.array(features.shots["motion"].combine_chunks().flatten()), ACTIVITY_HOP_S
    elif features.visual and "motion" in features.visual.column_names:
        values, hop_s = numbers(features.visual, "motion"), features.clip_s
    else:
        return np.zeros(steps)
    return values[np.minimum(((np.arange(steps) + 0.5) * ACTIVITY_HOP_S / hop_s).astype(int), len(values) - 1)]


def _loudness_sone(features: VideoFeatures, steps: int) -> NDArray[np.float64]:
    if features.perceptual is None:
        return np.zeros(steps)
    step = ((np.arange(len(features.perceptual)) + 0.5) * FRAME_HOP_S / ACTIVITY_HOP_S).astype(int).clip(max=steps - 1)
    return np.bincount(step, features.perceptual[:, LOUDNESS], steps) / np.bincount(step, minlength=steps).clip(min=1)
