"""Targets for videos that nobody labelled: what recurs in similar videos, and the label-free cues."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from sizzle.highlights.examples import Batch, Example, Widths
from sizzle.highlights.memory import CLIPS_AT_ONCE
from sizzle.highlights.projection import Projection
from sizzle.highlights.sample import Sample, key_of

SIMILAR_VIDEOS = 20
RECURRENCE_WEIGHT = 0.5
MIDDLE_WEIGHT = 0.5


def middle(n_clips: int) -> NDArray[np.float64]:
    """How far each clip lies from both ends of its video, from 0 to 1."""
    return np.sin(np.pi * (np.arange(n_clips) + 0.5) / n_clips).round(9)


class PseudoLabeller:
    """Compares a video with a sample of the training videos. It reads no targets, categories or reviewed marks."""

    def __init__(self, sample: Sample, widths: Widths) -> None:
        self._widths, self._video, self._keys = widths, sample.video, sample.keys
        self._projection = Projection(widths)
        self._projection.fit(sample)
        self._directions = normalize(self._projection.of_sample(sample))
        self._known: dict[int, NDArray[np.float32]] = {}

    def labelled(self, example: Example) -> Example:
        if (key := key_of(example)) not in self._known:
            self._known[key] = self.targets(example).astype(np.float32)
        return replace(example, targets=self._known[key], reviewed=None)

    def targets(self, example: Example) -> NDArray[np.float64]:
        """From 0 to 1. Without media there are no cues, so how strongly the encoder responds stands in for them."""
        if example.cue is not None:
            cue = example.cue.astype(np.float64).clip(0.01, 0.99)
            logits = np.log(cue / (1 - cue))
        else:
            features = next(part for part in (example.visual, example.audio) if part is not None)
            response = np.abs(features).mean(axis=1, dtype=np.float64)
            logits = _z_scores(response) + MIDDLE_WEIGHT * _z_scores(middle(example.n_clips)) - 1
        return 1 / (1 + np.exp(-logits - RECURRENCE_WEIGHT * _z_scores(self.recurrence(example))))

    def recurrence(self, example: Example) -> NDArray[np.float64]:
        """For each clip, the cosine of its best match in each other video, averaged over the videos that match best."""
        others = self._keys != key_of(example)
        if not others.any():
            return np.zeros(example.n_clips)
        batch = Batch.of([example], self._widths)
        visual = self._projection.visual(batch.visual[0], batch.has_visual)
        audio = self._projection.audio(batch.audio[0], batch.has_audio)
        similar = min(SIMILAR_VIDEOS, (int(others.sum()) + 3) // 4)
        means = []
        for clips in normalize(self._projection.joined(visual, audio)).split(CLIPS_AT_ONCE):
            cosines = clips @ self._directions.T
            best = torch.full((len(clips), len(others)), -1.0)
            best.scatter_reduce_(1, self._video.expand_as(cosines), cosines, "amax")
            means.append(best[:, others].topk(similar).values.mean(1))
        return torch.cat(means).double().numpy()


def _z_scores(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Standard scores. Values that differ only by rounding give about 0."""
    return (values - values.mean()) / max(values.std(), 1e-3 * np.abs(values).max(), 1e-12)
