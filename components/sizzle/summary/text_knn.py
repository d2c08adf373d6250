"""The nearest-neighbour classifier of speech, on the paper's 4 text features.

All frames of a word have the same features, and so do its repetitions. Each distinct word is therefore stored once,
with how often it was said and how often it was salient, and k counts spoken words.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.stretches import Stretches, numbers
from sizzle.summary.examples import SaliencyExample
from sizzle.summary.frame_index import nearest_rows

COLUMNS = ("pos_weight", "valence", "arousal", "dominance")


def text_features(words: pa.Table) -> NDArray[np.float32]:
    """(words, 4), with NaN where a word is not English. The four spread about equally, so none is scaled."""
    return np.column_stack([numbers(words, column) for column in COLUMNS]).astype(np.float32)


def labelled_words(example: SaliencyExample) -> NDArray[np.float32]:
    """(words, 5) for the reviewed English words: their features, and the share of their frames that is salient."""
    if example.words is None:
        return np.empty((0, len(COLUMNS) + 1), np.float32)
    spoken, features = Stretches.of_words(example.words), text_features(example.words)
    reviewed = spoken.means(example.semantic.reviewed)
    salient = spoken.means(example.semantic.salient & example.semantic.reviewed)
    usable = (reviewed >= 0.5) & np.isfinite(features).all(axis=1)
    return np.column_stack([features[usable], salient[usable] / reviewed[usable]]).astype(np.float32)


@dataclass(frozen=True)
class TextKnn:
    features: NDArray[np.float32]
    times_said: NDArray[np.float64]
    times_salient: NDArray[np.float64]

    @classmethod
    def fit(cls, labelled: Sequence[NDArray[np.float32]]) -> "TextKnn":
        """From the `labelled_words` of each video."""
        rows = np.concatenate(labelled)
        features, distinct = np.unique(rows[:, :-1], axis=0, return_inverse=True)
        times_said, times_salient = np.bincount(distinct), np.bincount(distinct, rows[:, -1])
        return cls(features, times_said.astype(float), times_salient.astype(float))

    def confidences(self, words: pa.Table | None, n_frames: int, neighbours: Sequence[int]) -> NDArray[np.float32]:
        """(len(neighbours), n_frames), and 0 outside speech or if no speech was labelled.

        A word with no features gets the share of all training words that were salient.
        """
        if words is None or not len(self.features):
            return np.zeros((len(neighbours), n_frames), np.float32)
        features = text_features(words)
        rated = np.isfinite(features).all(axis=1)
        shares = np.full((len(neighbours), len(words)), self.times_salient.sum() / self.times_said.sum(), np.float32)
        if rated.any():
            queries, distinct = np.unique(features[rated], axis=0, return_inverse=True)
            nearest = nearest_rows(queries, self.features, max(neighbours))
            said, salient = self.times_said[nearest].cumsum(axis=1), self.times_salient[nearest].cumsum(axis=1)
            for row, count in zip(shares, neighbours, strict=True):
                # Every repetition of the kth word counts: they are all equally near.
                last = np.arange(len(queries)), (said[:, :-1] < count).sum(axis=1)
                row[rated] = (salient[last] / said[last])[distinct]
        spoken = Stretches.of_words(words)
        return np.stack([spoken.paint(row, n_frames) for row in shares])
