from urllib.parse import unquote

import opentimelineio as otio
import pytest
from tests.scored_lake import scored, unread_row

from sizzle.errors import MediaError
from sizzle.export.selection import Moment
from sizzle.export.timelines import edl_text, otio_text

FILM, NTSC = 24000 / 1001, 30000 / 1001


def rows(frame_rate, timecode, cuts_s, name="match.mov", source="/media", said="", **changes):
    facts = {"frame_rate": frame_rate, "start_timecode": timecode, "duration_s": 4000.0}
    video = unread_row(source, name, **{"has_video": True, "has_audio": True} | facts | changes)
    highlights = scored(video, [(*cut, 0.5) for cut in cuts_s], said=said)["highlights"]
    return name, [Moment(video, row) for row in highlights]


def frames(track):
    ranges = [clip.source_range for clip in track.find_clips()]
    return [(each.start_time.value, each.end_time_exclusive().value) for each in ranges]


def events(text):
    return [line.split() for line in text.splitlines() if line[:1].isdigit()]


@pytest.mark.parametrize(
    ("rate", "timecode", "first_frame"),
    [
        (FILM, None, 0),
        (FILM, "01:00:00:00", 3600 * 24),
        (NTSC, None, 0),
        (NTSC, "10:00:00:05", 36_000 * 30 + 5),
        (NTSC, "10:00:00;05", 36_000 * 30 - 2 * 540 + 5),  # Two labels are dropped in nine of every ten minutes.
        (60000 / 1001, "00:01:00;04", 3600),
        (25, "00:59:58:24", 3598 * 25 + 24),
    ],
)
def test_timelines_read_back_to_the_frame(rate, timecode, first_frame):
    cuts = [(0, 1), (1798, 1801), (17_981, 17_983), (86_313, 86_400)]
    # A file's average rate is seldom exact, and a highlight's times are rounded to milliseconds.
    title, moments = rows(rate * 1.00005, timecode, [(round(a / rate, 3), round(b / rate, 3)) for a, b in cuts])

    for timeline in (
        otio.adapters.read_from_string(otio_text(title, moments)),
        otio.adapters.read_from_string(edl_text(title, moments), "cmx_3600", rate=rate),
    ):
        assert timeline.video_tracks() and timeline.audio_tracks()
        for track in timeline.tracks:
            assert frames(track) == [(first_frame + first, first_frame + stop) for first, stop in cuts]
            assert track.duration().value == sum(stop - first for first, stop in cuts)
            assert track[0].source_range.start_time.rate == pytest.approx(rate, rel=1e-9)


@pytest.mark.parametrize(
    ("timecode", "mode", "labels"),
    [
        ("01:00:00:00", "NON-DROP", ["01:00:59:29", "01:01:00:01", "00:00:00:00", "00:00:00:02"]),
        ("01:00:00;00", "DROP", ["01:00:59;29", "01:01:00;03", "00:00:00;00", "00:00:00;02"]),
    ],
)
def test_an_edl_keeps_the_counting_of_its_source(timecode, mode, labels):
    text = edl_text(*rows(NTSC, timecode, [(1799 / NTSC, 1801 / NTSC)]))

    assert text.splitlines()[1] == f"FCM: {mode} FRAME"
    assert events(text) == [["001", "AX", "AA/V", "C", *labels]]


@pytest.mark.parametrize(
    ("rate", "timecode", "label"),
    [(13.7, None, "00:00:10:15"), (15, "00:00:01:05", "00:00:11:25"), (100, "00:00:01:20", "00:00:11:35")],
)
def test_a_rate_that_timecode_lacks_keeps_its_seconds(rate, timecode, label):
    assert events(edl_text(*rows(rate, timecode, [(10.5, 12)])))[0][4] == label


@pytest.mark.parametrize(("lacks", "channels", "kinds"), [("audio", "V", ["Video"]), ("video", "AA", ["Audio"])])
def test_a_timeline_has_only_the_tracks_of_its_source(lacks, channels, kinds):
    title, moments = rows(25 if lacks == "audio" else None, None, [(1, 2)], **{f"has_{lacks}": False})

    assert events(edl_text(title, moments))[0][2] == channels
    timeline = otio.adapters.read_from_string(otio_text(title, moments))
    assert [track.kind for track in timeline.tracks] == kinds


def test_a_timeline_has_an_audio_track_for_each_that_is_heard():
    videos = [rows(25, None, [(1, 2)], f"{len(each)}.mkv", audio_tracks=each)[1] for each in ("2", "1,3")]
    timeline = otio.adapters.read_from_string(otio_text("both", [*videos[0], *videos[1]]))

    numbers = [[item.metadata.get("sizzle", {}).get("audio_track") for item in track] for track in timeline.tracks]
    assert [track.name for track in timeline.tracks] == ["V1", "A1", "A2"]
    assert numbers[1:] == [[2, 1], [None, 3]] and isinstance(timeline.tracks[2][0], otio.schema.Gap)


@pytest.mark.parametrize(("source", "prefix"), [("/media", "file://"), ("s3://bucket/raw", "")])
def test_names_and_speech_cannot_add_events_or_bend_the_link(source, prefix):
    event = "002  AX       V     C        00:00:00:00 00:00:01:00 00:00:01:00 00:00:02:00"
    title, moments = rows(25, None, [(1, 2)], f"100% #1?\n{event}.mov", source, f"Go!\r\n{event}\u2028{event}")

    text = edl_text(title, moments)
    assert len(events(text)) == 1
    for timeline in (
        otio.adapters.read_from_string(text, "cmx_3600", rate=25),
        otio.adapters.read_from_string(otio_text(title, moments)),
    ):
        (clip,) = timeline.video_tracks()[0]
        url = clip.media_reference.target_url
        assert unquote(url) == prefix + moments[0].video["uri"] and not {*"#? \n"} & {*url}
    assert clip.metadata["sizzle"]["text"] == moments[0].row["text"]


@pytest.mark.parametrize("timecode", ["noon", "00:00:00:77"])
def test_a_timecode_that_cannot_be_right_is_refused(timecode):
    with pytest.raises(MediaError, match=f"'{timecode}', is not one of 25 frames"):
        otio_text(*rows(25, timecode, [(1, 2)]))
