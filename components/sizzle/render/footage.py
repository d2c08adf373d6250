"""The pictures and sound of chosen stretches of one source, as a player shows them."""

import gc
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import lru_cache
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from sizzle.media.container import open_container
from sizzle.media.demux import Demuxer
from sizzle.media.frames import FrameReader
from sizzle.media.picture import Pixels, Viewer, for_encoder, is_bt601
from sizzle.media.sizes import Size, Sizes
from sizzle.media.track_choice import open_probed
from sizzle.media.tracks import RUN_UP_S, SoundReader
from sizzle.timeline import SAMPLE_RATE_HZ

MAX_RATE = 61
FREE_EVERY_S = 2.0
UNKNOWN_RATE = Fraction(30)


def fitted(aspect: float, box: Size) -> Size:
    """The largest even size of about this shape in `box`."""
    exact = box[1] * aspect, box[0] / aspect
    width, height = (2 * max(min(round(side / 2), most // 2), 1) for side, most in zip(exact, box, strict=True))
    return width, height


class Footage:
    """`enter` a stretch, then ask for its pictures and sound in order of time."""

    def __init__(
        self, file: BinaryIO, audio_tracks: Sequence[int], on_read: Callable[[], object], held: ExitStack
    ) -> None:
        self._file, self._on_read, self._held = file, on_read, held.enter_context(ExitStack())
        with open_probed(file, audio_tracks, on_read) as (container, self.media):
            shown = [each for each in container.streams.video if each.index == self.media.video_stream]
            stated = [each.guessed_rate for each in shown]
            self.is_bt601 = any(is_bt601(each.codec_context) for each in shown)
        # The rate of its quickest pictures, where the average of a variable rate would drop some.
        rates = [Fraction(rate).limit_denominator(1001) for rate in (*stated, self.media.frame_rate) if rate]
        self.frame_rate = next((rate for rate in rates if rate < MAX_RATE), rates[-1] if rates else UNKNOWN_RATE)
        self.sizes = Sizes(file, self.media, on_read, held.enter_context(ExitStack()))
        self._start_s, self._reached_s = 0.0, math.inf
        self._shown: tuple[av.VideoFrame | None, tuple[Size, Colorspace], av.VideoFrame] | None = None
        self._reformatter = VideoReformatter()

    def enter(self, start_s: float) -> None:
        """A file with no index is read on from where it is, so its stretches are cheapest in order of time."""
        media, self._start_s = self.media, start_s
        if start_s < self._reached_s or (media.is_indexed and start_s > self._reached_s + RUN_UP_S):
            self._held.close()
            container, part = self._held.enter_context(open_container(self._file, self._on_read))
            streams = [*([media.lead_stream] if media.has_video else []), *media.audio_streams]
            self._demuxer = Demuxer(container, part, media, streams, start_s - RUN_UP_S)
            self._sounds = SoundReader(self._demuxer)
            if media.has_video:
                self._frames = FrameReader(self._demuxer, lambda time_s: max(time_s, self._start_s), "exact", threads=0)
                self._viewer = Viewer(self._frames.stream)
        self._demuxer.sound_from_s = start_s - RUN_UP_S  # The sound that is passed over need not be kept.
        self._reached_s = start_s

    def picture(self, time_s: float, box: Size) -> Pixels | None:
        """(height, width, 3): what is on screen, as large as fits in `box`."""
        frame = self._frame(time_s)
        return self._scaled(frame, box) if frame else None

    def screen(self, time_s: float, size: Size, matrix: Colorspace = Colorspace.ITU709) -> av.VideoFrame:
        """What is on screen, ready to encode: with black bars if it has another shape, and black if there is none."""
        frame = self._frame(time_s)
        if not self._shown or self._shown[0] is not frame or self._shown[1] != (size, matrix):
            # Going by way of RGB takes longer than decoding and encoding together.
            whole = frame if frame and self._fills(frame, size) else self._with_bars(frame, size)
            self._shown = frame, (size, matrix), for_encoder(self._reformatter, whole, *size, matrix)
        return self._shown[2]

    def _frame(self, time_s: float) -> av.VideoFrame | None:
        self._reached_s = max(self._reached_s, time_s)
        return self._frames.at(time_s) if self.media.has_video else None

    def _fills(self, frame: av.VideoFrame, size: Size) -> bool:
        """Whether it only needs scaling. Sizes are even, so two pixels may be rounding."""
        return self._viewer.is_plain(frame) and math.dist(fitted(self._viewer.aspect(frame), size), size) <= 2

    def _with_bars(self, frame: av.VideoFrame | None, size: Size) -> av.VideoFrame:
        screen = np.zeros((size[1], size[0], 3), np.uint8)
        if frame:
            pixels = self._scaled(frame, size)
            top, left = (size[1] - pixels.shape[0]) // 2, (size[0] - pixels.shape[1]) // 2
            screen[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        return av.VideoFrame.from_numpy_buffer(screen, "rgb24")

    def _scaled(self, frame: av.VideoFrame, box: Size) -> Pixels:
        width, height = fitted(self._viewer.aspect(frame), box)
        if not frame.interlaced_frame:
            return self._viewer.scaled(frame, width, height, "BICUBIC")
        field = self._viewer.scaled(frame, width, frame.height)[::2]  # Both fields at once would comb.
        return np.asarray(Image.fromarray(field).resize((width, height)))

    def sound(self, first_sample: int, count: int) -> NDArray[np.float32]:
        """(count, 2), silent where the file has no sound."""
        start_s, end_s = first_sample / SAMPLE_RATE_HZ, (first_sample + count) / SAMPLE_RATE_HZ
        self._reached_s = max(self._reached_s, start_s)
        return self._sounds.read(start_s, end_s, stereo=True)


@contextmanager
def open_footage(
    file: BinaryIO, audio_tracks: Sequence[int] = (), on_read: Callable[[], object] = lambda: None
) -> Iterator[Footage]:
    _free_earlier_codecs(int(time.monotonic() / FREE_EVERY_S))
    with ExitStack() as held:
        yield Footage(file, audio_tracks, on_read, held)


@lru_cache(maxsize=1)
def _free_earlier_codecs(period: int) -> None:
    """Once in each period. PyAV's closed containers are cycles that hold many megabytes, which Python cannot see."""
    gc.collect()
