"""What a summary is made from, for a sound in memory, and where its cuts fall."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tests.speech import find_words

from sizzle.media.sound import Sound
from sizzle.perceptual.features import perceptual_features
from sizzle.stretches import Stretches
from sizzle.summary.summarize import Summary
from sizzle.text.cues import Cue
from sizzle.text.words import WordFinder
from sizzle.timeline import frames_before


def features_of(sound: Sound) -> NDArray[np.float32]:
    return perceptual_features(sound, 0, frames_before(sound.end_s))


def track_of(finder: WordFinder, sound: Sound, cues: list[Cue] | None) -> tuple[NDArray[np.float32], pa.Table, float]:
    """The features, words and duration that `summarize` takes."""
    return features_of(sound), find_words(finder, sound, cues), sound.end_s


def cut_depths_s(summaries: Sequence[Summary], words: Stretches) -> NDArray[np.float64]:
    """How far inside a word each cut lies; 0 or less where it lies in none."""
    cuts_s = np.array([[cut] for each in summaries for s in each.segments for cut in (s.start_s, s.end_s)])
    return np.minimum(cuts_s - words.starts_s, words.ends_s - cuts_s).max(axis=1, initial=0)
