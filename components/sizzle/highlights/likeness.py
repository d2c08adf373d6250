"""How much a clip looks, or sounds, like each of some training clips: a Gaussian kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.examples import Floats
from sizzle.highlights.sample import Sample, thinned

LEAST_VARIANCE = 1e-3  # As a share of the mean embedding's squared length. Less than this is noise.


class Likeness(NamedTuple):
    """It is exp(−distance²), between embeddings that are centred and scaled."""

    landmarks: NDArray[np.float32]  # (landmarks, features): those training clips, centred and scaled.
    mean: NDArray[np.float32]  # (features,)
    scale: NDArray[np.float32]  # (1,)

    @classmethod
    def of(cls, embeddings: Floats, sample: Sample, *, most: int, sharpness: float, seed: int) -> "Likeness":
        """Distances count in units of how much the sample's clips differ, so any encoder will do."""
        video = np.unique(sample.video, return_inverse=True)[1]
        weights = (
            sample.weight / np.bincount(video, sample.weight)[video] * embeddings.any(axis=1)
        )  # Videos count alike.
        chosen, kept = thinned(weights, most, np.random.default_rng(seed).uniform(0.01, 0.99))
        shares = kept / kept.sum() if len(chosen) else kept
        mean, of_videos = shares @ embeddings[chosen], np.bincount(video[chosen], shares)
        variance = shares @ np.square(embeddings[chosen] - mean).sum(axis=1)
        variance /= max(1 - of_videos @ of_videos, 0.5)  # A few videos lie near their own mean.
        variance = max(variance, LEAST_VARIANCE * mean @ mean) or 1
        scale = np.sqrt(np.full(1, sharpness / variance))
        bare = cls(np.empty(0, np.float32), mean.astype(np.float32), scale.astype(np.float32))
        return bare._replace(landmarks=bare._points(embeddings[chosen]))

    def __call__(self, embeddings: Floats) -> NDArray[np.float32]:
        """(clips, landmarks) from 0 to 1. A clip that lacks the modality is like none."""
        return self._between(self._points(embeddings)) * embeddings.any(axis=1, keepdims=True)

    def whitening(self) -> NDArray[np.float32]:
        """The map from likenesses to features whose dot products are the kernel (Nyström's method)."""
        values, vectors = np.linalg.eigh(self._between(self.landmarks).astype(np.float64))
        return (vectors / np.sqrt(values.clip(min=0) + 0.01)).astype(np.float32)

    def _between(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        exponents = points @ (2 * self.landmarks.T)
        exponents -= np.einsum("ij,ij->i", points, points)[:, None]
        exponents -= np.einsum("ij,ij->i", self.landmarks, self.landmarks)
        return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)

    def _points(self, embeddings: Floats) -> NDArray[np.float32]:
        return np.asarray(self.scale * (embeddings - self.mean), np.float32)
