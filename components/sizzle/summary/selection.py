"""Steps 4 to 6a of a summary: select the best frames, complete the words that they touch, merge and drop."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from sizzle.stretches import Stretches
from sizzle.timeline import FRAME_HOP_S, frames_before

MERGE_FRAMES = 25  # The paper's K,
DROP_FRAMES = MERGE_FRAMES / 2  # and its N.
TOLERANCE = 0.025  # Of a summary's length.
_MOST_PASSED_OVER = 100
_EPSILON_S = 1e-6


def break_ties(curve: NDArray[np.float32]) -> NDArray[np.float64]:
    """`curve`, nudged so that equal frames rank by their surroundings, and silent ones by their nearness to sound."""
    nudged = uniform_filter1d(curve, frames_before(3.0), output=np.float64)
    nudged *= 1e-6
    nudged += curve
    sounding, silent = curve > 0, np.flatnonzero(curve <= 0)
    if sounding.any():
        edges = np.flatnonzero(np.diff(sounding)) + 0.5
        following = np.searchsorted(edges, silent)
        edges = np.concatenate([[-np.inf], edges, [np.inf]])
        nudged[silent] = -np.minimum(silent - edges[following], edges[following + 1] - silent) / len(curve)
    return nudged


def select(priority: NDArray[np.float64], units: Sequence[Stretches], target_s: float, duration_s: float) -> Stretches:
    """Step 4: as many of the best frames as make the *finished* summary last `target_s`.

    `units` are what must stay whole, coarsest first. A unit that would make the summary too long is passed over for
    lesser ones that fit. Only if none does are the next finer units tried.
    """
    ranking = np.argsort(-priority, kind="stable").astype(np.int32)
    slack_s = TOLERANCE * target_s
    kept = np.empty(0, np.int32)
    candidates = []
    for whole in units:
        order = np.concatenate([kept, ranking[~np.isin(ranking, kept)]]) if len(kept) else ranking
        firsts, stops = whole.frame_bounds(len(priority))
        for _ in range(_MOST_PASSED_OVER):
            count = _most_that_fit(order, whole, target_s, duration_s)
            under, over = (finish(order[:n], whole, duration_s) for n in (count, count + 1))
            candidates += [summary for summary in (under, over) if summary]
            closest = min(candidates, key=lambda summary: abs(summary.length_s - target_s), default=under)
            if abs(closest.length_s - target_s) <= slack_s:
                return closest
            if count == len(order):
                break
            frame, rest = order[count], order[count:]
            unit = np.searchsorted(stops, frame, side="right")
            inside = unit < len(whole) and firsts[unit] <= frame
            first, stop = (firsts[unit], stops[unit]) if inside else (frame, frame + 1)
            order = np.concatenate([order[:count], rest[(rest < first) | (rest >= stop)]])
        kept = np.flatnonzero(under.mask(len(priority))).astype(np.int32)
    return closest


def _most_that_fit(order: NDArray[np.int32], whole: Stretches, target_s: float, duration_s: float) -> int:
    """Each further frame can only lengthen the finished summary, so the count is found by bisection."""

    def too_long(count: int) -> bool:
        return finish(order[:count], whole, duration_s).length_s > target_s

    limit = frames_before(target_s) + 1
    while limit < len(order) and not too_long(limit):
        limit *= 2
    return bisect_left(range(1, min(limit, len(order)) + 1), True, key=too_long)


def finish(frames: NDArray[np.int32], whole: Stretches, duration_s: float) -> Stretches:
    """Steps 5 and 6a for a set of selected frames."""
    if not len(frames):
        return Stretches(np.empty(0), np.empty(0))
    frames = np.sort(frames)
    gaps = np.flatnonzero(np.diff(frames) > 1)
    selected = Stretches(frames[np.append(0, gaps + 1)] * FRAME_HOP_S, (frames[np.append(gaps, -1)] + 1) * FRAME_HOP_S)
    complete = reconstruct(selected, whole)
    return merge_and_drop(Stretches(complete.starts_s, np.minimum(complete.ends_s, duration_s)))


def reconstruct(marker: Stretches, words: Stretches) -> Stretches:
    """Step 5, the reconstruction opening of eq. 5, joined with its marker so that wordless events stay.

    An end whose outermost frame belongs to a word moves out to that word's boundary. An end that only grazes a word,
    by less than half a frame, gives way to it. Neighbours in the result may overlap.
    """
    starts_s = np.concatenate([[-np.inf], words.starts_s, [np.inf]])
    ends_s = np.concatenate([[-np.inf], words.ends_s, [np.inf]])
    first_s, last_s = marker.starts_s + FRAME_HOP_S / 2, marker.ends_s - FRAME_HOP_S / 2
    first, last = (np.searchsorted(starts_s, time_s, side="right") - 1 for time_s in (first_s, last_s))
    return Stretches(
        np.where(first_s < ends_s[first], starts_s[first], np.maximum(marker.starts_s, ends_s[first])),
        np.where(last_s < ends_s[last], ends_s[last], np.minimum(marker.ends_s, starts_s[last + 1])),
    )


def merge_and_drop(pieces: Stretches) -> Stretches:
    """Step 6a: join pieces less than K frames apart, then delete those shorter than N frames."""
    gaps = np.flatnonzero(pieces.starts_s[1:] - pieces.ends_s[:-1] > MERGE_FRAMES * FRAME_HOP_S - _EPSILON_S)
    starts_s, ends_s = pieces.starts_s[np.append(0, gaps + 1)], pieces.ends_s[np.append(gaps, -1)]
    long_enough = ends_s - starts_s > DROP_FRAMES * FRAME_HOP_S - _EPSILON_S
    return Stretches(starts_s[long_enough], ends_s[long_enough])
