"""Signs of a good moment that need no labels. Each is (clips,) from 0 to 1, on a scale that no video changes."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.encoders.panns import TAGS
from sizzle.lake.features import matrix
from sizzle.summary.saliency import perceptual_saliency, text_saliency
from sizzle.timeline import frames_before

Curve = NDArray[np.float64]
GRAIN = 0.003  # Noise and compression change a still picture by about this much.
HALF_MOTION = 0.05
EVEN_LOG_ODDS, CONTRAST = 0.2, 1.3  # Of a good picture. Everyday footage lies near -0.2, and sport near 1.
SOUND_EVENTS = {
    "cheering": ("cheering", "applause", "clapping"),
    "laughter": ("laughter",),
    "screaming": ("screaming",),
    "explosion": ("explosion", "gunshot"),
}


def _ramp(values: NDArray, low: float, high: float) -> Curve:
    return np.clip((values.astype(np.float64) - low) / (high - low), 0, 1)


def _peaks(frames: NDArray, edges_s: Curve, share: float) -> Curve:
    """The mean of the highest `share` of each clip's frames."""
    clips = (np.sort(frames[frames_before(start_s) : frames_before(end_s)]) for start_s, end_s in pairwise(edges_s))
    return np.array([clip[int(len(clip) * (1 - share)) :].mean() if len(clip) else 0.0 for clip in clips], np.float64)


def sound(perceptual: NDArray[np.float32], edges_s: Curve) -> Curve:
    return _ramp(_peaks(perceptual_saliency(perceptual), edges_s, 1 / 3), 0.1, 0.75)


def speech(words: pa.Table, edges_s: Curve) -> Curve:
    return _ramp(_peaks(text_saliency(words, frames_before(edges_s[-1])), edges_s, 1 / 2), 0.2, 0.7)


def sound_events(audio: pa.Table) -> dict[str, Curve]:
    tags = matrix(audio["tags"])
    return {
        name: _ramp(tags[:, [TAGS[tag] for tag in group]].max(axis=1), 0.05, 0.6)
        for name, group in SOUND_EVENTS.items()
    }


def motion(visual: pa.Table) -> Curve:
    change = np.maximum(visual["motion"].to_numpy().astype(np.float64) - GRAIN, 0)
    return change / (change + HALF_MOTION)


def eventful(good_share: Curve) -> Curve:
    """From the chance that a picture is like the good prompts, spread so that a video's clips differ clearly."""
    odds = (good_share / np.maximum(1 - good_share, 1e-12) / np.exp(EVEN_LOG_ODDS)) ** CONTRAST
    return odds / (1 + odds)


def plainly_dull(dull_share: Curve) -> Curve:
    """Everyday footage has a dull share of up to a third, and credits of about 0.9."""
    return _ramp(dull_share, 0.35, 0.8)


def frozen(visual: pa.Table) -> Curve:
    return 1 - _ramp(visual["motion"].to_numpy(), GRAIN / 2, 2 * GRAIN)


def blank(visual: pa.Table) -> Curve:
    """Black, one colour, or a little on a plain dark ground, as titles and credits are."""
    featureless = 1 - _ramp(visual["contrast"].to_numpy(), 0.01, 0.04)
    on_dark = _ramp(visual["flatness"].to_numpy(), 0.4, 0.7) * (1 - _ramp(visual["brightness"].to_numpy(), 0.15, 0.3))
    return np.maximum(featureless, on_dark)
