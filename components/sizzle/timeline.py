"""The fixed grids on a video's one clock: seconds from the start of playback.

Clips are what is scored. Windows are runs of whole clips that extractors see at once; since they never move, features
do not depend on how a video was cut into spans. Frames are the short steps of the perceptual features.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE_HZ = 44_100
SPEECH_RATE_HZ = 16_000
FRAME_HOP_S = 0.015  # Frame k stands for [k, k + 1) hops, and its analysis window is centred on that stretch.
ACTIVITY_HOP_S = 0.25  # The steps in which lulls in motion and sound are looked for.
MAX_WINDOW_S = 30.0  # What Whisper hears at once.
LEAD_S = 2.0  # Sound before a window that its extractors also get,
TAIL_S = 8.0  # and after it.
SLIVER_S = 0.1  # A remainder this short, such as codec padding, joins the clip before it.


def clock(seconds: float) -> str:
    """As h:mm:ss."""
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def frames_before(time_s: float) -> int:
    """How many perceptual frames start before `time_s`."""
    return math.ceil(time_s / FRAME_HOP_S - 1e-6)


@dataclass(frozen=True)
class Grid:
    clip_s: float

    @property
    def clips_per_window(self) -> int:
        return int(MAX_WINDOW_S / self.clip_s + 1e-9)

    @property
    def window_s(self) -> float:
        return self.clips_per_window * self.clip_s

    def clip_count(self, duration_s: float) -> int:
        return max(1, math.ceil((duration_s - SLIVER_S) / self.clip_s))

    def window_count(self, duration_s: float) -> int:
        return math.ceil(self.clip_count(duration_s) / self.clips_per_window)

    def clip_edges_s(self, duration_s: float) -> NDArray[np.float64]:
        """Clip i runs from edge i to edge i + 1."""
        return np.append(np.arange(self.clip_count(duration_s)) * self.clip_s, duration_s)

    def window_edges_s(self, index: int) -> NDArray[np.float64]:
        """The edges of a whole window's clips."""
        return (np.arange(self.clips_per_window + 1, dtype=np.float64) + index * self.clips_per_window) * self.clip_s
