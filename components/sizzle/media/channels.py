"""Mixing a track's channels down to one or two, so that none spoils the others and nothing clips."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
GLIMPSE_S, GLIMPSE_EVERY = 0.02, 4  # Channels are judged by every fourth stretch of about this length.
SPEECH_BAND_HZ = (200, 4000)
SILENT_POWER = 1e-8  # −80 dBFS.
# Kurtosis is 1 for a square wave such as timecode, 1.5 for a sine, 3 for noise, and more for speech and music.
SQUARE_KURTOSIS, SIGNAL_KURTOSIS = 1.3, 1.9
SIGNAL_POWER = 1e-5  # A quieter signal does no harm.
SIGNAL_S = 8.0  # A shorter one may be a beep or a note that belongs to the recording.
INVERTED_S = 0.3  # In any 3 s. Wide stereo music is in opposite phase only by chance, and for less.
_HALF_POWER = math.sqrt(0.5)
MAX_HEADROOM = 1 + 3 * _HALF_POWER  # What 7.1 needs. A recorder with more channels seldom uses them all.


def downmixed(samples: Samples, names: Sequence[str], rate_hz: int, *, stereo: bool) -> Samples:
    """(samples, 1 or 2) from (channels, samples)."""
    gains = _gains(names)
    energies = np.einsum("cs,cs->c", samples, samples)
    if len(names) > 1:
        glimpses = _glimpses(samples, rate_hz)
        if (signals := _spoiling_signals(glimpses, rate_hz)).any():
            gains[signals], energies[signals] = 0, 0
            if not gains.any(axis=0).all():  # One side is left with nothing.
                gains[:] = gains.max(axis=1, keepdims=True)
        elif len(names) == 2 and _has_inverted_voice(glimpses, rate_hz):
            gains[:] = 0
            gains[int(energies[1] > 2 * energies[0])] = 1  # Where they are alike, every stretch takes the same one.
    headroom = np.clip(gains.sum(axis=0).max(), 1, MAX_HEADROOM)  # For all channels to peak at once, as players leave.
    mixed = samples.T @ ((gains if stereo else gains.mean(axis=1, keepdims=True)) / headroom)
    # The channels may cancel, or all the sound lie in the LFE's place.
    if np.vdot(mixed, mixed) * headroom**2 < 0.01 * energies.max():
        return np.repeat(samples[energies.argmax()][:, None], mixed.shape[1], axis=1)
    return mixed


def is_signal(samples: Samples, rate_hz: int) -> bool:
    """Whether mono sound is timecode or a steady tone, and nothing else."""
    glimpses = _glimpses(samples[None], rate_hz)[0]
    audible = np.count_nonzero(glimpses.var(axis=1) > SIGNAL_POWER) if glimpses.size else 0
    return bool(audible and _steady_signal(glimpses)[0] >= 0.9 * audible)


def _gains(names: Sequence[str]) -> Samples:
    """(channels, 2): how much of each goes left and right."""
    if len(names) == 1:
        return np.ones((1, 2), np.float32)
    if len(names) == 2 and names[0] == names[1]:  # Two channels with no names are left and right.
        return np.eye(2, dtype=np.float32)
    gains = np.zeros((len(names), 2), np.float32)
    for row, name in zip(gains, names, strict=True):
        if not name.startswith("LFE"):
            side = name.removesuffix("C")[-1:]
            row[:] = np.array([side != "R", side != "L"]) * (1.0 if name in ("FL", "FR") else _HALF_POWER)
    return gains


def _glimpses(samples: Samples, rate_hz: int) -> Samples:
    """(channels, glimpses, samples)"""
    size = 2 ** max(round(math.log2(GLIMPSE_S * rate_hz)), 1)
    count = samples.shape[1] // (size * GLIMPSE_EVERY)
    spaced = samples[:, : count * size * GLIMPSE_EVERY].reshape(len(samples), count, size * GLIMPSE_EVERY)
    return np.ascontiguousarray(spaced[:, :, :size])


def _steady_signal(glimpses: Samples) -> tuple[int, float, float]:
    """How many of a channel's glimpses are a square or sine wave at one level, with its power and kurtosis."""
    squares = np.square(glimpses - glimpses.mean(axis=1, keepdims=True))
    powers = squares.mean(axis=1)
    kurtoses = np.einsum("gs,gs->g", squares, squares) / glimpses.shape[1] / np.maximum(powers, SIGNAL_POWER) ** 2
    if not (waves := (powers > SIGNAL_POWER) & (kurtoses < SIGNAL_KURTOSIS)).any():
        return 0, 0.0, 0.0
    power = float(np.median(powers[waves]))
    steady = waves & (powers > 0.75 * power) & (powers < power / 0.75)
    is_all = powers[steady].sum() > 0.8 * powers.sum()  # Otherwise it is a hum under the recording.
    return int(steady.sum()) * int(is_all), power, float(np.median(kurtoses[waves]))


def _spoiling_signals(glimpses: Samples, rate_hz: int) -> NDArray[np.bool_]:
    """Which channels carry timecode or a tone beside a channel that carries something else."""
    step_s = glimpses.shape[2] * GLIMPSE_EVERY / rate_hz
    needed = np.clip(0.8 * glimpses.shape[1], 0.7 / step_s, SIGNAL_S / step_s)
    counts, powers, kurtoses = np.array([_steady_signal(each) for each in glimpses]).T
    loudest = (powers * (counts >= needed)).argmax()
    others = (counts < needed / 3) | (powers < powers[loudest] / 100)  # A signal leaks faintly into its neighbours.
    signals = (counts >= needed) & ~others
    if not signals.any() or not others.any():
        return np.zeros(len(glimpses), bool)
    is_lone_tone = kurtoses[loudest] > SQUARE_KURTOSIS and glimpses[others].var() < SILENT_POWER
    return signals & (not is_lone_tone)


def _has_inverted_voice(glimpses: Samples, rate_hz: int) -> bool:
    """Whether left and right cancel most of the speech band at times, though music in phase may lie under it."""
    size = glimpses.shape[2]
    band = slice(*(round(edge_hz * size / rate_hz) for edge_hz in SPEECH_BAND_HZ))
    left, right = np.fft.rfft(glimpses * np.hanning(size).astype(np.float32))[:, :, band]
    sums, differences = np.abs(left + right) ** 2, np.abs(left - right) ** 2
    totals = (sums + differences).sum(axis=1)
    cancelled = np.where(differences > 30 * sums, differences, 0).sum(axis=1)  # By 15 dB or more.
    inverted = (cancelled > 0.35 * totals) & (totals > 100 * SILENT_POWER * size**2)
    step_s = size * GLIMPSE_EVERY / rate_hz
    nearby = np.convolve(np.append(inverted, 0), np.ones(round(3 / step_s)))
    return bool(nearby.max() * step_s >= INVERTED_S)
