"""Zwicker loudness of time-varying sound in a free field (ISO 532-1). The tables are the standard's.

A sample value of 1 is taken as 1 Pa, so a programme at -23 dBFS plays at 71 dB SPL.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.perceptual.third_octaves import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    STEP_S,
    STEPS_PER_FRAME,
    band_powers,
    low_pass,
)
from sizzle.timeline import FRAME_HOP_S, SAMPLE_RATE_HZ

REFERENCE_PA = 2e-5
_LEAD_FRAMES = 104  # Each block starts 1.56 s early, by when every filter has forgotten how it started.
_KEPT_FRAMES = 400

# fmt: off
# Equal-loudness corrections of the third octaves from 25 to 250 Hz. A row holds up to its corrected level.
_RANGE_TOPS_DB = np.array([45, 55, 65, 71, 80, 90, 100, 120])
_REDUCTIONS_DB = np.array([
    [32, 24, 16, 10, 5, 0, 7, 3, 0, 2, 0],
    [29, 22, 15, 10, 4, 0, 7, 2, 0, 2, 0],
    [27, 19, 14,  9, 4, 0, 6, 2, 0, 2, 0],
    [25, 17, 12,  9, 3, 0, 5, 2, 0, 2, 0],
    [23, 16, 11,  7, 3, 0, 4, 1, 0, 1, 0],
    [20, 14, 10,  6, 3, 0, 4, 1, 0, 1, 0],
    [18, 12,  9,  6, 2, 0, 3, 1, 0, 1, 0],
    [15, 10,  8,  4, 2, 0, 3, 1, 0, 1, 0],
])
# Of each critical band: its upper edge, the threshold in quiet, the ear's attenuation, and by how much a third octave
# overstates it.
_TOPS_BARK, _THRESHOLDS_DB, _EAR_DB, _WIDTH_DB = np.array([
    [0.9, 30, 0, -0.25],   [1.8, 18, 0, -0.6],    [2.8, 12, 0, -0.8],    [3.5, 8, 0, -0.8],
    [4.4, 7, 0, -0.5],     [5.4, 6, 0, 0],        [6.6, 5, 0, 0.5],      [7.9, 4, 0, 1.1],
    [9.2, 3, 0, 1.5],      [10.6, 3, 0, 1.7],     [12.3, 3, -0.5, 1.8],  [13.8, 3, -1.6, 1.8],
    [15.2, 3, -3.2, 1.7],  [16.7, 3, -5.4, 1.6],  [18.1, 3, -5.6, 1.4],  [19.3, 3, -4, 1.2],
    [20.6, 3, -1.5, 0.8],  [21.8, 3, 2, 0.5],     [22.7, 3, 5, 0],       [23.6, 3, 12, -0.5],
], np.float32).T
# Masking of higher bands. A row starts at a specific loudness (sone/Bark), and gives the steepness (sone/Bark²) from
# there to the next row, in the second to eighth critical band and in all above.
_SLOPES = np.array([
    [0,     0.06, 0.05, 0.03, 0.02, 0.02, 0.02, 0.02, 0.02],
    [0.035, 0.09, 0.08, 0.07, 0.06, 0.06, 0.06, 0.06, 0.05],
    [0.1,   0.12, 0.11, 0.1,  0.08, 0.08, 0.08, 0.08, 0.08],
    [0.15,  0.16, 0.15, 0.14, 0.12, 0.11, 0.11, 0.11, 0.11],
    [0.22,  0.27, 0.21, 0.2,  0.18, 0.17, 0.17, 0.17, 0.17],
    [0.3,   0.4,  0.33, 0.26, 0.24, 0.24, 0.22, 0.22, 0.22],
    [0.42,  0.59, 0.53, 0.51, 0.5,  0.42, 0.42, 0.42, 0.42],
    [0.82,  0.72, 0.67, 0.64, 0.63, 0.62, 0.62, 0.62, 0.62],
    [1.36,  1.5,  1.2,  0.94, 0.86, 0.82, 0.82, 0.82, 0.82],
    [2.13,  1.95, 1.45, 1.3,  1.15, 1.1,  1.1,  1.1,  1.1],
    [3.1,   2.4,  1.7,  1.5,  1.35, 1.3,  1.3,  1.3,  1.3],
    [4.4,   2.9,  2.3,  2.1,  1.9,  1.8,  1.7,  1.7,  1.7],
    [6.1,   3.7,  3,    2.8,  2.35, 2.2,  2.2,  2.2,  2.2],
    [9,     4.5,  3.8,  3.6,  3.2,  2.9,  2.7,  2.7,  2.7],
    [11.5,  6.2,  5.4,  4.6,  4,    3.5,  3.2,  3.2,  3.2],
    [15.1,  7.8,  6.7,  5.6,  4.9,  4.4,  3.9,  3.9,  3.9],
    [18,    9,    7.5,  6,    5.1,  4.5,  4.5,  4.5,  4.5],
    [21.5,  13,   8.2,  6.3,  5.5,  5.5,  5.5,  5.5,  5.5],
])
# fmt: on
_SHORT_S, _LONG_S, _CHARGE_S = 0.005, 0.015, 0.075  # Time constants of the decay.


def loudness_sone(sound: Sound, frames: NDArray[np.int64]) -> NDArray[np.float32]:
    """(frames,): the mean loudness during each frame. `frames` are consecutive."""
    spare = frames[0] % 2  # Only even frames start on a whole sample.
    starts = np.arange(frames[0] - spare, frames[-1] + 1, _KEPT_FRAMES) - _LEAD_FRAMES
    blocks = np.stack([sound.take(round(start * FRAME_HOP_S * SAMPLE_RATE_HZ), BLOCK_SAMPLES) for start in starts])
    core = _decay(_core_loudness(band_powers(blocks)))
    # The blocks are joined without their lead-ins. The first one's is kept, to let the low-pass filters settle.
    lead, end = _LEAD_FRAMES * STEPS_PER_FRAME, (BLOCK_FRAMES - 8) * STEPS_PER_FRAME
    total = _total_loudness(np.hstack([core[:, 0, :lead], core[:, :, lead:end].reshape(len(core), -1)]))
    weighted = 0.47 * low_pass(total, 0.0035) + 0.53 * low_pass(total, 0.07)
    return weighted[lead:].reshape(-1, STEPS_PER_FRAME).mean(axis=1)[spare:][: len(frames)]


def _core_loudness(powers: NDArray[np.float32]) -> NDArray[np.float32]:
    """Specific loudness (20, blocks, steps) that each critical band's own sound gives it."""
    intensities = powers / REFERENCE_PA**2
    for low, reductions_db in zip(intensities, _REDUCTIONS_DB.T, strict=False):
        gains = np.full_like(low, 10 ** (-reductions_db[0] / 10))
        for row in np.flatnonzero(np.diff(reductions_db)):
            gains[low > 10 ** ((_RANGE_TOPS_DB[row] + reductions_db[row]) / 10)] = 10 ** (-reductions_db[row + 1] / 10)
        low *= gains
    lowest = [intensities[:6].sum(axis=0), intensities[6:9].sum(axis=0), intensities[9:11].sum(axis=0)]
    excitation = np.concatenate([lowest, intensities[11:]])
    excitation *= 10 ** (-(_EAR_DB + _WIDTH_DB + _THRESHOLDS_DB)[:, None, None] / 10)
    core = np.maximum(np.sqrt(np.sqrt(0.75 + 0.25 * excitation)) - 1, 0)
    core *= 0.0635 * 10 ** (0.025 * _THRESHOLDS_DB[:, None, None])
    core[0] *= np.minimum(0.4 + 0.32 * core[0] ** 0.2, 1)  # The threshold falls steeply within the lowest band.
    return core


