"""Sizzle's transcription beside faster-whisper's usual call: CPU time and word errors on the same recordings."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import numpy as np
import pyarrow as pa
from benchmarks.baselines import transcript
from benchmarks.media_sets import data_folder
from benchmarks.parts import run_parts
from tests.speech import Recording, find_words, matched, timit_recordings
from threadpoolctl import threadpool_limits

from sizzle.media.sound import Sound
from sizzle.text.networks import converted_whisper
from sizzle.text.settings import SpeechSettings
from sizzle.text.word import bare, split_words, spread
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import SPEECH_RATE_HZ

STYLES = {"as recorded": True, "with no pauses": False}
# A fifth of the sample is two sentences, which faster-whisper copies from its own earlier text.
SETS = {style: {"pauses": pauses} for style, pauses in STYLES.items()} | {"without repeats": {"repeats": False}}


@cache
def _plain_model():
    from faster_whisper import WhisperModel

    return WhisperModel(str(converted_whisper("base")), device="cpu", compute_type="int8", cpu_threads=1)


def as_words(transcript: Iterable[Sequence]) -> pa.Table:
    """The baseline's transcript, cut into words as Sizzle's is."""
    pieces: list[list] = []
    for text, start_s, end_s in transcript:
        if pieces and not text.startswith(" "):  # It cuts at hyphens.
            pieces[-1][0], pieces[-1][2] = pieces[-1][0] + text, end_s
        else:
            pieces.append([text, start_s, end_s])
    words = [word for text, *edges_s in pieces for word in spread(split_words(text), *edges_s)]
    return pa.Table.from_pylist([{"word": bare(w.written), "start_s": w.start_s, "end_s": w.end_s} for w in words])


def word_errors(transcribe: Callable[[Recording], pa.Table], recordings: Sequence[Recording]) -> str:
    """One line of speed and accuracy. The models are loaded first, on the opening sentence."""
    first = recordings[0]
    opening = Sound(first.sound.between(0, first.cues[0].end_s), first.sound.sample_rate_hz)
    transcribe(Recording(opening, first.cues[:1], []))
    started_s = time.process_time()
    found = list(map(transcribe, recordings))
    cost_s = (time.process_time() - started_s) / sum(each.sound.end_s for each in recordings) * 60
    matches = [matched(table, each.words) for table, each in zip(found, recordings, strict=True)]
    errors_s = np.concatenate([errors_s for _, errors_s in matches])
    wrong = sum(len(edits) for edits, _ in matches) / sum(len(each.words) for each in recordings)
    return (
        f"{cost_s:.2f} CPU-s a minute ({60 / cost_s:.1f}× real time); {wrong:.1%} of words wrong; "
        f"median boundary error {1000 * np.median(errors_s):.1f} ms, {np.mean(errors_s <= 0.05):.1%} within 50 ms"
    )


def compare(**options: bool) -> None:
    finder = WordFinder(prepare(SpeechSettings()), SpeechSettings())
    ways = {
        "sizzle": lambda each: find_words(finder, each.sound),
        "plain": lambda each: as_words(transcript(_plain_model(), each.sound.resampled(SPEECH_RATE_HZ).samples)),
    }
    for name, way in ways.items():
        print(f"{name}: {word_errors(way, timit_recordings(data_folder(), **options))}", flush=True)


def main(arguments: list[str]) -> None:
    parts = {style.replace(" ", "-"): partial(compare, **options) for style, options in SETS.items()}
    with threadpool_limits(1):
        run_parts("transcription", parts, arguments)
