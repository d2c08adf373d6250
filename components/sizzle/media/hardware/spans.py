"""Which spans a hardware decoder takes, and how the software decoder goes on with one that it hands back."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, pairwise

from av.video.stream import VideoStream

from sizzle.media.hardware.check import ENCODERS, check
from sizzle.media.hardware.decoder import HandBack, HardwareDecoder, OpenCodec, open_cuvid
from sizzle.media.probe import Media
from sizzle.media.sampling import Sampling
from sizzle.media.windows import Span, Window

log = logging.getLogger(__name__)
FORMATS = ("mov", "matroska")  # In these a seek lands on a keyframe, and every packet has its presentation time.
PIXEL_FORMATS = {"yuv420p": "yuv420p", "yuvj420p": "yuv420p", "yuv420p10le": "yuv420p10le"}  # And that of the check.
MOST_DECODERS = 7  # Processes that use one card's. No card has more video engines.
SHRINKS = (4, 2, 1)
HEADROOM = 1.5  # Frames stay this much larger than the encoder's pictures, so that the last scaling decides their look.


class Hardware:
    """One process's use of a GPU's decoders. Each codec, bit depth and scale is checked when a file first needs it."""

    def __init__(self, open_codec: OpenCodec = open_cuvid) -> None:
        self._open_codec, self.fault = open_codec, cache(self._fault)
        self.windows_decoded = 0

    def windows(
        self, decode: Callable[..., Iterator[Window]], span: Span, media: Media, sampling: Sampling
    ) -> Iterator[Window]:
        """`decode` is `decode_windows`, with all of its arguments but `span` and `hardware`."""
        try:
            if media.format not in FORMATS:
                raise HandBack(f"the format is {media.format}")
            windows = decode(span, hardware=partial(self._decoder_for, sampling))
            # A window waits for the next, so that a later keyframe has been compared before it is given out.
            for window in (each for each, _ in pairwise(chain(windows, [None])) if each):
                self.windows_decoded += 1
                yield window
                span = Span(window.index + 1, span.stop)
        except HandBack as cause:
            log.info("From window %d on, the span is decoded in software: %s.", span.first, cause)
            yield from decode(span)

    def _decoder_for(self, sampling: Sampling, stream: VideoStream) -> HardwareDecoder:
        codec, pixel_format = stream.codec.canonical_name, PIXEL_FORMATS.get(stream.pix_fmt or "")
        if codec not in ENCODERS or not pixel_format:
            raise HandBack(f"the video is {codec} in {stream.pix_fmt}")
        room = min(stream.width, stream.height) / (HEADROOM * (sampling.short_side or sampling.size))
        if room < 2:
            raise HandBack("a core decodes so small a picture as fast")
        fault: str | None = "the picture has an odd size"
        for shrink in SHRINKS:
            fits = shrink <= room and not (stream.width % (2 * shrink) or stream.height % (2 * shrink))
            if fits and not (fault := self.fault(codec, pixel_format, shrink)):
                return HardwareDecoder(stream, self._open_codec, shrink)
        raise HandBack(fault)

    def _fault(self, codec: str, pixel_format: str, shrink: int) -> str | None:
        """Why it is not used for such video, if it is not."""
        try:
            check(self._open_codec, codec, pixel_format, shrink)
        except Exception as error:  # Whatever goes wrong in the trial, the software decoder is still there.
            return f"on a made-up {codec} clip, {error}"
        return None
