"""Every form of one scene must decode to the same pictures and sound, at the same times."""

import gc
import io
from fractions import Fraction

import av
import numpy as np
import pytest
from tests.media import picture, sound, write_scene

from sizzle.errors import MediaError, StorageError
from sizzle.media import frames
from sizzle.media.container import open_container
from sizzle.media.frames import FrameReader
from sizzle.media.picture import Viewer
from sizzle.media.probe import keyframe_times_s, probe
from sizzle.media.sampling import Sampling
from sizzle.media.spans import entry_windows
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid

SAMPLING = Sampling(8, 96, 96)
EVENT_S = (3.0, 4.5)


def decode(file, span=Span(), tracks=(), effort="exact"):  # noqa: B008
    file = io.BytesIO(file.read_bytes()) if hasattr(file, "read_bytes") else file
    with open_container(file) as (container, _):
        media = probe(container, tracks)
    return media, list(
        decode_windows(file, media, Grid(3), span, sampling=SAMPLING, with_sound=True, with_shots=True, effort=effort)
    )


def shown(window):
    return window.pictures.distinct[window.pictures.shown.ravel()].astype(float)


def loud_s(window):
    level = np.abs(window.sound.samples)
    return window.sound.start_s + np.flatnonzero(level > level.max() / 3)[[0, -1]] / window.sound.sample_rate_hz


FORMS = {
    "plain.mp4": {},
    "plain.mkv": {},
    **{f"turned-{degrees}.mp4": {"rotation": degrees} for degrees in (90, 180, 270)},
    "anamorphic.mp4": {"pixel_aspect": 2},
    "variable-rate.mp4": {"times_s": [0, 1.7, *np.arange(3, 6, 1 / 20)]},
    "240-fps.mp4": {"rate": 240, "size": (80, 48)},
    "slow.mp4": {"rate": Fraction(2, 3)},
    "ntsc.mov": {"rate": Fraction(30_000, 1001), "audio": "pcm_s24le", "sample_rate_hz": 96_000},
    "ten-bit.mkv": {"pixel_format": "yuv422p10le", "audio": "flac"},
    "vp9.webm": {
        "video": "libvpx-vp9",
        "video_options": {"cpu-used": "8"},
        "audio": "libopus",
        "sample_rate_hz": 48_000,
    },
    "prores.mov": {"video": "prores", "pixel_format": "yuv422p10le"},
    "motion-jpeg.avi": {"video": "mjpeg", "pixel_format": "yuvj420p", "audio": "pcm_u8"},
    "divx.avi": {"video": "mpeg4", "video_options": {"bf": "2"}, "audio": "pcm_s16le"},
    "broadcast.mxf": {"video": "mpeg2video", "rate": 25, "audio": "pcm_s16le", "sample_rate_hz": 48_000},
    "late-clock.ts": {"clock_s": 1000.0},
    "late-clock.mkv": {"clock_s": 100.0},
    "late-sound.mp4": {"audio_from_s": 2.0},
    "late-sound.mkv": {"audio_from_s": 2.0},
    "gap-in-sound.mkv": {"audio_gap_s": (1, 2), "audio": "pcm_s16le"},
    "telephone.mp4": {"sample_rate_hz": 8000},
    "surround.mkv": {"layout": "7.1", "audio": "flac"},
    "surround.mp4": {"layout": "7.1"},
    "opposite-phase.mkv": {"layout": "stereo", "audio": "flac", "samples": sound(6, EVENT_S, 44_100) * [[1], [-1]]},
}


@pytest.mark.parametrize("name", FORMS)
def test_the_picture_is_upright_and_the_event_is_on_time(tmp_path, name):
    media, (window,) = decode(write_scene(tmp_path / name, 6, EVENT_S, **FORMS[name]))
    assert (media.width, media.height) == FORMS[name].get("size", (160, 96))
    assert window.end_s == pytest.approx(6, abs=0.15) and not window.damage
    pictures = shown(window)
    assert np.abs(pictures[0] - picture(0, None, (160, 96))[:, 32:128]).mean() < 6
    assert np.flatnonzero(pictures.mean(axis=(1, 2, 3)) > 130).tolist() == [8, 9, 10, 11]
    assert [each.edge_s for each in window.changes.transitions] == pytest.approx(EVENT_S, abs=0.15)
    assert loud_s(window) == pytest.approx(EVENT_S, abs=0.15 if name == "telephone.mp4" else 0.05)


