"""Trying a hardware decoder on a made-up clip, frame by frame against the software decoder."""

import io
from functools import cache

import av
import numpy as np
from av.video.stream import VideoStream

from sizzle.media.hardware.decoder import HandBack, HardwareDecoder, OpenCodec

WIDTH, HEIGHT, FRAMES, KEYFRAME_EVERY = 512, 288, 14, 6
# For each codec that is decoded in hardware, an encoder and its options. H.264 and HEVC get reordered frames that
# refer across keyframes, which is where timestamps go wrong.
ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast", "x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "open-gop=1:bframes=3:pools=none:log-level=none"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "b": "0"}),
    "av1": ("libsvtav1", {"preset": "11", "svtav1-params": "lp=1"}),
}


def check(open_codec: OpenCodec, codec: str, pixel_format: str, shrink: int) -> None:
    """Raises HandBack unless each frame has the software decoder's timestamp and pixels, from each keyframe on."""
    with av.open(io.BytesIO(_made_up_clip(codec, pixel_format)), "r") as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        packets = [packet for packet in container.demux(stream) if packet.size]
        expected = [frame for packet in [*packets, None] for frame in stream.decode(packet)]
        stream.codec_context.flush_buffers()
        for first in [index for index, packet in enumerate(packets) if packet.is_keyframe][:2]:
            decoder = HardwareDecoder(stream, open_codec, shrink)
            frames = [frame for packet in [*packets[first:], None] for frame in decoder.decode(packet)]
            pairs = list(zip(reversed(frames), reversed(expected), strict=False))
            if not all(ours.pts == theirs.pts and decoder.matches(ours, theirs) for ours, theirs in pairs):
                raise HandBack("its frames differ from the software decoder's")


@cache
def _made_up_clip(codec: str, pixel_format: str) -> bytes:
    """Patches move, so that no frame passes for its neighbour. A scaler that skips pixels shows in the grain."""
    random, (encoder, options) = np.random.default_rng(0), ENCODERS[codec]
    patches = random.integers(70, 186, (HEIGHT // 32, WIDTH // 32, 3)).repeat(32, 0).repeat(32, 1)
    picture = (patches + random.integers(-60, 61, (HEIGHT, WIDTH, 1))).astype(np.uint8)
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream(encoder, 25, options | {"crf": "18", "g": str(KEYFRAME_EVERY), "threads": "1"})
        assert isinstance(stream, VideoStream)
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, pixel_format
        for index in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(np.roll(picture, 8 * index, axis=1), "rgb24")
            frame.pts = index + index // 5  # Some frames stay for longer, as in a phone's video.
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
