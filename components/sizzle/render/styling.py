"""A moment's pictures as they are posted: reframed shot by shot, and with captions."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace

import av
from av.video.reformatter import Colorspace

from sizzle.errors import UsageError
from sizzle.render.audiogram import Audiogram
from sizzle.render.canvas import Canvas
from sizzle.render.captions.cues import Caption
from sizzle.render.captions.lettering import Lettering
from sizzle.render.footage import Footage, Size, fitted
from sizzle.render.framing.crops import find_crops
from sizzle.render.reel import FULL, Screen, Shape

ASPECTS = {"9:16": 9 / 16, "1:1": 1.0}
SHORT_SIDES = (720, 1080)  # Platforms refuse or blur less than the first, and keep no more than the second.
AUDIOGRAM_ASPECT = 16 / 9


@dataclass(frozen=True)
class Style:
    aspect: str | None = None  # A key of ASPECTS. None keeps the source's shape.
    captions: bool = False

    def __post_init__(self) -> None:
        if self.aspect is not None and self.aspect not in ASPECTS:
            raise UsageError(f"The aspect is {' or '.join(ASPECTS)}, not {self.aspect!r}.")

    def shape(self, footage: Footage, cuts_s: Sequence[tuple[float, float]]) -> Shape:
        """It always has a picture, since no platform takes sound alone."""
        own = Shape.of(footage, cuts_s, FULL)
        if own.size and not self.aspect:
            return replace(own, matrix=Colorspace.ITU709) if self.captions else own
        aspect = ASPECTS[self.aspect] if self.aspect else AUDIOGRAM_ASPECT
        short = SHORT_SIDES[min(own.size or [0]) > SHORT_SIDES[0]]
        size = round(short * max(aspect, 1)), round(short / min(aspect, 1))
        return replace(own, size=size, matrix=Colorspace.ITU709)


def styled_screen(
    footage: Footage, edges_s: Sequence[float], size: Size, captions: Sequence[Caption], *, reframes: bool
) -> Screen | None:
    """For the moment whose start, cuts and end are `edges_s`, in BT.709. None if it needs nothing done to it.

    What it needs to know of the footage is read now.
    """
    lettering, media = Lettering(captions, size), footage.media
    if not (captions or reframes) and media.has_video:
        return None
    audiogram = None if media.has_video else Audiogram(footage, edges_s[0], edges_s[-1])
    crops = find_crops(footage, edges_s, size[0] / size[1]) if reframes and media.has_video else None
    own = footage.sizes.largest([(edges_s[0], edges_s[-1])]) if crops else None

    def screen(time_s: float, size: Size) -> av.VideoFrame:
        if audiogram:
            canvas = audiogram.at(time_s, size)
        elif crops:
            assert own
            whole = footage.screen(time_s, fitted(own[0] / own[1], own))
            shot = bisect.bisect_right(edges_s, time_s, 1, len(crops)) - 1
            canvas = Canvas.of(whole).reframed(crops[shot], size)
        else:
            canvas = Canvas.of(footage.screen(time_s, size))
        lettering.burn(canvas, time_s)
        return canvas.frame()

    return screen
