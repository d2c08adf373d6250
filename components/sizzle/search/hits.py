"""From a score for every clip or sentence to hits: runs of neighbours that match about equally well."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.search.index import Items
from sizzle.search.vectors import Floats

LONGEST_S = 24.0  # Of a hit, unless one sentence is longer.
LONGEST_PAUSE_S = 3.0  # Sentences further apart than this are not neighbours.
Times = Callable[[int], NDArray[np.float64]]  # From an entry to the start and end of each of its items, (items, 2).


def s_curve(even_odds: float, spread: float) -> Callable[[float], float]:
    """From a value to a score. It nears 0 quickly, and 1 slowly, so that outstanding values keep their order."""

    def score(value: float) -> float:
        steps = (value - even_odds) / spread
        return 0.5 + 0.5 * (steps / math.hypot(steps, 2) if steps > 0 else math.tanh(steps / 2))

    return score


@dataclass(frozen=True)
class Hit:
    entry: int
    start_s: float
    end_s: float
    peak_s: float
    score: float  # From 0 to 1.


@dataclass(frozen=True)
class Matches:
    """How well each of `items` suits a query."""

    items: Items
    values: Floats  # Higher is better, and minus infinity is no match.
    margin: float  # A neighbour joins a hit if its value is this near the peak's.
    score: Callable[[float], float]  # From a value.
    times_s: Times

    def hits(self, depth: int) -> tuple[list[Hit], bool]:
        """The hits whose peaks are among the `depth` best items, and whether those are all that match."""
        values, firsts = self.values, self.items.firsts
        # A sample's floor is no higher than that of all values, and is far quicker to find.
        sample = values[:: max(len(values) // (500 * depth), 1)]
        floor = np.partition(sample, -depth)[-depth] if depth < len(values) else -np.inf
        best = np.flatnonzero(values >= floor if floor > -np.inf else values > floor)
        is_all = len(best) <= depth and floor == -np.inf
        best = best[np.argsort(-values[best], kind="stable")[:depth]]
        hits: list[Hit] = []
        taken_by_entry = defaultdict[int, set[int]](set)
        for peak, entry in zip(best.tolist(), (np.searchsorted(firsts, best, "right") - 1).tolist(), strict=True):
            taken, peak = taken_by_entry[entry], peak - int(firsts[entry])
            if peak in taken:
                continue
            own, times_s = values[firsts[entry] : firsts[entry + 1]], self.times_s(entry)
            taken.add(peak)
            # The slopes of a better hit are no hits of their own.
            if taken.isdisjoint(_neighbours(times_s, peak, peak)):
                first, last = self._grown(own, times_s, peak, taken)
                taken.update(range(first, last + 1))
                start_s, end_s, peak_s = times_s[first, 0], times_s[last, 1], times_s[peak].sum() / 2
                hits.append(Hit(entry, float(start_s), float(end_s), float(peak_s), self.score(float(own[peak]))))
        return hits, is_all

    def _grown(self, values: Floats, times_s: NDArray[np.float64], peak: int, taken: set[int]) -> tuple[int, int]:
        """The first and last item of the run around `peak`. The better neighbour joins first."""
        first = last = peak
        while joining := [
            each
            for each in _neighbours(times_s, first, last)
            if values[each] >= values[peak] - self.margin
            and times_s[max(last, each), 1] - times_s[min(first, each), 0] <= LONGEST_S
            and each not in taken
        ]:
            better = max(joining, key=values.__getitem__)
            first, last = min(first, better), max(last, better)
        return first, last


def _neighbours(times_s: NDArray[np.float64], first: int, last: int) -> list[int]:
    """The items that closely precede `first` and follow `last`."""
    found = []
    if first > 0 and times_s[first, 0] - times_s[first - 1, 1] <= LONGEST_PAUSE_S:
        found.append(first - 1)
    if last + 1 < len(times_s) and times_s[last + 1, 0] - times_s[last, 1] <= LONGEST_PAUSE_S:
        found.append(last + 1)
    return found
