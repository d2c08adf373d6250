import pytest

from sizzle.errors import UsageError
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


LINES = ["Shall we start?", "here is the thing: we won", "Yes.", "It is 10:30 now."]


@pytest.mark.parametrize("form", ["{}: {}", "{}：{}", "({})\n{}", "<v {}>{}</v>", "{}:\n{}"])
@pytest.mark.parametrize(
    "names",
    [
        ["Lee, Ann (she/her)", "room 4 laptop"] * 2,
        ["Dr. J. van der Berg | Acme Ltd", "ann@example.com", "Bo’s iPad (2)", "+1 555 0100"],
        ["王芳", "The Smiths", "The Smiths", "王芳"],
    ],
)
def test_a_meetings_display_names_are_not_said(form, names):
    assert said(*map(form.format, names, LINES)) == LINES


def test_a_name_may_stand_on_a_line_of_its_own():
    assert said(*map("{}\n{}".format, ["Ann Lee", "guest"] * 2, LINES)) == LINES


@pytest.mark.parametrize(
    "lines",
    [
        ["Step 1: boil the water.", "Step 2: add salt.", "Step 3: wait."],
        ["Remember: stay left.", "Remember: no phones.", "The rule is simple: listen.", "Off we go."],
        ["Hör zu: es ist spät.", "Wir gehen.", "Jetzt."],
        ["We paid 20, 30, even 40.", "It ended 3 to 1 in 1966.", "Call 555 0100!"],
        ["the score is 1 to 0 now", "the score is 2 to 0 now", "the score is 2 to 1 now"],
        ["Lap 2"],
    ],
)
def test_colons_and_numbers_in_speech_stay(lines):
    assert said(*lines) == lines


@pytest.mark.parametrize(
    "reading",
    [
        "F/2.8, SS 320, ISO 100, EV 0, GPS (8.54{0}, 47.37, 19), D {0}.10m, H.S 0.00m/s",
        "HOME(149.02,-20.25) 2017.08.05 14:11:0{0}\nISO:100 Shutter:60 EV: Fnum:2.2",
        "$GPRMC,12351{0},A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A",
        "Front door\nMon Jan 1 12:00:0{0} UTC 2024",
        "Speed: 4{0} km/h\nHigh Street",
        "12:00:0{0} p.m.",
        "Altitude {0} m",
    ],
)
def test_a_devices_readings_are_refused(reading):
    with pytest.raises(UsageError, match="holds readings"):
        said(*map(reading.format, range(6)))


def test_speech_beside_a_clock_is_kept():
    lines = ["We are turning left here.", "Mind the dog.", "That was much too close."]
    assert said(*(f"CAM A\n2024-01-01 12:00:0{n}\n{line}" for n, line in enumerate(lines))) == lines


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
