"""Sizzle's transcription beside faster-whisper's usual call: CPU time and word errors on the same recordings."""

import time
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
from benchmarks.media_sets import data_folder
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
def _plain_model(threads: int):
    from faster_whisper import WhisperModel

    return WhisperModel(str(converted_whisper("base")), device="cpu", compute_type="int8", cpu_threads=threads)


def plain_words(audio: str | np.ndarray, threads: int = 1) -> pa.Table:
    """What faster-whisper's usual call gives for a file, or for samples at 16 kHz, cut into words as Sizzle's are."""
    segments, _ = _plain_model(threads).transcribe(audio, vad_filter=True, word_timestamps=True)
    pieces: list[list] = []
    for piece in (piece for segment in segments for piece in segment.words):
        if pieces and not piece.word.startswith(" "):  # It cuts at hyphens.
            pieces[-1][0], pieces[-1][2] = pieces[-1][0] + piece.word, piece.end
        else:
            pieces.append([piece.word, piece.start, piece.end])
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


def main(arguments: list[str]) -> None:
    finder = WordFinder(prepare(SpeechSettings()), SpeechSettings())
    ways = {
        "sizzle": lambda recording: find_words(finder, recording.sound),
        "faster-whisper": lambda recording: plain_words(recording.sound.resampled(SPEECH_RATE_HZ).samples),
    }
    with threadpool_limits(1):
        for style, options in SETS.items():
            recordings = timit_recordings(data_folder(), **options)
            for name in arguments or ways:
                print(f"{name}, {style}: {word_errors(ways[name], recordings)}", flush=True)
