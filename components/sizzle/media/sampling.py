"""Which pictures an encoder takes."""

import math
from dataclasses import dataclass

MAX_GAP_S = 0.17  # A frame that need not be exact is less than this early: three B-frames at 24 frames a second.


@dataclass(frozen=True)
class Sampling:
    """Evenly spaced in each clip, and made square."""

    frames_per_clip: int
    size: int
    short_side: int | None  # Scaled to this, the centre is kept. With None, all but black bars is squeezed in.
    interpolation: str = "BILINEAR"
    embeds_middle_only: bool = False  # The others only measure motion and light, and may be a few frames early.


class SampleTimes:
    """Sample k of a video is taken at (k + 1/2) steps.

    The frame reader refers to this, and not to its owner: such a cycle would keep a finished decoder's frames alive.
    """

    def __init__(self, sampling: Sampling, clip_s: float, from_s: float) -> None:
        self._step_s = clip_s / sampling.frames_per_clip
        self._first_s = self.of(max(round(from_s / self._step_s), 0))
        may_be_early = sampling.embeds_middle_only and self._step_s > 2 * MAX_GAP_S
        self._exact_every = sampling.frames_per_clip if may_be_early else 1

    def of(self, sample: int) -> float:
        return (sample + 0.5) * self._step_s

    def next_wanted(self, time_s: float) -> float:
        return self._first_s if time_s <= self._first_s else self.of(math.ceil(time_s / self._step_s - 0.5))

    def next_exact(self, time_s: float) -> float:
        """The time of the next sample that needs the very frame that is on screen, in this span or another."""
        every, middle = self._exact_every, self._exact_every // 2
        return self.of(math.ceil((time_s / self._step_s - 0.5 - middle) / every) * every + middle)
