from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.edits import features_of, spoken

from sizzle.highlights.selection import Editor, find_highlights
from sizzle.highlights.settings import HighlightSettings
from sizzle.moments.openings import dangles

SCORES = st.lists(st.floats(0, 1), min_size=1, max_size=60).map(np.array)
SETTINGS = st.builds(
    HighlightSettings,
    highlight_share=st.floats(0.01, 1),
    max_highlights=st.integers(1, 8),
    min_highlight_s=st.sampled_from([1, 3, 6]),
    max_highlight_s=st.sampled_from([9, 15]),
)
STEPS_S = st.lists(st.floats(0.05, 4), max_size=120)
TALK = [
    "Hello and welcome to the show, and thanks for listening to us.",
    "My train was late this morning, as it is on most days.",
    "Bees find flowers by dancing for other bees inside their hive.",
    "And the angle of the dance shows bees where the flowers are.",
    "It lasts longer when the flowers are far from the hive.",
    "Somebody has left a blue umbrella over by the back door.",
    "Lunch will be ready downstairs at about half past twelve today.",
    "Would anyone care to guess what happens after that, perhaps?",
]


def picked(scores, duration_s=None, settings=None, **video):
    features = features_of(duration_s or 3 * len(scores), **video)
    return find_highlights(np.array(scores), features, lambda _: [], settings or HighlightSettings(highlight_share=0.5))


def times(steps_s, duration_s):
    return [time_s for time_s in np.cumsum(steps_s).tolist() if time_s < duration_s - 0.01]


@given(SCORES, SETTINGS, STEPS_S)
def test_highlights_keep_every_limit_and_hold_the_best_clip(scores, settings, steps_s):
    duration_s = 3 * len(scores) - 1
    found = picked(scores, duration_s, settings, cuts_s=times(steps_s, duration_s))
    lengths_s = [each.end_s - each.start_s for each in found]
    assert bool(found) == (scores.max() >= settings.min_highlight_score) and len(found) <= settings.max_highlights
    shortest_s = min(settings.min_highlight_s, duration_s)
    assert all(shortest_s - 1e-5 <= each <= settings.max_highlight_s + 1e-5 for each in lengths_s)
    assert len(found) <= 1 or sum(lengths_s) <= settings.highlight_share * duration_s + 1e-5
    assert not found or found[0].score == scores.max()


@given(SCORES, SETTINGS, STEPS_S)
def test_highlights_cut_no_word_and_do_not_overlap(scores, settings, steps_s):
    duration_s = 3 * len(scores) - 1
    stretches_s = enumerate(pairwise(times(steps_s, duration_s)))
    timed = [("So." if index % 5 else "and", a, b) for index, (a, b) in stretches_s if index % 4]
    found = picked(scores, duration_s, settings, timed=timed)
    assert bool(found) == (scores.max() >= settings.min_highlight_score)
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    cuts_s = [cut_s for each in sorted(found, key=lambda each: each.start_s) for cut_s in (each.start_s, each.end_s)]
    assert [0, *cuts_s, duration_s] == sorted([0, *cuts_s, duration_s])
    assert not any(start_s < cut_s < end_s for cut_s in cuts_s for _, start_s, end_s in timed)


def test_neighbours_merge_and_a_sentence_is_finished():
    timed = [("What", 8.0, 8.6), ("a", 8.6, 9.2), ("crash.", 9.2, 9.9), ("Later", 13, 14)]
    found = picked([0, 0.8, 0.9, 0.2, 0, 0, 0.5, 0, 0, 0], timed=timed, cuts_s=[2.5, 10.3, 18.2, 21.6])
    assert [(each.rank, each.start_s, each.end_s, each.text) for each in found] == [
        (1, 2.5, 10.3, "What a crash."),
        (2, 18.2, 21.6, ""),
    ]


def test_the_best_talk_is_the_passage_on_the_theme_that_stands_alone():
    editor = Editor(features_of(45, timed=spoken(TALK)), HighlightSettings(highlight_share=1))
    loudest_first = np.linspace(0.5, 0.2, 15)
    found = editor.highlights(*editor.with_talk(loudest_first, lambda _: ["sound"]))
    assert found[0].text == " ".join(TALK[2:5]) and found[0].reasons == ("talk", "sound")
    assert not any(dangles(each.text) for each in found)


def test_a_models_peak_in_talk_is_widened_to_a_passage_within_the_length_asked_for():
    scores = np.eye(15)[6] / 2 + 0.1  # In the sentence that starts with "And".
    best, *_ = picked(scores, timed=spoken(TALK))
    assert best.text.startswith(TALK[2]) and TALK[3] in best.text and best.score == 0.6
    best, *_ = picked(scores, None, HighlightSettings(max_passage_s=8), timed=spoken(TALK))
    assert best.text == TALK[3]


@pytest.mark.parametrize(
    ("sentence", "is_dangling"),
    [
        ("And we won.", True),
        ("It's easy.", True),
        ("So, this is why.", True),
        ("Aber wir haben gewonnen.", True),
        ("Andrew won.", False),
        ("Italy won.", False),
        ("E-mail is slow.", False),
        ("This city is old.", False),
    ],
)
def test_what_dangles(sentence, is_dangling):
    assert dangles(sentence) == is_dangling


@pytest.mark.parametrize(
    ("variety", "replayed", "count"), [(1, True, 1), (1, False, 2), (0.1, False, 2), (0.1, True, 1)]
)
def test_a_replay_is_not_picked_but_a_second_event_under_a_fixed_camera_is(variety, replayed, count):
    random = np.random.default_rng(0)
    embeddings = 1 + variety * random.standard_normal((40, 64))
    if replayed:
        embeddings[30:32] = embeddings[10:12] + 0.2 * variety * random.standard_normal((2, 64))
    scores = np.zeros(40)
    scores[[10, 11, 30, 31]] = 0.9, 0.9, 0.8, 0.8
    assert len(picked(scores, embeddings=embeddings)) == count


def test_a_passage_that_is_said_again_as_a_teaser_is_picked_once():
    timed = spoken(TALK[2:5]) + spoken(TALK[5:7], 30, word_s=0.5) + spoken(TALK[2:5], 60)
    editor = Editor(features_of(90, timed=timed), HighlightSettings(highlight_share=1))
    found = editor.highlights(*editor.with_talk(np.zeros(30), lambda _: []))
    assert sum("Bees" in each.text for each in found) == 1


def test_moments_that_meet_at_a_cut_are_one():
    (found,) = picked([0, 0, 0, 0.9, 0.3, 0.8, 0, 0, 0, 0], cuts_s=[8.5, 13.5, 18.5])
    assert (found.start_s, found.end_s) == (8.5, 18.5)
