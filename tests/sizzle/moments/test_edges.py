import numpy as np
import pytest
from tests.edits import features_of, spoken

from sizzle.moments.edges import cut_moment
from sizzle.moments.outline import Outline
from sizzle.moments.outlining import outline_of


def cut(start_s, end_s, limits=None, **video):
    outline = Outline.from_bytes(outline_of(features_of(60, **video)).to_bytes())
    return cut_moment(outline, start_s, end_s, **limits or {})


def test_edges_go_to_the_cuts_nearby_and_leave_out_scraps():
    assert cut(21, 27, cuts_s=[21.4, 26.6]) == (21.4, 26.6)
    assert cut(21, 27, cuts_s=[19.8, 28.5]) == (19.8, 28.5)


def test_a_moment_neither_starts_nor_ends_in_a_dissolve():
    assert cut(21, 27, cuts_s=[20.5, 27.5], dissolve_s=1) == (21, 27)


def test_an_action_gets_a_lead_in_and_a_cheer_may_finish():
    start_s, end_s = cut(21, 24, cuts_s=[], moving_s=[(20, 24)], loud_s=[(23, 27)])
    assert 19 <= start_s < 20 and 27 < end_s <= 28


def test_a_cheer_that_goes_on_is_not_followed_for_ever():
    assert cut(21, 24, loud_s=[(21, 60)])[1] < 25


def test_whole_sentences_win_over_cuts_and_over_the_longest_length():
    timed = spoken(["He runs and runs and runs down the whole of the long wing and he scores."], 19)
    start_s, end_s = cut(21, 24, {"longest_s": 4}, cuts_s=[21, 24], timed=timed)
    assert 18 < start_s < 19 and timed[-1][2] < end_s < timed[-1][2] + 1


def test_a_cut_in_the_pause_before_a_sentence_is_taken():
    assert cut(21, 24, cuts_s=[20.8], timed=spoken(["What a fine goal that was by him."], 21))[0] == 20.8


@pytest.mark.parametrize("duration_s", [0.04, 1, 3.05])
def test_a_short_video_is_one_moment(duration_s):
    assert cut_moment(outline_of(features_of(duration_s)), 0, duration_s) == (0, duration_s)


def test_any_moment_is_whole_and_within_its_limits():
    random = np.random.default_rng(0)
    for trial in range(150):
        cuts_s = np.cumsum(random.choice([0.2, 0.6, 1, 3, 8], 60) + random.random(60) / 5)
        cuts_s = cuts_s[cuts_s < 59.9]
        sentences = [("So.", at_s, at_s + random.uniform(0.3, 6)) for at_s in np.arange(1, 54, 6.1) if trial % 2]
        outline = outline_of(
            features_of(60, cuts_s=cuts_s, timed=sentences, loud_s=[np.sort(random.uniform(0, 60, 2))])
        )
        first_s = 3 * random.integers(20)
        last_s = min(first_s + 3 * random.integers(1, 6), 60)
        start_s, end_s = cut_moment(outline, first_s, last_s)
        assert 0 <= start_s <= (first_s + last_s) / 2 <= end_s <= 60 and end_s - start_s > 3 - 1e-5
        assert not any(a < edge_s < b for edge_s in (start_s, end_s) for _, a, b in sentences)
        if not any(start_s <= a < end_s for _, a, _ in sentences):
            edges_s = np.array([0, *cuts_s, 60])
            assert start_s in edges_s or edges_s[edges_s > start_s][0] - start_s > 0.699
            assert end_s in edges_s or end_s - edges_s[edges_s < end_s][-1] > 0.699
            assert end_s - start_s < 15 + 1e-5
