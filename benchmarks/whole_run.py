"""`sizzle run` with transcription on 1080p talk, beside the usual loop plus faster-whisper on the same Whisper.

The sound is TIMIT's sample of read sentences, over and over, so both transcripts are judged against its words.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from benchmarks.measuring import SIZZLE, WHISPER, measure, prepare
from benchmarks.media_sets import EXCERPTS, ROOT, data_folder, excerpt, fresh_folder, made_once
from benchmarks.transcription import as_words
from tests.speech import Recording, matched, timit_recordings

from sizzle.text.networks import converted_whisper
from sizzle.text.settings import SpeechSettings


def talk(recording: Recording, laps: int) -> Path:
    """A folder with one file, which shows the four excerpts in turn and says the recording `laps` times."""
    scratch, sound = fresh_folder("talk"), recording.sound
    sound.samples.astype(np.float32).tofile(scratch / "sound")
    (scratch / "list").write_text("".join(f"file '{excerpt('1080p', n)}'\n" for n in range(len(EXCERPTS))))
    pictures = "-stream_loop", -1, "-f", "concat", "-safe", 0, "-i", scratch / "list"
    speech = "-stream_loop", laps - 1, "-f", "f32le", "-ar", sound.sample_rate_hz, "-i", scratch / "sound"
    options = f"-map 0:v -map 1:a -c:v copy -c:a aac -aac_coder fast -ar 48000 -ac 2 -t {laps * sound.end_s}"
    return made_once(ROOT / f"talk-{laps}/talk.mp4", *pictures, *speech, *options.split()).parent


def word_error_rate(words: pa.Table, recording: Recording, laps: int) -> float:
    lap_of_word = pc.floor(pc.divide(pc.add(words["start_s"], words["end_s"]), 2 * recording.sound.end_s))
    edits = [matched(words.filter(pc.equal(lap_of_word, lap)), recording.words)[0] for lap in range(laps)]
    return sum(map(len, edits)) / (laps * len(recording.words))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks whole_run", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="about how long the talk is (default: 60)")
    args = parser.parse_args(arguments)
    (recording,) = timit_recordings(data_folder(), 1)
    laps = max(round(60 * args.minutes / recording.sound.end_s), 1)
    folder, lake, out = talk(recording, laps), fresh_folder("whole-run"), fresh_folder("whole-run-loop")
    prepare(*WHISPER)
    whisper = converted_whisper(SpeechSettings().speech_model)
    print(f"{laps * recording.sound.end_s / 60:.1f} minutes of talk", flush=True)

    ours = measure(*SIZZLE, "run", folder, "--lake", lake, *WHISPER)
    words = pq.read_table(lake / "words").sort_by("word_index")
    print(f"sizzle: {ours}; {word_error_rate(words, recording, laps):.1%} of words wrong", flush=True)
    theirs = measure(sys.executable, "-m", "benchmarks.baselines", "loop", "whisper", folder, out, whisper)
    wrong = word_error_rate(as_words(json.loads((out / "talk.json").read_text())), recording, laps)
    print(f"loop: {theirs}; {wrong:.1%} of words wrong; {theirs.wall_s / ours.wall_s:.2f} of sizzle's time")
