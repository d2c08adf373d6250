"""A ridge regression on the embeddings: the baseline of an imported set, which has no media for label-free cues."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from sizzle.highlights.examples import Example, Floats

PENALTY = 40.0  # In units of the Gram matrix's mean diagonal.


@dataclass(frozen=True)
class Ridge:
    """The square roots of the features, and the targets, are centred within each video."""

    weights: Floats

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "Ridge":
        rows, targets = [], []
        for example in examples:
            if example.targets is not None:
                kept = slice(None) if example.reviewed is None else example.reviewed
                root_weight = example.n_clips**-0.25  # A video counts by the square root of its length.
                rows.append(_centred(example.visual, example.audio)[kept] * root_weight)
                targets.append((example.targets[kept] - example.targets[kept].mean()) * root_weight)
        features = np.concatenate(rows)
        gram = features.T @ features
        gram[np.diag_indices_from(gram)] += PENALTY * gram.diagonal().mean() + 1e-6
        return cls(solve(gram, features.T @ np.concatenate(targets).astype(np.float32), assume_a="pos"))

    def score(self, visual: Floats | None, audio: Floats | None) -> NDArray[np.float64]:
        """Ranks one video's clips; it is not a probability."""
        return (_centred(visual, audio) @ self.weights).astype(np.float64)


def _centred(visual: Floats | None, audio: Floats | None) -> NDArray[np.float32]:
    features = np.hstack([part for part in (visual, audio) if part is not None], dtype=np.float32)
    features = np.sign(features) * np.sqrt(np.abs(features))
    return features - features.mean(axis=0)
