"""Made-up footage, and the work of one decoding process on it. This module does not import torch."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from sizzle.extraction import Decoded, Decoder
from sizzle.makers import Method
from sizzle.media.container import open_container
from sizzle.media.hardware.decoder import OpenCodec
from sizzle.media.hardware.spans import Hardware
from sizzle.media.probe import probe
from sizzle.media.windows import Span, Window

KINDS = ("visual", "audio", "perceptual", "shots")
SAMPLE_RATE_HZ = 48_000


def write_footage(path: Path, size: tuple[int, int], rate: int, shot_s: int, loops: int) -> Path:
    """H.264 at 0.08 bits a pixel, which is 5 Mbit/s for 1080p30, and AAC. Two shots pan over textures, in a loop."""
    (width, height), random, frames = size, np.random.default_rng(0), 2 * shot_s * rate
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", rate, {"preset": "veryfast", "g": str(2 * rate)})
        video.width, video.height, video.bit_rate = width, height, round(0.08 * width * height * rate)
        audio, packets = container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono"), []
        for index in range(frames):
            if not index % (rate * shot_s):
                patches = av.VideoFrame.from_ndarray(random.integers(30, 226, (9, 16, 3), np.uint8), "rgb24")
                texture = patches.reformat(width, height, interpolation="BICUBIC").to_ndarray().clip(0, 235)
                texture += random.integers(20, size=(height, width, 1), dtype=np.uint8)
            frame = av.VideoFrame.from_ndarray(np.roll(texture, 2 * index, axis=1), "rgb24")
            frame.pts = index
            packets += video.encode(frame)
        for index, encoded in enumerate(loops * [*packets, *video.encode(None)]):
            packet, shift = av.Packet(bytes(encoded)), index - index % frames
            packet.stream, packet.time_base, packet.is_keyframe = video, encoded.time_base, encoded.is_keyframe
            packet.pts, packet.dts, packet.duration = encoded.pts + shift, encoded.dts + shift, 1
            sound = av.AudioFrame.from_ndarray(random.random((1, SAMPLE_RATE_HZ // rate), "f") - 0.5, "flt", "mono")
            sound.sample_rate, sound.pts = SAMPLE_RATE_HZ, index * SAMPLE_RATE_HZ // rate
            container.mux([packet, *audio.encode(sound)])
        container.mux(audio.encode(None))
    return path


def windows_of(path: Path, method: Method, hardware: Hardware | None) -> Iterator[tuple[Window, Decoded]]:
    decoder = Decoder(method, {"words": path.parent})  # No words are asked for.
    with path.open("rb") as file:
        with open_container(file) as (container, _):
            media = probe(container)
        yield from decoder.windows(file, media, Span(), KINDS, [], hardware=hardware)


def decode_for_ever(path: Path, method: Method, open_codec: OpenCodec | None, number: int, queue) -> None:
    """Puts (its number, whether hardware decoded it, its length, the window) for each window, over and over."""
    hardware, count = open_codec and Hardware(open_codec), 0
    while True:
        for window, decoded in windows_of(path, method, hardware):
            count, before = hardware.windows_decoded if hardware else 0, count
            queue.put((number, count > before, window.end_s - window.start_s, decoded))
