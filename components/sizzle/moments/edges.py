"""Giving a moment clean edges: at a cut, between sentences, or in a lull of motion and sound.

Every place near the good part where it could start or end has a cost, and so has each pair. The cheapest pair wins.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.moments.outline import Outline
from sizzle.timeline import ACTIVITY_HOP_S

Times = NDArray[np.float64]
SCRAP_S = 0.7  # Less of a shot than this looks like a mistake,
GLIMPSE_S = 1.5  # and less than this is not worth having.
BREATH_S = 0.12  # Words are timed a little short, so no edge comes nearer to a sentence where its pause allows.
EPSILON_S = 1e-6

# Faults, from the worst. A lesser one is accepted to avoid a greater.
_IN_A_SENTENCE, _MISSES_THE_PEAK, _WORDLESS_SCRAP, _TOO_SHORT, _TOO_LONG, _DROPS_A_SENTENCE = 1e5, 1e4, 3e3, 1e3, 60, 20
_TOO_LONG_PER_S, _SCRAP = 5.0, 1.5
# Matters of taste.
_IN_A_DISSOLVE, _GLIMPSE, _ANOTHER_SHOT, _NO_CUT, _IN_MOTION = 1.0, 0.4, 0.5, 0.35, 0.6
_LEAST_SWELL = 40  # A range of activity under this, of 255, is no event, and its ups and downs count for less.


@dataclass(frozen=True)
class _Side:
    outward: int  # The direction in time.
    room_s: float  # The lead-in, or the time left for things to settle.
    reach_s: float
    widening_cost_per_s: float
    trimming_cost_per_s: float
    sound_cost: float  # Of an edge where the sound is at its loudest.


_START = _Side(-1, 0.3, 3.0, 0.22, 0.3, 0.5)
_END = _Side(1, 0.4, 5.0, 0.14, 0.35, 0.9)


def cut_moment(
    outline: Outline,
    start_s: float,
    end_s: float,
    *,
    shortest_s: float = 3.0,
    longest_s: float = 15.0,
    within: tuple[float, float] | None = None,
    peak_s: float | None = None,
) -> tuple[float, float]:
    """The edges of the moment whose good part runs from `start_s` to `end_s`.

    It stays `within` two times, and holds `peak_s`, by default the middle. `longest_s` gives way to whole sentences.
    """
    low_s, high_s = within or (0.0, outline.duration_s)
    low_s, high_s = max(low_s, 0.0), min(high_s, outline.duration_s)
    peak_s = min(max((start_s + end_s) / 2 if peak_s is None else peak_s, low_s), high_s)
    shortest_s = min(shortest_s, high_s - low_s)
    start_s = min(max(start_s, low_s, peak_s - longest_s), peak_s)
    end_s = max(min(end_s, high_s, peak_s + longest_s), peak_s)
    nearby = _Nearby(outline, start_s, end_s, shortest_s)
    starts_s = nearby.places(_START, start_s, low_s, peak_s)
    ends_s = nearby.places(_END, end_s, peak_s, high_s)
    start_costs, start_scraps = nearby.costs(_START, starts_s, start_s, peak_s)
    end_costs, end_scraps = nearby.costs(_END, ends_s, end_s, peak_s)

    lengths_s = ends_s - starts_s[:, None]
    said_from_s, said_to_s = nearby.sentences_s.T
    has_speech = np.searchsorted(said_to_s, starts_s, "right")[:, None] < np.searchsorted(said_from_s, ends_s)
    costs = start_costs[:, None] + end_costs
    costs += (start_scraps[:, None] * 1.0 + end_scraps) * np.where(has_speech, _SCRAP, _WORDLESS_SCRAP)
    costs += _TOO_SHORT * (lengths_s < shortest_s - EPSILON_S)
    costs += (lengths_s > longest_s + EPSILON_S) * (_TOO_LONG + _TOO_LONG_PER_S * (lengths_s - longest_s))
    costs[lengths_s <= 0] = np.inf
    first, last = np.unravel_index(costs.argmin(), costs.shape)
    return float(starts_s[first]), float(ends_s[last])


def holds_a_scrap(outline: Outline, start_s: float, end_s: float) -> bool:
    """Whether either end has under `SCRAP_S` of a shot, and not the whole of it."""
    cuts_s = np.append(outline.shots_s[:, 0], outline.duration_s)
    sides = ((_START, start_s), (_END, end_s))
    return any(_shot_held_s(cuts_s, side, np.array([time_s]))[0] < SCRAP_S - EPSILON_S for side, time_s in sides)


def _shot_held_s(cuts_s: Times, side: _Side, times_s: Times) -> Times:
    """How much of its outermost shot a moment with these edges would hold. Infinite for all of it."""
    after = np.searchsorted(cuts_s, times_s - side.outward * EPSILON_S).clip(1, len(cuts_s) - 1)
    before_s, after_s = times_s - cuts_s[after - 1], cuts_s[after] - times_s
    held_s, left_out_s = (after_s, before_s) if side is _START else (before_s, after_s)
    return np.where(left_out_s < EPSILON_S, np.inf, held_s)


class _Nearby:
    """The part of an outline around one good part, so that the work does not grow with the video."""

    def __init__(self, outline: Outline, start_s: float, end_s: float, shortest_s: float) -> None:
        self._outline, self._good_s, self._shortest_s = outline, (start_s, end_s), shortest_s
        self._range_s = (start_s - _START.reach_s - shortest_s, end_s + _END.reach_s + shortest_s)
        first, stop = np.searchsorted(outline.sentences_s.ravel(), self._range_s) // 2
        self.sentences_s = outline.sentences_s[max(first - 1, 0) : stop + 2]
        held_s = np.append(self.sentences_s, self._range_s)
        first, stop = np.searchsorted(outline.shots_s[:, 0], [held_s.min() - 1, held_s.max() + 1])
        self._shots_s = outline.shots_s[max(first - 1, 0) : stop]
        last_end_s = outline.shots_s[stop, 0] if stop < len(outline.shots_s) else outline.duration_s
        self._cuts_s = np.append(self._shots_s[:, 0], last_end_s)
        first, start, end, last = outline.steps(np.array([self._range_s[0], start_s, end_s, self._range_s[1]]))
        self._calm = outline.activity[first : last + 1].min(axis=0).astype(np.float64)
        self._swell = np.maximum(outline.activity[start : end + 1].max(axis=0) - self._calm, _LEAST_SWELL)

    def _sentences_with(self, before_s: float, after_s: float) -> Times:
        """With that much of the pause on each side, up to its middle."""
        starts_s, ends_s = self.sentences_s.T
        middles_s = np.concatenate([[0], (ends_s[:-1] + starts_s[1:]) / 2, [self._outline.duration_s]])
        return np.column_stack(
            [np.maximum(starts_s - before_s, middles_s[:-1]), np.minimum(ends_s + after_s, middles_s[1:])]
        )

    def _clear_s(self, side: _Side) -> Times:
        """Where shots begin or end, leaving out the dissolves."""
        return self._shots_s[:, 1 if side is _START else 2]

    def places(self, side: _Side, wanted_s: float, low_s: float, high_s: float) -> Times:
        first, stop = np.array(self._range_s) // ACTIVITY_HOP_S
        lulls_s = np.arange(first, stop + 1) * ACTIVITY_HOP_S
        around_s = self._sentences_with(_START.room_s, _END.room_s).ravel()
        # The last ones let a moment have just its least length where it lies against a cut or a limit.
        anchors_s = np.append(self._clear_s(_END if side is _START else _START), wanted_s)
        exact_s = anchors_s + side.outward * self._shortest_s
        places_s = np.concatenate([self._clear_s(side), self._cuts_s, around_s, lulls_s, [low_s, high_s], exact_s])
        is_near = (places_s >= min(self._cuts_s[0], lulls_s[0])) & (places_s <= max(self._cuts_s[-1], lulls_s[-1]))
        return places_s[is_near & (places_s >= low_s) & (places_s <= high_s)]

    def costs(self, side: _Side, times_s: Times, wanted_s: float, peak_s: float) -> tuple[Times, NDArray[np.bool_]]:
        """The cost of each place by itself, and whether it leaves a scrap of a shot."""
        outward_s = side.outward * (times_s - wanted_s)
        beyond_s = outward_s - side.room_s
        costs = np.maximum(side.widening_cost_per_s * beyond_s, -side.trimming_cost_per_s * beyond_s)
        costs += _MISSES_THE_PEAK * (np.abs(times_s - peak_s) < EPSILON_S) * (np.abs(wanted_s - peak_s) > EPSILON_S)

        column = times_s[:, None]
        guarded_s = self._sentences_with(BREATH_S, BREATH_S)
        costs += _IN_A_SENTENCE * ((column > guarded_s[:, 0]) & (column < guarded_s[:, 1])).any(axis=1)
        is_good = (self.sentences_s[:, 0] >= self._good_s[0]) & (self.sentences_s[:, 1] <= self._good_s[1])
        costs += _DROPS_A_SENTENCE * (side.outward * (self.sentences_s[is_good].mean(axis=1) - column) > 0).sum(axis=1)

        is_cut = (np.abs(column - self._clear_s(side)) < EPSILON_S).any(axis=1)
        is_clear = ((column >= self._shots_s[:, 1]) & (column <= self._shots_s[:, 2])).any(axis=1)
        cuts_outward_s = side.outward * (self._cuts_s - wanted_s)
        crossed = ((cuts_outward_s > -SCRAP_S) & (cuts_outward_s < outward_s[:, None] - EPSILON_S)).sum(axis=1)
        held_s = _shot_held_s(self._cuts_s, side, times_s)
        costs += _IN_A_DISSOLVE * ~is_clear + _ANOTHER_SHOT * crossed + _GLIMPSE * (held_s < GLIMPSE_S)

        activity, steps = self._outline.activity, self._outline.steps
        around = np.maximum(*activity[steps(np.add.outer([-ACTIVITY_HOP_S / 2, ACTIVITY_HOP_S / 2], times_s))])
        # Sound that stops with its shot is not cut off, so at a cut only what lies beyond it counts.
        around[is_cut] = activity[steps(times_s[is_cut] + side.outward * ACTIVITY_HOP_S)]
        motion, sound = ((around - self._calm) / self._swell).clip(0, 1).T
        costs += np.where(is_cut, 0, _NO_CUT + _IN_MOTION * motion) + side.sound_cost * sound
        return costs, held_s < SCRAP_S - EPSILON_S
