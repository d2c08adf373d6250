"""A software decoder with the habits of FFmpeg's cuvid decoders, for a machine without a GPU."""

import heapq
from collections import deque

import av
from av.video.reformatter import VideoReformatter

DELAY_FRAMES = 4


class StandIn:
    """It sees only the bitstream, gives scaled semi-planar frames late, and deals out timestamps in rising order."""

    interpolation = "AREA"

    def __init__(self, stream, width: int, height: int) -> None:
        self._codec = av.CodecContext.create(stream.codec.name, "r")
        self._codec.extradata, self._codec.thread_count = stream.codec_context.extradata, 1
        self._size, self._reformatter = (width, height), VideoReformatter()
        self._timestamps, self._frames = [], deque()
        self.coded_width = self.coded_height = 0

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        if packet is not None:
            heapq.heappush(self._timestamps, packet.pts)
        self._frames += self.frames_of(packet)
        due = len(self._frames) - (0 if packet is None else DELAY_FRAMES)
        return [self._shown(self._frames.popleft()) for _ in range(due)]

    def frames_of(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        return self._codec.decode(packet and av.Packet(bytes(packet)))

    def _shown(self, frame: av.VideoFrame) -> av.VideoFrame:
        self.coded_width, self.coded_height = frame.width, frame.height
        layout = "nv12" if frame.format.components[0].bits == 8 else "p010le"
        frame = self._reformatter.reformat(frame, *self._size, layout, interpolation=self.interpolation, threads=1)
        frame.pts = heapq.heappop(self._timestamps)
        return frame
