"""Files that were joined end to end, and streams that are replaced midway, play as one video."""

import io
import re
from functools import cache

import av
import numpy as np
import pytest
from tests.media import picture, write_scene
from tests.sizzle.media.test_decoding import decode, loud_s, shown

from sizzle.render.footage import open_footage

OPUS = {"audio": "libopus", "sample_rate_hz": 48_000}
VP8 = {"video": "libvpx", "video_options": {"cpu-used": "8", "g": "10"}} | OPUS
MPEG2 = {"video": "mpeg2video", "rate": 25, "audio": "mp2", "video_options": {"qmax": "3"}}
SOUND = {"video": None}
LARGER = {"size": (320, 192), "sample_rate_hz": 32_000, "layout": "stereo"}
FRAGMENTS = {
    "container_options": {"movflags": "frag_keyframe+empty_moov+default_base_moof"},
    "video_options": {"bf": "0"},
}
MOVED = {"container_options": {"mpegts_start_pid": "512", "mpegts_pmt_start_pid": "600"}}
DVD = {"format": "dvd", "sample_rate_hz": 48_000}
LIVE = {"container_options": {"live": "1"}}
BARE_MP3 = SOUND | {"audio": "libmp3lame", "container_options": {"id3v2_version": "0", "write_xing": "0"}}
# The suffix and form of the first and third part, and those of the second.
JOINS = {
    "other PIDs": ("ts", {}, "ts", MOVED),
    "other PIDs on one clock": ("ts", {}, "ts", MOVED | {"clock_s": 3}),
    "other codecs on the same PIDs": ("ts", {}, "ts", MPEG2),
    "Blu-ray": ("m2ts", MPEG2, "m2ts", {"audio": "ac3"}),
    "programme streams": ("mpg", MPEG2, "mpg", MPEG2 | {"audio": "ac3"}),
    "DVD": ("vob", MPEG2 | DVD | {"audio": "ac3"}, "vob", MPEG2 | DVD),
    "Matroska": ("mkv", {}, "mkv", VP8),
    "live WebM": ("webm", VP8 | LIVE, "webm", VP8 | LIVE | {"size": (320, 192)}),
    "MP4": ("mp4", {}, "mp4", LARGER),
    "fragmented MP4": ("mp4", FRAGMENTS, "mp4", FRAGMENTS | LARGER),
    "FLV": ("flv", {}, "flv", {"video": "flv", "audio": "libmp3lame", "video_options": {"qmax": "3"}}),
    "AVI": ("avi", {"video": "mpeg4", "audio": "pcm_s16le"}, "avi", MPEG2 | {"audio": "pcm_u8"}),
    "ASF": ("wmv", MPEG2 | {"video": "wmv2"}, "wmv", MPEG2 | {"video": "wmv2", "sample_rate_hz": 32_000}),
    "MXF": ("mxf", MPEG2 | OPUS | {"audio": "pcm_s16le"}, "mxf", MPEG2 | OPUS | {"audio": "pcm_s24le"}),
    "MP4 and TS": ("mp4", {}, "ts", {}),
    "Ogg": ("ogg", SOUND | OPUS, "ogg", SOUND | {"audio": "flac"}),
    "Opus": ("opus", SOUND | OPUS, "opus", SOUND | OPUS | {"layout": "stereo"}),
    "MP3": ("mp3", SOUND | {"audio": "libmp3lame"}, "mp3", SOUND | LARGER | {"audio": "libmp3lame"}),
    "bare MP3": ("mp3", BARE_MP3, "mp3", BARE_MP3 | {"sample_rate_hz": 22_050}),
    "ADTS": ("aac", SOUND, "aac", SOUND | LARGER),
    "WAV": ("wav", SOUND | {"audio": "pcm_s16le"}, "wav", SOUND | LARGER | {"audio": "pcm_s24le"}),
    "AIFF": ("aiff", SOUND | {"audio": "pcm_s16be"}, "aiff", SOUND | LARGER | {"audio": "pcm_s16be"}),
    "FLAC": ("flac", SOUND | {"audio": "flac"}, "flac", SOUND | LARGER | {"audio": "flac"}),
}
EVENT_S = (0.75, 2.25)


@cache
def drawn(is_event, size):
    return picture(0, (0, 1) if is_event else None, size)


