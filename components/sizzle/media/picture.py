"""A decoded frame as a player shows it: upright, with square pixels, in standard-range RGB."""

import math
from dataclasses import dataclass
from functools import cache

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from sizzle.media.bars import Bars
from sizzle.media.correction import UNSPECIFIED, Correction

Pixels = NDArray[np.uint8]
_PQ, _HLG = 16, 18  # Transfer characteristics, as ITU-T H.273 numbers them.
_BT601_TAGS = (5, 6)  # And matrices. These two are the same.
SD_LINES = 576
_WHITE_NITS = 203  # Diffuse white in HDR (ITU-R BT.2408).
_KNEE = 0.7
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


@dataclass(frozen=True)
class _Orientation:
    transposed: bool = False
    mirrored: bool = False
    flipped: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame | None) -> "_Orientation":
        if frame is None or (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # (x, y) goes to (ax + cy, bx + dy).
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, pixels: Pixels) -> Pixels:
        pixels = pixels.swapaxes(0, 1) if self.transposed else pixels
        return pixels[:: -1 if self.flipped else 1, :: -1 if self.mirrored else 1]


def displayed_size(stream: VideoStream, frame: av.VideoFrame | None) -> tuple[int, int]:
    """`frame` is as its decoder gave it."""
    width, height = Correction(stream).size(*((frame.width, frame.height) if frame else (stream.width, stream.height)))
    width, height = max(round(width * (stream.sample_aspect_ratio or 1)), 1), max(height, 1)
    return (height, width) if _Orientation.of(frame).transposed else (width, height)


class Viewer:
    """Shows the frames of `stream`, and of those that follow it. They may change size midway."""

    def __init__(self, stream: VideoStream) -> None:
        self._reformatter = VideoReformatter()
        self._follow(stream)

    def _follow(self, stream: VideoStream) -> None:
        self._stream = stream
        self._orientation: _Orientation | None = None
        self._first_size, self._first_pixel_aspect = (stream.width, stream.height), stream.sample_aspect_ratio

    def _orientation_of(self, frame: av.VideoFrame) -> _Orientation:
        """Only a stream's first frame may say."""
        if isinstance(stream := frame.opaque, VideoStream) and stream is not self._stream:
            self._follow(stream)
        self._orientation = self._orientation or _Orientation.of(frame)
        return self._orientation

    def aspect(self, frame: av.VideoFrame) -> float:
        """Width over height, as displayed."""
        orientation, decoder = self._orientation_of(frame), self._stream.codec_context
        is_as_at_first = self._first_size in ((frame.width, frame.height), (decoder.width, decoder.height))
        pixel_aspect = self._first_pixel_aspect if is_as_at_first else decoder.sample_aspect_ratio
        aspect = float(frame.width * (pixel_aspect or 1) / frame.height)
        return 1 / aspect if orientation.transposed else aspect

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """Width and height, as displayed."""
        aspect = self.aspect(frame)
        if self._orientation_of(frame).transposed:
            return frame.height, max(round(frame.height / aspect), 1)
        return max(round(frame.height * aspect), 1), frame.height

    def scaled(self, frame: av.VideoFrame, width: int, height: int, interpolation: str = "BILINEAR") -> Pixels:
        """(height, width, 3): the whole picture."""
        orientation = self._orientation_of(frame)
        if orientation.transposed:
            width, height = height, width
        is_hdr = frame.color_trc in (_PQ, _HLG)
        flags = Interpolation[interpolation] | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
        pixels = self._reformatter.reformat(
            frame, width, height, "rgb48le" if is_hdr else "rgb24", _assumed(frame), interpolation=flags, threads=1
        ).to_ndarray()
        return orientation.apply(_tone_mapped(pixels, frame.color_trc) if is_hdr else np.asarray(pixels, np.uint8))

    def is_plain(self, frame: av.VideoFrame) -> bool:
        """Whether it needs only scaling: it is upright, progressive and not HDR."""
        is_upright = self._orientation_of(frame) == _Orientation()
        return is_upright and frame.color_trc not in (_PQ, _HLG) and not frame.interlaced_frame

    def square(self, frame: av.VideoFrame, short_side: int, size: int, interpolation: str = "BILINEAR") -> Pixels:
        """(size, size, 3): the centre of the picture, after its short side is scaled to `short_side`."""
        aspect = min(max(self.aspect(frame), 1 / 16), 16)
        width, height = int(short_side * max(aspect, 1)), int(short_side * max(1 / aspect, 1))
        top, left = (height - size) // 2, (width - size) // 2
        return self.scaled(frame, width, height, interpolation)[top : top + size, left : left + size].copy()

    def inside(self, frame: av.VideoFrame, bars: Bars, size: int, interpolation: str = "BILINEAR") -> Pixels:
        """(size, size, 3): all of the picture that lies between the bars, squeezed to a square."""
        top, left = (math.ceil(size * share / (1 - 2 * share)) for share in (bars.height_share, bars.width_share))
        pixels = self.scaled(frame, size + 2 * left, size + 2 * top, interpolation)
        return pixels[top : top + size, left : left + size]


def _assumed(frame: av.VideoFrame | VideoCodecContext) -> Colorspace | None:
    """Where a file does not say, players take HD for BT.709 and the rest for BT.601."""
    if frame.colorspace != UNSPECIFIED:
        return None
    return Colorspace.ITU709 if min(frame.width, frame.height) > SD_LINES else Colorspace.ITU601


def colorspace_of(frame: av.VideoFrame) -> int:
    """The tag under which a smaller copy of `frame` shows the same colours. swscale numbers these two as tags do."""
    return _assumed(frame) or frame.colorspace


def is_bt601(picture: av.VideoFrame | VideoCodecContext) -> bool:
    return (_assumed(picture) or picture.colorspace) in _BT601_TAGS


def for_encoder(
    reformatter: VideoReformatter, frame: av.VideoFrame, width: int, height: int, matrix: Colorspace
) -> av.VideoFrame:
    """As H.264 encoders take it. It may be `frame` itself."""
    return reformatter.reformat(
        frame,
        width,
        height,
        "yuv420p",
        Colorspace.ITU601 if is_bt601(frame) else _assumed(frame),
        matrix,
        Interpolation.AREA if frame.width >= 2 * width else Interpolation.BICUBIC,  # As good there, and quicker.
        dst_color_range=ColorRange.MPEG,
        threads=1,
    )


@cache
def _light_of_codes(transfer: int) -> NDArray[np.float32]:
    """The light of each 16-bit code, where diffuse white is 1 (ITU-R BT.2100)."""
    code = np.linspace(0, 1, 1 << 16)
    if transfer == _PQ:
        power = code ** (32 / 2523)
        nits = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    else:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    return (nits / _WHITE_NITS).astype(np.float32)


def _tone_mapped(codes: NDArray, transfer: int) -> Pixels:
    """Light up to the knee is kept, and what is brighter is eased into the range that is left."""
    light = np.maximum(_light_of_codes(transfer)[codes] @ _BT2020_TO_BT709.T, 0)
    over = np.maximum(light - _KNEE, 0)
    light += over * (1 - _KNEE) / (over + 1 - _KNEE) - over
    return (255 * np.maximum(light, 0) ** (1 / 2.4) + 0.5).astype(np.uint8)
