from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sizzle.highlights.selection import find_highlights, select_runs
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.schemas import TIMED_WORDS

SCORES = st.lists(st.floats(0, 1), min_size=1, max_size=60).map(np.array)
SETTINGS = st.builds(
    HighlightSettings,
    highlight_share=st.floats(0.01, 1),
    max_highlights=st.integers(1, 8),
    min_highlight_s=st.sampled_from([1, 3, 6]),
    max_highlight_s=st.sampled_from([9, 15]),
)


def edges(scores):
    return np.append(3.0 * np.arange(len(scores)), 3 * len(scores) - 1)


def words(*timed):
    rows = [
        {"word": text.strip("."), "written": f"{text} ", "start_s": start_s, "end_s": end_s}
        for text, start_s, end_s in timed
    ]
    return pa.Table.from_pylist([row | {"origin": "subtitles"} for row in rows], TIMED_WORDS)


@given(SCORES, SETTINGS)
def test_runs_keep_every_limit_and_hold_the_best_clip(scores, settings):
    edges_s = edges(scores)
    runs = select_runs(scores, edges_s, settings)
    lengths_s = [edges_s[run.stop] - edges_s[run.start] for run in runs]
    assert bool(runs) == (scores.max() >= settings.min_highlight_score)
    assert all(one.stop <= other.start for one, other in pairwise(runs)) and len(runs) <= settings.max_highlights
    assert all(min(settings.min_highlight_s, edges_s[-1]) <= each <= settings.max_highlight_s for each in lengths_s)
    assert len(runs) <= 1 or sum(lengths_s) <= settings.highlight_share * edges_s[-1] + 1e-5
    assert not runs or max(scores[run].max() for run in runs) == scores.max()


@given(SCORES, SETTINGS, st.lists(st.floats(0.01, 4), max_size=120))
def test_highlights_cut_no_word_and_do_not_overlap(scores, settings, steps_s):
    times_s = [time_s for time_s in np.cumsum(steps_s).tolist() if time_s < edges(scores)[-1]]
    timed = [("so", start_s, end_s) for index, (start_s, end_s) in enumerate(pairwise(times_s)) if index % 4]
    found = find_highlights(scores, edges(scores), words(*timed), lambda _: [], settings)
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    cuts_s = [cut_s for each in sorted(found, key=lambda each: each.start_s) for cut_s in (each.start_s, each.end_s)]
    assert [0, *cuts_s, edges(scores)[-1]] == sorted([0, *cuts_s, edges(scores)[-1]])
    assert not any(start_s < cut_s < end_s for cut_s in cuts_s for _, start_s, end_s in timed)


def test_neighbours_merge_and_a_phrase_is_finished():
    scores = np.array([0, 0.8, 0.9, 0.2, 0, 0, 0.5, 0, 0, 0])
    spoken = words(("What", 8.0, 8.6), ("a", 8.6, 9.2), ("crash.", 9.2, 9.9), ("Later", 13, 14))
    found = find_highlights(scores, edges(scores), spoken, lambda _: ["sound"], HighlightSettings(highlight_share=0.5))
    assert [(each.rank, each.start_s, each.end_s, each.text) for each in found] == [
        (1, 3, 10.05, "What a crash."),
        (2, 18, 21, ""),
    ]


def test_a_phrase_that_ends_the_video_is_not_followed_past_it():
    scores = np.array([0, 1.0])
    (found,) = find_highlights(
        scores, edges(scores), words(("Bye.", 4, 4.95)), lambda _: [], HighlightSettings(min_highlight_s=1)
    )
    assert found.end_s == 5