@pytest.fixture
def part(tmp_path):
    """The bytes of 3 s of the scene."""

    def draw(time_s, event_s, size, _):
        return drawn(bool(event_s and event_s[0] <= time_s < event_s[1]), size)

    def write(suffix, event_s=None, duration_s=3, **form):
        return write_scene(tmp_path / f"part.{suffix}", duration_s, event_s, draw=draw, **form).read_bytes()

    return write


def bright_s(window):
    samples = np.flatnonzero(shown(window).mean(axis=(1, 2, 3)) > 130)
    return samples[0] * 3 / 8, (samples[-1] + 1) * 3 / 8


def assert_event_in_the_middle(data):
    """Three parts of 3 s, with the event in the second."""
    media, (window,) = decode(io.BytesIO(data))
    assert not window.damage and not media.damage
    assert window.end_s == pytest.approx(9, abs=0.4)
    assert loud_s(window) == pytest.approx((3.75, 5.25), abs=0.25)
    assert np.abs(window.sound.between(7, 8.5)).mean() > 1e-4
    if media.has_video:
        assert bright_s(window) == pytest.approx((3.75, 5.25), abs=0.38)
        assert [each.edge_s for each in window.changes.transitions] == pytest.approx((3.8, 5.3), abs=0.25)
        assert np.abs(shown(window)[[9, 20]] - picture(0, None, (160, 96))[:, 32:128]).mean() < 6
    with open_footage(io.BytesIO(data)) as footage:
        for start_s, is_event in [(7, False), (4.3, True), (1, False)]:
            footage.enter(start_s)
            assert not media.has_video or (footage.picture(start_s, (64, 64)).mean() > 130) == is_event
            assert (np.abs(footage.sound(round(start_s * 44_100), 10_000)).mean() > 0.02) == is_event


@pytest.mark.parametrize("kind", JOINS)
def test_files_joined_end_to_end_are_one_video(part, kind):
    outer, inner = part(JOINS[kind][0], **JOINS[kind][1]), part(JOINS[kind][2], EVENT_S, **JOINS[kind][3])
    assert_event_in_the_middle(outer + inner + outer)


def test_fragments_that_start_again_without_a_header_follow_on(part):
    outer, inner = part("mp4", **FRAGMENTS), part("mp4", EVENT_S, **FRAGMENTS)
    assert_event_in_the_middle(outer + b"".join(each[each.index(b"moof") - 4 :] for each in (inner, outer)))


def test_fragments_that_each_have_a_header_keep_their_clock(part):
    header, *fragments = re.split(b"(?s)(?=....moof)", part("mp4", (3.75, 5.25), 9, **FRAGMENTS))
    assert_event_in_the_middle(b"".join(header + each for each in fragments))


def test_an_flv_whose_stream_starts_again_at_another_size_follows_on(part):
    outer, inner = part("flv"), part("flv", EVENT_S, **LARGER)
    assert_event_in_the_middle(outer + inner[13:] + outer[13:])


def remuxed(format, *sources):
    """One container with every stream of `sources`, each of which is its bytes and a delay."""
    inputs = [(av.open(io.BytesIO(data)), delay_s) for data, delay_s in sources]
    with av.open(file := io.BytesIO(), "w", format) as out:
        packets = []
        for container, delay_s in inputs:
            streams = [out.add_stream_from_template(each) for each in container.streams]
            for packet in filter(lambda packet: packet.size, container.demux()):
                ticks = round(delay_s / packet.time_base)
                packet.pts, packet.dts, packet.stream = (
                    packet.pts + ticks,
                    packet.dts + ticks,
                    streams[packet.stream_index],
                )
                packets.append(packet)
        out.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return file.getvalue()


@pytest.mark.parametrize("format", ["matroska", "mp4", "mpegts"])
def test_tracks_that_follow_each_other_in_one_container_are_one_video(part, format):
    outer, inner = part("mp4"), part("mp4", EVENT_S, **LARGER)
    assert_event_in_the_middle(remuxed(format, (outer, 1), (inner, 4), (outer, 7)))


def test_a_second_angle_that_starts_late_takes_over_nothing(part):
    data = remuxed("matroska", (part("mp4", duration_s=9), 1), (part("mp4", (0, 8), 8, audio=None), 4))
    (window,) = decode(io.BytesIO(data))[1]
    assert shown(window).mean(axis=(1, 2, 3)).max() < 130


