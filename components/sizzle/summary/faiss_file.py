"""Reading the index of a saliency model of format 1, which faiss wrote. Beside torch, faiss crashes on macOS."""

import io
import struct
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sizzle.summary.frame_index import FrameIndex

_HEADER = "iqqq?i"  # The width of vectors, their number, two unused numbers, whether it is trained, and the metric.


def read_faiss_index(path: Path, size: int) -> FrameIndex:
    """An `IndexIVFScalarQuantizer` in half precision, whose vectors are padded from `size`. Raises ValueError."""
    file = io.BytesIO(path.read_bytes())

    def array(dtype: DTypeLike, count: int) -> NDArray:
        if len(data := file.read(count * np.dtype(dtype).itemsize)) != count * np.dtype(dtype).itemsize:
            raise ValueError(f"{path.name} is cut short")
        return np.frombuffer(data, dtype)

    def fields(layout: str) -> tuple:
        return struct.unpack(f"<{layout}", array("u1", struct.calcsize(f"<{layout}")).tobytes())

    def counted(dtype: str) -> NDArray:
        return array(dtype, *fields("I4x"))

    kind, width, *_, cells, _ = fields(f"4s{_HEADER}QQ")
    if (kind, fields(f"4s{_HEADER}")[0]) != (b"IwSq", b"IxF2"):
        raise ValueError(f"{path.name} is not an index that Sizzle wrote")
    centres = counted("<f4").reshape(cells, width)
    fields("b"), counted("<i8")  # A map from frames to cells, which is empty.
    fields("iifQQ"), counted("<f4"), fields("Q?")  # How the vectors are coded.
    *_, listing = fields("4sQQ4s")
    sizes = listed = counted("<i8")
    if listing == b"sprs":  # Most cells are empty, so the others are listed as pairs of a cell and its size.
        sizes = np.bincount(listed[::2], listed[1::2], cells).astype(np.int64)
    vectors, frames = zip(*((array("<f2", count * width), array("<i8", count)) for count in sizes), strict=True)
    unpadded = np.concatenate(vectors).reshape(-1, width)[:, :size].copy()
    return FrameIndex(centres[:, :size].copy(), sizes.cumsum(), unpadded, np.concatenate(frames).astype(np.int32))
