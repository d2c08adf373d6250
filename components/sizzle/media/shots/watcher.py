"""Looking for transitions in the frames of a span as they are decoded."""

import bisect
import math
from dataclasses import dataclass, field

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from sizzle.media.demux import Demuxer
from sizzle.media.shots.finding import CONTEXT_S, find_transitions
from sizzle.media.shots.thumbnails import Strip, Thumbnail, thumbnail_of
from sizzle.media.shots.transitions import Transition
from sizzle.media.skipped import SkippedFrames
from sizzle.timeline import ACTIVITY_HOP_S, Grid

STEP_S = 0.375  # A frame is asked for this often. With the default clip, they are the frames that the encoder takes.
BLOCKS_PER_WINDOW = 10


@dataclass(frozen=True)
class Changes:
    """How the picture changes in one window."""

    transitions: list[Transition] = field(default_factory=list)
    motion: list[float] = field(default_factory=list)  # For each step of `ACTIVITY_HOP_S` that ends in the window.


class Watcher:
    """It judges one block of seconds at a time, by the frames of that block and of the `CONTEXT_S` before it alone.

    So what it finds does not depend on where the span began.
    """

    def __init__(self, demuxer: Demuxer, grid: Grid, first_window: int) -> None:
        self.skipped, self._block_s = SkippedFrames(demuxer), grid.window_s / BLOCKS_PER_WINDOW
        self._block = first_window * BLOCKS_PER_WINDOW  # The next to be judged.
        self.first_s = self._block * self._block_s - CONTEXT_S
        self._reformatter = VideoReformatter()
        self._times_s: list[float] = []
        self._thumbnails: list[Thumbnail] = []
        self._judged: list[Changes] = []

    def next_wanted(self, time_s: float) -> float:
        return (math.ceil(max(time_s, self.first_s - STEP_S) / STEP_S - 0.5) + 0.5) * STEP_S

    def see(self, time_s: float, frame: av.VideoFrame) -> None:
        time_s = round(time_s, 6)
        if time_s < 0 or (self._times_s and time_s <= self._times_s[-1]):  # Hidden by an edit list, or out of order.
            return
        if time_s <= self.first_s:
            self._times_s, self._thumbnails = [], []
        while time_s >= (self._block + 1) * self._block_s:
            self._judge()
        self._times_s.append(time_s)
        self._thumbnails.append(thumbnail_of(frame, self._reformatter))

    def changes(self, window: int, *, is_last: bool) -> Changes:
        """Call it once for each window in turn, when the frames up to its end have been seen."""
        count = BLOCKS_PER_WINDOW + is_last  # One more takes the cuts of the last second.
        while self._block < window * BLOCKS_PER_WINDOW + count:
            self._judge()
        blocks, self._judged = self._judged[:count], self._judged[count:]
        transitions = [each for block in blocks for each in block.transitions]
        return Changes(transitions, [each for block in blocks for each in block.motion])

    def _judge(self) -> None:
        start_s, end_s = self._block * self._block_s, (self._block + 1) * self._block_s
        self._block += 1
        on_screen = max(bisect.bisect_right(self._times_s, start_s - CONTEXT_S) - 1, 0)
        del self._times_s[:on_screen], self._thumbnails[:on_screen]
        steps_s = (np.arange(*(int(each / ACTIVITY_HOP_S + 1e-6) for each in (start_s, end_s))) + 1) * ACTIVITY_HOP_S
        if len(self._times_s) < 2:
            self._judged.append(Changes([], [0.0] * len(steps_s)))
            return
        strip = Strip(np.array(self._times_s), np.stack(self._thumbnails))
        motion = strip.change(strip.on_screen(steps_s - STEP_S), strip.on_screen(steps_s))
        self._judged.append(Changes(find_transitions(strip, start_s, end_s, self._between), motion.tolist()))
        self.skipped.forget_before(end_s - CONTEXT_S)

    def _between(self, after_s: float, before_s: float) -> list[tuple[float, Thumbnail]]:
        frames = self.skipped.between(after_s, before_s)
        return [(round(time_s, 6), thumbnail_of(frame, self._reformatter)) for time_s, frame in frames]
