"""Hard cuts: one frame differs from the last far more than its neighbours do, and the picture does not come back."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sizzle.media.shots.thumbnails import Strip, recoloured, unmatched

LEAST_CHANGE = 0.015
NOISE = 0.003
FLASH_S = 0.4  # A picture that comes back within this long was only lit up or covered.
NEIGHBOURS, NEIGHBOURS_S = 3, 0.8  # On each side.
LEAST_JUMP = 1.25
FAR_APART_S = 0.25  # Among frames that are this far apart, several in a row may be of new shots.
# The log odds of a cut are BIAS plus these times the evidence. They are from `just bench shots_fit`.
WEIGHTS = {"jump": 0.3, "step": 1.3, "unmatched": 3.2, "unmatched_beside": -1.2, "recoloured": 3.2}
BIAS = 3.7


def cut_odds(strip: Strip, start_s: float, end_s: float) -> dict[int, float]:
    """The log odds, by frame, that a frame between two times is the first of a shot. Hopeless ones are left out."""
    return {
        frame: BIAS + sum(weight * evidence[name] for name, weight in WEIGHTS.items())
        for frame, evidence in cut_evidence(strip, start_s, end_s)
    }


def cut_evidence(strip: Strip, start_s: float, end_s: float) -> Iterator[tuple[int, dict[str, float]]]:
    times_s, pictures = strip.times_s, strip.pictures
    changes = np.append(0, strip.change(slice(-1), slice(1, None)))
    for frame in np.flatnonzero((changes > LEAST_CHANGE) & (times_s >= start_s) & (times_s < end_s)).tolist():
        beside = _busy_neighbour(times_s, changes, frame)
        jump = changes[frame] / (changes[beside] + NOISE)
        # In a burst of short shots the neighbours are cuts too, but the very next frames are not.
        step = changes[frame] / (changes[frame - 1 : frame + 2 : 2].max() + NOISE)
        is_far_apart = times_s[frame] - times_s[frame - 1] > FAR_APART_S and changes[frame] > 6 * LEAST_CHANGE
        if jump < LEAST_JUMP and step < 2 * LEAST_JUMP and not is_far_apart:
            continue
        before, after, lasting = _most_alike_across(strip, frame)
        if lasting < LEAST_CHANGE:
            continue
        missed_beside = unmatched(pictures[beside - 1], pictures[beside]) if changes[beside] > NOISE else 0
        evidence = {
            "jump": min(max(jump, 1), 12),
            "step": min(max(step, 1), 12),
            "unmatched": unmatched(pictures[before], pictures[after]) + 0.02,
            "unmatched_beside": missed_beside + 0.02,
            "recoloured": recoloured(pictures[before], pictures[after]) + 0.03,
        }
        yield frame, {name: math.log(value) for name, value in evidence.items()}


def _busy_neighbour(times_s: NDArray[np.float64], changes: NDArray[np.float64], frame: int) -> int:
    """The frame nearby that changes second most: the first may be another cut. Frame 0 stands for no change."""
    near = range(max(frame - NEIGHBOURS, 1), min(frame + NEIGHBOURS + 1, len(times_s)))
    others = [each for each in near if each != frame and abs(times_s[each] - times_s[frame]) <= NEIGHBOURS_S]
    return [0, *sorted(others, key=changes.__getitem__)][-2 if len(others) > 2 else -1]


def _most_alike_across(strip: Strip, frame: int) -> tuple[int, int, float]:
    """A frame shortly before `frame`, one from it on, and the change between them."""
    times_s = strip.times_s
    first = min(int(np.searchsorted(times_s, times_s[frame] - FLASH_S)), frame - 1)
    stop = max(int(np.searchsorted(times_s, times_s[frame - 1] + FLASH_S)), frame + 1)
    befores, afters = np.arange(first, frame), np.arange(frame, stop)
    befores, afters = np.append(befores, [frame - 1] * len(afters)), np.append([frame] * len(befores), afters)
    best = (changes := strip.change(befores, afters)).argmin()
    return int(befores[best]), int(afters[best]), float(changes[best])
