"""Words and audio summaries on one thread, against TIMIT's word boundaries and against planted sounds."""

from functools import cache

import numpy as np
from benchmarks.media_sets import data_folder, real_videos
from benchmarks.parts import run_parts
from benchmarks.transcription import STYLES, word_errors
from tests.planted_sounds import example_of, plant
from tests.sounds import cut_depths_s, track_of
from tests.speech import Recording, find_words, read_sound, timit_recordings
from threadpoolctl import threadpool_limits

from sizzle.media.sound import Sound
from sizzle.stretches import Stretches
from sizzle.summary.evaluation import evaluate, held_out_confidences
from sizzle.summary.fusion import Fusion, label_free_confidences
from sizzle.summary.settings import SummarySettings
from sizzle.summary.summarize import summarize
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import SAMPLE_RATE_HZ

RATES = (2, 5, 10)
BURST_S = 0.15
TRACKS = ("big_buck_bunny.mp4", "tears_of_steel_battle.webm", "wannaworktogether.mp4", "sintel_trailer.mp4")


@cache
def word_finder(speech_model: str = "tiny") -> WordFinder:
    settings = SpeechSettings(speech_model=speech_model)
    return WordFinder(prepare(settings), settings)


def words() -> None:
    for style, pauses in STYLES.items():
        recordings = timit_recordings(data_folder(), pauses=pauses)
        aligned = word_errors(lambda each: find_words(word_finder(), each.sound, each.cues), recordings)
        print(f"Subtitles, {style}: {aligned}", flush=True)
        for model in ("tiny", "base", "small"):
            heard = word_errors(lambda each, model=model: find_words(word_finder(model), each.sound), recordings)
            print(f"{model}, {style}: {heard}", flush=True)


def cuts() -> None:
    for style, pauses in STYLES.items():
        recordings = timit_recordings(data_folder(), pauses=pauses)
        tracks = [track_of(word_finder(), each.sound, each.cues) for each in recordings]
        for boundaries in ("phrases", "words", "off"):
            settings, depths_s = SummarySettings(summary_rates=RATES, summary_boundaries=boundaries), []
            for recording, track in zip(recordings, tracks, strict=True):
                truth = Stretches(*np.transpose([(word.start_s, word.end_s) for word in recording.words]))
                depths_s += cut_depths_s(summarize(*track, settings), truth).tolist()
            inside = np.greater(depths_s, 0.05)
            print(f"{boundaries}, {style}: {inside.sum()} of {len(inside)} cuts lie over 50 ms inside a word")


def with_bursts(recording: Recording, gain_db: float, rng: np.random.Generator) -> tuple[Sound, np.ndarray]:
    """A burst of noise, peaking `gain_db` above the speech, in each of the five longest pauses; and their starts."""
    time_s = np.arange(round(BURST_S * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    starts_s, ends_s = np.transpose([(word.start_s, word.end_s) for word in recording.words])
    bursts_s = ((starts_s[1:] + ends_s[:-1] - BURST_S) / 2)[np.argsort(starts_s[1:] - ends_s[:-1])[-5:]]
    samples = recording.sound.samples.copy()
    peak = np.abs(samples).max() * 10 ** (gain_db / 20)
    for burst_s in bursts_s:
        burst = rng.uniform(-peak, peak, len(time_s)) * np.exp(-3 * time_s / BURST_S)
        samples[round(burst_s * SAMPLE_RATE_HZ) :][: len(burst)] += burst
    return Sound(samples, SAMPLE_RATE_HZ), bursts_s


def bursts() -> None:
    for gain_db in (6, 0):
        rng, kept = np.random.default_rng(0), []
        for recording in timit_recordings(data_folder()):
            sound, bursts_s = with_bursts(recording, gain_db, rng)
            (summary,) = summarize(*track_of(word_finder(), sound, recording.cues), SummarySettings(summary_rates=[5]))
            kept += [any(s.start_s <= at_s <= s.end_s - BURST_S for s in summary.segments) for at_s in bursts_s]
        print(f"At {gain_db:+} dB, {sum(kept)} of {len(kept)} bursts are kept whole")


def classifier() -> None:
    rng, k = np.random.default_rng(0), SummarySettings().saliency_neighbours
    examples = [example_of(*plant(read_sound(real_videos() / name), rng)) for name in TRACKS]
    curves = {
        "Classifier, each video left out in turn": held_out_confidences(examples, [k])[k],
        "Label-free": [label_free_confidences(each.perceptual, None) for each in examples],
    }
    for name, confidences in curves.items():
        alone = [evaluate([e], [c], Fusion()).audio.auc for e, c in zip(examples, confidences, strict=True)]
        print(f"{name}: AUC {evaluate(examples, confidences, Fusion()).audio.auc:.3f}; by video {np.round(alone, 3)}")


def main(arguments: list[str]) -> None:
    with threadpool_limits(1):
        run_parts("sound", {"words": words, "cuts": cuts, "bursts": bursts, "classifier": classifier}, arguments)
