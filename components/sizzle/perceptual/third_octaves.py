"""The front end of Zwicker loudness: power in 28 third-octave bands over time (ISO 532-1, section 6.3).

The standard's filters, Butterworth band-passes of order three, are applied to the spectrum of a block of sound, and
each band comes back to the time domain at a rate that suits its width.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sizzle.timeline import FRAME_HOP_S, SAMPLE_RATE_HZ

CENTRES_HZ = 1000 * 10 ** ((np.arange(28) - 16) / 10)
STEPS_PER_FRAME = 6
STEP_S = FRAME_HOP_S / STEPS_PER_FRAME
BLOCK_FRAMES = 512
BLOCK_STEPS = BLOCK_FRAMES * STEPS_PER_FRAME
BLOCK_SAMPLES = round(BLOCK_FRAMES * FRAME_HOP_S * SAMPLE_RATE_HZ)

_QUALITY = 1 / (10**0.05 - 10**-0.05)
_SKIRT = 2.5  # Above this multiple of its centre a filter is 57 dB down, and is cut off.


def band_powers(blocks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Mean squares (28, blocks, BLOCK_STEPS) of (blocks, BLOCK_SAMPLES). A block's end wraps round to its start."""
    spectra = np.fft.rfft(blocks, norm="forward")
    powers = np.empty((len(CENTRES_HZ), len(blocks), BLOCK_STEPS), np.float32)
    for band, centre_hz in enumerate(CENTRES_HZ):
        # Folding a spectrum onto fewer bins samples its signal less often. The envelope needs 2.6 bandwidths.
        points = next(n for n in (1, 2, 3, 4, 6, 8, 12, 16, 20) if n / STEP_S >= 0.6 * centre_hz)
        folded = np.zeros((len(blocks), points * BLOCK_STEPS), np.complex64)
        response = _response(centre_hz)
        for first in range(0, len(response), folded.shape[1]):
            part = response[first : first + folded.shape[1]]
            folded[:, : len(part)] += spectra[:, first : first + len(part)] * part
        squares = np.fft.ifft(folded, norm="ortho").view(np.float32) ** 2
        power = squares.reshape(-1, 2 * points) @ np.full(2 * points, 2 * BLOCK_STEPS, np.float32)
        powers[band] = low_pass(power, 2 / (3 * min(centre_hz, 1000)), order=3).reshape(len(blocks), -1)
    return powers


def low_pass(steps: NDArray[np.float32], time_constant_s: float, order: int = 1) -> NDArray[np.float32]:
    """A series of steps after `order` first-order low-pass filters."""
    return np.convolve(steps, _low_pass_kernel(time_constant_s, order))[: len(steps)]


@cache
def _low_pass_kernel(time_constant_s: float, order: int) -> NDArray[np.float32]:
    """The share of one step's input that reaches each later step, worked out on a finer grid."""
    fine = 16
    time = (np.arange(math.ceil(18 * time_constant_s / STEP_S) * fine) + 0.5) * STEP_S / fine / time_constant_s
    triangle = np.convolve(np.ones(fine), np.ones(fine))
    kernel = np.convolve(time ** (order - 1) * np.exp(-time), triangle)[fine - 1 :: fine]
    return (kernel / kernel.sum()).astype(np.float32)


@cache
def _response(centre_hz: float) -> NDArray[np.complex64]:
    """A band's complex gain at each bin of a block, faded out at the top so that the cut does not ring."""
    top_hz = min(max(_SKIRT * centre_hz, 1 / STEP_S), SAMPLE_RATE_HZ / 2)
    hz = np.arange(1e-3, top_hz, SAMPLE_RATE_HZ / BLOCK_SAMPLES).astype(np.float32)
    s = 1j * (_QUALITY * (hz / float(centre_hz) - float(centre_hz) / hz)).astype(np.complex64)
    fade = np.sin(np.pi / 2 * np.minimum((1 - hz / float(top_hz)) * 8, 1)) ** 2
    return (fade / ((s + 1) * (s * s + s + 1))).astype(np.complex64)
