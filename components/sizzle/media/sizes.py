"""How large the picture is in a stretch of a video. A call, a broadcast or a joined file may change size midway."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import BinaryIO, cast

import av
from av.video.stream import VideoStream

from sizzle.media.container import MAX_PIXELS, open_container
from sizzle.media.correction import Correction
from sizzle.media.demux import Demuxer, Timed
from sizzle.media.picture import Viewer
from sizzle.media.probe import Media

Size = tuple[int, int]  # Width and height.
MIN_SEEK_S = 30.0  # Reading on is quicker than opening the file again.
_HEADERS_ONLY = {"skip_loop_filter": "all", "skip_idct": "all", "max_pixels": str(MAX_PIXELS)}


class Sizes:
    """It decodes only the keyframe before each time. A file with no index is cheapest in order of time."""

    def __init__(self, file: BinaryIO, media: Media, on_read: Callable[[], object], held: ExitStack) -> None:
        self._file, self._media, self._on_read, self._held = file, media, on_read, held
        self._reached_s = math.inf

    def largest(self, cuts_s: Iterable[tuple[float, float]]) -> Size | None:
        """As displayed, at the starts and ends of these stretches. None if the video has no pictures."""
        if not (self._media.width and self._media.height):
            return None
        # The picture at a cut's very edge may belong to the stretch beside it.
        times_s = sorted(start_s + share * (end_s - start_s) for start_s, end_s in cuts_s for share in (0.1, 0.9))
        sizes = filter(None, map(self._at, times_s))
        return max(sizes, key=math.prod, default=(self._media.width, self._media.height))

    def _at(self, time_s: float) -> Size | None:
        media = self._media
        if time_s < self._reached_s or (media.is_indexed and time_s > self._reached_s + MIN_SEEK_S):
            self._held.close()
            container, part = self._held.enter_context(open_container(self._file, self._on_read))
            self._demuxer = Demuxer(container, part, media, [media.lead_stream], time_s)
            self._next = self._demuxer.take(media.lead_stream, math.inf)
            self._size: Size | None = None
        self._reached_s, keyframe = time_s, None
        while self._next and (self._next.time_s <= time_s or not (keyframe or self._size)):
            keyframe = self._next if self._next.packet.is_keyframe else keyframe
            self._next = self._demuxer.take(media.lead_stream, math.inf)
        self._size = (keyframe and _size_of(keyframe)) or self._size
        return self._size


def _size_of(keyframe: Timed) -> Size | None:
    stream = cast(VideoStream, keyframe.packet.stream)
    decoder, viewer = stream.codec_context, Viewer(stream)
    if not decoder.is_open:
        decoder.thread_count, decoder.options = 1, dict(_HEADERS_ONLY)
    frames = []
    with suppress(av.FFmpegError):
        frames = [*decoder.decode(keyframe.packet), *decoder.decode(None)]
    decoder.flush_buffers()
    return viewer.size(Correction(stream)(frames[0])) if frames else None
