"""Audio summaries of real sound: where they cut, how long they are, what they say, and the cost of a day-long one.

python -m benchmarks.summaries
"""

import time
import tracemalloc
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from benchmarks.perceptual import data_folder, features_of
from benchmarks.words_speech import find_words, read_sound, timit_recordings
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sizzle.media.subtitles import read_cues
from sizzle.summary.settings import SummarySettings
from sizzle.summary.stretches import Stretches
from sizzle.summary.summarize import Summary, summarize
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import FRAME_HOP_S

RATES = (2, 5, 10)
NARRATED = "wannaworktogether.mp4"
DAY_S = 24 * 3600

Track = tuple[NDArray[np.float32], pa.Table, float]  # Features, words and duration.


def cut_depths_s(summaries: Sequence[Summary], words: Stretches) -> NDArray[np.float64]:
    """How far inside a word each cut lies; 0 or less where it lies in none."""
    cuts_s = np.array([[cut] for each in summaries for s in each.segments for cut in (s.start_s, s.end_s)])
    return np.minimum(cuts_s - words.starts_s, words.ends_s - cuts_s).max(axis=1, initial=0)


def length_error(summaries: Sequence[Summary], duration_s: float) -> float:
    return max(abs(sum(s.end_s - s.start_s for s in each.segments) * each.rate / duration_s - 1) for each in summaries)


def report_timit(finder: WordFinder, *, pauses: bool) -> None:
    recordings = timit_recordings(data_folder(), pauses=pauses)
    tracks = [(features_of(r.sound), find_words(finder, r.sound, r.cues), r.sound.end_s) for r in recordings]
    for boundaries in ("phrases", "words", "off"):
        depths_s, errors = [], []
        for recording, track in zip(recordings, tracks, strict=True):
            summaries = summarize(*track, SummarySettings(summary_rates=RATES, summary_boundaries=boundaries))
            truth = Stretches(*np.transpose([(word.start_s, word.end_s) for word in recording.words]))
            depths_s += cut_depths_s(summaries, truth).tolist()
            errors.append(length_error(summaries, recording.sound.end_s))
        inside = np.greater(depths_s, 0.05)
        print(
            f"TIMIT {'with' if pauses else 'without'} pauses, {boundaries}: {inside.sum()} of {len(inside)} cuts "
            f"({inside.mean():.1%}) over 50 ms inside a true word; length off by at most {max(errors):.1%}"
        )


def track_of(finder: WordFinder, name: str) -> Track:
    path = data_folder() / "videos" / name
    sound, subtitles = read_sound(path), path.with_suffix(".vtt")
    cues = read_cues(subtitles.read_bytes(), subtitles.name) if subtitles.exists() else None
    return features_of(sound), find_words(finder, sound, cues), sound.end_s


def report_video(name: str, track: Track) -> None:
    _, words, duration_s = track
    summaries = summarize(*track, SummarySettings(summary_rates=RATES))
    cut = np.count_nonzero(cut_depths_s(summaries, Stretches.of_words(words)))
    print(f"{name}: {cut} cuts in {len(words)} words; length off by at most {length_error(summaries, duration_s):.1%}")


def report_text(track: Track) -> None:
    for boundaries in ("phrases", "words"):
        (summary,) = summarize(*track, SummarySettings(summary_boundaries=boundaries))
        print(f"{boundaries}:", " | ".join(each.text or "(no words)" for each in summary.segments))


def report_day(track: Track) -> None:
    """The track over and over for 24 hours, each time at another loudness."""
    perceptual, words, _ = track
    period_s = len(perceptual) * FRAME_HOP_S
    gains = np.random.default_rng(0).uniform(0.5, 1.5, round(DAY_S / period_s)).astype(np.float32)
    day = (gains[:, None, None] * perceptual).reshape(-1, perceptual.shape[1])
    said = pa.concat_tables([words] * len(gains))
    for name in ("start_s", "end_s"):
        times_s = np.add.outer(np.arange(len(gains)) * period_s, words[name].to_numpy()).ravel()
        said = said.set_column(said.column_names.index(name), name, pa.array(times_s))
    began = time.process_time()
    summarize(day, said, len(gains) * period_s, SummarySettings())
    spent_s = time.process_time() - began
    tracemalloc.start()
    summarize(day, said, len(gains) * period_s, SummarySettings())
    print(
        f"24 hours, {len(said):,} words: {spent_s:.1f} s, and {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB "
        f"beside {day.nbytes / 1e6:.0f} MB of features"
    )


def main() -> None:
    finder = WordFinder(prepare(SpeechSettings()), SpeechSettings())
    for pauses in (True, False):
        report_timit(finder, pauses=pauses)
    names = (NARRATED, "big_buck_bunny.mp4", "tears_of_steel_battle.webm", "sintel_trailer.mp4", "friday.mp4")
    tracks = {name: track_of(finder, name) for name in names}
    for name, track in tracks.items():
        report_video(name, track)
    report_text(tracks[NARRATED])
    report_day(tracks[NARRATED])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
