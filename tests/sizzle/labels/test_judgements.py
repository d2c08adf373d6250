import math

import numpy as np
import pytest
from tests.planted_lake import label, planted_lake

from sizzle.errors import UsageError
from sizzle.labels.judgements import Judgement, judge, judgements, unjudge
from sizzle.labels.schema import label_table
from sizzle.labels.store import add_labels
from sizzle.labels.targets import clip_targets
from sizzle.labels.videos import distinct_videos, lake_labels


@pytest.fixture
def lake(tmp_path):
    return planted_lake(tmp_path / "lake", 5, labelled=False)


@pytest.fixture
def video(lake):
    return distinct_videos(lake)["content-0"]


def grades(lake):
    (labelled,) = lake_labels(lake).videos
    targets, reviewed = clip_targets(labelled.ratings(3.0))
    return {int(clip): float(targets[clip]) for clip in np.flatnonzero(reviewed)}


def test_judgements_add_up_and_say_nothing_of_the_rest_of_the_video(lake, video):
    judge(lake, video, 3, 9, True)
    judge(lake, video, 14, 16.2, False)  # It covers half of no clip.
    assert grades(lake) == {1: 1, 2: 1, 5: 0}


def test_judging_again_replaces_and_taking_back_removes_only_that_one(lake, video):
    for start_s, end_s, is_yes, topic in [(3, 9, True, "a"), (3, 9, True, None), (9, 12, True, None)]:
        judge(lake, video, start_s, end_s, is_yes, topic)
    judge(lake, video, 3.5, 9, False)
    unjudge(lake, video, 9, 12)
    unjudge(lake, video, 3, 9)
    assert judgements(lake) == [Judgement("content-0", 3.5, 9, False)]
    assert judgements(lake, "a") == [Judgement("content-0", 3, 9, True)]


@pytest.mark.parametrize("columns", [{}, {"annotator": "sam"}, {"kind": "reviewed", "start_s": 0, "end_s": 30}])
def test_a_judgement_and_a_file_of_labels_leave_each_other_whole(lake, video, columns):
    judge(lake, video, 27, 30, True)
    add_labels(lake, label_table([label(0, **columns)]))
    marked = {} if "kind" in columns else {1: 1, 2: 1}
    assert grades(lake) == dict.fromkeys(range(10), 0) | marked | {9: 0.5}


def test_every_judged_video_is_learned_from(lake):
    for video in distinct_videos(lake).values():
        judge(lake, video, 3, 9, True)
    assert [video.split for video in lake_labels(lake).videos] == ["train"] * 5


@pytest.mark.parametrize("stretch", [(-1, 3), (3, 3), (3, 3.1), (28, 31), (math.nan, 3), (3, math.inf)])
def test_what_is_no_moment_of_the_video_is_refused(lake, video, stretch):
    with pytest.raises(UsageError):
        judge(lake, video, *stretch, True)
    assert not judgements(lake)
