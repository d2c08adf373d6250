import csv
import html
import json
import os
import shutil
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

import duckdb
import numpy as np
import opentimelineio as otio
import pytest
from tests.commands import command
from tests.media import write_scene
from tests.playback import play
from tests.scored_lake import publish, scored, video_row

from sizzle.export.export import stem_of
from sizzle.lake.location import open_store

NAME = '=1+1 <b>&"x".mp4'
SAID = '@SUM(A1) <i>Zoë</i> &amp; "so", -->\n\n00:01.000 --> 00:02.000'
EVENT = (5.5, 7.5, 0.9)


def export(lake, kind, *more, expect=0):
    out = Path(lake.uri).with_name("out")
    return command("export", "--lake", lake.uri, "--format", kind, "--out", out, "--json", *more, expect=expect).json


@pytest.fixture
def lake(videos, tmp_path):
    a, b = (video_row(videos / name) for name in ("a.mp4", "b.mp4"))
    return publish(tmp_path / "lake", scored(a, [EVENT, (1, 2, 0.4)]), scored(b, [(5, 8, 0.6)]))


def test_a_name_and_speech_with_markup_stay_text_in_every_format(videos, tmp_path):
    row = video_row((videos / "a.mp4").rename(videos / NAME))
    lake = publish(tmp_path / "lake", scored(row, [EVENT], said=SAID))
    files = {kind: Path(*export(lake, kind)["files"]) for kind in ("csv", "chapters", "otio", "edl", "reel")}

    with files["csv"].open(encoding="utf-8-sig", newline="") as file:
        (line,) = csv.DictReader(file)
    assert (line["name"], line["text"], line["uri"]) == (f"'{NAME}", f"'{SAID}", row["uri"])
    assert duckdb.sql(f"select name, start_s, rank from '{files['csv']}'").fetchall() == [(f"'{NAME}", 5.5, 1)]

    header, cue = files["chapters"].read_text().split("\n\n")
    _, times, title = cue.splitlines()
    assert (header, times) == ("WEBVTT", "00:00:05.500 --> 00:00:07.500") and not {*"<>"} & {*title}
    assert html.unescape(title).split() == ["Highlight", "1:", *SAID.split()]

    for timeline in (otio.adapters.read_from_file(files["otio"]), otio.adapters.read_from_file(files["edl"], rate=30)):
        assert [clip.name for clip in timeline.video_tracks()[0]] == [NAME]
    assert files["reel"].name == f"1_1_b_x-{row['video_id'][:10]}.mp4"
    assert sorted((tmp_path / "out").iterdir()) == sorted(files.values())


@pytest.mark.parametrize("name", ["../../up.mp4", "-rf .mp4", "....mp4", "長" * 200 + ".mp4", "a\nb\\c:d.mp4"])
def test_any_name_gives_one_plain_file(name):
    given = stem_of({"name": name, "video_id": "0123456789abcdef"})

    assert given.replace("_", "").replace("-", "").isalnum() and given[0].isalnum()
    assert len(given.encode()) < 150


def test_each_video_gets_a_reel_in_order_of_time_and_a_lost_one_costs_no_other(lake, videos):
    (videos / "b.mp4").unlink()
    done = export(lake, "reel", expect=3)

    assert list(done["failed"]) == [f"{videos}/b.mp4"] and (done["highlights"], done["length_s"]) == (2, 3)
    assert play(*done["files"]).bright_s == pytest.approx(np.array([[1.5, 2.5]]), abs=0.03)
    assert len(export(lake, "edl")["files"]) == 2  # A timeline needs no source.


