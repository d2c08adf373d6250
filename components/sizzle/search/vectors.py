"""Vectors in one byte a number, and their dot products with a query."""

from dataclasses import dataclass

import numkong
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def unit(vectors: NDArray) -> Floats:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)).astype(np.float32)


@dataclass(frozen=True)
class ByteVectors:
    codes: NDArray[np.int8]  # (vectors, size)
    steps: Floats  # (vectors,): what one unit of each one's code is worth.

    @classmethod
    def of(cls, vectors: NDArray) -> "ByteVectors":
        """An embedding's few large numbers would make the steps coarse, so a Hartley transform first spreads them.

        It is a rotation, and leaves dot products as they are.
        """
        spectrum = np.fft.fft(vectors.astype(np.float32), norm="ortho")
        rotated = spectrum.real - spectrum.imag
        steps = np.maximum(np.abs(rotated).max(axis=1), 1e-12) / 127
        return cls(np.rint(rotated / steps[:, None]).astype(np.int8), steps.astype(np.float32))

    @classmethod
    def none(cls) -> "ByteVectors":
        return cls(np.empty((0, 0), np.int8), np.empty(0, np.float32))

    def dot(self, query: "ByteVectors") -> Floats:
        """(vectors,): with the one vector of `query`."""
        products = np.asarray(numkong.cdist(self.codes, query.codes, metric="dot", out_dtype="float32"))
        return products[:, 0] * self.steps * query.steps[0]
