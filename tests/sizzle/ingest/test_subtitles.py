"""Which cues a file is given when it is first looked at."""

import io
import shutil
from dataclasses import replace

import pytest
from tests.media import write_scene
from tests.speech import planted
from tests.subtitle_files import matroska, srt

from sizzle.encoders.settings import FeatureSettings
from sizzle.ingest.discovery import ToRead, list_sources
from sizzle.ingest.probing import open_file
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitle_timing import Shift
from sizzle.text.words import prepare, shared_finder

SOUND, CUES = planted(22, intro=2.0, race=6.5, crash=13.0, winner=16.8)
CUES = Shift().applied_to(CUES)  # In whole milliseconds.
GERMAN = [
    "Guten Abend zum großen Rennen.",
    "Rot liegt vorn, aber Blau holt auf.",
    "Was für ein Unfall!",
    "Grün gewinnt. Ein wunderbarer Sieg!",
]
OTHER = ["Put seven bananas on my table.", "Nobody likes cold soup in winter.", "Shut that door.", "We leave at dawn."]


def worded(texts):
    return [replace(cue, text=text) for cue, text in zip(CUES, texts, strict=True)]


def read(path, **settings):
    speech = SpeechSettings(**settings)
    [file] = list_sources([path], None, speech).files.values()
    video = open_file(ToRead(file), FeatureSettings(), speech, int, lambda: shared_finder(prepare(speech), speech, 1))
    return video.cues, video.subtitle_problem


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("talk") / "a.wav"
    return write_scene(path, 22, video=None, audio="pcm_s16le", samples=SOUND.samples)


@pytest.fixture
def talk_with(recording, tmp_path):
    def talk_with(cues, **settings):
        (tmp_path / "a.srt").write_text(srt(cues))
        return read(shutil.copy(recording, tmp_path), **settings)

    return talk_with


@pytest.mark.parametrize("cues", [CUES, worded(GERMAN), worded(GERMAN)[::3]], ids=["said", "translated", "in part"])
def test_right_subtitles_stay_as_they_are(talk_with, cues):
    assert talk_with(cues) == (cues, "")


@pytest.mark.parametrize(
    ("cues", "late_s", "speech"),
    [(CUES, 1.1, True), (worded(GERMAN), 3, True), (CUES, -1.5, False), (CUES, 36e3, False)],
)
def test_offset_subtitles_are_moved_onto_the_speech(talk_with, cues, late_s, speech):
    found, problem = talk_with(Shift(late_s).applied_to(cues), speech=speech)
    assert [cue.start_s for cue in found] == pytest.approx([cue.start_s for cue in cues], abs=0.35)
    assert not problem


def test_subtitles_of_other_speech_give_way_to_a_transcript(talk_with):
    cues, problem = talk_with(worded(OTHER))
    assert not cues and "do not match the speech" in problem and "transcribed" in problem


@pytest.mark.parametrize("audio", [None, "aac"])
def test_where_nobody_is_heard_subtitles_need_only_lie_in_the_video(tmp_path, audio):
    path = write_scene(tmp_path / "a.mov", 4, (1, 2), audio=audio, timecode="09:59:58:00", rate=25)
    (tmp_path / "a.srt").write_text(srt([Cue(36_000, 36_001, "Goal!")]))
    assert read(path, speech=False) == ([Cue(2, 3, "Goal!")], "")
    (tmp_path / "a.srt").write_text(srt([Cue(500, 501, "Goal!")]))
    assert read(path, speech=False) == ([], "Its subtitles were not used: No cue lies within the video.")


def test_the_main_track_is_the_first_that_holds_the_speech(tmp_path):
    tracks = [
        (srt(worded(OTHER)), "eng", 1, "Commentary with the cast"),
        (srt(worded(OTHER)), "eng", 0, "Signs/Songs"),
        (srt([Cue(1, 20, "[music]")]), "eng", 0),
        (srt([Cue(1, 2, "Pit lane")]), "eng", 0),
        (srt(CUES), "eng", 0),
    ]
    with (tmp_path / "a.mkv").open("wb") as file:
        matroska(file, *tracks)
    assert read(tmp_path / "a.mkv", speech=False) == (CUES, "")


def test_the_next_best_file_serves_where_the_best_holds_no_speech(talk_with, tmp_path):
    (tmp_path / "a.en.srt").write_text(srt(worded(["12:00:01"] * 4)))
    (tmp_path / "a.eng.vtt").write_text("WEBVTT\n")
    cues, problem = talk_with(CUES, speech=False)
    assert cues == CUES and "a.en.srt holds readings" in problem


def test_the_subtitles_of_joined_files_follow_each_other(tmp_path):
    def part(*texts):
        tracks = [(srt([Cue(0.02, 0.08, text)]), "eng", 0) for text in texts]
        return matroska(io.BytesIO(), *tracks).getvalue()

    (tmp_path / "a.mkv").write_bytes(part("Go") + part("Stop"))
    (tmp_path / "b.mkv").write_bytes(part("Go") + part())
    cues, problem = read(tmp_path / "a.mkv")
    assert [(round(cue.start_s, 2), cue.text) for cue in cues] == [(0.02, "Go"), (0.12, "Stop")] and not problem
    cues, problem = read(tmp_path / "b.mkv")
    assert not cues and "not all of them" in problem