def _decay(core: NDArray[np.float32]) -> NDArray[np.float32]:
    """Temporal masking: loudness rises at once, and falls the more slowly the longer the sound has lasted.

    The standard's model is a circuit. A diode holds the output at or above the input; the output drains to ground and
    into a second capacitor, whose charge is the memory of the sound. Once the two are level, they drain together.
    """
    transfer = (_LONG_S / _SHORT_S - 1) / _CHARGE_S
    coupled = np.array([[-1 / _SHORT_S - transfer, transfer], [1 / _CHARGE_S, -1 / _CHARGE_S]])
    rates, modes = np.linalg.eig(coupled)
    apart, _ = modes * np.exp(rates * STEP_S) @ np.linalg.inv(modes)
    together, charging = np.exp(-STEP_S / _LONG_S), 1 - np.exp(-STEP_S / _CHARGE_S)
    circuit = np.array([apart, [0, together], [0, 1 - charging]], np.float32)
    steps = np.ascontiguousarray(core.reshape(-1, core.shape[-1]).T)
    steps += np.float32(1e-20)  # Keeps the decay out of the slow subnormal numbers.
    # NumPy's cost per call dominates this loop, so it makes few calls and allocates nothing.
    state, fallen = np.zeros((2, steps.shape[1]), np.float32), np.empty((3, steps.shape[1]), np.float32)
    (last, memory), (fallen_apart, fallen_together, remembered) = state, fallen
    share = np.full_like(last, charging)
    for output in steps:
        circuit.dot(state, fallen)
        np.maximum(fallen_apart, fallen_together, out=last)
        np.maximum(last, output, out=last)
        np.multiply(last, share, out=memory)
        memory += remembered
        np.minimum(memory, last, out=memory)
        output[:] = last
    return np.ascontiguousarray(steps.T).reshape(core.shape)


def _total_loudness(core: NDArray[np.float32]) -> NDArray[np.float32]:
    """The area under the specific loudness of (20, steps), with the slopes by which each band masks those above."""
    widths_bark = np.diff(_TOPS_BARK, append=24)
    level = core[0].astype(np.float64)
    total = level * _TOPS_BARK[0]
    for band, (own, width_bark) in enumerate(zip([*core[1:], np.zeros_like(level)], widths_bark, strict=True)):
        levels, barks, areas = _slope(min(band, 7))
        masked = np.flatnonzero(level > own)
        start, floor = np.interp(level[masked], levels, barks), np.interp(own[masked], levels, barks)
        end = np.maximum(start - width_bark, floor)
        under_slope = np.interp(start, barks, areas) - np.interp(end, barks, areas)
        level = own.astype(np.float64)
        total += level * width_bark
        total[masked] += under_slope - level[masked] * (start - end)
        level[masked] = np.interp(end, barks, levels)
    return np.where(total > 1e-6, total, 0).astype(np.float32)


@cache
def _slope(column: int) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Specific loudnesses, how many Bark a slope takes from each down to zero, and the area under it on the way."""
    levels = np.union1d(_SLOPES[:, 0], np.geomspace(0.002, 200, 120))
    steepness = _SLOPES[np.searchsorted(_SLOPES[:, 0], levels[:-1], side="right") - 1, column + 1]
    runs_bark = np.diff(levels) / steepness
    areas = runs_bark * (levels[:-1] + levels[1:]) / 2
    return levels, np.append(0, runs_bark.cumsum()), np.append(0, areas.cumsum())
