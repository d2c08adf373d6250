import gc
import io
import weakref
from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np
import pytest
from tests.media import sound, write_scene
from tests.playback import play

from sizzle.errors import MediaError, StorageError
from sizzle.render import reel
from sizzle.render.footage import open_footage
from sizzle.render.reel import FULL, Shape, open_reel, write_video_reel

SIZE = (96, 54)
EVENT_S = (6.0, 7.0)
SPARSE_THEN_DENSE_S = [*np.arange(0, 5.5, 0.5), *np.arange(5.6, 9, 0.04)]


def scene(path, **options):
    """It is silent but for the event, since levelling would make a cut of room tone as loud as that."""
    samples = sound(9, EVENT_S, options.get("sample_rate_hz", 44_100))
    return write_scene(path, 9, EVENT_S, **{"size": SIZE, "samples": samples * (abs(samples) > 0.012)} | options)


def cut(source, cuts_s, **options):
    with source.open("rb") as file:
        write_video_reel(path := source.with_name("reel.mp4"), file, cuts_s, **options)
    return play(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("turned 90.mp4", {"rotation": 90}),
        ("turned 180.mp4", {"rotation": 180}),
        ("variable rate.mp4", {"times_s": SPARSE_THEN_DENSE_S, "rate": 25}),
        ("late sound.mkv", {"audio_from_s": 4.0, "sample_rate_hz": 48_000}),
        ("no index.ts", {"clock_s": 1000}),
        ("anamorphic.mp4", {"pixel_aspect": Fraction(4, 3)}),
        ("one keyframe.mp4", {"video_options": {"g": "999", "sc_threshold": "0"}}),
        ("film.mov", {"rate": Fraction(24000, 1001), "audio": "pcm_s16le"}),
    ],
)
def test_the_event_is_upright_at_its_time_with_its_sound(tmp_path, name, options):
    played = cut(scene(tmp_path / name, **options), [(0.5, 1.27), (5.43, 7.5)])

    expected_s = np.array([EVENT_S]) - 5.43 + 0.77
    if name.endswith(".ts"):  # Its playback starts with the sound encoder's priming.
        expected_s += 1024 / 44_100
    assert played.pictures.shape[1:3] == SIZE[::-1] and played.is_upright
    assert played.length_s == pytest.approx(0.77 + 2.07, abs=0.025)
    assert played.bright_s == pytest.approx(expected_s, abs=0.05)
    assert played.loud_s == pytest.approx(expected_s, abs=0.03)
    assert played.loud_s == pytest.approx(played.bright_s, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"rotation": 180}, {"pixel_format": "yuvj420p"}], ids=str)
def test_colours_survive(tmp_path, options):
    green = (40, 200, 60)  # BT.601's green, taken for BT.709's, is 25 levels off.
    source = scene(tmp_path / "a.mp4", draw=lambda *_: np.full((*SIZE[::-1], 3), green, np.uint8), **options)
    assert cut(source, [(0, 1)]).pictures.mean(axis=(0, 1, 2)) == pytest.approx(green, abs=6)


@pytest.mark.parametrize("order", [1, -1])
def test_colours_survive_in_one_reel_of_a_small_and_a_large_source(tmp_path, order):
    green, path = (40, 200, 60), tmp_path / "reel.mp4"
    with ExitStack() as held:
        footages = []
        for size, matrix in [((96, 54), "ITU601"), ((1066, 600), "ITU709")][::order]:  # Neither says which it uses.
            frame = av.VideoFrame.from_ndarray(np.full((54, 96, 3), green, np.uint8), "rgb24")
            frame = frame.reformat(*size, "yuv420p", dst_colorspace=matrix, dst_color_range="MPEG")
            with av.open(source := tmp_path / f"{matrix}.y4m", "w") as container:
                stream = container.add_stream("rawvideo", 10, width=frame.width, height=frame.height)
                container.mux(stream.encode(frame))
            footages.append(held.enter_context(open_footage(held.enter_context(source.open("rb")))))
        with open_reel(path, Shape.of(footages[0], [(0, 0.1)], FULL), FULL) as reel:
            for footage in footages:
                reel.add(footage, 0, 0.1)
    assert np.abs(play(path).pictures[:, 10:-10, 10:-10].mean(axis=(1, 2)) - green).max() < 6


def test_earlier_footage_is_freed_though_python_would_not_collect_yet(tmp_path, monkeypatch):
    monkeypatch.setattr("sizzle.render.footage.FREE_EVERY_S", 1e-6)
    with scene(tmp_path / "a.mp4").open("rb") as file:
        gc.disable()
        try:
            with open_footage(file) as footage:
                footage.enter(0)
                earlier = weakref.ref(footage)
            del footage
            with open_footage(file):
                assert earlier() is None
        finally:
            gc.enable()


def test_a_file_with_no_sound_or_no_picture_gives_a_reel_of_what_it_has(tmp_path):
    silent = cut(scene(tmp_path / "silent.mp4", audio=None), [(5, 8)])
    assert silent.sound is None and silent.bright_s == pytest.approx(np.array([[1, 2]]), abs=0.02)

    podcast = cut(scene(tmp_path / "podcast.mp3", video=None, audio="libmp3lame"), [(1, 2), (5, 8)])
    assert podcast.pictures is None and podcast.loud_s == pytest.approx(np.array([[2, 3]]), abs=0.02)


