"""Sound placed on a video's clock."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sound:
    """Mono samples, of which the first is sample number `first_sample` of the video (negative before its start)."""

    samples: NDArray[np.float32]
    sample_rate_hz: int
    first_sample: int = 0

    @property
    def start_s(self) -> float:
        return self.first_sample / self.sample_rate_hz

    @property
    def end_s(self) -> float:
        return (self.first_sample + len(self.samples)) / self.sample_rate_hz

    def take(self, first_sample: int, count: int) -> NDArray[np.float32]:
        """`count` samples from the video's sample `first_sample`, with silence where there are none."""
        taken = np.zeros(count, np.float32)
        offset = first_sample - self.first_sample
        held = self.samples[max(offset, 0) : max(offset + count, 0)]
        taken[max(-offset, 0) :][: len(held)] = held
        return taken

    def between(self, start_s: float, end_s: float) -> NDArray[np.float32]:
        first_sample = round(start_s * self.sample_rate_hz)
        return self.take(first_sample, round(end_s * self.sample_rate_hz) - first_sample)

    def resampled(self, sample_rate_hz: int) -> "Sound":
        if sample_rate_hz == self.sample_rate_hz:
            return self
        samples = soxr.resample(self.samples, self.sample_rate_hz, sample_rate_hz)
        return Sound(samples, sample_rate_hz, round(self.start_s * sample_rate_hz))
