"""The whole job on files like those in other tools' bug reports, and on one scene in many awkward forms.

Two scripts write them, with ffmpeg. They lie in `bin`, beside the folder that SIZZLE_TEST_DATA names.
"""

import json
import re
import shutil
import subprocess

import av
import numpy as np
import opentimelineio as otio
import pytest
from scipy.signal import correlate
from tests.commands import command
from tests.lakes import query, videos

pytestmark = pytest.mark.soak
EVENT_S = (15, 18)
SPOKEN = """the red car takes the lead on the first corner nobody expected such a fast start today
    now the blue car is coming up behind what a wonderful finish to the race"""
TALK_WORDS = 43


class Run:
    """With default settings, but for an audio encoder that needs no download."""

    def __init__(self, test_data, script, folder, exit_code):
        if not (script := test_data.parent / "bin" / script).is_file() or not shutil.which("ffmpeg"):
            pytest.skip(f"{script} or ffmpeg is not there")
        self.source, self.lake, self._out = folder / "source", folder / "lake", folder / "out"
        subprocess.run([script, self.source], check=True)
        done = command("run", self.source, "--lake", self.lake, "--audio-encoder", "whisper", expect=exit_code)
        self.printed, self.videos = done.out + done.err, videos(self.lake)

    def rows(self, table, name, order="start_s"):
        own = f"video_id = '{self.videos[name]['video_id']}'"
        return query(self.lake, f"from '@/{table}/*.parquet' where {own} order by {order}")

    def words(self, name):
        return [row["word"].lower() for row in self.rows("words", name)]

    def best(self, name):
        return self.rows("highlights", name, "rank")[0]

    def exported(self, name, format, suffix):
        shutil.rmtree(self._out, ignore_errors=True)
        command("export", "--lake", self.lake, "--video", name, "--format", format, "--out", self._out)
        (path,) = self._out.rglob(f"*.{suffix}")
        return path


@pytest.fixture(scope="module")
def field(test_data, tmp_path_factory):
    return Run(test_data, "make-field-media", tmp_path_factory.mktemp("field"), exit_code=0)


def shared_s(row):
    return max(min(row["end_s"], EVENT_S[1]) - max(row["start_s"], EVENT_S[0]), 0)


def is_the_event(row):
    return shared_s(row) / (row["end_s"] - row["start_s"] + 3 - shared_s(row)) >= 0.3


def stereo(path):
    mixed = ["ffmpeg", "-v", "error", "-i", path, "-ac", "2", "-ar", "44100", "-f", "f32le", "-"]
    return np.frombuffer(subprocess.run(mixed, capture_output=True, check=True).stdout, "<f4").reshape(-1, 2)


def first_picture(path):
    with av.open(path) as container:
        return next(container.decode(video=0)).to_ndarray(format="rgb24").astype(int)


def test_every_file_is_one_whole_video(field):
    files = {path.name for path in field.source.iterdir() if path.suffix.lower() not in ("", ".srt", ".vtt")}
    assert field.videos.keys() == files | {"hls_mpegts/index.m3u8", "hls_fmp4/index.m3u8"}
    for name, row in field.videos.items():
        assert (row["status"], row["duration_s"]) == ("ok", pytest.approx(24, abs=0.25)), name


@pytest.mark.parametrize(
    "name",
    ["pids_change.ts", "description_first.ts", "tagged_ycgco.mp4", "hls_mpegts/index.m3u8", "hls_fmp4/index.m3u8"],
)
def test_the_event_is_the_best_highlight_and_is_heard(field, name):
    assert is_the_event(best := field.best(name)) and "sound" in best["reasons"]
    assert field.rows("summary_segments", name)
    assert stereo(field.exported(name, "reel", "mp4")).std() > 0.02


@pytest.mark.parametrize("name", ["sound_in_bursts.mkv", "ltc_right.mp4"])
def test_the_narration_is_heard(field, name):
    words = field.words(name)
    assert len(words) == pytest.approx(TALK_WORDS, abs=4) and "share your creativity" in " ".join(words)