@pytest.mark.parametrize("name", ["indexed.mkv", "streamed.ts"])
def test_cuts_hold_exactly_their_frames_in_any_order(tmp_path, name):
    def numbered(time_s, _event_s, size, _seed):
        bits = round(time_s * 30) >> np.arange(8) & 1
        return np.broadcast_to(np.repeat(255 * bits, 8)[:, None], (size[1], 64, 3)).astype(np.uint8)

    source = write_scene(tmp_path / name, 8, size=(64, 16), rate=30, draw=numbered, audio=None)
    played = cut(source, [(2.1, 2.4), (2.4, 2.5), (3.0, 3.2), (7.5, 8.0), (0.0, 0.2), (5.05, 5.55)])

    numbers = (played.pictures[:, 8, 4::8, 0] > 128) @ (1 << np.arange(8))
    wanted = [range(63, 75), range(90, 96), range(225, 240), range(6), range(151, 166)]
    assert numbers.tolist() == [number for each in wanted for number in each]


def test_sound_does_not_drift_over_many_cuts_that_are_no_whole_frames(tmp_path):
    played = cut(scene(tmp_path / "a.mp4", rate=25), [(1, 1.099)] * 20 + [(5.6, 7.4)])

    assert played.loud_s == pytest.approx(played.bright_s, abs=0.005)
    assert played.bright_s[0, 0] == pytest.approx(20 * 0.099 + 0.4, abs=0.021)


def test_a_long_cut_is_joined_from_batches_without_a_click(tmp_path, monkeypatch):
    monkeypatch.setattr(reel, "BATCH_S", 1)
    tone = 0.5 * np.sin(2 * np.pi * 220 * np.arange(9 * 44_100, dtype=np.float32) / 44_100)
    played = cut(scene(tmp_path / "a.mov", samples=tone, audio="pcm_s16le"), [(4.25, 7.75)])

    heard, wanted = played.sound[0, 1000:150_000], tone[round(4.25 * 44_100) :][1000:150_000]
    assert np.abs(heard * wanted.std() / heard.std() - wanted).max() < 0.05
    assert played.bright_s == pytest.approx(np.array([[1.75, 2.75]]), abs=0.03)


def test_stereo_stays_stereo_and_the_chosen_track_is_heard(tmp_path):
    own = sound(9, EVENT_S, 44_100)
    stereo = cut(scene(tmp_path / "a.mp4", samples=np.stack([own, 0 * own]), layout="stereo"), [(5, 8)])
    assert stereo.sound[0].std() > 0.05 > 50 * stereo.sound[1].std()

    two = scene(tmp_path / "b.mkv", more_tracks=[sound(9, (5.2, 5.6), 44_100)])
    assert cut(two, [(5, 8)], audio_tracks=[2]).loud_s == pytest.approx(np.array([[0.2, 0.6]]), abs=0.03)


def test_interlaced_pictures_do_not_comb(tmp_path):
    def fields(_time_s, _event_s, size, _seed):
        return np.broadcast_to(np.tile([200, 40], size[1] // 2)[:, None, None], (*size[::-1], 3)).astype(np.uint8)

    options = {"video_options": {"flags": "+ildct+ilme"}, "size": (64, 64), "audio": None}
    played = cut(write_scene(tmp_path / "a.mp4", 1, draw=fields, **options), [(0, 0.5)])

    assert np.ptp(played.pictures[:, :, 32, 0], axis=1).max() < 20


def test_large_and_quick_pictures_are_brought_within_the_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(reel, "FULL", reel.Quality((64, 36), 60, 20, 64_000, levels_sound=True))
    played = cut(write_scene(tmp_path / "a.mp4", 0.5, size=(54, 96), rate=120, audio=None), [(0, 0.5)])

    assert played.pictures.shape == (30, 64, 36, 3) and played.rate == 60


def test_a_reel_plays_while_it_loads_and_reports_its_reading(tmp_path):
    reads = []
    cut(scene(tmp_path / "a.mp4"), [(0, 1)], on_read=lambda: reads.append(1))

    data = (tmp_path / "reel.mp4").read_bytes()
    assert reads and data.index(b"moov") < data.index(b"mdat")
    with av.open(io.BytesIO(data)) as container:
        assert [each.codec_context.name for each in container.streams] == ["h264", "aac"]
        assert container.streams.video[0].pix_fmt == "yuv420p"


def test_a_file_that_is_no_media_is_named_as_such(tmp_path):
    with pytest.raises(MediaError, match="text, not media"):
        write_video_reel(tmp_path / "reel.mp4", io.BytesIO(b"403 Forbidden"), [(0, 1)])


def test_a_reel_that_cannot_be_written_is_not_blamed_on_its_source(videos):
    with (videos / "a.mp4").open("rb") as file, pytest.raises(StorageError, match=r"Cannot write .*reel\.mp4"):
        write_video_reel(videos / "no such folder/reel.mp4", file, [(0, 1)])
