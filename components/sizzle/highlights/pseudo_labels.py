"""Targets for videos that nobody labelled: what recurs in similar videos, and the label-free score."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sizzle.highlights.clips import Clips
from sizzle.highlights.correction import CLIPS_AT_ONCE, log_odds
from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.sample import draw_sample, key_of
from sizzle.highlights.workers import Workers

COMPARED_CLIPS = 2048
SIMILAR_VIDEOS = 20
RECURRENCE_WEIGHT = 0.5
MIDDLE_WEIGHT = 0.5


def middle(n_clips: int) -> NDArray[np.float64]:
    """How far each clip lies from both ends of its video, from 0 to 1."""
    return np.sin(np.pi * (np.arange(n_clips) + 0.5) / n_clips).round(9)


def stand_in_prior(example: Example) -> NDArray[np.float64]:
    """For a video with no media: how strongly the encoder responds, and the distance from the ends."""
    features = next(part for part in (example.visual, example.audio) if part is not None)
    response = np.abs(features).mean(axis=1, dtype=np.float64)
    return expit(_z_scores(response) + MIDDLE_WEIGHT * _z_scores(middle(example.n_clips)) - 1)


class PseudoLabeller:
    """Compares a video with a sample of the training videos, which come without their labels."""

    def __init__(self, examples: Iterable[Example], widths: Widths, workers: Workers) -> None:
        sample = draw_sample(examples, widths, workers, COMPARED_CLIPS)
        self._widths = widths
        self._keys, self._firsts = np.unique(sample.video, return_index=True)
        self._mean = np.hstack(sample.clips[:2]).mean(axis=0)
        self._compared = self._directions(sample.clips)
        self._known: dict[int, NDArray[np.float32]] = {}

    def labelled(self, example: Example) -> Example:
        if (key := key_of(example)) not in self._known:
            self._known[key] = self.targets(example).astype(np.float32)
        return replace(example, targets=self._known[key], reviewed=None)

    def targets(self, example: Example) -> NDArray[np.float64]:
        """From 0 to 1."""
        prior = stand_in_prior(example) if example.prior is None else example.prior
        return expit(log_odds(prior) + RECURRENCE_WEIGHT * _z_scores(self.recurrence(example)))

    def recurrence(self, example: Example) -> NDArray[np.float64]:
        """For each clip, the cosine of its best match in each other video, averaged over the videos that match best."""
        others = self._keys != key_of(example)
        if not others.any():
            return np.zeros(example.n_clips)
        similar = min(SIMILAR_VIDEOS, (int(others.sum()) + 3) // 4)
        directions, means = self._directions(Clips.of(example, self._widths)), []
        for first in range(0, len(directions), CLIPS_AT_ONCE):
            best = np.maximum.reduceat(directions[first : first + CLIPS_AT_ONCE] @ self._compared.T, self._firsts, 1)
            means.append(np.sort(best[:, others])[:, -similar:].mean(axis=1, dtype=np.float64))
        return np.concatenate(means)

    def _directions(self, clips: Clips) -> NDArray[np.float32]:
        centred = np.hstack([clips.visual, clips.audio]) - self._mean
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)


def _z_scores(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Standard scores. Values that differ only by rounding give about 0."""
    return (values - values.mean()) / max(values.std(), 1e-3 * np.abs(values).max(), 1e-12)
