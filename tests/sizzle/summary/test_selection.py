import numpy as np
import pytest

from sizzle.stretches import Stretches
from sizzle.summary.selection import merge_and_drop, reconstruct
from sizzle.text.sentences import find_sentences


def in_frames(*pairs):
    return Stretches(*np.transpose(pairs) * 0.015)


def as_frames(stretches):
    return (np.column_stack([stretches.starts_s, stretches.ends_s]) / 0.015).round(3).tolist()


def test_reconstruction_adds_each_touched_word_but_not_its_neighbours_and_keeps_wordless_events():
    words = in_frames((0, 20), (20, 40), (40, 60), (100, 130), (300, 320))
    marker = in_frames((25, 30), (90, 105), (200, 220))
    assert as_frames(reconstruct(marker, words)) == [[20, 40], [90, 130], [200, 220]]


def test_an_end_that_only_grazes_a_word_gives_way():
    assert as_frames(reconstruct(in_frames((10, 30)), in_frames((0, 10.3), (29.8, 50)))) == [[10.3, 29.8]]


def test_pieces_under_25_frames_apart_merge_and_those_under_half_that_are_dropped():
    pieces = in_frames((0, 5), (29, 34), (59, 71), (100, 113), (138, 160))
    assert as_frames(merge_and_drop(pieces)) == [[0, 34], [100, 113], [138, 160]]


@pytest.mark.parametrize(
    ("text", "longest_s", "expected"),
    [
        ("We won. Did we? Yes", 8, ["We won.", "Did we?", "Yes"]),
        ("Ask Mr. J. Smith of the U.S. team", 8, ["Ask Mr. J. Smith of the U.S. team"]),
        ("So did I. We left", 8, ["So did I.", "We left"]),
        ('He said "go." We went', 8, ['He said "go."', "We went"]),
        ("If you like it, then you may copy all of it", 8, ["If you like it, then you may copy all of it"]),
        ("If you like it, then you may copy all of it", 3, ["If you like it,", "then you may copy all of it"]),
        ("one two _ _ _ three four", 8, ["one two", "three four"]),
        ("a b c _ d e f g h", 3, ["a b c", "d e f g h"]),
        ("勝った。 本当？ はい", 8, ["勝った。", "本当？", "はい"]),
    ],
)
def test_phrases_end_at_punctuation_and_pauses(words_of, text, longest_s, expected):
    timed = [(f"{word} ", 0.4 * i, 0.4 * (i + 1)) for i, word in enumerate(text.split()) if word != "_"]
    phrases = find_sentences(words_of(timed), longest_s)
    bounds = zip(phrases.starts_s, phrases.ends_s, strict=True)
    assert ["".join(w for w, a, b in timed if start <= a and b <= end).strip() for start, end in bounds] == expected
