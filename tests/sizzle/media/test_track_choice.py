"""Which of a file's audio tracks are heard."""

import numpy as np
import opentimelineio as otio
import pytest
import soxr
from av.stream import Disposition
from scipy.signal import fftconvolve
from tests.media import sound, write_scene
from tests.playback import play
from tests.recordings import RATE, Track, heard, likeness, music, timecode, tone, voice, write_tracks

from sizzle.export.selection import Moment
from sizzle.export.timelines import otio_text
from sizzle.lake.lake import Lake
from sizzle.media.track_choice import open_probed
from sizzle.render.sources import Sources
from sizzle.report.previews import write_preview

GAME, OTHER_MUSIC, SILENCE = music(12), music(12, 1), np.zeros(12 * RATE)
MIC = voice(12, intro=1, race=5, winner=9)
DUBBED = voice(12, crash=1.1, winner=5, race=8.9)  # Other words at the same times.
GUEST = voice(12, crash=3, intro=7)
FILM = GAME + MIC
DEFAULT = Disposition.default


def delayed(samples, by_s):
    return np.roll(samples, round(by_s * RATE))


def in_a_room(samples):
    echoes = 0.05 * np.random.default_rng(0).standard_normal(RATE // 5) * np.exp(-np.arange(RATE // 5) / 2000)
    return fftconvolve(samples, np.append(1, echoes))[: len(samples)] / 2


def chosen(path, audio_tracks=()):
    with path.open("rb") as file, open_probed(file, audio_tracks) as (_, media):
        return media.audio_tracks, media.damage


CASES = {
    "flagged description": ([Track(GUEST, flags=Disposition.visual_impaired | DEFAULT), FILM], (2,)),
    "flagged commentary": ([FILM, Track(GUEST, flags=Disposition.comment)], (1,)),
    "titled commentary": ([Track(GUEST, title="Director's Commentary", flags=DEFAULT), FILM], (2,)),
    "titled description": ([Track(GUEST, title="Audiodeskription"), Track(FILM, title="No commentary")], (2,)),
    "description by its language": ([Track(GUEST, language="qad"), Track(FILM, language="fra")], (2,)),
    "a silent default": ([Track(SILENCE, flags=DEFAULT), FILM], (2,)),
    "an empty default": ([Track(SILENCE[:0], flags=DEFAULT), FILM], (2,)),
    "silence, commentary, a dub": (
        [Track(SILENCE, language="eng"), Track(GUEST, title="Commentary"), Track(FILM, language="spa")],
        (3,),
    ),
    "nothing but commentary": ([SILENCE, Track(GUEST, title="Commentary")], (2,)),
    "nothing at all": ([SILENCE, SILENCE], (1,)),
    "a track of timecode": ([timecode(12), MIC], (2,)),
    "a track of tone": ([MIC, tone(12)], (1,)),
    "game and microphone": ([GAME, MIC], (1, 2)),
    "game, microphone and guest": ([GAME, SILENCE, MIC, GUEST], (1, 3, 4)),
    "a game that talks": ([GAME + GUEST, MIC], (1, 2)),
    "a player's commentary": ([Track(GAME, title="Game"), Track(MIC, title="Commentary")], (1, 2)),
    "a microphone that hears the game": ([GAME, MIC + 0.15 * delayed(GAME, 0.02)], (1, 2)),
    "a microphone beside loudspeakers": ([GAME, MIC + 0.6 * in_a_room(GAME)], (1, 2)),
    "microphones that hear each other": ([MIC + 0.15 * GUEST, GUEST + 0.15 * MIC], (1, 2)),
    "the mix, then its parts": ([Track(each, "aac") for each in (FILM, GAME, MIC)], (1,)),
    "a quiet mix, then its parts": ([(FILM + GUEST) / 3, GAME, MIC, GUEST], (1,)),
    "a mix with a faint part": ([GAME + 0.1 * MIC, 0.1 * MIC], (1,)),
    "the parts, then their mix": ([GAME, MIC, FILM], (1, 2)),
    "the game, then the mix": ([GAME, FILM], (2,)),
    "a late, louder copy in another codec": ([0.2 * FILM, Track(delayed(FILM, 0.05), "mp2")], (1,)),
    "a downmix of 5.1": (
        [np.array([GAME, GAME, MIC, SILENCE, OTHER_MUSIC, OTHER_MUSIC]), np.array([FILM + 0.5 * OTHER_MUSIC] * 2)],
        (1,),
    ),
    "another language": ([Track(MIC, language="eng"), Track(GUEST, language="deu", flags=DEFAULT)], (2,)),
    "an unlabelled dub": ([FILM, GAME + GUEST], (1,)),
    "an unlabelled translation": ([MIC, DUBBED], (1,)),
}


@pytest.mark.parametrize("case", CASES)
def test_the_main_track_is_heard_with_all_that_is_not_in_it(tmp_path, case):
    tracks, expected = CASES[case]
    assert chosen(write_tracks(tmp_path / "a.mkv", *tracks)) == (expected, "")


LEFT, RIGHT = GAME + 0.3 * OTHER_MUSIC, 0.3 * GAME + OTHER_MUSIC
BASS = 0.2 * np.sin(2 * np.pi * 50 * np.arange(12 * RATE) / RATE) * np.linspace(0, 1, 12 * RATE)
MONO_TRACKS = {
    "stereo, then its music and effects": ([LEFT + MIC, RIGHT + MIC, LEFT, RIGHT, *[SILENCE] * 4], (1, 2)),
    "two languages": ([LEFT + MIC, RIGHT + MIC, LEFT + DUBBED, RIGHT + DUBBED], (1, 2)),
    "a camera's two microphones, and a third": ([GAME, MIC, GUEST, SILENCE], (1, 2, 3)),
    "5.1": ([LEFT, RIGHT, MIC + 0.5 * GAME, BASS, 0.5 * LEFT, 0.5 * RIGHT], (1, 2, 3, 5, 6)),
    "a pair in opposite phase": ([MIC, -MIC], (1,)),
}


@pytest.mark.parametrize("case", MONO_TRACKS)
def test_mono_tracks_are_taken_as_the_channels_of_mixes(tmp_path, case):
    tracks, expected = MONO_TRACKS[case]
    assert chosen(write_tracks(tmp_path / "a.mov", *tracks)) == (expected, "")


def test_a_microphone_that_is_silent_in_every_excerpt_is_still_heard(tmp_path, monkeypatch):
    monkeypatch.setattr("sizzle.media.track_choice.EXCERPTS", 1)
    assert chosen(write_tracks(tmp_path / "a.mkv", GAME, voice(12, winner=9.5), SILENCE[:0])) == ((1, 2), "")


def test_tracks_that_are_asked_for_are_taken_as_they_are(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", FILM, Track(GUEST, title="Commentary"), SILENCE)
    assert [chosen(path, asked)[0] for asked in ([2], [1, 3], [7])] == [(2,), (1, 3), (1,)]


def test_a_main_track_that_cannot_be_decoded_gives_way_and_is_reported(tmp_path):
    def spoilt(packets):  # Only the first track's packets are this small.
        return [(time_s, b"\x00\xff" * 20 if len(data) < 2000 else data) for time_s, data in packets[:-1]]

    tracks, damage = chosen(write_tracks(tmp_path / "a.mkv", Track(FILM, "aac"), GAME, restamp=spoilt))
    assert tracks == (2,) and "sound cannot be decoded" in damage


@pytest.mark.parametrize("is_stereo", [True, False])
def test_two_mono_tracks_of_mxf_are_left_and_right_unless_they_are_microphones(tmp_path, is_stereo):
    pair = np.array([LEFT + MIC, RIGHT + MIC] if is_stereo else [GAME, MIC])[:, : 4 * RATE]
    first, *more = soxr.resample(np.array([*pair, *np.zeros_like(pair)], np.float32).T, RATE, 48_000).T
    options = {"video": "mpeg2video", "rate": 25, "size": (32, 32), "audio": "pcm_s24le", "sample_rate_hz": 48_000}
    path = write_scene(tmp_path / "a.mxf", 4, samples=first, more_tracks=more, **options)
    expected = (pair if is_stereo else pair.mean(axis=0, keepdims=True))[:, RATE : 3 * RATE]
    assert chosen(path)[0] == (1, 2) and np.std(heard(path, 1, 3, stereo=True).T - expected) < 0.003


def test_the_choice_reaches_the_row_the_summary_the_reel_and_the_timeline(job, tmp_path):
    game, mic = 0.4 * sound(12, (6, 9), RATE), voice(12, intro=6.5)
    write_scene(job.source / "a.mov", samples=SILENCE, more_tracks=[game, mic], audio="pcm_s16le")
    job.run(reels=True)
    lake = Lake(job.lake)
    (video,), best = lake.read("videos").to_pylist(), lake.read("highlights").sort_by("start_s").to_pylist()[0]
    assert (video["status"], video["audio_tracks"]) == ("ok", "2,3")

    with Sources(lake, 1).footage(video) as footage:
        write_preview(tmp_path / "preview.mp4", footage, best["start_s"], best["end_s"])
    first = round(best["start_s"] * RATE)
    for path in (*job.lake.glob("reels/*.mp4"), tmp_path / "preview.mp4"):
        played = play(path).sound[0][: round((best["end_s"] - best["start_s"]) * RATE) - 1000]
        assert min(likeness(played, each[first : first + len(played)]) for each in (game, mic)) > 0.2
    (summary,) = job.lake.glob("summaries/*/*.mp3")
    assert play(summary).sound.std() > 0.02
    assert len(otio.adapters.read_from_string(otio_text("a", [Moment(video, best)])).audio_tracks()) == 2
