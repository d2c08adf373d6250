"""Roughness by Vassilakis's model: the beating of each pair of spectral peaks."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.timeline import FRAME_HOP_S, SAMPLE_RATE_HZ

DECIMATION = 4
RATE_HZ = SAMPLE_RATE_HZ / DECIMATION
WINDOW = 1323  # 120 ms. The roughest partials lie about 25 Hz apart, and 30 ms would show them as one peak.
FFT_SIZE = 2048
TOP_HZ = 5000.0
PEAKS = 24
MIN_AMPLITUDE = 1e-5  # About the threshold of hearing.
MIN_SHARE = 10 ** (-50 / 20)  # Of the strongest peak. The window's side lobes, at -58 dB, would pass for partials.
_SETTLING = 256  # Samples that the resampler gets to settle, at each end.
_FRAMES_AT_ONCE = 128


def pair_roughness(hz_1: NDArray, amplitude_1: NDArray, hz_2: NDArray, amplitude_2: NDArray) -> NDArray:
    """The roughness of two sinusoids, of which at least one has a positive amplitude."""
    intensity = (amplitude_1 * amplitude_2) ** 0.1
    fluctuation = (2 * np.minimum(amplitude_1, amplitude_2) / (amplitude_1 + amplitude_2)) ** 3.11
    distance = 0.24 / (0.0207 * np.minimum(hz_1, hz_2) + 18.96) * np.abs(hz_1 - hz_2)
    distance = np.minimum(distance, 8)  # Roughness is nil beyond this, and subnormal numbers are slow.
    return intensity * 0.5 * fluctuation * (np.exp(-3.5 * distance) - np.exp(-5.75 * distance))


def roughness(sound: Sound, frames: NDArray[np.int64]) -> NDArray[np.float32]:
    """(frames,): the sum over all pairs of each frame's strongest peaks. `frames` are consecutive."""
    # Every second frame is enough under so long a window, and those between are interpolated.
    even = np.arange(frames[0] - frames[0] % 2, frames[-1] + 2, 2)
    starts = np.round((even + 0.5) * FRAME_HOP_S * RATE_HZ).astype(int) - WINDOW // 2
    origin = starts[0] - _SETTLING
    samples = sound.take(origin * DECIMATION, (starts[-1] + WINDOW + _SETTLING - origin) * DECIMATION)
    stretches = sliding_window_view(soxr.resample(samples, DECIMATION, 1), WINDOW)
    one, other = np.triu_indices(PEAKS, 1)
    sums = []
    for first in range(0, len(even), _FRAMES_AT_ONCE):
        hz, amplitude = _peaks(stretches[starts[first : first + _FRAMES_AT_ONCE] - origin])
        heard = amplitude > np.maximum(MIN_AMPLITUDE, MIN_SHARE * amplitude.max(axis=0))
        pairs = pair_roughness(hz[one], amplitude[one], hz[other], amplitude[other])
        sums.append((pairs * (heard[one] & heard[other])).sum(axis=0))
    return np.interp(frames, even, np.concatenate(sums)).astype(np.float32)


def _peaks(stretches: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Frequencies and amplitudes, each (PEAKS, frames). Where peaks are too few, the rest are inaudible."""
    window = np.blackman(WINDOW)
    padded = np.zeros((len(stretches), FFT_SIZE), np.float32)
    np.multiply(stretches, (window * 2 * FFT_SIZE / window.sum()).astype(np.float32), out=padded[:, :WINDOW])
    spectra = np.abs(np.fft.rfft(padded, norm="forward")[:, : round(TOP_HZ / RATE_HZ * FFT_SIZE)])
    inner = spectra[:, 1:-1]
    heights = inner * ((inner > spectra[:, :-2]) & (inner >= spectra[:, 2:]))
    # Bins that are not peaks get distinct negative heights, because argpartition is slow among equal values.
    heights -= np.arange(inner.shape[1], dtype=np.float32) * (heights == 0)
    bins = np.argpartition(heights, -PEAKS)[:, -PEAKS:].T
    rows = np.arange(len(spectra))
    is_peak = heights[rows, bins] > 0
    # A parabola through three log magnitudes places each peak between the bins.
    below, at, above = (np.log(spectra[rows, bins + step] * is_peak + MIN_AMPLITUDE / 1000) for step in range(3))
    shift = (above - below) / np.maximum(2 * (2 * at - below - above), 1e-6)
    hz = ((bins + 1 + shift) * RATE_HZ / FFT_SIZE).astype(np.float32)
    return hz, np.exp(at + np.minimum((above - below) * shift / 4, 0.1))
