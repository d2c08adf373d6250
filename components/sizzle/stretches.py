"""Stretches of time, such as words, phrases or the pieces of a summary, and the frames that they hold."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.timeline import FRAME_HOP_S


@dataclass(frozen=True)
class Stretches:
    """In order of time and not overlapping. A frame belongs to the stretch that holds its centre."""

    starts_s: NDArray[np.float64]
    ends_s: NDArray[np.float64]

    @classmethod
    def of_words(cls, words: pa.Table | None) -> "Stretches":
        if words is None:
            return cls(np.empty(0), np.empty(0))
        return cls(numbers(words, "start_s"), numbers(words, "end_s"))

    def __len__(self) -> int:
        return len(self.starts_s)

    @property
    def length_s(self) -> float:
        return float((self.ends_s - self.starts_s).sum())

    def frame_bounds(self, n_frames: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each stretch's first frame, and the one after its last."""
        firsts, stops = (
            np.ceil(np.array([self.starts_s, self.ends_s]) / FRAME_HOP_S - 0.5).clip(0, n_frames).astype(int)
        )
        return firsts, stops

    def paint(self, values: NDArray, n_frames: int) -> NDArray:
        """(n_frames,): each stretch's value on its frames, and zero between them."""
        edges = np.maximum.accumulate(np.column_stack(self.frame_bounds(n_frames)).ravel())
        with_gaps = np.zeros(2 * len(self) + 1, values.dtype)
        with_gaps[1::2] = values
        return np.repeat(with_gaps, np.diff(edges, prepend=0, append=n_frames))

    def mask(self, n_frames: int) -> NDArray[np.bool_]:
        return self.paint(np.ones(len(self), bool), n_frames)

    def means(self, curve: NDArray) -> NDArray[np.float64]:
        """Each stretch's mean of `curve`; 0 where it holds no frame."""
        firsts, stops = self.frame_bounds(len(curve))
        return np.array([curve[a:b].mean() if b > a else 0 for a, b in zip(firsts, stops, strict=True)], float)

    def widened(self, margin_s: float) -> "Stretches":
        """With a margin on each side, up to the middle of the gap to the next."""
        reach_s = np.minimum((self.starts_s[1:] - self.ends_s[:-1]) / 2, margin_s)
        starts_s = np.maximum(self.starts_s - np.append(margin_s, reach_s), 0)
        return Stretches(starts_s, self.ends_s + np.append(reach_s, margin_s))


def numbers(words: pa.Table, column: str) -> NDArray[np.float64]:
    """A column of `words`, with NaN for null. Arrow's own conversion would import pandas."""
    return np.array(words[column].to_pylist(), float)
