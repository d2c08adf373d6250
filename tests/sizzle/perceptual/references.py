"""Reference signals and values for the perceptual features, MoSQITo's loudness, and a plain Teager filter."""

import numpy as np
import soxr
from numpy.typing import NDArray
from tests.sounds import features_of

from sizzle.media.sound import Sound
from sizzle.timeline import FRAME_HOP_S, LEAD_S, MAX_WINDOW_S, SAMPLE_RATE_HZ, TAIL_S, frames_before

ISO_TONES = [(250, 80, 14.655), (1000, 60, 4.019), (4000, 40, 1.549)]  # Hz, dB SPL and sone.
ISO_PINK_NOISE_SONE = 10.498  # At 60 dB SPL.
SEMITONES = [(1.0, 0.090379), (0.5, 0.023896)]  # The amplitude of 466.16 Hz beside 440 Hz, and the roughness.
TIME_S = np.arange(round(1.5 * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ


def window_of(sound: Sound, start_s: float) -> Sound:
    """What an extractor gets for the window at `start_s`."""
    samples = sound.between(start_s - LEAD_S, start_s + MAX_WINDOW_S + TAIL_S)
    return Sound(samples, SAMPLE_RATE_HZ, round((start_s - LEAD_S) * SAMPLE_RATE_HZ))


def tone(hz: float, amplitude: float = 1.0) -> NDArray[np.float64]:
    return amplitude * np.cos(2 * np.pi * hz * TIME_S)


def pink_noise() -> NDArray[np.float64]:
    """The standard's signal is a recording. This one is pink at every frequency that its 10 s can hold."""
    hz = np.fft.rfftfreq(10 * SAMPLE_RATE_HZ, 1 / SAMPLE_RATE_HZ)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(hz)))
    return np.fft.irfft(phases * (hz > 0) / np.sqrt(hz + 1e-9))


def at_level(samples: NDArray[np.float64], db_spl: float) -> NDArray[np.float64]:
    return samples / samples.std() * 2e-5 * 10 ** (db_spl / 20)


def steady(samples: NDArray[np.float64]) -> NDArray[np.float32]:
    """(27,): the mean features of an unchanging sound, away from its ends."""
    return features_of(Sound(samples.astype(np.float32), SAMPLE_RATE_HZ))[50:-10].mean(axis=0)


def mosqito_loudness(samples: NDArray[np.float32]) -> NDArray[np.float64]:
    """MoSQITo's time-varying loudness of 44.1 kHz samples, at the centre of each frame."""
    from mosqito.sq_metrics import loudness_zwtv

    sone, *_ = loudness_zwtv(soxr.resample(samples.astype(float), SAMPLE_RATE_HZ, 48_000), 48_000)
    centres_s = (np.arange(frames_before(len(samples) / SAMPLE_RATE_HZ)) + 0.5) * FRAME_HOP_S
    return np.interp(centres_s, np.arange(len(sone)) * 0.002, sone)


def literal_teager(samples: NDArray[np.float32], frames: range) -> NDArray[np.float64]:
    """(frames, 25) the plain way: filter every sample in float64, apply the operator, average under the window."""
    time_s = np.arange(-300, 301) / SAMPLE_RATE_HZ
    energies = np.empty((len(frames), 25))
    for band in range(25):
        carrier = np.cos(2 * np.pi * (band + 0.5) * 882 * time_s)
        gabor = np.exp(-((np.pi * 441 * time_s) ** 2) / np.log(2)) * carrier
        y = np.convolve(samples, gabor / (gabor @ carrier), "same")
        energy = y**2 - np.roll(y, 1) * np.roll(y, -1)
        for row, frame in enumerate(frames):
            first = round((frame - 0.5) * 661.5)
            energies[row, band] = np.average(energy[first : first + 1323], weights=np.hamming(1323))
    return energies
