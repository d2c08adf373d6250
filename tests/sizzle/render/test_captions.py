import itertools

import numpy as np
import pyarrow as pa
import pysubs2
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given
from hypothesis import strategies as st

from sizzle.render.canvas import Canvas
from sizzle.render.captions import fonts
from sizzle.render.captions.cues import Caption, find_captions, srt_text
from sizzle.render.captions.lettering import Lettering

SIZE, GREY = (360, 640), (120, 128, 128)


def spoken(written, pauses_s=None):
    """Each word takes 0.3 s, from 10 s on."""
    starts_s = 10 + 0.3 * np.arange(len(written)) + np.cumsum(pauses_s or 0)
    columns = {"start_s": starts_s, "end_s": starts_s + 0.3, "written": written}
    return pa.table(columns)


def letters(*lines):
    """Where the picture has turned white."""
    Lettering([Caption(0, 1, lines)], SIZE).burn(canvas := Canvas.filled(SIZE, GREY), 0.5)
    return canvas.frame().to_ndarray()[: SIZE[1]] > 200


@pytest.fixture
def installed(monkeypatch):
    """The system's fonts: none, until a test adds some."""
    monkeypatch.setattr(fonts, "_installed", lambda: held)
    fonts._font_for.cache_clear()
    yield (held := [])
    fonts._font_for.cache_clear()


def font_of_squares(path, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in [(0, 1000), (1000, 1000), (1000, 0)]:
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "square"))
    builder.setupGlyf({"square": pen.glyph(), ".notdef": TTGlyphPen(None).glyph()})
    builder.setupHorizontalMetrics({"square": (1200, 0), ".notdef": (1200, 0)})
    builder.setupHorizontalHeader(ascent=1000, descent=0)
    builder.save(path)
    return fonts.Font(path)


@given(st.lists(st.tuples(st.sampled_from(["a ", "well, ", "end. ", "extraordinary "]), st.floats(0, 1.5)), min_size=1))
def test_each_word_is_shown_once_while_it_is_said_in_lines_that_fit(drawn):
    words = spoken(*map(list, zip(*drawn, strict=True)))
    captions = find_captions(words, 9, 500, line_length=20)

    shown = [(word, each) for each in captions for word in " ".join(each.lines).split()]
    for (word, caption), row in zip(shown, words.to_pylist(), strict=True):
        assert word == row["written"].strip() and caption.start_s <= row["start_s"] < caption.end_s
    assert all(one.end_s <= other.start_s for one, other in itertools.pairwise(captions))
    assert all(len(each.lines) <= 2 and max(map(len, each.lines)) <= 20 for each in captions)


def test_captions_break_at_sentences_and_leave_out_the_words_beyond_the_moment():
    words = spoken([f"{word} " for word in ["Before.", "Dr.", "Li", "won.", "She", "ran,", "and", "flew.", "After."]])

    captions = find_captions(words, 10.25, 12.45, line_length=12)
    assert [each.lines for each in captions] == [("Dr. Li won.",), ("She ran,", "and flew.")]
    assert (captions[0].start_s, captions[1].end_s) == (10.25, 12.45)
    assert [each.lines for each in find_captions(spoken([*"今天天气很好。"]), 9, 20, 8)] == [("今天天", "气很好。")]


def test_markup_in_speech_stays_text_in_srt():
    said = ["<i>a</i> ", "{\\an8}b ", "c\\Nd\n\n2\n", "00:00:01,000 --> 00:00:02,000 "]
    (event,) = pysubs2.SSAFile.from_string(srt_text(find_captions(spoken(said), 9, 20, 80)), "srt")

    assert (event.start, event.end) == (9920, 11_700)
    assert event.plaintext.replace("\u2060", "") == "<i>a</i> ｛\\an8｝b c\\Nd 2 00:00:01,000 --> 00:00:02,000"


@pytest.mark.parametrize("line", ["Zoë", "Ελλάδα и Київ", "W" * 30])
def test_a_caption_is_centred_within_the_frame_with_no_system_font(installed, line):
    rows, columns = np.nonzero(letters(line))

    assert columns.min() > 20 and columns.min() + columns.max() == pytest.approx(SIZE[0], abs=6)
    assert 0.7 * SIZE[1] < rows.min() < rows.max() < 0.82 * SIZE[1]


def test_a_script_that_no_font_covers_is_an_error_and_a_mere_symbol_is_left_out(installed):
    with pytest.raises(fonts.FontError, match=r"No font on this machine has 好 \(CJK.*Noto"):
        letters("very 好")
    assert (letters("go\U0001f9e8") == letters("go")).all()


def test_a_system_font_draws_what_the_bundled_one_lacks(installed, tmp_path):
    (tmp_path / "broken.ttf").write_bytes(b"no font")
    installed += [fonts.Font(tmp_path / "broken.ttf"), font_of_squares(tmp_path / "squares.ttf", "好")]

    em = round(0.064 * SIZE[0])
    assert letters("ok 好好").sum() - letters("ok").sum() == pytest.approx(2 * em**2, rel=0.15)


def test_letters_that_join_are_refused_where_they_would_be_drawn_apart(monkeypatch):
    monkeypatch.setattr(fonts.features, "check", lambda _: False)

    with pytest.raises(fonts.FontError, match=r"ARABIC.*FriBiDi"):
        letters("مرحبا")
    assert letters("hello").any()
