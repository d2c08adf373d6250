"""A hardware decoder that gives the frames that the software decoder would, or hands the work back.

FFmpeg's cuvid decoders parse the stream in NVIDIA's driver. So they cannot skip frames, know nothing that only the
container says (rotation, colour tags, edit lists), and put timestamps in order by themselves.
"""

import heapq
from collections.abc import Callable
from typing import Protocol, cast

import av
import numpy as np
from av.video.stream import VideoStream

from sizzle.media.correction import Correction
from sizzle.media.picture import Viewer, colorspace_of

COMPARE_EVERY_S = 10.0  # A keyframe is decoded in software too, at most this often.
MAX_BACKLOG = 48  # Packets without their frame. Reordering and the driver's own delay come to about half of this.
TILES = 4  # Along each side of a picture.
MAX_DIFFERENCE = 5.0  # Of 255, as the mean over a tile. Scalers that average stay under it, and those that skip do not.


class HandBack(Exception):
    """The software decoder must take over. The message says why."""


class Codec(Protocol):
    """What is used of PyAV's `VideoCodecContext`."""

    @property
    def coded_width(self) -> int: ...

    @property
    def coded_height(self) -> int: ...

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]: ...


OpenCodec = Callable[[VideoStream, int, int], Codec]  # For frames of this width and height.


def open_cuvid(stream: VideoStream, width: int, height: int) -> Codec:
    """On the first GPU that this process sees. It scales the frames, since copying them back is what takes time."""
    codec = cast(av.VideoCodecContext, av.CodecContext.create(f"{stream.codec.canonical_name}_cuvid", "r"))
    codec.extradata = stream.codec_context.extradata
    codec.options = {"resize": f"{width}x{height}", "pkt_timebase": str(stream.time_base)}
    return codec


class HardwareDecoder:
    """It takes every packet from a keyframe on, and gives frames that are smaller by the factor `shrink`."""

    def __init__(self, stream: VideoStream, open_codec: OpenCodec, shrink: int) -> None:
        self._stream, self._viewer, self._stream_size = stream, Viewer(stream), (stream.width, stream.height)
        self._size = stream.width // shrink, stream.height // shrink
        self._codec, self._correction = open_codec(stream, *self._size), Correction(stream)
        self._due: list[int] = []  # A heap of the timestamps of the frames that are still to come.
        self._keyframes: dict[int, av.VideoFrame] = {}  # Those to compare, as the software decoder gives them.
        self._first: av.VideoFrame | None = None  # The first of them. Every frame gets its colour tags.
        self._first_pts = self._compared_pts = 0
        self._form: object = None

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """None drains it."""
        try:
            if packet is not None and not self._admit(packet):
                return []
            frames = [self._checked(frame) for frame in self._codec.decode(packet)]
        except av.FFmpegError as error:  # The caller would report this as damage to the file.
            raise HandBack(f"decoding failed ({error.strerror})") from error
        if len(self._due) > (0 if packet is None else MAX_BACKLOG):
            raise HandBack("frames are missing")
        return frames

    def matches(self, frame: av.VideoFrame, in_software: av.VideoFrame) -> bool:
        """Whether they look alike at half of the frame's size, which is near that at which an encoder sees them."""
        width, height = (max(side // 2 // TILES, 1) for side in self._size)
        ours, theirs = (self._viewer.scaled(each, TILES * width, TILES * height) for each in (frame, in_software))
        differences = np.abs(ours.astype(np.int16) - theirs).reshape(TILES, height, TILES, -1)
        return bool(differences.mean(axis=(1, 3)).max() <= MAX_DIFFERENCE)

    def _admit(self, packet: av.Packet) -> bool:
        pts = packet.pts
        if packet.stream is not self._stream:
            raise HandBack("another stream is joined on")
        if pts is None or packet.is_corrupt or packet.is_discard or packet.has_sidedata("new_extradata"):
            raise HandBack("a packet is untimed, damaged, hidden by an edit list or of another format")
        if self._first is None:
            self._first, self._first_pts = self._decode_in_software(packet, pts), pts
        elif pts < self._first_pts:  # It refers to frames before the keyframe at which decoding began.
            return False
        elif packet.is_keyframe and (pts - self._compared_pts) * (self._stream.time_base or 0) >= COMPARE_EVERY_S:
            self._decode_in_software(packet, pts)
        heapq.heappush(self._due, pts)
        return True

    def _decode_in_software(self, packet: av.Packet, pts: int) -> av.VideoFrame:
        software = self._stream.codec_context
        frames = [*software.decode(packet), *software.decode(None)] if packet.is_keyframe else []
        software.flush_buffers()
        if len(frames) != 1 or frames[0].is_corrupt:
            raise HandBack("decoding cannot start at a keyframe")
        if frames[0].interlaced_frame or frames[0].side_data.get("DISPLAYMATRIX") is not None:
            raise HandBack("the picture is interlaced or rotated")
        frame = self._correction(frames[0])
        # `Viewer` goes by the codec's pixel shape for frames that are not of the stream's size.
        same_shape = (software.sample_aspect_ratio or 1) == (self._stream.sample_aspect_ratio or 1)
        if (frame.width, frame.height) != self._stream_size or not same_shape:
            raise HandBack("the picture is cropped, or its size or shape is not the one in the header")
        self._keyframes[pts], self._compared_pts = frame, pts
        return frame

    def _checked(self, frame: av.VideoFrame) -> av.VideoFrame:
        if not self._first or not self._due or frame.pts != (pts := heapq.heappop(self._due)):
            raise HandBack("a frame has the wrong timestamp")
        form = self._codec.coded_width, self._codec.coded_height, frame.colorspace, frame.color_range, frame.color_trc
        self._form = self._form or form
        if form != self._form or (frame.width, frame.height) != self._size or frame.interlaced_frame:
            raise HandBack("the picture's size or colours change")
        frame.colorspace, frame.color_range = colorspace_of(self._first), self._first.color_range
        frame.color_trc, frame.color_primaries = self._first.color_trc, self._first.color_primaries
        if (in_software := self._keyframes.pop(pts, None)) and not self.matches(frame, in_software):
            raise HandBack("a keyframe differs from the software decoder's")
        return frame
