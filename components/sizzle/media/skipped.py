"""Going back for a few of the frames that a `FrameReader` did not decode."""

from contextlib import suppress
from typing import cast

import av
from av.video.stream import VideoStream

from sizzle.media.correction import Correction
from sizzle.media.demux import Demuxer, Timed

MAX_KEPT_BYTES = 1 << 26  # Since the last keyframe.
MARGIN_S = 1e-5


class SkippedFrames:
    """Keeps the latest packets, and decodes them again from their keyframe in a decoder of its own."""

    def __init__(self, demuxer: Demuxer) -> None:
        self._demuxer = demuxer
        self._correction = Correction(cast(VideoStream, demuxer.container.streams[demuxer.media.lead_stream]))
        self._packets: list[Timed] = []  # In the order of the file, from a keyframe.
        self._bytes = 0
        self._decoder: av.VideoCodecContext | None = None
        self._fed = 0  # How many of the packets the decoder has passed.
        self._asked_s = 0.0  # What it has decoded before this time is gone.
        self._frames: list[tuple[float, av.VideoFrame]] = []
        self.options: dict[str, str] = {}

    @property
    def is_full(self) -> bool:
        """Then no frame may be skipped until the next keyframe."""
        return self._bytes > MAX_KEPT_BYTES

    def keep(self, timed: Timed) -> None:
        self._bytes = timed.packet.size + (0 if timed.packet.is_keyframe else self._bytes)
        if not self.is_full:
            self._packets.append(timed)

    def forget_before(self, time_s: float) -> None:
        first = self._keyframe_for(time_s)
        del self._packets[:first]
        self._fed -= first
        if self._fed < 0:
            self._decoder, self._frames = None, []

    def _keyframe_for(self, time_s: float) -> int:
        packets = enumerate(self._packets)
        return max((index for index, each in packets if each.time_s <= time_s and each.packet.is_keyframe), default=0)

    def between(self, after_s: float, before_s: float) -> list[tuple[float, av.VideoFrame]]:
        """The frames between two times, in order."""
        after_s, before_s = after_s + MARGIN_S, before_s - MARGIN_S
        wanted = [each.time_s for each in self._packets if after_s < each.time_s < before_s]
        if not wanted:
            return []
        first = self._keyframe_for(min(wanted))
        goes_back, self._asked_s = after_s < self._asked_s, after_s
        if self._decoder is None or self._fed < first or goes_back:
            self._decoder, self._fed, self._frames = self._new_decoder(first), first, []
        self._frames = [each for each in self._frames if each[0] > after_s]
        while self._decoder and not (self._frames and self._frames[-1][0] >= max(wanted) - MARGIN_S):
            self._feed(self._decoder, after_s)
        return [each for each in self._frames if each[0] < before_s]

    def _feed(self, decoder: av.VideoCodecContext, after_s: float) -> None:
        timed = self._packets[self._fed] if self._fed < len(self._packets) else None
        stream = self._correction.stream
        packet = timed.packet if timed and timed.packet.stream is stream else None
        if timed and packet is not None:
            self._fed += 1
            decoder.skip_frame = "NONREF" if timed.time_s <= after_s else "DEFAULT"
        with suppress(av.FFmpegError):  # The first decoder reports damage.
            for frame in decoder.decode(packet):
                if frame.pts is not None and (time_s := self._demuxer.seconds(stream, frame.pts)) > after_s:
                    self._frames.append((time_s, self._correction(frame)))
        if packet is None:  # It is drained now.
            self._decoder = self._new_decoder(self._fed) if timed else None

    def _new_decoder(self, packet: int) -> av.VideoCodecContext:
        """For the stream of the packet at this place."""
        if (stream := self._packets[packet].packet.stream) is not self._correction.stream:
            self._correction = Correction(cast(VideoStream, stream))
        first = self._correction.stream.codec_context
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(first.codec.name, "r"))
        decoder.extradata, decoder.thread_count, decoder.options = first.extradata, 1, dict(self.options)
        decoder.width, decoder.height = first.width, first.height
        with suppress(ValueError):  # Not every codec has a tag of four letters.
            decoder.codec_tag = first.codec_tag
        if first.pix_fmt:
            decoder.pix_fmt = first.pix_fmt
        return decoder
