from hypothesis import given
from hypothesis import strategies as st

from sizzle.media.spans import cut_spans, entry_windows
from sizzle.media.windows import Span
from sizzle.timeline import Grid

WINDOWS = 40


@given(st.sets(st.integers(1, WINDOWS - 1)), st.integers(1, 12), st.sets(st.integers(0, WINDOWS - 2)))
def test_spans_cover_each_unfinished_window_once_and_end_open(later_entries, longest, done):
    entries = [0, *sorted(later_entries)]
    spans = cut_spans(entries, WINDOWS, lambda _: longest, done)
    covered = [window for span in spans for window in range(span.first, span.stop or WINDOWS)]
    assert covered == sorted(set(covered)) and set(covered) | done == set(range(WINDOWS))
    assert spans[-1].stop is None
    for span in spans:
        assert span.first not in done and (span.first in entries or span.first - 1 in done)
        could_be_cut = any(span.first < entry < (span.stop or WINDOWS) for entry in entries)
        assert (span.stop or WINDOWS) - span.first <= longest or not could_be_cut


def test_a_file_with_one_keyframe_is_one_span():
    assert cut_spans(entry_windows([0.0], 1200, Grid(3)), 40, lambda _: 2) == [Span(0, None)]


def test_nothing_is_left_of_a_finished_video():
    assert cut_spans([0, 1, 2], 3, lambda _: 2, done={0, 1}, last=1) == []
