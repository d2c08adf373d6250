import io
import random
import unicodedata

import av
import pytest
from av.stream import Disposition
from tests.subtitle_files import matroska

from sizzle.errors import UsageError
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitle_choice import choose_sidecars, is_whole_speech
from sizzle.text.subtitles import MAX_SUBTITLE_BYTES, Cue, check_size, read_cues, text_tracks

CUES = [Cue(1.5, 3.0, "Zoë, the café is on fire!"), Cue(4.0, 5.25, "42"), Cue(65.5, 67.0, "Meet me at 10:30, then.")]
SRT = """1
00:00:01,500 --> 00:00:03,000
Zoë, the café
is <i>on fire</i>!

2
00:00:04,000 --> 00:00:05,250
42

3
00:01:05,500 --> 00:01:07,000
{\\an8}Meet me at 10:30, then.
"""
VTT = """WEBVTT - A title
Kind: captions

STYLE
::cue { color: yellow }

opening
00:01.500 --> 00:03.000 line:80% align:start
<v Ann>Zoë, the caf&eacute;
is<00:00:02.500><c.loud> on fire</c>!

NOTE checked against
the script

00:04.000 --> 00:05.250
42

the last one
00:01:05.500 --> 00:01:07.000
Meet me at 10:30, then.
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: Default,Arial,20

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:01:05.50,0:01:07.00,Default,,0,0,0,,Meet me at 10:30, then.
Dialogue: 0,0:00:01.50,0:00:03.00,Default,Ann,0,0,0,,Zoë, the café\Nis {\i1}on fire{\i0}!
Comment: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,Check this line
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 100 0 100 100{\p0}
Dialogue: 0,0:00:04.00,0:00:05.25,Default,,0,0,0,,42
"""
FILES = {"a.srt": SRT, "a.vtt": VTT, "a.ass": ASS}
SAVED = {
    "clean": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "converted twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "hard spaces": lambda text: text.replace("the caf", "the\xa0caf").encode(),
    "control characters": lambda text: text.replace("Meet", "\x1b[1mMeet\x1b[0m\u200e").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_cues_however_it_was_saved(name, saved):
    assert read_cues(SAVED[saved](FILES[name]), name) == CUES


@pytest.mark.parametrize("text", [VTT, ASS], ids=["vtt", "ass"])
def test_the_content_decides_the_format(text):
    assert read_cues(text.encode(), "renamed.srt") == CUES


@pytest.mark.parametrize(
    "timing", ["0:01:05.5 --> 0:01:07", "01:05,500-->01:07,000", "00:01:05:500 -> 00:01:07:000", "1:05.50 —> 1:07"]
)
def test_times_may_be_typed_in_other_ways(timing):
    assert read_cues(SRT.replace("00:01:05,500 --> 00:01:07,000", timing).encode(), "a.srt") == CUES


@pytest.mark.parametrize("text", [SRT.replace("\n\n", "\n"), SRT.replace("\n", "\n\n"), f"My film\n\n{SRT}"])
def test_srt_needs_no_particular_spacing(text):
    assert read_cues(text.encode(), "a.srt") == CUES


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", " \n", r"a\.srt is empty"),
        ("a.srt", "<html>404 Not Found</html>", "has no timed lines"),
        ("a.vtt", "<html>404 Not Found</html>", "has no timed lines"),
        ("a.srt", SRT.replace("00:00:05,250", "soon"), "line 7: cannot read the times"),
        ("a.srt", SRT.replace("00:00:05,250", "00:00:03,250"), "line 7: the cue ends before it starts"),
        ("a.ass", ASS.replace("Default,,0,0,0,,42", "42"), "line 14: an ASS line needs ten fields"),
        ("a.ass", ASS.replace("0:00:05.25", "soon"), "cannot be read as subtitles"),
        ("a.srt", SRT.replace("42", "word " * 5000), "the cue at 4.0 s is longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_the_cause(name, text, message):
    with pytest.raises(UsageError, match=message):
        read_cues(text.encode(), name)


def test_webvtt_may_have_no_cues():
    assert read_cues(b"WEBVTT\n", "a.vtt") == []


def test_a_file_over_the_limit_is_refused_by_its_size_alone():
    check_size(MAX_SUBTITLE_BYTES, "a.srt")
    with pytest.raises(UsageError, match="32 MiB"):
        check_size(MAX_SUBTITLE_BYTES + 1, "a.srt")


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_cues_in_turn_or_a_message(name):
    rng, read = random.Random(0), 0
    for _ in range(150):
        text = FILES[name]
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(["", *"\n,:.-<>{}[(9\\ "]) + text[at + rng.choice([0, 1, 1, 12]) :]
        try:
            cues = read_cues(text.encode(), name)
        except UsageError as error:
            assert name in str(error)
            continue
        read += 1
        edges_s = [0, *(edge_s for cue in cues for edge_s in (cue.start_s, cue.end_s))]
        assert edges_s == sorted(edges_s), text
    assert read > 50


@pytest.mark.parametrize(
    ("names", "language", "chosen"),
    [
        (["FILM.SRT", "other.srt"], "en", "FILM.SRT"),
        (["film.mp4.vtt"], "en", "film.mp4.vtt"),
        (["film.ass", "film.vtt", "film.srt"], "en", "film.srt"),
        (["film.de.srt", "film.srt", "film.English.srt"], "en", "film.English.srt"),
        (["film.ger.srt", "film.srt", "film.en.srt"], "de", "film.ger.srt"),
        (["film.pt.srt", "film.pt-BR.sdh.srt"], "pt-BR", "film.pt-BR.sdh.srt"),
        (["film.en.srt", "film.fil.srt"], "fil", "film.fil.srt"),
        (["film.de.srt", "film.srt"], "en", "film.srt"),
        (["film.chs.srt", "film.cht.srt"], "zh-TW", "film.cht.srt"),
        (["film.2.en.srt"], "en", None),
        (["film.de.srt"], "en", "film.de.srt"),
        (["film.part2.srt", "film.en.forced.srt", "film2.srt", "film.old.srt", "film.txt"], "en", None),
    ],
)
def test_a_video_takes_its_own_sidecar_in_the_preferred_language(names, language, chosen):
    settings = SpeechSettings(subtitle_language=language)
    found = choose_sidecars("day/film.mp4", [f"day/{name}" for name in names], settings)
    assert found[:1] == [f"day/{chosen}"] * bool(chosen)


@pytest.mark.parametrize(
    ("language", "suffixes"),
    [
        ("zh", "chs, CHT, sc, zh-Hans, zh_TW, chs&eng, 简体, Chinese (Simplified), chi"),
        ("pt", "pt-BR, pob, Português, Brazilian Portuguese, por.default"),
        ("en", "eng.sdh, English, English (SDH), en[cc], en.hi, en-orig, en.2, transcript.en-US"),
        ("ja", "jp, jpn, 日本語"),
        ("ru", "Русский, rus"),
        ("es", "es-419, Español"),
    ],
)
def test_a_language_is_known_by_its_usual_suffixes(language, suffixes):
    for name in (f"film.{suffix}.srt" for suffix in suffixes.split(", ")):
        found = choose_sidecars("film.mp4", ["film.srt", name], SpeechSettings(subtitle_language=language))
        assert found == [name, "film.srt"]


@pytest.mark.parametrize("title", ["Forced", "Signs & Songs", "English [Forced]", "Director's Commentary", "Forcés"])
def test_a_title_can_tell_that_subtitles_are_not_the_speech(title):
    assert not is_whole_speech(title)
    assert choose_sidecars("a.mp4", [f"a.en-{title}.srt", f"a.en.{title}.srt"], SpeechSettings()) == []
    assert all(map(is_whole_speech, ["", "SDH", "Full + Songs", "Dialogue & Signs", "Non-forced", "Air Designs"]))


def embedded_cues(tracks, origin_s=0.0, **settings):
    with av.open(matroska(io.BytesIO(), *tracks)) as container:
        return [read() for read in text_tracks(container, origin_s, SpeechSettings(**settings))]


@pytest.mark.parametrize("text", [SRT, ASS], ids=["srt", "ass"])
def test_a_text_track_gives_the_same_cues_as_its_file(text):
    assert embedded_cues([(text, "eng", 0)]) == [CUES]


def test_a_text_track_is_timed_from_the_start_of_playback():
    [cues] = embedded_cues([(SRT, "eng", 0)], origin_s=2.0)
    assert [(cue.start_s, cue.end_s) for cue in cues] == [(0.0, 1.0), (2.0, 3.25), (63.5, 65.0)]


@pytest.mark.parametrize(("language", "text"), [("en", "whole"), ("fr", "tout"), ("ja", "alles")])
def test_the_track_is_chosen_by_language_then_default_and_is_never_a_forced_one(language, text):
    tracks = [
        ("signs", "eng", Disposition.forced.value),
        ("tout", "fre", 0),
        ("alles", "ger", Disposition.default.value),
        ("whole", "eng", 0),
    ]
    tracks = [(SRT.replace("42", word), *rest) for word, *rest in tracks]
    assert embedded_cues(tracks, subtitle_language=language)[0][1].text == text


def test_a_video_without_a_text_track_has_no_cues():
    assert embedded_cues([]) == []
