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
_POINTS_AT_ONCE = 512  # Keeps the products in the processor's cache.


def teager_energies(sound: Sound, frames: NDArray[np.int64]) -> NDArray[np.float32]:
    """(frames, 25): each band's energy, averaged under a 30 ms Hamming window. `frames` are consecutive."""
    centres = (frames + 0.5) * _HOP
    firsts = np.ceil(centres - _HOP).astype(int)
    width = round(2 * _HOP)
    energies = _instantaneous_energies(sound, firsts[0], firsts[-1] + width - firsts[0])
    hamming = 0.54 + 0.46 * np.cos(np.pi * ((firsts - centres)[:, None] + np.arange(width)) / _HOP)
    weights = (hamming / hamming.sum(axis=1, keepdims=True)).astype(np.float32)
    means = weights[:, None] @ sliding_window_view(energies, (width, BANDS))[firsts - firsts[0], 0]
    return np.maximum(means[:, 0], 0)


def _instantaneous_energies(sound: Sound, first_point: int, count: int) -> NDArray[np.float32]:
    """Eq. 1 in its discrete form, y[n]² - y[n-1]·y[n+1], at every `STRIDE`th sample of each band.

    It is rearranged into a mean and differences, as the two products would cancel in float32 in the outer bands.
    """
    samples = sound.take(first_point * STRIDE - REACH, (count - 1) * STRIDE + 2 * REACH + 1)
    # Each filter is even or odd, so the samples after a point are folded onto those before it, for half the work.
    before = sliding_window_view(samples, REACH + 1)[::STRIDE][:count]
    after = sliding_window_view(samples[::-1].copy(), REACH + 1)[::STRIDE][:count][::-1]
    even, odd = _filters()
    energies = np.empty((count, BANDS), np.float32)
    for first in range(0, count, _POINTS_AT_ONCE):
        part = slice(first, first + _POINTS_AT_ONCE)
        mean, curvature = (even @ (before[part] + after[part]).T).reshape(2, BANDS, -1)
        slope = odd @ (before[part] - after[part]).T
        energies[part] = (slope**2 - mean * curvature).T
    return energies


@cache
def _filters() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Half of each unit-gain Gabor filter. Even: its three-point mean and second difference. Odd: its first."""
    time_s = np.arange(-REACH - 1, REACH + 2) / SAMPLE_RATE_HZ
    carriers = np.cos(2 * np.pi * CENTRES_HZ[:, None] * time_s)
    gabor = np.exp(-2 * (np.pi * SIGMA_HZ * time_s) ** 2) * carriers
    gabor /= (gabor * carriers).sum(axis=1, keepdims=True)
    before, at, after = (gabor[:, shift : shift + REACH + 1] for shift in range(3))
    even = np.concatenate([(after + 2 * at + before) / 4, after - 2 * at + before])
    even[:, -1] /= 2  # Folding doubles the centre sample.
    return even.astype(np.float32), ((after - before) / 2).astype(np.float32)
