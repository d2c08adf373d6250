"""Tiny copies of frames, and the ways in which two of them can differ."""

from dataclasses import dataclass
from functools import cache, cached_property

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Thumbnail = NDArray[np.float32]  # (3, HEIGHT, WIDTH): luma and two chromas, where the whole range is 1.
HEIGHT, WIDTH = 32, 48
BLOCK, REACH = 8, 8  # A block of one picture is looked for this far around its place in the other.
GRAIN = 0.006  # Detail that is fainter than this is noise.
BLANK_CONTRAST = 0.012
_BLUR = np.eye(16) + (np.eye(16, k=1) + np.eye(16, k=-1)) / 2


def thumbnail_of(frame: av.VideoFrame, reformatter: VideoReformatter) -> Thumbnail:
    """Each value is the mean of four pixels, so the cost does not grow with the frame."""
    small = reformatter.reformat(frame, 2 * WIDTH, 2 * HEIGHT, "yuv444p", interpolation=Interpolation.POINT, threads=1)
    return halved(small.to_ndarray().astype(np.float32) / 255)


def halved(pictures: NDArray) -> NDArray:
    rows = pictures[..., ::2, :] + pictures[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


@dataclass(frozen=True)
class Strip:
    """Thumbnails in order of time. Frames may be missing between them."""

    times_s: NDArray[np.float64]
    pictures: NDArray[np.float32]  # (frames, 3, HEIGHT, WIDTH)

    def __len__(self) -> int:
        return len(self.times_s)

    def with_frames(self, more: list[tuple[float, Thumbnail]]) -> "Strip":
        added_s, pictures = zip(*more, strict=True)
        times_s, order = np.unique(np.append(self.times_s, added_s), return_index=True)
        return Strip(times_s, np.concatenate([self.pictures, pictures])[order])

    def on_screen(self, times_s: NDArray[np.floating]) -> NDArray[np.intp]:
        return np.maximum(np.searchsorted(self.times_s, times_s + 1e-6) - 1, 0)

    @cached_property
    def coarse(self) -> NDArray[np.float32]:
        """(frames, values): halved again, which slight motion changes less."""
        return halved(self.pictures).reshape(len(self), -1)

    @cached_property
    def contrasts(self) -> NDArray[np.float32]:
        return self.coarse[:, : HEIGHT * WIDTH // 4].std(axis=1)

    def change(self, before: NDArray[np.intp] | slice, after: NDArray[np.intp] | slice) -> NDArray[np.float32]:
        """The mean difference of the pixels of each pair, with the three channels added."""
        return 3 * np.abs(self.coarse[before] - self.coarse[after]).mean(axis=-1)


def unmatched(one: Thumbnail, other: Thumbnail) -> float:
    """From 0 to 1: how much of the detail of each is nowhere near its place in the other.

    Motion and a change of light leave it low.
    """
    (missed, weight), (other_missed, other_weight) = _missed(one[0], other[0]), _missed(other[0], one[0])
    return float((missed + other_missed) / (weight + other_weight + GRAIN))


def _missed(luma: NDArray[np.float32], other: NDArray[np.float32]) -> tuple[float, float]:
    blocks = luma.reshape(-1, BLOCK, WIDTH // BLOCK, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK**2)
    blocks = blocks - blocks.mean(axis=1, keepdims=True)
    places = sliding_window_view(other - other.mean(), (BLOCK, BLOCK)).reshape(-1, BLOCK**2)
    place_variances = (
        np.einsum("ij,ij->i", places, places) / BLOCK**2 - (places @ np.full(BLOCK**2, BLOCK**-2.0, "f")) ** 2
    )
    variances = (blocks**2).mean(axis=1)
    noise = np.float32(GRAIN**2 / 4)
    correlations = (blocks @ places.T / BLOCK**2 + noise) / np.sqrt(np.maximum(place_variances, 0) + noise)
    best = (correlations * _within_reach()).max(axis=1) / np.sqrt(variances + noise)
    weights = np.minimum(np.sqrt(variances), 8 * GRAIN)  # So that one bright caption does not decide.
    return weights @ (1 - best.clip(0, 1)), weights.sum()


@cache
def _within_reach() -> NDArray[np.float32]:
    """(blocks, places)"""
    blocks = np.mgrid[:HEIGHT:BLOCK, :WIDTH:BLOCK].reshape(2, -1, 1)
    places = np.mgrid[: HEIGHT - BLOCK + 1, : WIDTH - BLOCK + 1].reshape(2, 1, -1)
    return (np.abs(blocks - places).max(axis=0) <= REACH).astype(np.float32)


def recoloured(one: Thumbnail, other: Thumbnail) -> float:
    """From 0 to 1: the Hellinger distance between their colours, wherever in the picture those are."""
    return float(np.sqrt(max(1 - np.sqrt(_colours(one) * _colours(other)).sum(), 0)))


def _colours(picture: Thumbnail) -> NDArray[np.float64]:
    """Counted in fine bins and blurred, so that a colour at a bin's edge does not jump."""
    values = (picture.reshape(3, -1) - 0.5) * [[1], [3], [3]] + 0.5  # Chroma uses only the middle of its range.
    luma, blue, red = (values.clip(0, 0.999) * 16).astype(np.intp)
    counts = np.bincount((luma * 16 + blue) * 16 + red, minlength=16**3).reshape(16, 16, 16)
    blurred = _BLUR @ (_BLUR @ counts.reshape(16, -1)).reshape(16, 16, 16) @ _BLUR
    return blurred / blurred.sum()
