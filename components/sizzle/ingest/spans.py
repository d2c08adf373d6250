"""Sharing out the windows of several videos as spans."""

from collections.abc import Sequence

from sizzle.ingest.probing import Probed
from sizzle.media.spans import cut_spans
from sizzle.media.windows import Span
from sizzle.timeline import Grid


def spans_of(videos: Sequence[Probed], grid: Grid, span_s: float, workers: int) -> list[tuple[str, Span]]:
    """With their `video_id`, in the order of `videos`. They shrink towards the end, so workers finish together."""
    spans, later_windows = [], 0

    def longest(after: int) -> int:
        most = int(span_s // grid.window_s)
        return min(most, (later_windows + after) // workers) if workers > 1 else most

    for video in reversed(videos):
        count = grid.window_count(video.media.claimed_s or 0)
        its = cut_spans(video.span_starts, count, longest, video.staged.indices, video.staged.last)
        spans += [(video.video_id, span) for span in reversed(its)]
        later_windows += count
    return spans[::-1]
