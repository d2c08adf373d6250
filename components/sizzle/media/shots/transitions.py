"""Changes of shot, and making one of each from all the times that it was seen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

SHORTEST_SHOT_S = 0.06
TAIL_STRENGTH = 0.6  # Of a dissolve. What touches it and has less is its beginning or its end.
SHORTEST_BLANK_S = 0.6  # A blank that is shorter is part of a fade, and no shot.


@dataclass(frozen=True)
class Transition:
    """For a cut, the three times are the same."""

    start_s: float
    edge_s: float  # The time of the new shot's first frame.
    end_s: float
    strength: float  # It compares cuts with cuts, and dissolves with dissolves.
    to_blank: bool

    @property
    def is_cut(self) -> bool:
        return self.start_s == self.end_s


def distinct(found: Iterable[Transition], duration_s: float) -> list[Transition]:
    """One transition for each change of shot, in order of time and not overlapping."""
    kept: list[Transition] = []
    for group in _overlapping(found):
        for each in _strongest(group):
            last = kept[-1] if kept else None
            if last and each.start_s - last.end_s < (SHORTEST_BLANK_S if last.to_blank else SHORTEST_SHOT_S):
                kept[-1:] = _resolved(last, each)
            else:
                kept.append(each)
    # A video that fades in or out has no shot before or after that.
    return [
        each
        for each in kept
        if min(each.start_s, duration_s - each.end_s) > (1e-3 if each.is_cut else SHORTEST_BLANK_S / 2)
    ]


def _overlapping(found: Iterable[Transition]) -> list[list[Transition]]:
    groups: list[list[Transition]] = []
    reached_s = -np.inf
    for each in sorted(found, key=lambda each: each.start_s):
        if each.start_s > reached_s:
            groups.append([])
        groups[-1].append(each)
        reached_s = max(reached_s, each.end_s)
    return groups


def _strongest(group: list[Transition]) -> list[Transition]:
    """The cuts, and the fullest sighting of each dissolve."""
    kept: list[Transition] = []
    for each in sorted((each for each in group if not each.is_cut), key=lambda each: -each.strength):
        if not any(_is_part(each, full) for full in kept):
            kept.append(each)
    return sorted([*kept, *(each for each in group if each.is_cut)], key=lambda each: each.edge_s)


def _is_part(sighting: Transition, full: Transition) -> bool:
    if full.start_s <= sighting.edge_s <= full.end_s or sighting.start_s <= full.edge_s <= sighting.end_s:
        return True
    touches = sighting.start_s <= full.end_s and full.start_s <= sighting.end_s
    return touches and sighting.strength < TAIL_STRENGTH * full.strength


def _resolved(one: Transition, other: Transition) -> list[Transition]:
    """What two transitions with next to no shot between them come to."""
    if one.is_cut and other.is_cut:
        return [replace(max(one, other, key=lambda each: each.strength), to_blank=other.to_blank)]
    meeting_s = float(np.clip((one.end_s + other.start_s) / 2, one.edge_s, other.edge_s))
    if not (one.is_cut or other.is_cut or one.to_blank) and one.edge_s < meeting_s < other.edge_s:
        return [replace(one, end_s=min(one.end_s, meeting_s)), replace(other, start_s=max(other.start_s, meeting_s))]
    edge_s = one.edge_s if one.is_cut else other.edge_s if other.is_cut else meeting_s
    return [Transition(one.start_s, edge_s, max(one.end_s, other.end_s), one.strength, other.to_blank)]
