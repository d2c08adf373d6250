"""The transitions in a few seconds of thumbnails."""

from collections.abc import Callable, Iterable

import numpy as np

from sizzle.media.shots.cuts import FAR_APART_S, cut_odds
from sizzle.media.shots.dissolves import find_dissolves
from sizzle.media.shots.thumbnails import BLANK_CONTRAST, Strip, Thumbnail
from sizzle.media.shots.transitions import Transition

CONTEXT_S = 3.0  # How far before a stretch its strip begins.
LAG_S = 1.0  # A cut is judged by what follows it too, so the last ones of a stretch are left to the next.
WORTH_A_LOOK = -1.5  # From these log odds, the frames that were skipped at a likely cut are decoded.
SURE = 3.0  # From these, it is a cut whatever those frames show.

Skipped = Callable[[float, float], Iterable[tuple[float, Thumbnail]]]  # The frames between two times.


def find_transitions(strip: Strip, start_s: float, end_s: float, skipped: Skipped = lambda *_: ()) -> list[Transition]:
    """`strip` runs from `CONTEXT_S` before the stretch to its end. `distinct` removes what is found twice."""
    strip = _with_fades_filled(strip, start_s - CONTEXT_S, skipped)
    odds = {float(strip.times_s[frame]): each for frame, each in cut_odds(strip, -np.inf, np.inf).items()}
    own_s = [time_s for time_s in odds if start_s <= time_s + LAG_S < end_s and odds[time_s] > WORTH_A_LOOK]
    cuts_s = [time_s for time_s in odds if odds[time_s] > 0 and time_s not in own_s]
    cuts = []
    for time_s in own_s:
        previous_s = float(strip.times_s[np.searchsorted(strip.times_s, time_s) - 1])
        closer = strip.with_frames(more) if (more := list(skipped(previous_s, time_s))) else strip
        first, stop = np.searchsorted(closer.times_s, [previous_s, time_s], "right")
        found = cut_odds(closer, closer.times_s[first], time_s + 1e-6) if more else {first: odds[time_s]}
        if odds[time_s] > SURE and max(found.values(), default=0) <= 0:  # A frame between is a blend of both shots.
            found = {first + closer.change(slice(first - 1, stop - 1), slice(first, stop)).argmax(): odds[time_s]}
        for frame in (frame for frame in found if found[frame] > 0):
            cuts_s.append(at_s := float(closer.times_s[frame]))
            cuts.append(Transition(at_s, at_s, at_s, found[frame], bool(closer.contrasts[frame] < BLANK_CONTRAST)))
    dissolves = [
        Transition(each.start_s, each.middle_s, each.end_s, each.distance, each.to_blank)
        for each in find_dissolves(strip, start_s, end_s, np.searchsorted(strip.times_s, sorted(cuts_s)).tolist())
    ]
    return cuts + dissolves


def _with_fades_filled(strip: Strip, from_s: float, skipped: Skipped) -> Strip:
    """Where every frame is a keyframe, so few are decoded that a fade would fall between them."""
    before, after = strip.contrasts[:-1], strip.contrasts[1:]
    may_fade = np.minimum(before, after) < 0.6 * np.maximum(before, after) - BLANK_CONTRAST / 2
    may_fade[1:] |= may_fade[:-1].copy()  # Black may lie between two frames that are equally dim.
    gaps = np.flatnonzero(may_fade & (np.diff(strip.times_s) > FAR_APART_S) & (strip.times_s[:-1] >= from_s))
    more = [each for gap in gaps for each in skipped(*strip.times_s[gap : gap + 2])]
    return strip.with_frames(more) if more else strip
