"""What a player does to a decoded frame before it scales it: the container's crop, and a usable colour matrix."""

import re
from dataclasses import dataclass
from typing import cast

import av
import av.filter
from av.container import InputContainer
from av.video.stream import VideoStream

from sizzle.media.container import stream_descriptions

# Matrices, as ITU-T H.273 numbers them.
UNSPECIFIED, _YCGCO, _BT2020 = 2, 8, 9
_SCALABLE = (1, UNSPECIFIED, 4, 5, 6, 7, _BT2020)
_WIDE_GAMUT = (10, 11, 14, 15)  # BT.2020 with constant luminance, SMPTE 2085, ICtCp and IPT.


@dataclass(frozen=True)
class _Margins:
    """As shares of the width and height, since a frame may be decoded at a smaller size."""

    left: float
    right: float
    top: float
    bottom: float

    @classmethod
    def of(cls, stream: VideoStream) -> "_Margins | None":
        """From an MP4's `clap` box or Matroska's PixelCrop."""
        text = stream_descriptions(cast(InputContainer, stream.container))[stream.index]
        if not (found := re.search(r"^ {6}Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", text, re.MULTILINE)):
            return None
        left, right, top, bottom = map(int, found.groups())
        if left + right >= stream.width or top + bottom >= stream.height:
            return None
        return cls(left / stream.width, right / stream.width, top / stream.height, bottom / stream.height)

    def box(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The width, height, left and top of what is kept."""
        kept = round(width * (1 - self.left - self.right)), round(height * (1 - self.top - self.bottom))
        return max(kept[0], 1), max(kept[1], 1), round(width * self.left), round(height * self.top)


class Correction:
    """For the frames of one stream. It marks each with the stream, as `opaque`, since a file may have several."""

    def __init__(self, stream: VideoStream) -> None:
        self.stream, self._margins = stream, _Margins.of(stream)
        self._graph: av.filter.Graph
        self._form: tuple = ()  # Of the frames that the graph takes.

    def size(self, width: int, height: int) -> tuple[int, int]:
        return self._margins.box(width, height)[:2] if self._margins else (width, height)

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        filters = []
        if self._margins:  # No pixel is copied.
            filters.append(("crop", "{}:{}:{}:{}:exact=1".format(*self._margins.box(frame.width, frame.height))))
        # The scaler refuses all but the usual matrices, and players take the nearest of those.
        # YCgCo is made for full colour resolution, and is converted there. Elsewhere the tag is a slip.
        if frame.colorspace == _YCGCO and "444p" in frame.format.name:
            filters.append(("colorspace", "space=bt709:primaries=bt709:trc=bt709:iprimaries=bt709:itrc=bt709"))
        elif frame.colorspace not in _SCALABLE and not frame.format.is_rgb:
            frame.colorspace = _BT2020 if frame.colorspace in _WIDE_GAMUT else UNSPECIFIED
        frame = self._filtered(frame, filters) if filters else frame
        frame.opaque = self.stream
        return frame

    def _filtered(self, frame: av.VideoFrame, filters: list[tuple[str, str]]) -> av.VideoFrame:
        if self._form != (form := (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)):
            self._form, self._graph = form, av.filter.Graph()
            source = "video_size={}x{}:pix_fmt={}:colorspace={}:range={}:time_base=1/1".format(*form)
            self._graph.threads = 1
            nodes = (self._graph.add(*each) for each in [("buffer", source), *filters, ("buffersink", "")])
            self._graph.link_nodes(*nodes).configure()
        self._graph.vpush(frame)
        return self._graph.vpull()
