"""The frame that is on screen at each of a run of times, with no more decoding than that takes."""

import bisect
import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Literal, Protocol, cast

import av
from av.video.stream import VideoStream

from sizzle.media.container import MAX_PIXELS
from sizzle.media.correction import Correction
from sizzle.media.demux import Demuxer, Timed
from sizzle.media.probe import format_of
from sizzle.media.skipped import SkippedFrames
from sizzle.media.thinning import Fate, Thinner

Effort = Literal["exact", "fast", "keyframes"]
REORDERED_PACKETS = 17  # No codec holds a frame back for longer.
MAX_HELD_BYTES = 1 << 25
MAX_STILL_S = 120.0  # After this long with no picture in the file, the last one is taken to stay.
MAX_LEAD_IN_S = 12.0  # The longest usual wait for a keyframe, in a recording that starts between two.
MIN_UNFILTERED_LINES = 720  # From this size, scaling down hides the block edges that the loop filter would smooth.
MIN_UNFILTERED_BITS = 0.06  # Bits per pixel. Below this, block edges build up, so only B-frames skip the filter.
_NO_PRESENTATION_TIMES = ("avi", "h264", "hevc", "m4v", "mpegvideo", "asf")


class Decoding(Protocol):
    """As PyAV's decoders: a packet gives the frames that are then due, and None gives the rest."""

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]: ...


OpenHardware = Callable[[VideoStream], Decoding]


class Watching(Protocol):
    """What is shown every frame that is decoded, and may go back for those that were not."""

    first_s: float  # It needs nothing before the frame that is on screen then.
    skipped: SkippedFrames

    def next_wanted(self, time_s: float) -> float: ...

    def see(self, time_s: float, frame: av.VideoFrame) -> None: ...


