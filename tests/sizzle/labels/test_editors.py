"""Timecode, editors' markers, Sizzle's export and files of judgements."""

import pyarrow as pa
import pytest

from sizzle.errors import UsageError
from sizzle.export.lists import CSV_COLUMNS, csv_bytes
from sizzle.labels.reader import Given, VideoIndex, read_labels

NTSC = 30000 / 1001
VIDEOS = pa.Table.from_pylist(
    [
        dict(zip(VideoIndex.COLUMNS, (name, name, f"/v/{name}", "ok", *rest), strict=False))
        for name, *rest in [
            ("pal.mp4", 900.0, 25.0, None, 25.0),
            ("phone.mov", 900.0, 29.2, "16:37:10;04", 30.0),
            ("ntsc.mp4", 900.0, NTSC, None),
            ("camera.mov", 900.0, 25.0, "10:20:00:00"),
            ("long.mp4", 7200.0, 25.0, None),
            ("talk.wav", 900.0, None, None),
            ("=sum.mp4", 900.0, 25.0, None),
        ]
    ]
)
PREMIERE = (
    "Marker Name\tDescription\tIn\tOut\tDuration\tMarker Type\t\r\n"
    "Goal\tfrom far, too\t00:01:05:05\t00:01:10:00\t00:00:04:20\tComment\t\r\n"
    "\t\t00:02:00:00\t00:02:00:00\t00:00:00:00\tComment\t\r\n"
).encode("utf-16")
RESOLVE_EDL = """TITLE: Timeline 1
FCM: NON-DROP FRAME

001  001      V     C        01:01:05:05 01:01:05:06 01:01:05:05 01:01:05:06
a note
of two lines |C:ResolveColorBlue |M:Goal |D:120

002  001      V     C        01:02:00:00 01:02:00:01 01:02:00:00 01:02:00:01
 |C:ResolveColorRed |M:Marker 2 |D:1
"""
RESOLVE_CSV = """#,Reel,V,C,Dur,Source In,Source Out,Record In,Record Out,Name,Comments,Color,Notes
1,,V1,C,,00:00:01:00,00:00:02:00,01:01:05:05,01:01:10:00,pal.mp4,,Blue,Goal
2,,V1,C,,00:00:01:00,00:00:02:00,01:02:00:00,01:02:00:01,pal.mp4,,Red,
"""
AUDACITY = "65.200000\t70.000000\tGoal\n\\\t300.0\t2000.0\n120.000000\t120.000000\t\n"


@pytest.fixture
def read(tmp_path):
    def read(content, columns=("start_s", "end_s"), **given):
        (path := tmp_path / "labels").write_bytes(content if isinstance(content, bytes) else content.encode())
        labels = read_labels(path, VIDEOS, ["Goals"], Given(**given))
        return [tuple(row.values()) for row in labels.select(columns).to_pylist()]

    return read


@pytest.mark.parametrize("content", [PREMIERE, RESOLVE_EDL, RESOLVE_CSV, AUDACITY, AUDACITY.replace(".", ",")])
def test_markers_are_read_and_a_point_stands_for_the_seconds_around_it(read, content):
    found = read(content, ("name", "topic", "start_s", "end_s"), video="pal.mp4", topic="goals")
    assert found == [("pal.mp4", "Goals", 65.2, 70), ("pal.mp4", "Goals", 118.5, 121.5)]
    with pytest.raises(UsageError, match="Name it with --video"):
        read(content)


