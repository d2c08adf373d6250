"""Ridge regression on clips, with cross-validation over their videos."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from sizzle.highlights.examples import Floats

VIDEO_VARIANCE = 1.0  # Of a video's own level, over that of a label.
FOLDS, FEWEST_VIDEOS = 5, 3


class Regression:
    """Each video has a level of its own (a random intercept), so many clips of one say little about all the others.

    A feature's *freedom* is the size that its coefficient is expected to have: one over the root of its penalty.
    """

    def __init__(self, features: Floats, targets: Floats, weights: Floats, videos: NDArray[np.int64]) -> None:
        """`features` is (clips, features), and the rest (clips,), in order of `videos`."""
        _, self._firsts, video = np.unique(videos, return_index=True, return_inverse=True)
        rows, totals = np.column_stack([features, targets]), np.bincount(video, weights)
        means = np.add.reduceat(rows * weights[:, None], self._firsts) / totals[:, None]
        rows -= (means * (1 - (1 + VIDEO_VARIANCE * totals) ** -0.5)[:, None])[video]
        rows *= np.sqrt(weights)[:, None]
        self._rows, self._fold = rows, video % FOLDS
        self._grams = [part.T @ part for part in (rows[self._fold == fold] for fold in range(FOLDS))]
        self._whole = np.sum(self._grams, axis=0)

    def solve(self, freedoms: Floats) -> NDArray[np.float64]:
        """The coefficients."""
        return _solved(self._whole, freedoms)

    def best(self, choices: Sequence[Floats], margin: float = 1) -> int:
        """The first of these freedoms whose held-out error is within `margin` standard errors of the least."""
        if len(choices) == 1 or len(self._firsts) < FEWEST_VIDEOS:
            return 0
        errors = np.empty((len(self._rows), len(choices)))
        for fold, gram in enumerate(self._grams):
            held, rest = self._rows[self._fold == fold], self._whole - gram
            solved = np.column_stack([_solved(rest, freedoms) for freedoms in choices])
            errors[self._fold == fold] = np.square(held[:, :-1] @ solved - held[:, -1:])
        of_videos = np.add.reduceat(errors, self._firsts)
        losses = of_videos - of_videos[:, [of_videos.mean(axis=0).argmin()]]
        return int(np.argmax(losses.mean(axis=0) <= margin * losses.std(axis=0, ddof=1) / np.sqrt(len(losses))))


def _solved(gram: Floats, freedoms: Floats) -> NDArray[np.float64]:
    """`gram` is that of the features, with the targets as a last column."""
    system = gram[:-1, :-1] * freedoms * freedoms[:, None]
    system[np.diag_indices_from(system)] += 1
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    return freedoms * cho_solve(factor, freedoms * gram[:-1, -1], check_finite=False)