def test_a_broadcast_that_changes_its_table_inside_a_frame_loses_nothing(part, tmp_path):
    whole = write_scene(tmp_path / "a.ts", 6, (0, 6), video_options={"g": "999"}).read_bytes()
    other = part("ts", more_tracks=[np.zeros(1000)], duration_s=0.5)
    packets, others = ([data[at : at + 188] for at in range(0, len(data), 188)] for data in (whole, other))
    table = next(each for each in others if each[1:3] == b"\x50\x00")  # It lists a second track of sound.
    middle = next(at for at in range(len(packets) // 2, len(packets)) if packets[at][1:3] == b"\x01\x00")
    own_table = next(each for each in packets if each[1:3] == table[1:3])
    earlier = [table if each[1:3] == table[1:3] else each for each in packets[:middle]]
    changed = b"".join([*earlier, own_table, *packets[middle:]])
    (expected,), (window,) = (decode(io.BytesIO(each), tracks=[1])[1] for each in (whole, changed))
    assert not window.damage and window.end_s == expected.end_s
    assert np.array_equal(shown(window), shown(expected))
    assert np.allclose(window.sound.samples, expected.sound.samples, atol=0.01)


def test_a_scrap_of_another_channel_at_the_start_is_passed_over(part):
    scrap = part("ts", **MOVED)
    (window,) = decode(io.BytesIO(scrap[: 3 * 188] + scrap[-8 * 188 :] + part("ts", EVENT_S)))[1]
    assert not window.damage and bright_s(window) == pytest.approx(EVENT_S, abs=0.38)


def test_sound_that_a_broadcast_announces_late_is_heard(part):
    whole = part("ts", EVENT_S)
    media, (window,) = decode(io.BytesIO(part("ts", audio=None)[: 3 * 188] * 3 + whole))
    assert media.has_audio and not window.damage and loud_s(window) == pytest.approx(EVENT_S, abs=0.1)


def without_tables(data):
    packets = (data[at : at + 188] for at in range(0, len(data), 188))
    return b"".join(each for each in packets if each[1:3] not in (b"\x40\0", b"\x42\x58"))


def holed(data):
    return data[: len(data) * 2 // 5] + bytes(len(data) // 5) + data[len(data) * 2 // 5 + len(data) // 5 :]


WAV = SOUND | {"audio": "pcm_s16le"}
LOSSES = {
    "starts without one": lambda part: part("mp4", audio=None) + part("mp4"),
    "no index": lambda part: part("mp4") + part("mp4")[:9000],
    "cut short: it ends at": lambda part: part("mkv")[:15_000] + part("mkv"),
    "cut short at": lambda part: part("wav", **WAV)[:100_000],
    "further": lambda part: part("flv", duration_s=6) + part("flv", duration_s=6, audio="libmp3lame")[13:],
    "no header or table": lambda part: part("ts") + without_tables(part("ts", duration_s=6, **MOVED)) + part("ts"),
    "bytes, and time": lambda part: holed(part("ts", duration_s=60, rate=1, sample_rate_hz=8000)),
    "time is skipped": lambda part: holed(part("mkv", duration_s=12, audio="flac")),
    "of pictures cannot": lambda part: part("ts", duration_s=20, audio=None, video_options={"g": "180"})[5640:],
    "bytes that follow": lambda part: part("wav", **WAV) + np.random.default_rng(0).bytes(99_000),
    "clock goes back": lambda part: (
        (data := part("mkv", duration_s=6, **LIVE)) + data[data.index(b"\x1f\x43\xb6\x75") :]
    ),
}


@pytest.mark.parametrize("cause", LOSSES)
def test_what_cannot_be_read_is_reported_with_its_cause(part, cause):
    assert cause in decode(io.BytesIO(LOSSES[cause](part)))[1][0].damage


@pytest.mark.parametrize(
    ("suffix", "form", "trailer"),
    [
        ("mp4", {}, np.random.default_rng(0).bytes(99_000)),
        ("mkv", {}, bytes(99_000)),
        ("ts", {}, bytes(99_000)),
        ("mp3", SOUND | {"audio": "libmp3lame"}, b"TAG".ljust(128)),
        ("wav", WAV, b"ID3\3\0\0\0\0\x10\0TIT2".ljust(2058, b"\0")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_notes_and_padding_after_a_file_are_no_loss(part, suffix, form, trailer):
    (window,) = decode(io.BytesIO(part(suffix, **form) + trailer))[1]
    assert not window.damage and window.end_s == pytest.approx(3, abs=0.15)
