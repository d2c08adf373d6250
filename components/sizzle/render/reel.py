"""Stretches of footage, one after another, as an MP4 that browsers, phones and editors all play."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace

from sizzle.errors import StorageError
from sizzle.media.limiter import within_full_scale
from sizzle.media.picture import SD_LINES
from sizzle.render.footage import Footage, Size, fitted, open_footage
from sizzle.render.levels import Stereo, add_aac_stream, audio_frame, levelled
from sizzle.render.mark import mark_as_export
from sizzle.timeline import SAMPLE_RATE_HZ

MIN_RATE = 20  # Slower pictures are repeated, so that each starts within 25 ms of its time.
BATCH_S = 20  # Pictures and sound are read in turns of this long. Most highlights are shorter, and so take one.
FADE_S = 0.02  # At each cut, against clicks.
# How far into its time on screen a frame is looked up. At one half, a cut made in hundredths of a second can fall on
# the very edges of the source's frames, where rounded timestamps would drop some and repeat others.
_PHASE = 0.45
_BT709, _SMPTE_170M = 1, 6  # As ITU-T H.273 numbers primaries, transfer and matrix.
# The quickest preset, with the tools that cost little. At the same PSNR it takes 0.4 of the time of `veryfast`.
_QUICK_X264 = {"preset": "ultrafast", "x264-params": "cabac=1:deblock=0,0:8x8dct=1:subme=1:bframes=2"}
Screen = Callable[[float, Size], av.VideoFrame]  # What to show for a time in the source, at a size.


@dataclass(frozen=True)
class Quality:
    largest: Size  # Of a picture that lies on its long side.
    most_frames_per_s: int
    crf: int
    audio_bit_rate: int
    levels_sound: bool


FULL = Quality((1920, 1080), 60, 21, 192_000, levels_sound=True)
PREVIEW = Quality((854, 480), 30, 29, 80_000, levels_sound=False)


@dataclass(frozen=True)
class Shape:
    size: Size | None  # None for sound alone.
    frame_rate: Fraction
    has_sound: bool
    matrix: Colorspace

    @classmethod
    def of(cls, footage: Footage, cuts_s: Iterable[tuple[float, float]], quality: Quality) -> "Shape":
        """The source's own in these stretches, within the limits of `quality`."""
        media, size = footage.media, None
        if own := footage.sizes.largest(cuts_s):
            width, height = quality.largest[:: 1 if own[0] >= own[1] else -1]
            size = fitted(own[0] / own[1], (min(width, own[0]), min(height, own[1])))
        rate = footage.frame_rate * math.ceil(MIN_RATE / footage.frame_rate)
        # Small pictures keep BT.601, which players expect there. Converting them takes as long as decoding them.
        matrix = Colorspace.ITU601 if footage.is_bt601 and size and min(size) <= SD_LINES else Colorspace.ITU709
        return cls(size, rate / math.ceil(rate / quality.most_frames_per_s - 0.02), media.has_audio, matrix)


class Reel:
    """Pictures of another shape get black bars, missing pictures are black and missing sound is silence."""

    def __init__(self, container: OutputContainer, shape: Shape, quality: Quality) -> None:
        self._container, self._shape, self._quality = container, shape, quality
        self._length_s, self._frames, self._samples = 0.0, 0, 0
        if shape.size:
            options = {**_QUICK_X264, "crf": str(quality.crf), "g": str(2 * round(shape.frame_rate))}
            self._video = container.add_stream("libx264", shape.frame_rate, options)
            (self._video.width, self._video.height), self._video.pix_fmt = shape.size, "yuv420p"
            encoder = self._video.codec_context
            encoder.color_primaries = encoder.color_trc = _BT709
            encoder.colorspace = _BT709 if shape.matrix == Colorspace.ITU709 else _SMPTE_170M
            encoder.color_range, encoder.thread_type = ColorRange.MPEG, "FRAME"
        if shape.has_sound:
            self._audio = add_aac_stream(container, quality.audio_bit_rate)

    @property
    def shown_s(self) -> float:
        """Where the next cut will start."""
        return float(self._frames / self._shape.frame_rate)

    def add(self, footage: Footage, start_s: float, end_s: float, screen: Screen | None = None) -> None:
        """Each cut ends on the frame nearest to the sum of the lengths so far, and its sound ends with that frame."""
        size, rate = self._shape.size, self._shape.frame_rate
        screen = screen or partial(footage.screen, matrix=self._shape.matrix)
        self._length_s += end_s - start_s
        first, stop = self._frames, max(round(self._length_s * rate), self._frames + 1)
        source_sample, sounds = round(start_s * SAMPLE_RATE_HZ) - self._samples, []
        footage.enter(start_s)
        while self._frames < stop:
            batch = range(self._frames, min(self._frames + round(BATCH_S * rate), stop))
            if size:
                for index in batch:
                    time_s = min(start_s + (index - first + _PHASE) / rate, end_s - 1e-3)
                    self._show(screen(max(time_s, start_s), size), index)
            self._frames = batch.stop
            if self._shape.has_sound:
                first_sample, stop_sample = (round(edge / rate * SAMPLE_RATE_HZ) for edge in (batch.start, batch.stop))
                sounds.append(footage.sound(source_sample + first_sample, stop_sample - first_sample).T)
        if sounds:
            self._play(np.concatenate(sounds, axis=1))

    def _show(self, frame: av.VideoFrame, index: int) -> None:
        frame.pict_type = PictureType.NONE  # The encoder would otherwise follow the source's choice.
        frame.pts, frame.time_base = index, 1 / self._shape.frame_rate
        self._write(self._video.encode(frame))

    def _play(self, sound: Stereo) -> None:
        """The sound of one cut."""
        count = min(round(FADE_S * SAMPLE_RATE_HZ), sound.shape[1] // 2)
        fade = np.sin(np.linspace(0, np.pi / 2, count)) ** 2
        sound[:, :count] *= fade
        sound[:, -count:] *= fade[::-1]
        quality = self._quality
        sound = levelled(sound, quality.audio_bit_rate) if quality.levels_sound else within_full_scale(sound.T).T
        self._write(self._audio.encode(audio_frame(sound, self._samples)))
        self._samples += sound.shape[1]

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
    # The index goes first, for playing while it loads. Pictures wait for their sound, however long a cut is.
    options = {"movflags": "faststart", "max_interleave_delta": "0"}
    container = av.open(str(path.absolute()), "w", "mp4", container_options=options)
    try:
        yield (reel := Reel(container, shape, quality))
        reel.finish()
    finally:
        with _writing(container):
            container.close()
    mark_as_export(path)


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
    with (
        open_footage(file, audio_tracks, on_read) as footage,
        open_reel(path, Shape.of(footage, cuts_s, FULL), FULL) as reel,
    ):
        for start_s, end_s in cuts_s:
            reel.add(footage, start_s, end_s)
