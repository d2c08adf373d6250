import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from sizzle.labels.schema import label_table
from sizzle.labels.targets import clip_ratings, clip_targets, frame_targets

EDGES_S = np.array([0.0, 3, 6, 9, 12, 13])


def labels(*rows):
    keys = ("start_s", "end_s", "kind", "annotator", "score")
    return label_table({"kind": "highlight"} | dict(zip(keys, row, strict=False)) for row in rows)


def test_a_label_marks_the_clips_that_it_covers_half_of():
    assert_array_equal(clip_ratings(labels((1.6, 7.5), (12.5, 13)), EDGES_S), [[0, 1, 1, 0, 1]])


def test_a_shorter_label_marks_the_clip_that_it_overlaps_most():
    assert_array_equal(clip_ratings(labels((5.5, 7.0)), EDGES_S), [[0, 0, 1, 0, 0]])


def test_unreviewed_time_is_left_out_but_a_label_in_it_counts():
    rows = labels((0, 4, "reviewed"), (4, 4.6, "reviewed"), (6, 7, "reviewed"), (6, 7, "reviewed"), (9, 12))
    assert_array_equal(clip_ratings(rows, EDGES_S), [[0, 0, nan, 1, nan]])


def test_a_video_that_was_only_reviewed_is_all_negative():
    assert_array_equal(clip_ratings(labels((0, 13, "reviewed")), EDGES_S), [[0, 0, 0, 0, 0]])


def test_grades_are_averaged_over_those_who_reviewed_the_clip():
    rows = labels((0, 3, "highlight", "al", 0.5), (0, 6, "reviewed", "al"), (0, 9, "highlight", "bo"))
    targets, reviewed = clip_targets(clip_ratings(rows, EDGES_S))
    assert_allclose(targets, [0.75, 0.5, 1, 0, 0])
    assert reviewed.all()


def test_a_reviewed_row_without_a_name_is_not_a_second_opinion():
    rows = labels((0, 3, "highlight", "al"), (0, 6, "reviewed"))
    assert_array_equal(clip_ratings(rows, EDGES_S), [[1, 0, nan, nan, nan]])


def test_highlights_stand_in_for_a_missing_layer_but_not_the_reverse():
    rows = labels((0, 3, "highlight", "al"), (3, 6, "audio", "al"), (6, 9, "audio", "bo"))
    assert_array_equal(clip_ratings(rows, EDGES_S, "audio"), [[0, 1, 0, 0, 0], [0, 0, 1, 0, 0]])
    assert_array_equal(clip_ratings(rows, EDGES_S, "semantic"), [[1, 0, 0, 0, 0]])
    assert_array_equal(clip_ratings(rows, EDGES_S), [[1, 0, 0, 0, 0]])


def test_a_frame_is_salient_where_two_agree_or_its_only_reviewer_says_so():
    rows = labels(
        (0, 3, "audio", "al"),
        (6, 7.5, "audio", "al"),
        (0, 9, "reviewed", "al"),
        (1.5, 4.5, "audio", "bo"),
        (0, 6, "reviewed", "bo"),
    )
    salient, reviewed = frame_targets(rows, 800, "audio")
    assert_array_equal(np.flatnonzero(salient), [*range(100, 200), *range(400, 500)])
    assert_array_equal(np.flatnonzero(reviewed), range(600))


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 129), st.integers(1, 130))
def test_marked_clips_agree_with_counting_tenths_of_a_second(start, length):
    end = min(start + length, 130)
    clips = [range(first, min(first + 30, 130)) for first in range(0, 130, 30)]
    overlaps = np.array([len(set(clip) & set(range(start, end))) for clip in clips])
    halves = overlaps * 2 >= [len(clip) for clip in clips]
    (marked,) = clip_ratings(labels((start / 10, end / 10)), EDGES_S) == 1
    if halves.any():
        assert_array_equal(marked, halves)
    else:
        assert list(overlaps[marked]) == [overlaps.max()]
