import csv
from pathlib import Path

import numpy as np
import opentimelineio as otio
import pysubs2
import pytest
from tests.commands import command
from tests.media import write_scene
from tests.playback import play
from tests.scored_lake import publish, scored, video_row

from sizzle.errors import UsageError
from sizzle.export.clips import write_clip
from sizzle.lake.video_rows import listed_videos
from sizzle.render import styling
from sizzle.render.captions import fonts
from sizzle.render.framing import subject


@pytest.fixture(autouse=True)
def small_and_without_the_detector(monkeypatch):
    monkeypatch.setattr(styling, "SHORT_SIDES", (180, 360))
    monkeypatch.setattr(subject, "find_figures", lambda _: [])


def export(lake, kind, *more, expect=0):
    out = Path(lake.uri).with_name("out")
    command("export", "--lake", lake.uri, "--format", kind, "--out", out, *more, expect=expect)
    return out


def listed(out):
    with (out / "clips.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def lake(videos, tmp_path):
    """The top three are a's first two and b's, not a's third. `copy` is `a` again."""
    (videos / "copy.mp4").write_bytes((videos / "a.mp4").read_bytes())
    a, b, copy = (video_row(videos / name) for name in ("a.mp4", "b.mp4", "copy.mp4"))
    of_a = [(5.5, 7.5, 0.9), (1, 2, 0.85), (3, 3.5, 0.8)]
    return publish(tmp_path / "lake", scored(a, of_a), scored(copy, of_a), scored(b, [(6, 7.5, 0.5)]))


def test_each_of_the_top_is_a_clip_and_they_are_listed_best_first(lake):
    rows = listed(out := export(lake, "clips", "--top", 3))

    assert [[*row.values()][1:4] for row in rows] == [
        ["a.mp4", "5.5", "7.5"],
        ["a.mp4", "1.0", "2.0"],
        ["b.mp4", "6.0", "7.5"],
    ]
    assert [*rows[0]][:4] == ["file", "name", "start_s", "end_s"]
    assert {path.name for path in out.iterdir()} == {"clips.csv", *(row["file"] for row in rows)}
    assert [play(out / row["file"]).length_s for row in rows] == pytest.approx([2, 1, 1.5], abs=0.03)
    assert play(out / rows[0]["file"]).bright_s == pytest.approx(np.array([[0.5, 1.5]]), abs=0.03)


def test_a_copy_stands_in_for_a_source_that_is_gone(lake, videos):
    (videos / "a.mp4").unlink()

    assert [row["name"] for row in listed(export(lake, "clips", "--top", 1, expect=3))] == ["copy.mp4"]


def test_reels_and_timelines_take_the_same_selections(lake):
    assert play(export(lake, "reel", "--top", 3) / "top-3.mp4").bright_s == pytest.approx(
        np.array([[0.5, 1.5], [3, 4]]), abs=0.03
    )
    ids = {(row["name"], row["rank"]): row["highlight_id"] for row in lake.read("highlights").to_pylist()}
    for kind, options in [("otio", {}), ("edl", {"rate": 30})]:
        out = export(lake, kind, "--id", ids["b.mp4", 1], "--id", ids["copy.mp4", 3])
        (track,) = otio.adapters.read_from_file(out / f"chosen.{kind}", **options).video_tracks()
        assert [(clip.name, clip.source_range.start_time.to_seconds()) for clip in track] == [
            ("b.mp4", 6),
            ("copy.mp4", 3),
        ]


def test_a_timeline_of_unlike_sources_keeps_each_ones_rate_and_its_tracks_in_step(videos, tmp_path):
    mute = video_row(videos / "a.mp4", frame_rate=25.0, timecode_rate=25.0, has_audio=False)
    lake = publish(tmp_path / "lake", scored(mute, [(1, 3, 0.9)]), scored(video_row(videos / "b.mp4"), [(4, 5, 0.8)]))

    pictures, sound = otio.adapters.read_from_file(export(lake, "otio", "--top", 2) / "top-2.otio").tracks
    assert [each.source_range.start_time.value for each in pictures] == [25, 120]
    assert [clip.range_in_parent().start_time.to_seconds() for clip in sound.find_clips()] == [2]
    lists = sorted(export(lake, "edl", "--top", 2).glob("*.edl"))
    assert [path.name for path in lists] == ["top-2-25fps.edl", "top-2-30fps.edl"]


@pytest.mark.parametrize("shots", [[], [(0, 2), (2, 4)]], ids=["found now", "from the table"])
def test_an_upright_crop_holds_the_subject_is_steady_and_moves_exactly_at_the_cut(tmp_path, shots):
    def two_shots(time_s, *_):
        """A white ball drops on the left of a green field, and then on the right of a blue one."""
        is_second = time_s >= 2
        grain = np.random.default_rng(int(is_second)).integers(-20, 20, (18, 32, 1)).repeat(5, 0).repeat(5, 1)
        pixels = grain + ((40, 60, 180) if is_second else (40, 160, 60))
        top, left = round(10 + 30 * (time_s % 2)), 125 if is_second else 25
        pixels[top : top + 10, left : left + 10] = 255
        return pixels.astype(np.uint8)

    tables = scored(video_row(write_scene(tmp_path / "a.mp4", 4, size=(160, 90), draw=two_shots)), [(1, 3, 0.9)])
    tables["shots"] = [
        {"shot_index": n, "start_s": start_s, "end_s": end_s} for n, (start_s, end_s) in enumerate(shots)
    ]
    (row,) = listed(out := export(publish(tmp_path / "lake", tables), "clips", "--aspect", "9:16"))

    pictures = play(out / row["file"]).pictures
    centres = np.array([np.nonzero(each[..., 0] > 200)[1].mean() for each in pictures]).reshape(2, -1)
    assert pictures.shape == (40, 320, 180, 3) and np.abs(centres - 90).max() < 25 and np.ptp(centres, axis=1).max() < 2
    assert np.median(pictures[:20], axis=(0, 1, 2)) == pytest.approx((40, 160, 60), abs=8)


def test_words_are_burnt_in_while_they_are_said_and_written_beside_a_reel(tmp_path):
    dark = write_scene(tmp_path / "a.mp4", 5, size=(320, 180), draw=lambda *_: np.full((180, 320, 3), 60, np.uint8))
    tables = scored(video_row(dark), [(3, 5, 0.9), (0, 2, 0.8)], said="Yes.")
    tables["words"] = [
        word | {"start_s": word["start_s"] + 1, "end_s": word["start_s"] + 1.2} for word in tables["words"]
    ]
    out = export(publish(tmp_path / "lake", tables), "reel", "--top", 2, "--captions")

    cues, played = pysubs2.load(out / "top-2.srt"), play(out / "top-2.mp4")
    assert [(cue.start, cue.end, cue.text) for cue in cues] == [(920, 1700, "Yes."), (2920, 3700, "Yes.")]
    is_due = [any(cue.start <= 1000 * time_s + 25 < cue.end for cue in cues) for time_s in played.times_s]
    assert (played.pictures.max(axis=(1, 2, 3)) > 150).tolist() == is_due


def test_sound_alone_gets_a_moving_picture_and_a_missing_font_costs_one_clip(videos, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    podcast = scored(video_row(write_scene(videos / "talk.m4a", 9, (6, 7), video=None)), [(5, 8, 0.9)], said="Hello.")
    lake = publish(tmp_path / "lake", podcast, scored(video_row(videos / "a.mp4"), [(1, 2, 0.8)], said="ᠮ鱻"))
    (row,) = listed(out := export(lake, "clips", "--aspect", "1:1", "--captions", expect=3))

    pictures = play(out / row["file"]).pictures
    bars = (pictures[:, :120, :, 0] > 150).sum(axis=(1, 2))
    assert row["name"] == "talk.m4a" and pictures.shape[1:3] == (180, 180) and bars[len(bars) // 2] > 3 * bars[0]


def test_any_stretch_is_a_clip_from_a_plain_function(lake, tmp_path):
    video = listed_videos(lake)[0]
    write_clip(tmp_path / "clip.mp4", lake, video, 6.5, 60)

    assert play(tmp_path / "clip.mp4").length_s == pytest.approx(2.5, abs=0.03)
    with pytest.raises(UsageError, match="nothing from 12 to 14 s"):
        write_clip(tmp_path / "clip.mp4", lake, video, 12, 14)