def test_an_edit_list_hides_what_it_cuts(tmp_path):
    _, (window,) = decode(write_scene(tmp_path / "a.mp4", 7.5, (4.5, 6), clock_s=-1.5))
    assert window.end_s == pytest.approx(6, abs=0.1)
    assert np.flatnonzero(shown(window).mean(axis=(1, 2, 3)) > 130).tolist() == [8, 9, 10, 11]
    assert loud_s(window) == pytest.approx(EVENT_S, abs=0.05)


def test_size_and_sample_rate_may_change_midway(tmp_path):
    first = write_scene(tmp_path / "a.ts", 3, None)
    second = write_scene(tmp_path / "b.ts", 3, (0.75, 1.5), size=(320, 192), sample_rate_hz=32_000, layout="stereo")
    _, (window,) = decode(io.BytesIO(first.read_bytes() + second.read_bytes()))
    assert window.end_s == pytest.approx(6.2, abs=0.25)
    assert np.abs(shown(window)[15] - shown(window)[1]).mean() < 4
    assert loud_s(window) == pytest.approx((3.9, 4.65), abs=0.2)


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)])
def test_hdr_white_is_shown_white_and_not_grey(tmp_path, transfer, white):
    def draw(*_):
        return np.full((96, 160, 3), round(255 * white), np.uint8)

    path = write_scene(tmp_path / "a.mkv", 1, draw=draw, pixel_format="yuv420p10le", colour={"color_trc": transfer})
    assert 230 < shown(decode(path)[1][0]).mean() < 250


def test_tracks_are_picked_and_mixed(tmp_path):
    others = [sound(6, (1, 2), 44_100), sound(6, (5, 5.5), 44_100)]
    path = write_scene(tmp_path / "a.mkv", 6, EVENT_S, audio="flac", more_tracks=others)
    for tracks, expected_s in {(): EVENT_S, (2,): (1, 2), (2, 3): (1, 5.5), (9,): EVENT_S}.items():
        assert loud_s(decode(path, tracks=tracks)[1][0]) == pytest.approx(expected_s, abs=0.02)


