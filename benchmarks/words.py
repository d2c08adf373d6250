"""Accuracy and speed of word alignment and transcription, on one core.

python -m benchmarks.words [start] [alignment] [transcription] [videos] [--speech-model tiny]
"""

import argparse
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from benchmarks.perceptual import data_folder, window_of
from benchmarks.words_speech import Recording, find_words, matched, read_sound, timit_recordings

from sizzle.media.sound import Sound
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import MAX_WINDOW_S

VIDEOS = ("wannaworktogether.mp4", "big_buck_bunny.mp4", "tears_of_steel_battle.webm")


def mistimed(cues: list[Cue], by_s: float) -> list[Cue]:
    """Each change of cue is moved at random, as if it were timed by eye."""
    changes_s = np.array([cue.start_s for cue in cues[1:]])
    changes_s += np.random.default_rng(0).uniform(-by_s, by_s, len(changes_s))
    edges_s = [cues[0].start_s, *changes_s.tolist(), cues[-1].end_s]
    return [Cue(start_s, end_s, cue.text) for cue, (start_s, end_s) in zip(cues, pairwise(edges_s), strict=True)]


def on_timit(name: str, recordings: list[Recording], find: Callable[[Recording], pa.Table]) -> None:
    first = recordings[0]
    sound = Sound(first.sound.between(0, first.cues[0].end_s), first.sound.sample_rate_hz)
    find(Recording(sound, first.cues[:1], []))  # Loads the models.
    started = time.process_time()
    found = [find(each) for each in recordings]
    speed = sum(each.sound.end_s for each in recordings) / (time.process_time() - started)
    matches = [matched(words, each.words) for words, each in zip(found, recordings, strict=True)]
    errors_s = np.concatenate([errors_s for _, errors_s in matches])
    edits = [edit for edits, _ in matches for edit in edits]
    count = sum(len(each.words) for each in recordings)
    print(
        f"{name}: {speed:.1f}x; "
        f"median boundary error {1000 * np.median(errors_s):.1f} ms, {np.mean(errors_s <= 0.05):.1%} within 50 ms; "
        f"{count} words, {len(edits) / count:.1%} wrong: {sum(found is None for _, found in edits)} lost, "
        f"{sum(true is None for true, _ in edits)} added"
    )


def on_videos(finder: WordFinder, data: Path) -> None:
    for name in VIDEOS:
        sound = read_sound(data / "videos" / name)
        started = time.process_time()
        words = find_words(finder, sound)
        print(f"{name}: {len(words)} words, {sound.end_s / (time.process_time() - started):.1f}x")
        print("".join(words["written"].to_pylist()))


def on_starting(finder: WordFinder, data: Path) -> None:
    """What the first windows of a new worker cost, with the imports and the loading that they cause."""
    narrated, _, wordless = VIDEOS
    for label, name in [("first without speech", wordless), ("first with speech", narrated), ("again", narrated)]:
        window = window_of(read_sound(data / "videos" / name), 0.0)
        started = time.process_time()
        finder.find(window, 0.0, MAX_WINDOW_S, None)
        print(f"window, {label}: {time.process_time() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "alignment", "transcription", "videos"])
    parser.add_argument("--speech-model", default=SpeechSettings().speech_model)
    args = parser.parse_args()
    settings = SpeechSettings(speech_model=args.speech_model)
    finder, data = WordFinder(prepare(settings), settings), data_folder()
    if "start" in args.parts:
        on_starting(finder, data)
    for style, pauses in {"with pauses": True, "without pauses": False}.items():
        recordings = timit_recordings(data, pauses=pauses)
        if "alignment" in args.parts:
            on_timit(f"aligned, {style}", recordings, lambda r: find_words(finder, r.sound, r.cues))
            on_timit(f"mistimed, {style}", recordings, lambda r: find_words(finder, r.sound, mistimed(r.cues, 0.3)))
            on_timit(f"spread, {style}", recordings, lambda r: finder.find(None, 0, r.sound.end_s, r.cues))
        if "transcription" in args.parts:
            on_timit(f"transcribed, {style}", recordings, lambda r: find_words(finder, r.sound))
    if "videos" in args.parts:
        on_videos(finder, data)


if __name__ == "__main__":
    main()
