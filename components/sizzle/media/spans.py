"""Cutting a video into spans: the pieces of work that can be decoded apart."""

import bisect
import math
from collections.abc import Callable, Collection, Sequence

from sizzle.media.windows import Span
from sizzle.timeline import Grid

MAX_RUN_UP_S = 15.0  # The most that is decoded twice where two spans meet.
MOST_SOUND_SPANS, LEAST_SOUND_WINDOWS = 8, 2


def entry_windows(keyframes_s: Sequence[float], claimed_s: float | None, grid: Grid) -> list[int]:
    """The windows at which a span may start: the first, and those that closely follow a keyframe."""
    entries = [0]
    for window in range(1, grid.window_count(claimed_s or 0)):
        before = bisect.bisect_right(keyframes_s, window * grid.window_s)
        if before and window * grid.window_s - keyframes_s[before - 1] <= MAX_RUN_UP_S:
            entries.append(window)
    return entries


def sound_entry_windows(claimed_s: float | None, grid: Grid) -> list[int]:
    """The same for sound alone with no index, as a podcast. Each span skims the packets before it, so they are few."""
    count = grid.window_count(claimed_s or 0)
    return list(range(0, count, max(math.ceil(count / MOST_SOUND_SPANS), LEAST_SOUND_WINDOWS)))


def cut_spans(
    entries: Sequence[int],
    window_count: int,
    longest: Callable[[int], int],
    done: Collection[int] = (),
    last: int | None = None,
) -> list[Span]:
    """Spans that cover every window but those `done`. `last` is the video's last window, where a run has found it.

    Where `entries` allow, a span has at most `longest(n)` windows, with n of the video's windows coming after it.
    """
    spans: list[Span] = []
    for first, stop in reversed(list(zip(entries, [*entries[1:], None], strict=True))):
        while first in done and first != stop:
            first += 1
        if first == stop or (last is not None and first > last):
            continue
        if spans and spans[-1].first == stop:
            end = spans[-1].stop or window_count
            if end - first <= longest(window_count - end):
                stop = spans.pop().stop
        spans.append(Span(first, stop))
    return spans[::-1]
