"""An inverted-file index: frames are kept by k-means cell, and a query is compared with those of its nearest cells."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
KMEANS_ROUNDS, KMEANS_FRAMES_PER_CELL = 8, 32
_CANDIDATES_AT_ONCE = 1 << 24
_DISTANCES_AT_ONCE = 1 << 19  # They stay in the processor's cache.


@dataclass(frozen=True)
class FrameIndex:
    centres: Floats  # (cells, size)
    cell_ends: NDArray[np.int64]  # (cells,): where each cell's rows end in the two arrays below.
    vectors: NDArray[np.float16]  # (frames, size), cell by cell.
    frames: NDArray[np.int32]  # (frames,): the row that each vector had in what was indexed.

    @classmethod
    def of(cls, features: Floats) -> "FrameIndex":
        centres = _kmeans(features, max(1, min(len(features) // 200, round(2 * math.sqrt(len(features))))))
        cells = nearest_rows(features, centres, 1)[:, 0]
        order = np.argsort(cells, kind="stable").astype(np.int32)
        ends = np.bincount(cells, minlength=len(centres)).cumsum()
        return cls(centres, ends, features.astype(np.float16)[order], order)

    def nearest_labels(
        self, queries: Floats, labels: Flags, count: int, probes: int, allowed: Flags | None = None
    ) -> Flags:
        """(queries, count): the labels of the nearest `allowed` frames, nearest first. There must be that many.

        A query whose `probes` cells hold too few is searched again in more of them.
        """
        probes = min(probes, len(self.centres))
        step = max(_CANDIDATES_AT_ONCE // (probes * count), 1)
        parts = (queries[first : first + step] for first in range(0, len(queries), step))
        distances = np.concatenate([self._least_distances(part, labels, count, probes, allowed) for part in parts])
        found = (distances.view(np.uint32) & 1).astype(bool)
        if (short := np.isinf(distances[:, -1])).any() and probes < len(self.centres):
            found[short] = self.nearest_labels(queries[short], labels, count, 4 * probes, allowed)
        return found

    def _least_distances(
        self, queries: Floats, labels: Flags, count: int, probes: int, allowed: Flags | None
    ) -> Floats:
        """(queries, count), in order. A cell is visited once, for all the queries that probe it.

        The last bit of a distance is its frame's label: NumPy selects values several times faster than indices.
        """
        cells = nearest_rows(queries, self.centres, probes).ravel()
        candidates = np.full((len(cells), count), np.inf, np.float32)
        by_cell = np.argsort(cells)
        for visits in np.split(by_cell, np.flatnonzero(np.diff(cells[by_cell])) + 1):
            cell = cells[visits[0]]
            rows = slice(self.cell_ends[cell - 1] if cell else 0, self.cell_ends[cell])
            vectors, frames = self.vectors[rows], self.frames[rows]
            if allowed is not None:
                vectors, frames = vectors[allowed[frames]], frames[allowed[frames]]
            distances = _distances(queries[visits // probes], vectors.astype(np.float32))
            bits = distances.view(np.uint32)
            bits &= ~np.uint32(1)
            bits |= labels[frames].astype(np.uint32)
            if len(frames) > count:
                distances.partition(count - 1)
            candidates[visits, : len(frames)] = distances[:, :count]
        return np.sort(np.partition(candidates.reshape(len(queries), -1), count - 1)[:, :count])


def nearest_rows(queries: Floats, rows: Floats, count: int) -> Indices:
    """(queries, count), nearest first, by an exact search. It is all rows if there are no more."""
    step = max(_DISTANCES_AT_ONCE // len(rows), 1)
    parts = (queries[first : first + step] for first in range(0, len(queries), step))
    return np.concatenate([_least(_distances(part, rows), min(count, len(rows))) for part in parts])


def _distances(queries: Floats, rows: Floats) -> Floats:
    """(queries, rows): squared, and less the query's squared length, which changes no order."""
    distances = (-2 * queries) @ rows.T
    distances += np.einsum("ij,ij->i", rows, rows)
    return distances


def _least(values: Floats, count: int) -> Indices:
    """The columns of the `count` least values in each row, in order."""
    if count == 1:
        return values.argmin(axis=1, keepdims=True)
    least = values.argpartition(count - 1)[:, :count]
    return np.take_along_axis(least, np.take_along_axis(values, least, axis=1).argsort(), axis=1)


def _kmeans(features: Floats, cells: int) -> Floats:
    """Lloyd's algorithm, on a sample. A centre that gets no frame stays where it is."""
    sample = features[np.random.default_rng(0).permutation(len(features))[: KMEANS_FRAMES_PER_CELL * cells]]
    centres = sample[:cells].copy()
    for _ in range(KMEANS_ROUNDS):
        nearest, sums = nearest_rows(sample, centres, 1)[:, 0], np.zeros_like(centres)
        np.add.at(sums, nearest, sample)
        sizes = np.bincount(nearest, minlength=cells)[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres
