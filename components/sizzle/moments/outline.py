"""All that cutting needs to know of a video, small enough to keep in a search index."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sizzle.timeline import ACTIVITY_HOP_S

_SHAPES = (("<f8", 3), ("<f8", 2), ("u1", 2))  # The type and the columns of each array.


@dataclass(frozen=True)
class Outline:
    duration_s: float
    # (shots, 3): where each starts, and where it is clear of the dissolve before and the one after. They tile the
    # video. Where shots are not known, there is one.
    shots_s: NDArray[np.float64]
    sentences_s: NDArray[np.float64]  # (sentences, 2): starts and ends.
    activity: NDArray[np.uint8]  # (steps, 2): motion and loudness in each step of `ACTIVITY_HOP_S`.

    def to_bytes(self) -> bytes:
        arrays: list[NDArray] = [self.shots_s, self.sentences_s, self.activity]
        header = np.array([self.duration_s, *map(len, arrays)], "<f8").tobytes()
        return header + b"".join(each.astype(kind).tobytes() for each, (kind, _) in zip(arrays, _SHAPES, strict=True))

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        header = np.frombuffer(data, "<f8", 1 + len(_SHAPES))
        arrays, offset = [], header.nbytes
        for rows, (kind, columns) in zip(header[1:], _SHAPES, strict=True):
            arrays.append(np.frombuffer(data, kind, int(rows) * columns, offset).reshape(-1, columns))
            offset += arrays[-1].nbytes
        return cls(float(header[0]), *arrays)

    def steps(self, times_s: NDArray[np.float64]) -> NDArray[np.intp]:
        """The rows of `activity` that hold these times."""
        return np.clip((times_s / ACTIVITY_HOP_S).astype(np.intp), 0, len(self.activity) - 1)
