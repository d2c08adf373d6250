"""Composing a frame in the encoder's own planes, which is several times quicker than by way of RGB."""

from typing import Self

import av
import numpy as np
from PIL import Image, ImageFilter

from sizzle.render.footage import Size, fitted
from sizzle.render.framing.crops import Crop

Colour = tuple[int, int, int]  # Y, U and V, in standard range.
BLACK, WHITE = (16, 128, 128), (235, 128, 128)
BACKDROP_SHRINK = 24  # It is blurred at this fraction of its size.
BACKDROP_LIGHT = 0.5
_SUBSAMPLING = (1, 2, 2)


class Canvas:
    """Sizes and places are even."""

    def __init__(self, planes: list[Image.Image]) -> None:
        self._planes = planes

    @classmethod
    def filled(cls, size: Size, colour: Colour) -> Self:
        return cls([Image.new("L", _divided(size, by), value) for by, value in zip(_SUBSAMPLING, colour, strict=True)])

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """`frame` is yuv420p, and is copied."""
        return cls([Image.frombytes("L", (p.width, p.height), bytes(p), "raw", "L", p.line_size) for p in frame.planes])

    def reframed(self, crop: Crop, size: Size) -> "Canvas":
        """`crop` as large as fits, in front of a dark, blurred copy of itself."""
        aspect = crop.width * self._planes[0].width / (crop.height * self._planes[0].height)
        inner = fitted(aspect, size)
        if min(inner[0] / size[0], inner[1] / size[1]) > 0.99:
            return self._scaled(crop, size)
        wide, tall = min(size[0] / size[1] / aspect, 1), min(aspect * size[1] / size[0], 1)
        middle = crop.part(Crop((1 - wide) / 2, (1 - tall) / 2, wide, tall))
        small = self._scaled(
            middle, (2 * (size[0] // BACKDROP_SHRINK // 2 + 1), 2 * (size[1] // BACKDROP_SHRINK // 2 + 1))
        )
        whole, corner = [], ((size[0] - inner[0]) // 4 * 2, (size[1] - inner[1]) // 4 * 2)
        for back, front, black, by in zip(
            small._planes, self._scaled(crop, inner)._planes, BLACK, _SUBSAMPLING, strict=True
        ):
            back = Image.blend(Image.new("L", back.size, black), back, BACKDROP_LIGHT)
            back = back.filter(ImageFilter.GaussianBlur(3 / by)).resize(_divided(size, by), Image.Resampling.BILINEAR)
            back.paste(front, _divided(corner, by))
            whole.append(back)
        return Canvas(whole)

    def _scaled(self, crop: Crop, size: Size) -> "Canvas":
        edges = np.clip([crop.left, crop.top, crop.left + crop.width, crop.top + crop.height], 0, 1)
        return Canvas(
            [
                plane.resize(_divided(size, by), Image.Resampling.BICUBIC, tuple(edges * (plane.size * 2)))
                for plane, by in zip(self._planes, _SUBSAMPLING, strict=True)
            ]
        )

    def paint(self, colour: Colour, mask: Image.Image, corner: tuple[int, int]) -> None:
        for plane, value, by in zip(self._planes, colour, _SUBSAMPLING, strict=True):
            plane.paste(value, _divided(corner, by), mask.reduce(by))

    def frame(self) -> av.VideoFrame:
        packed = np.concatenate([np.asarray(plane).ravel() for plane in self._planes])
        return av.VideoFrame.from_ndarray(packed.reshape(-1, self._planes[0].width), "yuv420p")


def _divided(pair: tuple[int, int], by: int) -> tuple[int, int]:
    return pair[0] // by, pair[1] // by
