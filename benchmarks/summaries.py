"""Audio summaries of real sound: where they cut, how long they are, what they say, and the cost of a day-long one.

python -m benchmarks.summaries
"""

import tempfile
import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from benchmarks.perceptual import data_folder, features_of
from benchmarks.words_speech import Recording, find_words, read_sound, timit_recordings
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sizzle.media.render import write_mp3
from sizzle.media.sound import Sound
from sizzle.summary.overlap_add import FADE_S, overlap_add
from sizzle.summary.settings import SummarySettings
from sizzle.summary.stretches import Stretches
from sizzle.summary.summarize import Summary, summarize
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitles import read_cues
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import FRAME_HOP_S, SAMPLE_RATE_HZ

RATES = (2, 5, 10)
NARRATED = "wannaworktogether.mp4"
BANG_S = 0.15
DAY_S = 24 * 3600

Track = tuple[NDArray[np.float32], pa.Table, float]  # Features, words and duration.


def cut_depths_s(summaries: Sequence[Summary], words: Stretches) -> NDArray[np.float64]:
    """How far inside a word each cut lies; 0 or less where it lies in none."""
    cuts_s = np.array([[cut] for each in summaries for s in each.segments for cut in (s.start_s, s.end_s)])
    return np.minimum(cuts_s - words.starts_s, words.ends_s - cuts_s).max(axis=1, initial=0)


def length_error(summaries: Sequence[Summary], duration_s: float) -> float:
    return max(abs(sum(s.end_s - s.start_s for s in each.segments) * each.rate / duration_s - 1) for each in summaries)


def report_cuts(finder: WordFinder, name: str, recordings: Sequence[Recording]) -> None:
    tracks = [track_of(finder, each.sound, each.cues) for each in recordings]
    for boundaries in ("phrases", "words", "off"):
        depths_s, errors = [], []
        for recording, track in zip(recordings, tracks, strict=True):
            summaries = summarize(*track, SummarySettings(summary_rates=RATES, summary_boundaries=boundaries))
            truth = Stretches(*np.transpose([(word.start_s, word.end_s) for word in recording.words]))
            depths_s += cut_depths_s(summaries, truth).tolist()
            errors.append(length_error(summaries, recording.sound.end_s))
        inside = np.greater(depths_s, 0.05)
        print(
            f"{name}, {boundaries}: {inside.sum()} of {len(inside)} cuts "
            f"({inside.mean():.1%}) over 50 ms inside a true word; length off by at most {max(errors):.1%}"
        )


def report_bangs(finder: WordFinder, recordings: Sequence[Recording], gain_db: float) -> None:
    """A burst of noise, peaking `gain_db` above the speech, in each of a recording's five longest pauses."""
    rng, time_s = np.random.default_rng(0), np.arange(round(BANG_S * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    kept: dict[float, list[bool]] = {rate: [] for rate in RATES}
    for recording in recordings:
        starts_s, ends_s = np.transpose([(word.start_s, word.end_s) for word in recording.words])
        bangs_s = ((starts_s[1:] + ends_s[:-1] - BANG_S) / 2)[np.argsort(starts_s[1:] - ends_s[:-1])[-5:]]
        sound = Sound(recording.sound.samples.copy(), SAMPLE_RATE_HZ)
        peak = np.abs(sound.samples).max() * 10 ** (gain_db / 20)
        for bang_s in bangs_s:
            bang = rng.uniform(-peak, peak, len(time_s)) * np.exp(-3 * time_s / BANG_S)
            sound.samples[round(bang_s * SAMPLE_RATE_HZ) :][: len(bang)] += bang
        for summary in summarize(*track_of(finder, sound, recording.cues), SummarySettings(summary_rates=RATES)):
            kept[summary.rate] += [any(s.start_s <= b <= s.end_s - BANG_S for s in summary.segments) for b in bangs_s]
    counts = (f"{sum(each)} of {len(each)} at rate {rate:g}" for rate, each in kept.items())
    print(f"bangs at {gain_db:+} dB kept whole:", ", ".join(counts))


def track_of(finder: WordFinder, sound: Sound, cues: list[Cue] | None) -> Track:
    return features_of(sound), find_words(finder, sound, cues), sound.end_s


def report_video(finder: WordFinder, path: Path) -> Track:
    sound, subtitles = read_sound(path), path.with_suffix(".vtt")
    track = track_of(finder, sound, read_cues(subtitles.read_bytes(), subtitles.name) if subtitles.exists() else None)
    summaries, words = summarize(*track, SummarySettings(summary_rates=RATES)), Stretches.of_words(track[1])
    print(
        f"{path.name}: {np.count_nonzero(cut_depths_s(summaries, words))} cuts in {len(words)} words; "
        f"length off by at most {length_error(summaries, sound.end_s):.1%}"
    )
    if len(summaries[1].segments) > 1:
        report_rendering(sound, summaries[1])
    return track


def report_rendering(sound: Sound, summary: Summary) -> None:
    """The decoded MP3 beside the segments' own samples laid end to end."""
    with tempfile.TemporaryDirectory() as folder:
        write_mp3(Path(folder, "summary.mp3"), overlap_add(summary.segments, sound.between, SAMPLE_RATE_HZ))
        heard = read_sound(Path(folder, "summary.mp3")).samples
    pieces = [sound.between(each.start_s, each.end_s) for each in summary.segments]
    joins, butted = np.cumsum([len(piece) for piece in pieces[:-1]]), np.concatenate(pieces)
    r = min(np.corrcoef(ours, own)[0, 1] for ours, own in zip(np.split(heard, joins), pieces, strict=True))
    print(
        f"  rendered: {len(heard) - len(butted)} samples too many, lowest r of a segment {r:.3f}; "
        f"{count_clicks(heard, joins)} of {len(joins)} joins click, and {count_clicks(butted, joins)} without fades"
    )


def count_clicks(samples: NDArray[np.float32], joins: NDArray[np.int64]) -> int:
    """Joins where the waveform bends twice as sharply as anywhere in the 20 ms on either side of the cross-fade."""
    bends, half = np.abs(np.diff(samples, 2)), round(FADE_S / 2 * SAMPLE_RATE_HZ)
    around = bends[joins[:, None] + np.arange(-3 * half, 3 * half)].reshape(-1, 3, 2 * half).max(axis=2)
    return int((around[:, 1] > 2 * around[:, ::2].max(axis=1)).sum())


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
    recordings = timit_recordings(data_folder())
    report_cuts(finder, "TIMIT", recordings)
    report_cuts(finder, "TIMIT without pauses", timit_recordings(data_folder(), pauses=False))
    for gain_db in (6, 0):
        report_bangs(finder, recordings, gain_db)
    names = (NARRATED, "big_buck_bunny.mp4", "tears_of_steel_battle.webm", "sintel_trailer.mp4", "friday.mp4")
    tracks = {name: report_video(finder, data_folder() / "videos" / name) for name in names}
    report_text(tracks[NARRATED])
    report_day(tracks[NARRATED])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