@pytest.mark.parametrize(
    ("row", "given", "start_s"),
    [
        ("pal.mp4,00:10:00:05,00:11:00:00", {}, 600.2),
        ("ntsc.mp4,00:10:00:00,00:11:00:00", {}, 18_000 / NTSC),
        ("ntsc.mp4,00;10;00;00,00;11;00;02", {}, 17_982 / NTSC),
        ("ntsc.mp4,01:10:00;00,01:11:00;02", {"start_timecode": "01:00:00:00"}, 17_982 / NTSC),
        ("camera.mov,10:20:03:00,10:20:09:00", {}, 3),
        ("camera.mov,00:00:03:00,00:00:09:00", {}, 3),
        ("phone.mov,16:47:10;04,16:47:20;00", {}, 17_982 / 30),
        ("phone.mov,16:47:10:04,16:47:20:00", {}, 17_982 / 30),
        ("phone.mov,00:10:00:00,00:11:00:00", {}, 600),
        ("long.mp4,01:00:03:00,01:00:09:00", {}, 3603),
        ("talk.wav,00:00:03:45,00:00:09:00", {"frame_rate": 60}, 3.75),
    ],
)
def test_timecode_counts_the_videos_frames_from_its_start(read, row, given, start_s):
    assert read(f"video,start,end\n{row}\n", **given)[0][0] == pytest.approx(start_s, abs=1e-5)


def test_an_edl_says_in_its_heading_that_frames_are_dropped(read):
    edl = RESOLVE_EDL.replace("NON-DROP", "DROP").replace("01:02:00:0", "01:10:00:0")
    assert sum(read(edl, video="ntsc.mp4")[1]) / 2 == pytest.approx(17_982 / NTSC)


@pytest.mark.parametrize(
    ("content", "given", "cause"),
    [
        (RESOLVE_EDL, {"video": "long.mp4"}, "may start at 00:00:00:00 or 01:00:00:00"),
        (RESOLVE_EDL.replace(" 01:", " 02:"), {"video": "pal.mp4"}, "does not lie within"),
        (RESOLVE_EDL.replace("|D:120", "|D:90000"), {"video": "pal.mp4"}, "line 4: .* lies outside"),
        (RESOLVE_EDL.replace("|D:120", ""), {"video": "pal.mp4"}, "line 4: this event has no marker"),
        (RESOLVE_EDL.replace("|D:", ""), {"video": "pal.mp4"}, "EDL of cuts"),
        (PREMIERE, {"video": "talk.wav"}, "--frame-rate"),
        (PREMIERE, {"video": "pal.mp4", "start_timecode": "1h"}, "must be like"),
        (AUDACITY + "soon\tlater\n", {"video": "pal.mp4"}, "line 4: it is not an Audacity label"),
        (AUDACITY, {"video": "pal.mp4", "frame_rate": 25}, "the file has none"),
        ("video,start,end\npal.mp4,00:00:01:29,00:00:09:00", {}, "no timecode at 25 frames"),
        ("video,start,end\npal.mp4,00:00:01:00,9", {}, "so must the end be"),
        ("video,start,end\npal.mp4,1,9", {"video": "ntsc.mp4"}, "--video names another"),
        ("video,start,end,judgement\npal.mp4,1,9,maybe", {}, "judgement is 'maybe'"),
        ("video,start,end,judgement\npal.mp4,1,9,", {}, "holds no judgement"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cure(read, content, given, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, **given)


def test_a_marker_that_is_called_a_kind_is_of_that_kind(read):
    assert read("0.0\t300.0\tReviewed\n" + AUDACITY, ["kind"], video="talk.wav")[:2] == [("reviewed",), ("highlight",)]


def test_the_score_of_an_export_is_not_taken_for_a_grade(read):
    row = dict.fromkeys(CSV_COLUMNS, "x") | {"start_s": 3.0, "end_s": 9.5, "score": 0.31}
    export = csv_bytes([row | {"name": "renamed.mp4", "uri": "/v/pal.mp4"}, row | {"name": "=sum.mp4", "uri": "/old"}])
    expected = [("pal.mp4", 3, 9.5, None), ("=sum.mp4", 3, 9.5, None)]
    assert read(export, ("name", "start_s", "end_s", "score")) == expected
    assert read("video,start,end,score,name,in\npal.mp4,3,9,0.31,x,y", ["score"]) == [(0.31,)]


def test_a_file_of_judgements_marks_only_the_moments_that_were_answered(read):
    content = "video,start,end,score,judgement\npal.mp4,1,4,0.3,Yes\npal.mp4,5,9,0.3,no\npal.mp4,20,24,0.3,\n"
    found = read(content, ("kind", "start_s", "score"))
    assert found == [("reviewed", 1, None), ("highlight", 1, None), ("reviewed", 5, None)]
