import pytest

from sizzle.text.cues import Cue, spoken_cues
from sizzle.text.word import bare, split_words, spread


def said(*texts, gap_s=0.0):
    return [cue.text for cue in spoken_cues(Cue(3 * n, 3 * n + 3 - gap_s, text) for n, text in enumerate(texts))]


@pytest.mark.parametrize(
    ("shown", "spoken"),
    [
        ('<font color="red">Salt</font> &amp; pepper', ["Salt & pepper"]),
        ("[door slams] Who's there? (whispers)", ["Who's there?"]),
        ("[DRAMATIC\nMUSIC]", []),
        ("♪ ♪", []),
        ("♪ Row your boat ♪", ["Row your boat"]),
        ("*sighs* Fine.", ["Fine."]),
        ("- Hello.\n- Goodbye.", ["Hello. Goodbye."]),
        (">> MAN 2 (V.O.): Go!", ["Go!"]),
        ("<ruby>東京<rt>とうきょう</rt></ruby>", ["東京"]),
        ("Listen: it is late.", ["Listen: it is late."]),
        ("-5 degrees at 10:30", ["-5 degrees at 10:30"]),
        ("If x < 5 and y > 3", ["If x < 5 and y > 3"]),
    ],
)
def test_only_speech_is_kept(shown, spoken):
    assert said(shown) == spoken


def test_a_name_that_keeps_opening_lines_is_a_speaker():
    assert said("Ann Lee: Ready?", "Look: a bird.", "Ann Lee: Go.") == ["Ready?", "Look: a bird.", "Go."]


def test_rolling_captions_give_each_line_once():
    shown = ["we start here", "we start here\nand go on", "and go on", "and go on\nto the end"]
    assert said(*shown) == ["we start here", "and go on", "to the end"]


def test_someone_who_repeats_a_line_is_heard_twice():
    assert said("Run!", "Run!", "Now.") == ["Run!", "Run!", "Now."]


def test_a_line_drawn_in_layers_is_said_once():
    assert spoken_cues([Cue(1, 3, "Run!")] * 3) == [Cue(1, 3, "Run!")]


def test_overlapping_cues_take_turns_and_keep_their_words():
    shown = [Cue(3, 6, "Second one."), Cue(0, 4, "First one."), Cue(3, 5, "At once.")]
    assert spoken_cues(shown) == [Cue(0, 3, "First one."), Cue(3, 6, "Second one. At once.")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Don’t,” she said—twice.", ["Don’t", "she", "said", "twice"]),
        ("A well-known $1,000.50 at 10:30", ["A", "well-known", "1,000.50", "at", "10:30"]),
        ("¿Qué pasa ?", ["Qué", "pasa"]),
        ("東京へ、OK？", ["東", "京", "へ", "OK"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
    ],
)
def test_written_words_join_into_their_text_again(text, words):
    written = split_words(text)
    assert [bare(word) for word in written] == words
    assert "".join(written) == text


def test_spread_words_share_their_cue_by_length():
    words = spread(["I ", "agree."], 10.0, 11.0)
    assert [(word.start_s, word.end_s) for word in words] == [(10.0, 10.25), (10.25, 11.0)]


def test_a_word_does_not_last_as_long_as_a_cue_that_was_left_on_screen():
    assert spread(["Hello."], 10.0, 70.0)[0].end_s < 12
