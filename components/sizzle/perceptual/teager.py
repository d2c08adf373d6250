"""Mean Teager-Kaiser energies in 25 linearly spaced Gabor bands."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.timeline import FRAME_HOP_S, SAMPLE_RATE_HZ

BANDS = 25
SPACING_HZ = SAMPLE_RATE_HZ / 2 / BANDS
CENTRES_HZ = (np.arange(BANDS) + 0.5) * SPACING_HZ
SIGMA_HZ = SPACING_HZ / 2 / math.sqrt(2 * math.log(2))  # Neighbouring filters cross at half their amplitude.
REACH = 100  # Samples on each side of a filter's centre: its envelope has fallen by 120 dB there.

# A narrow band's Teager energy has no carrier and changes slowly, so it is evaluated at every 21st sample only.
STRIDE = 21
_HOP = FRAME_HOP_S * SAMPLE_RATE_HZ / STRIDE
_POINTS_AT_ONCE = 1024  # Keeps the products in the processor's cache.


def teager_energies(sound: Sound, frames: NDArray[np.int64]) -> NDArray[np.float32]:
    """(frames, 25): each band's energy, averaged under a 30 ms Hamming window. `frames` are consecutive."""
    centres = (frames + 0.5) * _HOP
    firsts = np.ceil(centres - _HOP).astype(int)
    width = round(2 * _HOP)
    energies = _instantaneous_energies(sound, firsts[0], firsts[-1] + width - firsts[0])
    hamming = 0.54 + 0.46 * np.cos(np.pi * ((firsts - centres)[:, None] + np.arange(width)) / _HOP)
    weights = (hamming / hamming.sum(axis=1, keepdims=True)).astype(np.float32)
    means = weights[:, None] @ energies[(firsts - firsts[0])[:, None] + np.arange(width)]
    return np.maximum(means[:, 0], 0)


def _instantaneous_energies(sound: Sound, first_point: int, count: int) -> NDArray[np.float32]:
    """Eq. 1 in its discrete form, y[n]² - y[n-1]·y[n+1], at every `STRIDE`th sample of each band.

    It is rearranged into a mean and differences, as the two products would cancel in float32 in the outer bands.
    """
    samples = sound.take(first_point * STRIDE - REACH, (count - 1) * STRIDE + 2 * REACH + 1)
    stretches = sliding_window_view(samples, 2 * REACH + 1)[::STRIDE]
    energies = np.empty((count, BANDS), np.float32)
    for first in range(0, count, _POINTS_AT_ONCE):
        part = slice(first, first + _POINTS_AT_ONCE)
        mean, slope, curvature = (_filters() @ np.ascontiguousarray(stretches[part]).T).reshape(3, BANDS, -1)
        energies[part] = (slope**2 - mean * curvature).T
    return energies


@cache
def _filters() -> NDArray[np.float32]:
    """(75, taps): three-point means of the unit-gain Gabor filters, then their first and second differences."""
    time_s = np.arange(-REACH - 1, REACH + 2) / SAMPLE_RATE_HZ
    carriers = np.cos(2 * np.pi * CENTRES_HZ[:, None] * time_s)
    gabor = np.exp(-2 * (np.pi * SIGMA_HZ * time_s) ** 2) * carriers
    gabor /= (gabor * carriers).sum(axis=1, keepdims=True)
    before, at, after = gabor[:, :-2], gabor[:, 1:-1], gabor[:, 2:]
    return np.concatenate([(after + 2 * at + before) / 4, (after - before) / 2, after - 2 * at + before]).astype(
        np.float32
    )
