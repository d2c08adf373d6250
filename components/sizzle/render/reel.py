"""Stretches of footage, one after another, as an MP4 that browsers, phones and editors all play."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from sizzle.errors import StorageError
from sizzle.render.footage import Footage, Size, fitted, open_footage
from sizzle.timeline import SAMPLE_RATE_HZ

MIN_RATE = 20  # Slower pictures are repeated, so that each starts within 25 ms of its time.
BATCH_S = 20  # The sound of this long is held in memory. Most highlights are shorter, and so are decoded in one piece.
FADE_S = 0.005  # At each cut, against clicks.
# How far into its time on screen a frame is looked up. At one half, a cut made in hundredths of a second can fall on
# the very edges of the source's frames, where rounded timestamps would drop some and repeat others.
_PHASE = 0.45
_BT709 = 1  # As ITU-T H.273 numbers primaries, transfer and matrix.


@dataclass(frozen=True)
class Quality:
    largest: Size  # Of a picture that lies on its long side.
    most_frames_per_s: int
    crf: int
    audio_bit_rate: int


FULL = Quality((1920, 1080), 60, 20, 160_000)
PREVIEW = Quality((854, 480), 30, 28, 80_000)


@dataclass(frozen=True)
class Shape:
    size: Size | None  # None for sound alone.
    frame_rate: Fraction
    has_sound: bool

    @classmethod
    def of(cls, footage: Footage, quality: Quality) -> "Shape":
        """The source's own, within the limits of `quality`."""
        media, size = footage.media, None
        if media.width and media.height:
            width, height = quality.largest[:: 1 if media.width >= media.height else -1]
            size = fitted(media.width / media.height, (min(width, media.width), min(height, media.height)))
        rate = footage.frame_rate * math.ceil(MIN_RATE / footage.frame_rate)
        return cls(size, rate / math.ceil(rate / quality.most_frames_per_s - 0.02), media.has_audio)


class Reel:
    """Pictures of another shape get black bars, missing pictures are black and missing sound is silence."""

    def __init__(self, container: OutputContainer, shape: Shape, quality: Quality) -> None:
        self._container, self._shape = container, shape
        self._length_s, self._frames, self._samples = 0.0, 0, 0
        if shape.size:
            options = {"preset": "veryfast", "crf": str(quality.crf), "g": str(2 * round(shape.frame_rate))}
            self._video = container.add_stream("libx264", shape.frame_rate, options)
            (self._video.width, self._video.height), self._video.pix_fmt = shape.size, "yuv420p"
            encoder = self._video.codec_context
            encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
            encoder.color_range, encoder.thread_type = ColorRange.MPEG, "FRAME"
        if shape.has_sound:
            self._audio = container.add_stream("aac", SAMPLE_RATE_HZ, {"aac_coder": "fast"}, layout="stereo")
            self._audio.bit_rate = quality.audio_bit_rate

    def add(self, footage: Footage, start_s: float, end_s: float) -> None:
        """Each cut ends on the frame nearest to the sum of the lengths so far, and its sound ends with that frame."""
        size, rate = self._shape.size, self._shape.frame_rate
        self._length_s += end_s - start_s
        first, stop = self._frames, max(round(self._length_s * rate), self._frames + 1)
        first_sample, stop_sample = self._samples, round(stop / rate * SAMPLE_RATE_HZ)
        footage.enter(start_s)
        while self._frames < stop:
            batch = range(self._frames, min(self._frames + round(BATCH_S * rate), stop))
            if size:
                for index in batch:
                    time_s = min(start_s + (index - first + _PHASE) / rate, end_s - 1e-3)
                    self._show(footage.screen(max(time_s, start_s), size), index)
            self._frames = batch.stop
            if self._shape.has_sound:
                places = np.arange(self._samples, round(batch.stop / rate * SAMPLE_RATE_HZ))
                sound = footage.sound(round(start_s * SAMPLE_RATE_HZ) + self._samples - first_sample, len(places))
                fade = np.minimum(places - first_sample, stop_sample - 1 - places) / (FADE_S * SAMPLE_RATE_HZ)
                self._play((sound.T * np.minimum(fade, 1)).clip(-1, 1))

    def _show(self, frame: av.VideoFrame, index: int) -> None:
        frame.pict_type = PictureType.NONE  # The encoder would otherwise follow the source's choice.
        frame.pts, frame.time_base = index, 1 / self._shape.frame_rate
        self._write(self._video.encode(frame))

    def _play(self, samples: np.ndarray) -> None:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", "stereo")
        frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, self._samples
        self._samples += frame.samples
        self._write(self._audio.encode(frame))

    def _write(self, packets: Sequence[av.Packet]) -> None:
        with _writing(self._container):
            self._container.mux(packets)

    def finish(self) -> None:
        if self._shape.size:
            self._write(self._video.encode(None))
        if self._shape.has_sound:
            self._write(self._audio.encode(None))


@contextmanager
def _writing(container: OutputContainer) -> Iterator[None]:
    """An error of FFmpeg's that got past here would be taken for damage in the source that is being read."""
    try:
        yield
    except av.FFmpegError as error:
        raise StorageError(f"Cannot write {container.name}: {error.strerror}.") from error


@contextmanager
def open_reel(path: Path, shape: Shape, quality: Quality) -> Iterator[Reel]:
    # The index goes first, for playing while it loads. Pictures wait for their sound, however long a batch is.
    options = {"movflags": "faststart", "max_interleave_delta": "0"}
    container = av.open(str(path.absolute()), "w", "mp4", container_options=options)
    try:
        yield (reel := Reel(container, shape, quality))
        reel.finish()
    finally:
        with _writing(container):
            container.close()


def write_video_reel(
    path: Path,
    file: BinaryIO,
    cuts_s: Sequence[tuple[float, float]],
    audio_tracks: Sequence[int] = (),
    on_read: Callable[[], object] = lambda: None,
) -> None:
    """The stretches `cuts_s` of one source, each a start and an end, in the order given."""
    if not cuts_s:
        raise ValueError("A reel needs at least one cut.")
    with open_footage(file, audio_tracks, on_read) as footage, open_reel(path, Shape.of(footage, FULL), FULL) as reel:
        for start_s, end_s in cuts_s:
            reel.add(footage, start_s, end_s)
