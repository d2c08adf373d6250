"""Accuracy and speed of word alignment and transcription, on one core.

python -m benchmarks.words [alignment] [transcription] [videos] [--speech-model tiny]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.perceptual import data_folder
from benchmarks.words_speech import find_words, matched, read_sound, timit_recordings
from sizzle.media.sound import Sound
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare

VIDEOS = ("wannaworktogether.mp4", "big_buck_bunny.mp4", "tears_of_steel_battle.webm")


def on_timit(finder: WordFinder, data: Path, *, subtitles: bool, pauses: bool) -> None:
    recordings = timit_recordings(data, pauses=pauses)
    cue = recordings[0].cues[0]
    first = Sound(recordings[0].sound.between(0, cue.end_s), recordings[0].sound.sample_rate_hz)
    find_words(finder, first, [cue] if subtitles else None)  # Loads the models.
    started = time.process_time()
    found = [find_words(finder, each.sound, each.cues if subtitles else None) for each in recordings]
    speed = sum(each.sound.end_s for each in recordings) / (time.process_time() - started)
    matches = [matched(words, each.words) for words, each in zip(found, recordings, strict=True)]
    errors_s = np.concatenate([errors_s for _, errors_s in matches])
    edits = [edit for edits, _ in matches for edit in edits]
    count = sum(len(each.words) for each in recordings)
    print(
        f"{'alignment' if subtitles else 'transcription'}, {'with' if pauses else 'no'} pauses: {speed:.1f}x; "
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["alignment", "transcription", "videos"])
    parser.add_argument("--speech-model", default=SpeechSettings().speech_model)
    args = parser.parse_args()
    settings = SpeechSettings(speech_model=args.speech_model)
    finder, data = WordFinder(prepare(settings), settings), data_folder()
    if "alignment" in args.parts:
        on_timit(finder, data, subtitles=True, pauses=True)
        on_timit(finder, data, subtitles=True, pauses=False)
    if "transcription" in args.parts:
        on_timit(finder, data, subtitles=False, pauses=True)
    if "videos" in args.parts:
        on_videos(finder, data)


if __name__ == "__main__":
    main()
