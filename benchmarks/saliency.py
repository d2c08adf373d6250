"""The saliency classifier on a synthetic task, and its speed against 3.5 hours of training frames.

Whistles and applause are planted in real sound tracks and labelled. Hiss, rumble and chords are planted just as loud
and as often, and are not labelled.

python -m benchmarks.saliency
"""

import time
from collections.abc import Callable, Sequence

import faiss
import numpy as np
import soxr
from benchmarks.perceptual import data_folder, features_of
from benchmarks.words_speech import read_sound
from numpy.random import Generator
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sizzle.media.sound import Sound
from sizzle.perceptual.features import LOUDNESS
from sizzle.summary.audio_knn import audio_features
from sizzle.summary.classifier import SaliencyClassifier
from sizzle.summary.evaluation import evaluate, held_out_confidences
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.summary.fusion import Fusion, label_free_confidences
from sizzle.summary.saliency import audible
from sizzle.summary.settings import SummarySettings
from sizzle.summary.stretches import Stretches
from sizzle.timeline import FRAME_HOP_S, SAMPLE_RATE_HZ, frames_before

TRAINING = ("big_buck_bunny.mp4", "tears_of_steel_battle.webm")
UNSEEN = ("wannaworktogether.mp4", "sintel_trailer.mp4")
TRAINING_S = 3.5 * 3600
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


def varied_copies(tracks: Sequence[Planted], rng: Generator) -> list[SaliencyExample]:
    """`TRAINING_S` of examples: the tracks over and over, each time at another speed and gain."""
    examples, missing = [], frames_before(TRAINING_S)
    while missing > 0:
        sound, events = tracks[len(examples) % len(tracks)]
        stretch, gain = 2 ** rng.uniform(-0.4, 0.4), 10 ** (rng.uniform(-9, 6) / 20)
        samples = soxr.resample(sound.samples, 1, stretch)[: round(missing * FRAME_HOP_S * SAMPLE_RATE_HZ)] * gain
        moved = Stretches(events.starts_s * stretch, events.ends_s * stretch)
        examples.append(example_of(Sound(samples, SAMPLE_RATE_HZ), moved))
        missing -= len(examples[-1].perceptual)
    return examples


def report_quality(examples: Sequence[SaliencyExample]) -> None:
    k = SummarySettings().saliency_neighbours
    curves = {
        "classifier, leave one video out": held_out_confidences(examples, [k])[k],
        "label-free": [label_free_confidences(each.perceptual, None) for each in examples],
    }
    for name, confidences in curves.items():
        alone = [evaluate([e], [c], Fusion()).audio.auc for e, c in zip(examples, confidences, strict=True)]
        print(f"{name}: AUC {evaluate(examples, confidences, Fusion()).audio.auc:.3f}; per video {np.round(alone, 3)}")


def report_speed(training: Sequence[SaliencyExample], unseen: Sequence[SaliencyExample]) -> None:
    began = time.process_time()
    classifier = SaliencyClassifier.fit(training, SummarySettings())
    print(f"fitted on {len(classifier.audio.salient):,} frames in {time.process_time() - began:.0f} s")
    began = time.process_time()
    ours = np.concatenate([classifier.confidences(each.perceptual, None).audio for each in unseen])
    speed = len(ours) * FRAME_HOP_S / (time.process_time() - began)
    heard = np.concatenate([audible(each.perceptual) for each in unseen])
    queries = np.concatenate([audio_features(each.perceptual, np.arange(len(each.perceptual))) for each in unseen])
    stored = [audio_features(each.perceptual, np.flatnonzero(audible(each.perceptual))) for each in training]
    _, nearest = faiss.knn(queries[heard][::4], np.concatenate(stored), classifier.neighbours)
    r = np.corrcoef(ours[heard][::4], classifier.audio.salient[nearest].mean(axis=1))[0, 1]
    print(f"scored unseen tracks at {speed:.0f}x real time; r = {r:.4f} with exact search on every fourth frame")


def main() -> None:
    rng = np.random.default_rng(0)
    tracks = [plant(read_sound(data_folder() / "videos" / name), rng) for name in TRAINING + UNSEEN]
    examples = [example_of(*track) for track in tracks]
    report_quality(examples)
    report_speed(varied_copies(tracks[: len(TRAINING)], rng), examples[len(TRAINING) :])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
