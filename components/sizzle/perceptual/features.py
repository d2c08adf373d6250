"""The 27 features of each frame (Zlatintsi et al., section 2)."""

import numpy as np
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.perceptual.loudness import loudness_sone
from sizzle.perceptual.roughness import roughness
from sizzle.perceptual.teager import BANDS, teager_energies
from sizzle.timeline import SAMPLE_RATE_HZ

PERCEPTUAL_SPACE = "teager-roughness-loudness-1"  # Change it with anything that changes the values.
FEATURE_NAMES = (*(f"teager_{band:02}" for band in range(BANDS)), "roughness", "loudness")
TEAGER = slice(0, BANDS)
ROUGHNESS = FEATURE_NAMES.index("roughness")
LOUDNESS = FEATURE_NAMES.index("loudness")

MAX_AMPLITUDE = 16.0  # Floating-point audio may pass full scale, but only damage takes it this far.
FRAMES_AT_ONCE = 2000


def perceptual_features(sound: Sound, first_frame: int, n_frames: int) -> NDArray[np.float32]:
    """(n_frames, 27), in the order of `FEATURE_NAMES`. What `sound` does not hold counts as silence."""
    samples = np.nan_to_num(sound.samples, posinf=0, neginf=0).clip(-MAX_AMPLITUDE, MAX_AMPLITUDE)
    sound = Sound(samples, sound.sample_rate_hz, sound.first_sample).resampled(SAMPLE_RATE_HZ)
    features = np.empty((n_frames, len(FEATURE_NAMES)), np.float32)
    for offset in range(0, n_frames, FRAMES_AT_ONCE):
        part = features[offset : offset + FRAMES_AT_ONCE]
        frames = np.arange(len(part)) + first_frame + offset
        part[:, TEAGER] = teager_energies(sound, frames)
        part[:, ROUGHNESS] = roughness(sound, frames)
        part[:, LOUDNESS] = loudness_sone(sound, frames)
    return features
