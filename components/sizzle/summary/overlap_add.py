"""Step 6b of a summary: its segments as one stream of sound."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sizzle.summary.summarize import Segment

FADE_S = 0.02
LONGEST_READ_S = 30.0

Reader = Callable[[float, float], NDArray]


def overlap_add(segments: Sequence["Segment"], read: Reader, sample_rate_hz: int) -> Iterator[NDArray[np.float32]]:
    """Yield the summary in order. `read(start_s, end_s)` gives (samples,) or (samples, channels), and only moves on.

    Each cross-fade is centred on its join and borrows half of its length from beyond the two segments. So the result
    has exactly the samples of its segments, and each starts where the lengths of those before it add up to.
    """
    bounds = [(round(each.start_s * sample_rate_hz), round(each.end_s * sample_rate_hz)) for each in segments]
    half = min([round(FADE_S / 2 * sample_rate_hz), *((stop - first) // 4 for first, stop in bounds)])
    rise = np.sin(np.pi / 2 * (np.arange(2 * half, dtype=np.float32) + 0.5) / max(2 * half, 1)) ** 2
    fading: NDArray[np.float32] | float = 0.0
    for index, (first, stop) in enumerate(bounds):
        is_last = index == len(bounds) - 1
        first, stop = first - (half if index else 0), stop + (0 if is_last else half)
        reads = 1 + (stop - first) // round(LONGEST_READ_S * sample_rate_hz)
        edges = np.linspace(first, stop, reads + 1).round().astype(int).tolist()
        for start, end in pairwise(edges):
            piece = _read_exactly(read, start, end, sample_rate_hz)
            ramp = rise.reshape(-1, *[1] * (piece.ndim - 1))
            if start == first:
                piece[: len(ramp)] = piece[: len(ramp)] * ramp + fading
            if end == stop:
                body = len(piece) - len(ramp)
                piece[body:] *= ramp[::-1]
                if not is_last:
                    piece, fading = piece[:body], piece[body:]
            yield piece


def _read_exactly(read: Reader, first: int, stop: int, sample_rate_hz: int) -> NDArray[np.float32]:
    """A copy of samples `first` to `stop`, with silence where the sound track ends before its video."""
    held = read(first / sample_rate_hz, stop / sample_rate_hz)[: stop - first]
    piece = np.zeros((stop - first, *held.shape[1:]), np.float32)
    piece[: len(held)] = held
    return piece
