"""Made-up features of edited video and of talk, for the tests of moments and highlights."""

import numpy as np
import pyarrow as pa

from sizzle.lake.features import VideoFeatures, vectors
from sizzle.lake.schemas import TIMED_WORDS
from sizzle.media.shots.table import STORED_SHOTS
from sizzle.perceptual.features import LOUDNESS
from sizzle.timeline import frames_before


def words_table(timed):
    """From (written, start_s, end_s) of each word."""
    rows = [
        {"word": text.strip(".,?!"), "written": f"{text} ", "start_s": start_s, "end_s": end_s, "origin": "subtitles"}
        for text, start_s, end_s in timed
    ]
    return pa.Table.from_pylist(rows, TIMED_WORDS)


def spoken(sentences, start_s=0.5, word_s=0.4, pause_s=0.6):
    """The timed words of sentences that are said one after another."""
    timed = []
    for sentence in sentences:
        for word in sentence.split():
            timed.append((word, start_s, start_s := start_s + word_s))
        start_s += pause_s
    return timed


def features_of(duration_s, *, cuts_s=None, dissolve_s=0.0, moving_s=(), loud_s=(), timed=(), embeddings=None):
    """`moving_s` and `loud_s` are stretches. Each change of shot takes `dissolve_s`."""

    def curve(stretches_s, hop_s, count, low, high):
        times_s = (np.arange(count) + 0.5) * hop_s
        return np.where(sum(((times_s > a) & (times_s < b) for a, b in stretches_s), 0 * times_s), high, low)

    perceptual = np.zeros((frames_before(duration_s), 27), np.float32)
    perceptual[:, LOUDNESS] = curve(loud_s, 0.015, len(perceptual), 3, 40)
    shots = None
    if cuts_s is not None:
        cuts_s, motion = np.array(cuts_s, float), curve(moving_s, 0.25, int(duration_s * 4) + 1, 0.005, 0.1)
        columns = [[0, *cuts_s], [*cuts_s, duration_s], [0, *cuts_s + dissolve_s / 2]]
        columns += [[*cuts_s - dissolve_s / 2, duration_s], np.split(motion, np.ceil(cuts_s * 4).astype(int))]
        shots = pa.table(dict(zip(STORED_SHOTS.names, columns, strict=True)), STORED_SHOTS)
    visual = None if embeddings is None else pa.table({"embedding": vectors(embeddings)})
    return VideoFeatures(duration_s, 3.0, visual, None, perceptual, words_table(timed), shots)