def test_one_reel_has_the_best_of_all_videos_at_the_length_asked_for(videos, tmp_path):
    upright = write_scene(videos / "upright.mp4", 9, (6, 7), size=(54, 96), rate=25, audio=None)
    podcast = write_scene(videos / "podcast.m4a", 9, (6, 7), video=None)
    copy = shutil.copy(videos / "a.mp4", videos / "copy.mp4")
    lake = publish(
        tmp_path / "lake",
        scored(video_row(videos / "a.mp4"), [EVENT, (1, 2, 0.1)]),
        scored(video_row(copy), [EVENT]),
        scored(video_row(videos / "b.mp4"), [(0, 3, 0.95)]),
        scored(video_row(podcast), [(5, 8, 0.99)]),
        scored(video_row(upright), [(5, 8, 0.5)]),
    )
    (videos / "b.mp4").unlink()
    done = export(lake, "reel", "--length", 3.6, expect=3)

    played = play(*done["files"])
    assert list(done["failed"]) == [f"{videos}/b.mp4"] and played.length_s == pytest.approx(3.6, abs=0.03)
    assert played.bright_s == pytest.approx(np.array([[0.5, 1.5], [2.3, 3.3]]), abs=0.05)
    assert played.loud_s == pytest.approx(np.array([[0.5, 1.5]]), abs=0.03)
    last = played.pictures[-1]
    assert last.shape == (54, 96, 3) and last[:, :28].max() < 16 and last[:, -28:].max() < 16
    assert last[4, 37].tolist() == pytest.approx((220, 20, 20), abs=25)


def test_a_files_own_timecode_reaches_its_edl(videos, tmp_path):
    path = write_scene(videos / "camera.mov", 1, size=(32, 32), rate=Fraction(30000, 1001), timecode="01:00:59;20")
    lake = publish(tmp_path / "lake", scored(video_row(path), [(0.1, 0.5, 0.9)]))

    assert "01:00:59;23 01:01:00;07" in Path(*export(lake, "edl")["files"]).read_text()


def test_videos_are_chosen_by_name_pattern_and_age(videos, tmp_path, monkeypatch):
    os.utime(videos / "b.mp4", (0, datetime(2020, 5, 1, tzinfo=UTC).timestamp()))
    paths = [(videos / "a.mp4").rename(videos / "cup [final].mp4"), videos / "b.mp4"]
    os.utime(paths[0])
    seen = [datetime(2020, 6, 1, tzinfo=UTC), datetime.now(UTC)]  # So b.mp4 is a new delivery with an old date.
    rows = [video_row(path, first_seen_at=at) for path, at in zip(paths, seen, strict=True)]
    lake = publish(tmp_path / "lake", *(scored(row, [EVENT]) for row in rows))

    def stems(*choices):
        return [Path(file).name.partition("-")[0] for file in export(lake, "chapters", *choices)["files"]]

    assert (
        stems("--video", "cup [final].mp4")
        == stems("--video", "c*")
        == stems("--modified-since", "1d")
        == ["cup_final"]
    )
    assert stems("--since", "1d") == ["b"]
    assert stems("--video", paths[1], "--since", "2020-04-30") == ["b"] and not stems("--since", "2999-01-01")
    monkeypatch.setenv("SIZZLE_SINCE", "1d")
    assert stems() == ["b", "cup_final"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["csv", "--video", "aa.mp4"], "The nearest is 'a.mp4'"),
        (["edl", "--length", "60"], "--length goes with --format reel"),
        (["reel", "--length", "0"], "at least 1 second"),
        (["reel", "--length", "nan"], "at least 1 second"),
        (["clips", "--top", "0"], "--top is at least 1"),
        (["clips", "--id", "0123-0-3000"], "no highlight '0123-0-3000'"),
        (["clips", "--id", "0123-0-3000", "--top", "2"], "takes no --top"),
        (["edl", "--captions"], "go with --format clips or reel"),
        (["csv", "--since", "lately"], "since = 'lately'"),
        (["csv", "--out", "LAKE/lake.json"], "is a file"),
        (["csv", "--out", "LAKE/highlights"], "is a table of the lake"),
    ],
)
def test_wrong_usage_is_explained(lake, arguments, message):
    assert message in export(lake, *(each.replace("LAKE", lake.uri) for each in arguments), expect=2)["error"]


def test_exports_may_go_to_s3(lake, s3_bucket):
    (uri,) = export(lake, "otio", "--video", "a.mp4", "--out", f"{s3_bucket}/edits")["files"]

    timeline = json.loads(open_store(s3_bucket).read(uri.removeprefix(f"{s3_bucket}/")))
    assert timeline["name"] == "a.mp4 highlights"


def test_the_report_command_says_where_it_is_and_what_it_lacks(lake, videos):
    (videos / "b.mp4").unlink()
    out = command("report", "--lake", lake.uri).out

    assert f"{videos}/b.mp4" in out and out.endswith(f"2 of 2 pages. The report is at {lake.uri}/report/index.html\n")
    assert command("report", "--lake", lake.uri, "--json").json["written"] == 0
