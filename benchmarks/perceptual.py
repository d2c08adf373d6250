"""Speed of the 27 perceptual features, and how they agree with reference values, MoSQITo and a plain Teager filter.

python -m benchmarks.perceptual
"""

import os
import time
from pathlib import Path

import numpy as np
import soxr
from benchmarks.words_speech import read_sound
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sizzle.media.sound import Sound
from sizzle.perceptual.features import LOUDNESS, ROUGHNESS, TEAGER, perceptual_features
from sizzle.summary.audio_knn import TEAGER_FLOOR
from sizzle.timeline import FRAME_HOP_S, LEAD_S, MAX_WINDOW_S, SAMPLE_RATE_HZ, TAIL_S, frames_before

EXCERPTS = {"wannaworktogether.mp4": 20, "tears_of_steel_battle.webm": 30, "big_buck_bunny.mp4": 200}
EXCERPT_S = 3
ISO_TONES = [(250, 80, 14.655), (1000, 60, 4.019), (4000, 40, 1.549)]  # Hz, dB SPL and sone.
ISO_PINK_NOISE_SONE = 10.498  # At 60 dB SPL.
SEMITONES = [(1.0, 0.090379), (0.5, 0.023896)]  # The amplitude of 466.16 Hz beside 440 Hz, and the roughness.
TIME_S = np.arange(round(1.5 * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ


def data_folder() -> Path:
    if not (folder := os.environ.get("SIZZLE_TEST_DATA")):
        raise SystemExit("Set SIZZLE_TEST_DATA to the folder of test data.")
    return Path(folder)


def window_of(sound: Sound, start_s: float) -> Sound:
    """What an extractor gets for the window at `start_s`."""
    samples = sound.between(start_s - LEAD_S, start_s + MAX_WINDOW_S + TAIL_S)
    return Sound(samples, SAMPLE_RATE_HZ, round((start_s - LEAD_S) * SAMPLE_RATE_HZ))


def features_of(sound: Sound) -> NDArray[np.float32]:
    return perceptual_features(sound, 0, frames_before(sound.end_s))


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


def report_references() -> None:
    centres_hz = (np.arange(25) + 0.5) * 882
    energies = [steady(tone(hz))[band] for band, hz in enumerate(centres_hz)]
    error = np.abs(energies / np.sin(2 * np.pi * centres_hz / SAMPLE_RATE_HZ) ** 2 - 1).max()
    print(f"Teager energy of a tone at each band's centre: off by at most {error:.4%}")
    for amplitude, expected in SEMITONES:
        print(f"roughness {steady(tone(440) + tone(466.16, amplitude))[ROUGHNESS]:.6f}, reference {expected}")
    for hz, db_spl, sone in ISO_TONES:
        print(f"{hz} Hz at {db_spl} dB: {steady(at_level(tone(hz), db_spl))[LOUDNESS]:.3f} sone, reference {sone}")
    print(f"pink noise: {steady(at_level(pink_noise(), 60))[LOUDNESS]:.3f} sone, reference {ISO_PINK_NOISE_SONE}")


def main() -> None:
    report_references()
    for name, start_s in EXCERPTS.items():
        sound = read_sound(data_folder() / "videos" / name)
        starts_s = np.arange(0, sound.end_s - MAX_WINDOW_S, MAX_WINDOW_S)
        began = time.process_time()
        for window_s in starts_s:
            perceptual_features(window_of(sound, window_s), frames_before(window_s), frames_before(MAX_WINDOW_S))
        speed = len(starts_s) * MAX_WINDOW_S / (time.process_time() - began)
        excerpt = sound.between(start_s, start_s + EXCERPT_S)
        features = features_of(Sound(excerpt, SAMPLE_RATE_HZ))
        ours, theirs = features[:, LOUDNESS], mosqito_loudness(excerpt)
        literal = literal_teager(excerpt, range(2, len(features) - 2))
        # Below the floor that the classifier adds, as above a codec's cut-off, float32 holds only its own rounding.
        error_db = np.abs(10 * np.log10((features[2:-2, TEAGER] + TEAGER_FLOOR) / (literal + TEAGER_FLOOR)))
        print(
            f"{name}: {speed:.0f}x real time; loudness r = {np.corrcoef(ours, theirs)[0, 1]:.4f}, "
            f"median difference {np.median(np.abs(ours / theirs - 1)):.1%}; "
            f"Teager error: median {np.median(error_db):.3f} dB, 99th percentile {np.percentile(error_db, 99):.3f} dB"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