@pytest.fixture(scope="module", params=["mp4", "mkv"])
def long_video(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / f"a.{request.param}"
    options = {"g": "37", "x264-params": "open-gop=1"}
    return write_scene(path, 70, (0, 70), size=(96, 96), sample_rate_hz=48_000, video_options=options)


def test_skipping_frames_gives_the_pictures_of_a_full_decode(long_video):
    media, windows = decode(long_video)
    with av.open(long_video) as container:
        every = [
            (frame.time - media.origin_s, Viewer(container.streams.video[0]).scaled(frame, 96, 96))
            for frame in container.decode(video=0)
        ]
    for sample, pixels in enumerate(np.concatenate([shown(window) for window in windows])):
        on_screen = [each for time_s, each in every if time_s <= (sample + 0.5) * 3 / 8][-1]
        assert np.array_equal(pixels, on_screen)


def test_spans_decode_to_the_same_samples_as_the_whole(long_video):
    media, whole = decode(long_video)
    with long_video.open("rb") as file, open_container(file) as (container, _):
        assert entry_windows(keyframe_times_s(container, media), media.claimed_s, Grid(3)) == [0, 1, 2]
    for span, expected in zip([Span(0, 1), Span(1, 2), Span(2)], whole, strict=True):
        (window,) = decode(long_video, span)[1]
        assert np.array_equal(shown(window), shown(expected))
        assert np.array_equal(window.sound.samples, expected.sound.samples)
        assert (window.end_s, window.is_last) == (expected.end_s, expected.is_last)


def test_opus_decodes_to_the_same_samples_in_a_span_as_in_the_whole(tmp_path):
    path = write_scene(tmp_path / "a.mkv", 36, (31, 34), size=(32, 32), rate=2, audio="libopus", sample_rate_hz=48_000)
    (_, expected), (window,) = decode(path)[1], decode(path, Span(1))[1]
    assert np.array_equal(window.sound.samples, expected.sound.samples)
    assert loud_s(window) == pytest.approx([31, 34], abs=0.01)


def test_a_long_file_with_one_keyframe_decodes_each_frame_at_most_once(tmp_path, monkeypatch):
    options = {"g": "99999", "sc_threshold": "0"}
    path = write_scene(tmp_path / "a.mp4", 1200, None, size=(32, 32), rate=2, audio=None, video_options=options)
    decoded, original = [], frames.FrameReader._decode
    monkeypatch.setattr(
        frames.FrameReader, "_decode", lambda self, timed: (decoded.append(timed), original(self, timed))
    )
    media, windows = decode(path)
    with path.open("rb") as file, open_container(file) as (container, _):
        assert entry_windows(keyframe_times_s(container, media), media.claimed_s, Grid(3)) == [0]
    assert len(windows) == 40 and 2400 <= len(decoded) <= 2402


def test_a_finished_span_frees_its_decoder_at_once(tmp_path):
    path = write_scene(tmp_path / "a.mp4", 2)
    gc.collect()
    earlier = sum(type(each) is FrameReader for each in gc.get_objects())  # Other tests' errors may hold some.
    gc.disable()  # A worker may go through many videos between two collections.
    try:
        decode(path, effort="fast")
        assert sum(type(each) is FrameReader for each in gc.get_objects()) == earlier
    finally:
        gc.enable()


def test_a_file_that_is_cut_short_gives_what_it_has(tmp_path):
    data = write_scene(tmp_path / "a.mkv", 12, (0, 12)).read_bytes()
    (window,) = decode(io.BytesIO(data[: len(data) // 2]))[1]
    assert 4 < window.end_s < 8 and "cut short" in window.damage


def test_a_storage_error_is_not_taken_for_the_end_of_the_file(long_video):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if 0.5 < self.tell() / len(self.getbuffer()) < 0.8:
                raise StorageError("away")
            return super().read(size)

    with pytest.raises(StorageError, match="away"):
        decode(Failing(long_video.read_bytes()))


@pytest.mark.parametrize(
    "text", ["#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{}\n", "ffconcat version 1.0\nfile {}\n"]
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    write_scene(tmp_path / "real.ts", 1)
    with pytest.raises(MediaError, match="playlist"):
        decode(io.BytesIO(text.format("real.ts").encode()))


def test_input_past_the_limits_is_refused(tmp_path):
    with pytest.raises(MediaError, match="limit is 48"):
        decode(write_scene(tmp_path / "a.mkv", audio=None, times_s=[0, 1, 49 * 3600]))
    with pytest.raises(MediaError, match="limit"):
        decode(io.BytesIO(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(1000)))


@pytest.mark.parametrize(("quantiser", "is_filtered"), [(48, True), (20, False)])
def test_fast_decoding_keeps_the_loop_filter_where_the_bit_rate_is_low(tmp_path, quantiser, is_filtered):
    def grainy(time_s, *_):
        return (
            np.random.default_rng(round(time_s))
            .integers(256, size=(45, 80, 3), dtype=np.uint8)
            .repeat(16, 0)
            .repeat(16, 1)
        )

    options = {"qp": str(quantiser), "bf": "0"}
    path = write_scene(tmp_path / "a.mp4", 3, size=(1280, 720), draw=grainy, audio=None, video_options=options)
    exact, fast = (shown(decode(path, effort=effort)[1][0]) for effort in ("exact", "fast"))
    assert np.array_equal(exact, fast) == is_filtered
