"""A synthetic task for the saliency classifier.

Whistles and applause are planted in real sound tracks and labelled. Hiss, rumble and chords are planted just as loud
and as often, and are not labelled.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tests.sounds import features_of

from sizzle.media.sound import Sound
from sizzle.perceptual.features import LOUDNESS
from sizzle.stretches import Stretches
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.timeline import SAMPLE_RATE_HZ

EVERY_S = 4.0

Planted = tuple[Sound, Stretches]


def _noise(time_s: NDArray, rng: Generator, low_hz: float, high_hz: float) -> NDArray:
    hz = np.fft.rfftfreq(len(time_s), 1 / SAMPLE_RATE_HZ) + 1
    gain = 1 / np.sqrt((1 + (low_hz / hz) ** 4) * (1 + (hz / high_hz) ** 4))
    return np.fft.irfft(np.fft.rfft(rng.normal(size=len(time_s))) * gain, len(time_s))


def whistle(time_s: NDArray, rng: Generator) -> NDArray:
    return np.sin(2 * np.pi * rng.uniform(1800, 3500) * time_s + 6 * np.sin(2 * np.pi * rng.uniform(15, 35) * time_s))


def applause(time_s: NDArray, rng: Generator) -> NDArray:
    claps = rng.random(len(time_s)) < rng.uniform(20, 60) / SAMPLE_RATE_HZ
    envelope = np.convolve(claps, np.exp(-np.arange(800) / 200))[: len(time_s)]
    return _noise(time_s, rng, rng.uniform(500, 1000), rng.uniform(2500, 5000)) * (envelope + 0.05)


def hiss(time_s: NDArray, rng: Generator) -> NDArray:
    return _noise(time_s, rng, rng.uniform(500, 2000), rng.uniform(3000, 10_000))


def rumble(time_s: NDArray, rng: Generator) -> NDArray:
    return _noise(time_s, rng, 50, rng.uniform(300, 800))


def chord(time_s: NDArray, rng: Generator) -> NDArray:
    partials_hz = rng.uniform(200, 700) * np.outer([1, 1.25, 1.5], [1, 2, 3]).ravel()
    return np.sin(2 * np.pi * partials_hz[:, None] * time_s).sum(axis=0)


def _event(kind: Callable[[NDArray, Generator], NDArray], sone: float, rng: Generator) -> NDArray[np.float32]:
    time_s = np.arange(round(rng.uniform(0.8, 2) * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    samples = kind(time_s, rng) * np.minimum(np.minimum(time_s, time_s[::-1]) / 0.02, 1)
    samples = (0.1 * samples / samples.std()).astype(np.float32)
    for _ in range(2):  # Loudness grows with about the 0.55th power of the amplitude.
        samples *= (sone / features_of(Sound(samples, SAMPLE_RATE_HZ))[:, LOUDNESS].mean()) ** (1 / 0.55)
    return samples


def plant(sound: Sound, rng: Generator) -> Planted:
    """`sound` with events of 0.75 to 1.5 times its median loudness, and where the labelled ones lie."""
    samples, labelled = sound.samples.copy(), []
    median_sone = np.median(features_of(sound)[:, LOUDNESS])
    for turn, slot_s in enumerate(np.arange(0, sound.end_s - EVERY_S, EVERY_S)):
        kinds = (whistle, applause) if turn % 2 else (hiss, rumble, chord)
        event = _event(kinds[rng.integers(len(kinds))], median_sone * rng.uniform(0.75, 1.5), rng)
        first = round((slot_s + rng.uniform(0, 1.5)) * SAMPLE_RATE_HZ)
        samples[first : first + len(event)] += event
        if turn % 2:
            labelled.append((first, first + len(event)))
    return Sound(samples, SAMPLE_RATE_HZ), Stretches(*np.transpose(labelled) / SAMPLE_RATE_HZ)


def example_of(sound: Sound, events: Stretches) -> SaliencyExample:
    perceptual = features_of(sound)
    layer = Layer(events.mask(len(perceptual)), np.ones(len(perceptual), bool))
    return SaliencyExample(perceptual, None, layer, layer)
