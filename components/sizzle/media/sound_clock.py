"""Where decoded sound belongs on a video's clock, when its timestamps cannot be taken one by one.

Cameras and stream recorders stamp sound as it arrives: early, late, in bursts, or many packets with one time. A player
plays it without a break all the same. Each frame's stamp, less the length of the frames before it, implies a start for
the whole. That start wobbles where stamps are uneven, and moves for good only at a true gap or overlap.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_SLIP_S = 0.025  # Stamps that agree this well are even.
MAX_LATE_S = 10.0  # Sound that has caught up with its stamps within this time was only held up.
MIN_GAP_S = 0.005
MAX_STRETCH = 0.1
_EARLIEST = 0.01  # A quantile that passes over a few wild stamps.


class Run(NamedTuple):
    """Frames `first` to `stop`, which are played without a break."""

    first: int
    stop: int
    start_s: float
    stretch: float = 1.0  # Seconds of the clock for each second of sound, where a recorder's two clocks drift apart.
    jitter_s: float = 0.0  # How far its stamps typically lie from their places.

    @property
    def is_jittery(self) -> bool:
        """By more than the rounding of stamps explains."""
        return self.jitter_s > MIN_GAP_S / 2


@dataclass(frozen=True)
class Anchor:
    """What the start of a track tells of the rest. A player begins at the first stamp, not at the typical one."""

    first_s: float = 0.0
    quantile: float = _EARLIEST  # Where the first stamp lies among the others. Sound is late more often than early.
    lateness_s: float = 0.0  # Of the stamps at that quantile.


@dataclass(frozen=True)
class Stamps:
    times_s: NDArray[np.float64]  # Of each frame, as the file states them.
    lengths_s: NDArray[np.float64]  # As decoded.

    @cached_property
    def elapsed_s(self) -> NDArray[np.float64]:
        """The length of the frames before each."""
        return np.append(0, self.lengths_s.cumsum()[:-1])

    @property
    def starts_s(self) -> NDArray[np.float64]:
        return self.times_s - self.elapsed_s

    @property
    def are_even(self) -> bool:
        """A decoder's lead-in shifts the first stamps a little, so the rest are compared with the third."""
        starts_s = self.starts_s
        references = np.clip(np.arange(len(starts_s)) - 1, 0, 2)
        return bool(np.abs(starts_s - starts_s[references]).max() <= MAX_SLIP_S)

    def as_one_run(self) -> Run:
        return Run(0, len(self.times_s), float(np.median(self.starts_s)))

    def runs(self) -> list[Run]:
        return [self._fitted(first, stop) for first, stop in itertools.pairwise(self._breaks())]

    def anchor(self, packets_s: Sequence[float]) -> Anchor:
        """For the start of a track, whose first packets may be a lead-in that the decoder drops."""
        run, dropped = self.runs()[0], sum(time_s < self.times_s[0] for time_s in packets_s)
        first_s = float(min(self.times_s[0], packets_s[0] + dropped * np.median(self.lengths_s)))
        if not run.is_jittery:
            return Anchor(run.start_s)
        if abs(run.start_s - first_s) > 4 * run.jitter_s:
            first_s = run.start_s
        starts_s = self._starts_of(run)
        quantile = float(np.clip(np.mean(starts_s < first_s), _EARLIEST, 1 - _EARLIEST))
        return Anchor(first_s, quantile, float(np.quantile(starts_s, quantile)) - first_s)

    def anchored(self, run: Run, anchor: Anchor) -> Run:
        """Moved, by no more than its stamps allow, to where counting frames from the track's start would put it.

        So stretches that are read apart meet exactly.
        """
        allowed_s = 4 * run.jitter_s
        wanted_s = np.quantile(self._starts_of(run), anchor.quantile) - anchor.lateness_s
        start_s = float(np.clip(wanted_s, run.start_s - allowed_s, run.start_s + allowed_s))
        frame_s = float(np.median(self.lengths_s[run.first : run.stop]))
        counted_s = anchor.first_s + round((start_s - anchor.first_s) / frame_s) * frame_s
        return run._replace(start_s=counted_s if run.stretch == 1 and abs(counted_s - start_s) < allowed_s else start_s)

    def _starts_of(self, run: Run) -> NDArray[np.float64]:
        """Where the run starts, by the stamp of each of its frames."""
        elapsed_s = self.elapsed_s[run.first : run.stop]
        return self.times_s[run.first : run.stop] - (elapsed_s - elapsed_s[0]) * run.stretch

    def _breaks(self) -> list[int]:
        """The first frame of each run, and the number of frames."""
        from scipy.ndimage import grey_closing, grey_opening  # Slow to import, and most files never need it.

        starts_s, count = self.starts_s, len(self.times_s)
        width = min(round(MAX_LATE_S / float(self.lengths_s.mean())), count) + 1
        # Opening and closing remove whatever comes back within `width`, and leave a step as it is.
        lasting_s = grey_closing(grey_opening(np.pad(starts_s, width, "edge"), width), width)[width:-width]
        falls_s = -np.diff(starts_s, prepend=starts_s[0])  # A drift hides jitter from `lasting_s`, but not from these.
        noise_s = MIN_GAP_S + max(2 * np.median(np.abs(starts_s - lasting_s)), 3 * np.quantile(falls_s, 0.9))
        steps_s = np.diff(lasting_s)
        # Stamps that stand still are a burst. Only one that goes back marks an overlap.
        are_breaks = (steps_s > noise_s) | (steps_s < -noise_s - self.lengths_s[:-1])
        edges = np.array([0, *np.flatnonzero(are_breaks) + 1, count])
        typical_s = [np.median(starts_s[first:stop]) for first, stop in itertools.pairwise(edges)]
        return [0, *edges[1:-1][np.abs(np.diff(typical_s)) > MIN_GAP_S].tolist(), count]

    def _fitted(self, first: int, stop: int) -> Run:
        elapsed_s = np.append(0, self.lengths_s[first : stop - 1].cumsum())
        starts_s = self.times_s[first:stop] - elapsed_s

        def with_drift(drift: float) -> Run:
            own_s = starts_s - drift * elapsed_s
            start_s = float(np.median(own_s))
            return Run(first, stop, start_s, 1 + drift, float(np.median(np.abs(own_s - start_s))))

        plain = with_drift(0)
        if elapsed_s[-1] < MAX_LATE_S / 2 or not (third := len(starts_s) // 3):
            return plain
        rise_s, span_s = (np.median(each[-third:]) - np.median(each[:third]) for each in (starts_s, elapsed_s))
        drifting = with_drift(float(rise_s / span_s))
        is_drift = abs(rise_s) > max(MAX_SLIP_S, 2 * drifting.jitter_s) and drifting.jitter_s < plain.jitter_s
        return drifting if is_drift and abs(drifting.stretch - 1) <= MAX_STRETCH else plain
