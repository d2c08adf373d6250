"""Speech whose words are known, and the pipeline's walk over windows, for the benchmarks and tests of the words."""

import io
import json
import math
import subprocess
import tarfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import av
import numpy as np
import pyarrow as pa

from sizzle.media.sound import Sound
from sizzle.media.spoken import SPEECH
from sizzle.media.windows import Span, Window
from sizzle.text.cues import Cue
from sizzle.text.word import Word
from sizzle.text.words import WordFinder, join_windows
from sizzle.timeline import LEAD_S, MAX_WINDOW_S, SAMPLE_RATE_HZ, SPEECH_RATE_HZ, TAIL_S

LINES = json.loads((SPEECH / "lines.json").read_text())


@dataclass(frozen=True)
class Recording:
    sound: Sound
    cues: list[Cue]
    words: list[Word]


def read_sound(file: Path | io.BytesIO, sample_rate_hz: int = SAMPLE_RATE_HZ) -> Sound:
    resampler = av.AudioResampler("flt", "mono", sample_rate_hz)
    with av.open(file) as container:
        frames = [part for frame in [*container.decode(audio=0), None] for part in resampler.resample(frame)]
    return Sound(np.concatenate([frame.to_ndarray()[0] for frame in frames]), sample_rate_hz)


def planted(duration_s, **starts_s):
    """Silence with the demo's lines at those times, and a cue that fits each exactly."""
    samples, cues = np.zeros(round(duration_s * SAMPLE_RATE_HZ), np.float32), []
    for name, start_s in starts_s.items():
        line = read_sound(SPEECH / f"{name}.opus")
        samples[round(start_s * SAMPLE_RATE_HZ) :][: len(line.samples)] = line.samples
        cues.append(Cue(start_s, start_s + line.end_s, LINES[name]))
    return Sound(samples, SAMPLE_RATE_HZ), cues


def timit_recordings(data: Path, count: int = 3, *, pauses: bool = True, repeats: bool = True) -> list[Recording]:
    """The sample's sentences, shuffled and joined. A cue is a sentence's whole file, with its printed text.

    Without `pauses`, each sentence is trimmed to its words, so that the speech never stops. Without `repeats`, the
    two sentences that every speaker reads are left out.
    """
    sentences: dict[PurePosixPath, dict[str, bytes]] = defaultdict(dict)
    with tarfile.open(data / "speech/timit-sample.tar.xz") as archive:
        for member in archive:
            if (path := PurePosixPath(member.name)).suffix in (".wav", ".txt", ".wrd"):
                sentences[path.with_suffix("")][path.suffix] = archive.extractfile(member).read()
    files = [sentences[name] for name in sorted(sentences) if repeats or not name.name.startswith("sa")]
    order = np.random.default_rng(0).permutation(len(files))
    return [_joined([files[index] for index in part], pauses) for part in np.array_split(order, count)]


def _joined(sentences: Sequence[dict[str, bytes]], pauses: bool) -> Recording:
    parts, cues, words, position = [], [], [], 0
    for files in sentences:
        samples = read_sound(io.BytesIO(files[".wav"]), SPEECH_RATE_HZ).samples
        rows = [(int(a), int(b), word) for a, b, word in map(str.split, files[".wrd"].decode().splitlines())]
        first, last = (0, len(samples)) if pauses else (rows[0][0], rows[-1][1])
        parts.append(samples[first:last] * (0.5 / np.abs(samples).max()))
        words += [Word(word, *((position - first + n) / SPEECH_RATE_HZ for n in (a, b))) for a, b, word in rows]
        text = files[".txt"].decode().strip().split(maxsplit=2)[2]
        cues.append(Cue(position / SPEECH_RATE_HZ, (position + last - first) / SPEECH_RATE_HZ, text))
        position += last - first
    return Recording(Sound(np.concatenate(parts), SPEECH_RATE_HZ).resampled(SAMPLE_RATE_HZ), cues, words)


def find_windows(
    finder: WordFinder, sound: Sound, cues: list[Cue] | None = None, window_s: float = MAX_WINDOW_S
) -> list[pa.Table]:
    return [finder.find(each.sound, each.start_s, each.end_s, cues) for each in windows_of(sound, window_s=window_s)]


def find_words(
    finder: WordFinder, sound: Sound, cues: list[Cue] | None = None, window_s: float = MAX_WINDOW_S
) -> pa.Table:
    return join_windows(find_windows(finder, sound, cues, window_s), sound.end_s)


def matched(found: pa.Table, truth: Sequence[Word]) -> tuple[list[tuple[int | None, int | None]], np.ndarray]:
    """The edits from the true words to those found, as pairs of rows, and the boundary errors of the rest."""
    said, heard = [word.written for word in truth], [word.lower() for word in found["word"].to_pylist()]
    cost = np.add.outer(np.arange(len(said) + 1), np.arange(len(heard) + 1))
    for i, j in np.ndindex(len(said), len(heard)):
        cost[i + 1, j + 1] = min(cost[i, j] + (said[i] != heard[j]), cost[i, j + 1] + 1, cost[i + 1, j] + 1)
    edits, errors_s, i, j = [], [], len(said), len(heard)
    while i or j:
        if i and j and cost[i, j] == cost[i - 1, j - 1] + (said[i - 1] != heard[j - 1]):
            i, j = i - 1, j - 1
            if said[i] == heard[j]:
                errors_s += [getattr(truth[i], edge) - found[edge][j].as_py() for edge in ("start_s", "end_s")]
            else:
                edits.append((i, j))
        elif i and cost[i, j] == cost[i - 1, j] + 1:
            edits.append((i := i - 1, None))
        else:
            edits.append((None, j := j - 1))
    return edits, np.abs(errors_s)


def say(text: str, voice: str = "en-us", words_per_minute: int = 150) -> Sound:
    """Synthesised by `espeak-ng`, with no silence at either end."""
    command = ["espeak-ng", "-v", voice, "-s", str(words_per_minute), "-z", "--stdout", "--stdin"]
    wave = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    return Sound(np.trim_zeros(read_sound(io.BytesIO(wave)).samples), SAMPLE_RATE_HZ)


def windows_of(sound: Sound, span: Span = Span(), window_s: float = MAX_WINDOW_S) -> Iterator[Window]:  # noqa: B008
    """As the decoder gives them."""
    for index in range(math.ceil(sound.end_s / window_s))[span.first : span.stop]:
        start_s, end_s = index * window_s, min((index + 1) * window_s, sound.end_s)
        first = round((start_s - LEAD_S) * SAMPLE_RATE_HZ)
        heard = Sound(sound.between(start_s - LEAD_S, end_s + TAIL_S), SAMPLE_RATE_HZ, first)
        yield Window(index, np.array([start_s, end_s]), end_s == sound.end_s, None, heard, "")