class FrameReader:
    """`next_wanted(t)` is the first time at or after t that will be asked for.

    Three things are not decoded: unwanted frames that no other refers to, those between the last wanted frame and the
    next keyframe, and with `effort="keyframes"` all but keyframes. `"fast"` also skips the loop filter.
    For a watcher, those before a keyframe are decoded after all: cuts are most often there.
    After `thin_out`, fewer frames are wanted, and some that others refer to are left out too.
    A `hardware` decoder can skip nothing, so it gets every packet. It may raise HandBack at any time.
    """

    def __init__(
        self,
        demuxer: Demuxer,
        next_wanted: Callable[[float], float],
        effort: Effort,
        threads: int = 1,
        hardware: OpenHardware | None = None,
    ):
        self._demuxer, self._next_wanted, self._effort = demuxer, next_wanted, effort
        self._threads = threads
        self._use(cast(VideoStream, demuxer.container.streams[demuxer.media.lead_stream]))
        self._hardware = hardware(self.stream) if hardware else None
        self._is_timed &= not hardware
        self._ahead: deque[Timed] = deque()
        self._times_s: list[float] = []  # Of the packets ahead and just behind, in order.
        self._held: list[Timed] = []  # Unwanted packets that a wanted one may yet refer to.
        self._held_bytes = 0
        self._decoded: deque[tuple[float, av.VideoFrame]] = deque()
        self._first_s = math.inf  # Of the packets that went to the decoder.
        self._latest_s: float | None = None
        self._shown: av.VideoFrame | None = None
        self._is_drained = False
        self._watcher: Watching | None = None
        self._take_from_file = partial(demuxer.take, demuxer.media.lead_stream)
        self._thinner: Thinner | None = None
        self._fates: dict[int | None, Fate] = {}  # By timestamp, of the thinned frames that are yet to come.
        self.packets_decoded = 0

    def _use(self, stream: VideoStream) -> None:
        """Decode this stream from now on. A file that is joined from several has one after another."""
        self.stream, self._decoder, self._correction = stream, stream.codec_context, Correction(stream)
        if self._decoder.is_open:  # The stream has come back, and its decoder was drained.
            self._decoder.flush_buffers()
        else:
            self._decoder.thread_count = self._threads
            self._decoder.thread_type = "SLICE"  # With frame threads, a change of `skip_frame` would come late.
        options = {"max_pixels": str(MAX_PIXELS)}
        if self._effort != "exact" and min(stream.width, stream.height) >= MIN_UNFILTERED_LINES:
            pixel_rate = stream.width * stream.height * (self._demuxer.media.frame_rate or 25)
            bits = (stream.bit_rate or self._demuxer.container.bit_rate or 0) / pixel_rate
            options["skip_loop_filter"] = "all" if bits >= MIN_UNFILTERED_BITS else "bidir"
        self._decoder.options = options
        self._is_timed = self._has_presentation_times = format_of(stream.container) not in _NO_PRESENTATION_TIMES

    def thin_out(self, next_exact: Callable[[float], float]) -> None:
        """From now on, other times than these may get a slightly earlier frame, where that saves decoding."""
        if self._is_timed:
            self._thinner = Thinner(self._take_from_file, next_exact)

    def show_to(self, watcher: Watching) -> None:
        """Call it before the first frame is asked for."""
        asked = self._next_wanted
        self._next_wanted = lambda time_s: min(asked(time_s), watcher.next_wanted(time_s))
        self._watcher, watcher.skipped.options = watcher, dict(self._decoder.options)

    def at(self, time_s: float) -> av.VideoFrame | None:
        """Times must not go back. Before the first frame it is the first, and after the last it is the last."""
        while self._decoded or self._decode_more(time_s + MAX_STILL_S):
            if self._decoded[0][0] > time_s + 1e-6:
                return self._shown or self._decoded[0][1]
            self._shown = self._decoded.popleft()[1]
        return self._shown

    def _decode_more(self, give_up_s: float) -> bool:
        while not self._decoded:
            while len(self._ahead) <= REORDERED_PACKETS and (timed := self._take(give_up_s)):
                if self._effort == "keyframes" and not timed.packet.is_keyframe:
                    continue
                self._ahead.append(timed)
                if not timed.packet.is_discard and self._fates.get(timed.packet.pts, "wanted") == "wanted":
                    bisect.insort(self._times_s, timed.time_s)
                if self._effort == "keyframes" and len(self._ahead) > 1:
                    break
            if not self._ahead:
                if self._demuxer.ended and not self._is_drained:
                    self._is_drained = True
                    self._decode(None)
                break
            self._step(self._ahead.popleft())
        return bool(self._decoded)

    def _take(self, give_up_s: float) -> Timed | None:
        if not self._thinner:
            return self._take_from_file(give_up_s)
        timed, fate = self._thinner.take(give_up_s)
        if timed and fate:
            self._fates[timed.packet.pts] = fate
        return timed

    def _step(self, timed: Timed) -> None:
        packet, time_s = timed
        if packet.stream is not self.stream and not self._hardware:  # That hands the work back by itself.
            self._decode_held()
            self._decode(None)
            self._use(cast(VideoStream, packet.stream))
        del self._times_s[: -4 * REORDERED_PACKETS]
        self._is_timed &= packet.pts is not None and all(each.packet.pts is not None for each in self._ahead)
        may_skip = self._is_timed
        if self._watcher and self._is_timed:
            self._watcher.skipped.keep(timed)
            may_skip = not self._watcher.skipped.is_full
            if packet.is_keyframe and time_s < self._watcher.first_s:  # A file with no index is read from its start.
                self._watcher.skipped.forget_before(time_s - 1)
        if not may_skip:
            self._fates.pop(packet.pts, None)
        elif self._fates.get(packet.pts) == "dropped":
            del self._fates[packet.pts]
            return
        elif self._fates.get(packet.pts) == "helping":
            self._held.append(timed)
            return
        # Frames that follow a keyframe in the file but come before it on screen refer to what went before.
        if packet.is_keyframe and self._held and all(each.time_s > time_s for each in self._ahead):
            if self._watcher and time_s > self._watcher.first_s and not self._held[-1].packet.is_keyframe:
                self._decode_held()
            self._held, self._held_bytes = [], 0
            self._restart()
        later = bisect.bisect_right(self._times_s, time_s)
        replaced_s = self._times_s[later] if later < len(self._times_s) else math.inf
        is_first = later == 1 and self._latest_s is None
        is_wanted = not may_skip or self._next_wanted(-math.inf if is_first else time_s - 1e-6) < replaced_s - 1e-6
        if not is_wanted and self._held_bytes < MAX_HELD_BYTES:
            self._held.append(timed)
            self._held_bytes += packet.size
            return
        self._decode_held()
        self._decode(timed)
        if self._effort == "keyframes":
            self._restart()

    def _decode_held(self) -> None:
        self._decoder.skip_frame = "NONREF"
        for each in self._held:
            self._decode(each)
        self._held, self._held_bytes = [], 0
        self._decoder.skip_frame = "DEFAULT"

    def _restart(self) -> None:
        self._decode(None)
        self._decoder.flush_buffers()

    def _decode(self, timed: Timed | None) -> None:
        if timed is None and not self.packets_decoded:
            return
        self.packets_decoded += timed is not None
        if timed and self._latest_s is None:
            self._first_s = min(self._first_s, max(timed.time_s, 0))
            if timed.time_s > self._first_s + MAX_LEAD_IN_S and self.packets_decoded > 3 * REORDERED_PACKETS:
                self._demuxer.report(self._first_s, f"over {MAX_LEAD_IN_S:g} s of pictures cannot be decoded")
        try:
            frames = (self._hardware or self._decoder).decode(timed and timed.packet)
        except av.FFmpegError as error:
            if timed and self._latest_s is not None:  # A recording often starts between keyframes.
                self._demuxer.report(timed.time_s, f"a picture cannot be decoded ({error.strerror})")
            return
        for frame in map(self._correction, frames):
            stamp = frame.pts if self._has_presentation_times else frame.dts
            if stamp is not None:
                time_s = self._demuxer.seconds(self.stream, stamp)
            elif self._latest_s is not None:
                time_s = self._latest_s + 1 / (self._demuxer.media.frame_rate or 25)
            else:
                time_s = timed.time_s if timed else 0.0
            if frame.is_corrupt and self._latest_s is not None:
                self._demuxer.report(time_s, "a picture is damaged")
            self._latest_s = time_s
            if (fate := self._fates.pop(frame.pts, None)) == "helping":
                continue
            if self._watcher and not fate:  # So that what it finds does not depend on which frames others want.
                self._watcher.see(time_s, frame)
            # Only the last frame before a wanted time can be shown, so the others need not wait in memory.
            if self._decoded and self._next_wanted(self._decoded[-1][0] - 1e-6) >= time_s - 1e-6:
                self._decoded.pop()
            self._decoded.append((time_s, frame))