@pytest.mark.parametrize(
    "name", ["telemetry_sidecar.mp4", "voice_inverted.mp4", "voice_in_phase_control.mp4", "game_and_microphone.mkv"]
)
def test_the_voice_is_transcribed(field, name):
    words = field.words(name)
    assert len(words) == pytest.approx(32, abs=3) and sum(word in SPOKEN.split() for word in words) >= 27
    assert not any(re.search("iso|fnum|FrameCnt", row["text"]) for row in field.rows("highlights", name))


@pytest.mark.parametrize(
    "name", ["subtitles_from_one_hour.mov", "subtitles_late.mp4", "forced_by_title.mkv", "meeting.mp4"]
)
def test_subtitles_give_what_is_said_when_it_is_said(field, name):
    assert field.words(name) == SPOKEN.split()
    assert field.rows("words", name)[0]["start_s"] == pytest.approx(1.2, abs=0.3)
    assert not any(16.3 < row["end_s"] < 18.2 for row in field.rows("highlights", name))


def test_subtitles_with_the_suffix_chs_are_used(field):
    assert {row["origin"] for row in field.rows("words", "chinese.mp4")} == {"subtitles"}


def test_timelines_count_as_their_source(field):
    assert "FCM: DROP FRAME" in field.exported("drop_frame_at_30.mov", "edl", "edl").read_text()
    timeline = otio.adapters.read_from_file(str(field.exported("drop_frame_at_30.mov", "otio", "otio")))
    assert {clip.media_reference.available_range.start_time.value for clip in timeline.find_clips()} == {1_793_108}
    assert field.videos["broadcast.wav"]["start_timecode"] == "10:00:00:00"
    source_in = re.search(r" C +10:00:(\d\d):(\d\d) ", field.exported("broadcast.wav", "edl", "edl").read_text())
    start_s = field.best("broadcast.wav")["start_s"]  # It opens a moment before the event.
    assert int(source_in[1]) * 30 + int(source_in[2]) == round(start_s * 30) and start_s == pytest.approx(15, abs=0.3)


def test_a_timeline_has_both_the_game_and_the_microphone(field):
    timeline = otio.adapters.read_from_file(str(field.exported("game_and_microphone.mkv", "otio", "otio")))
    assert len(timeline.audio_tracks()) == 2


def test_reels_show_what_a_player_does(field):
    assert first_picture(field.exported("size_ramps_up.mkv", "reel", "mp4")).shape == (720, 1280, 3)
    cropped = first_picture(field.exported("clean_aperture.mov", "reel", "mp4"))
    assert (
        [field.videos["clean_aperture.mov"][side] for side in ("height", "width")] == [360, 640] == [*cropped.shape[:2]]
    )
    assert (cropped[..., 1] - cropped[..., [0, 2]].max(axis=2)).mean(axis=1).max() < 40  # No row is green.


def test_loud_surround_is_scaled_and_not_clipped(field):
    reel = stereo(field.exported("loud_surround.mkv", "reel", "mp4"))[:, 0]
    mix = stereo(field.source / "loud_surround.mkv")[round(15.2 * 44_100) : round(17.8 * 44_100), 0]
    heard = reel[correlate(reel, mix, "valid").argmax() :][: len(mix)]
    loud = np.abs(mix) > np.quantile(np.abs(mix), 0.99)
    loud_gain, other_gain = (heard[each] @ mix[each] / (mix[each] @ mix[each]) for each in (loud, ~loud))
    assert np.corrcoef(heard, mix)[0, 1] > 0.99 and loud_gain == pytest.approx(other_gain, rel=0.03)


def test_the_scene_is_found_in_every_awkward_form(test_data, tmp_path):
    run = Run(test_data, "make-awkward-media", tmp_path, exit_code=3)
    expected = {name: row for name, row in json.loads((run.source / "expected.json").read_text()).items() if row}
    assert run.videos.keys() == expected.keys()
    for name, row in expected.items():
        has_event, is_silent, words = row.pop("event_s", None), row.pop("silent", False), row.pop("words", [])
        assert {key: run.videos[name][key] for key in row} == pytest.approx(row, abs=0.25), name
        assert set(words) <= set(run.words(name)), name
        if has_event:
            summary_s = sum(map(shared_s, segments := run.rows("summary_segments", name)))
            assert is_the_event(run.best(name)), name
            assert summary_s >= 2 if row["has_audio"] and not is_silent else not segments, name
