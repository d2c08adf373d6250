"""A software decoder stands in for the GPU's: when it is used, when it is refused, and how it hands a span back."""

from functools import partial

import av
import numpy as np
import pytest
from benchmarks.gpu_parts.stand_in import StandIn
from tests.media import picture, write_scene

from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.extraction import Decoder
from sizzle.makers import Method
from sizzle.media.container import open_container
from sizzle.media.hardware.check import ENCODERS, WIDTH
from sizzle.media.hardware.spans import Hardware
from sizzle.media.probe import probe
from sizzle.media.windows import Span
from sizzle.text.settings import SpeechSettings

SIZE, CUTS_S = (320, 192), [13.5, 41.0]
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0", "g": "8"}
# Its encoder's pictures are 32 pixels wide, so small files will do.
FEATURES = FeatureSettings(visual_encoder="tests.own_encoders:COLOUR", audio_encoder="whisper")
FAITHFUL = Hardware(StandIn)  # Shared, so that its checks are made once.


def scene(path, duration_s=1, size=SIZE, **options):
    shots = [picture(0, None, size, seed) for seed in (0, 3, 7)]

    def draw(time_s, *_):
        return np.roll(shots[np.searchsorted(CUTS_S, time_s, "right")], round(2 * time_s), axis=1)

    return write_scene(path, duration_s, size=size, rate=2, audio=None, draw=draw, **options)


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("hardware") / "a.mp4", 76, video_options=OPEN_GOP)


@pytest.fixture(scope="module")
def in_software(long_video):
    return decode(long_video)[0]


def decode(path, hardware=None, first=0, **speed):
    """The windows, and how many of them the hardware decoded."""
    decoder = Decoder(Method(FEATURES, SpeedSettings(**speed), SpeechSettings()), {"words": path.parent})
    before = hardware.windows_decoded if hardware else 0
    with path.open("rb") as file:
        with open_container(file) as (container, _):
            media = probe(container)
        found = [
            each for each, _ in decoder.windows(file, media, Span(first), ("visual", "shots"), [], hardware=hardware)
        ]
    return found, hardware and hardware.windows_decoded - before


def assert_alike(windows, expected):
    def facts(window):
        return window.index, window.edges_s.tolist(), window.damage, [at.edge_s for at in window.changes.transitions]

    assert list(map(facts, windows)) == list(map(facts, expected))
    for pair in zip(windows, expected, strict=True):
        ours, theirs = (each.pictures.distinct[each.pictures.shown].astype(int) for each in pair)
        assert np.abs(ours - theirs).mean(axis=(2, 3, 4)).max() < 2


@pytest.mark.parametrize("first", [0, 1])
def test_it_gives_the_pictures_and_cuts_of_the_software_decoder(long_video, in_software, first):
    windows, in_hardware = decode(long_video, FAITHFUL, first)
    assert_alike(windows, in_software[first:])
    assert in_hardware == 3 - first
    assert [each.edge_s for window in windows for each in window.changes.transitions] == CUTS_S[first:]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("untagged-hd.mp4", {"size": (1024, 592)}),  # It is BT.709, although its scaled frames are not HD.
        ("full-range.mkv", {"pixel_format": "yuvj420p"}),
        ("hdr.mp4", {"pixel_format": "yuv420p10le", "colour": {"color_trc": 18, "colorspace": 9}}),
        ("anamorphic.mp4", {"pixel_aspect": 2}),
    ],
)
def test_colours_and_shapes_survive_it(tmp_path, name, options):
    windows, in_hardware = decode(path := scene(tmp_path / name, **options), FAITHFUL)
    assert_alike(windows, decode(path)[0])
    assert in_hardware == 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rotated.mp4", {"rotation": 90}),
        ("interlaced.mp4", {"video_options": {"flags": "+ildct"}}),
        ("broadcast.ts", {}),
        ("full-colour.mp4", {"pixel_format": "yuv444p"}),
        ("older.mp4", {"video": "mpeg4"}),
        ("small.mp4", {"size": (160, 90)}),
    ],
)
def test_what_it_does_not_suit_goes_to_the_software_decoder(tmp_path, name, options):
    windows, in_hardware = decode(path := scene(tmp_path / name, **options), FAITHFUL)
    assert_alike(windows, decode(path)[0])
    assert in_hardware == 0


@pytest.mark.parametrize("speed", ["exact", "keyframes_only"])
def test_it_is_never_opened_for_exact_decoding_or_for_keyframes(tmp_path, speed):
    opened = []
    assert decode(scene(tmp_path / "a.mp4"), Hardware(lambda *given: opened.append(given)), **{speed: True})[1] == 0
    assert not opened


def test_a_file_that_is_cut_short_is_reported_as_in_software(tmp_path):
    whole = scene(tmp_path / "a.mp4", 8, container_options={"movflags": "faststart"}).read_bytes()
    (path := tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 2 // 3])
    [window] = decode(path, FAITHFUL)[0]
    assert_alike([window], decode(path)[0])
    assert "cut short" in window.damage


@pytest.mark.skipif(Hardware().fault("h264", "yuv420p", 1) is None, reason="this machine has a hardware decoder")
def test_without_a_driver_the_real_decoder_hands_back(tmp_path):
    windows, in_hardware = decode(path := scene(tmp_path / "a.mp4"), Hardware())
    assert_alike(windows, decode(path)[0])
    assert in_hardware == 0


@pytest.mark.parametrize("codec", ENCODERS)
def test_a_faithful_decoder_passes_the_check_for_each_codec(codec):
    assert FAITHFUL.fault(codec, "yuv420p", 4) is None


def fails(frames):
    raise av.ExternalError(-1, "Generic error in an external library")


def goes_green(frames):
    for plane in (plane for frame in frames for plane in frame.planes):
        plane.update(bytes(plane.buffer_size))
    return frames


class Faulty(StandIn):
    """`fault` changes the frames of a packet: once at packet `at`, or with `lasts` from then on."""

    def __init__(self, *given, fault, at, lasts=False, in_check=True):
        super().__init__(*given)
        self._fault, self._left, self._lasts = fault, at if in_check or given[0].width != WIDTH else 999, lasts

    def frames_of(self, packet):
        frames, self._left = super().frames_of(packet), self._left - 1
        is_due = self._left == 0 or (self._lasts and self._left < 0)
        return self._fault([each.reformat(format="nv12") for each in frames]) if is_due else frames


class WithLateTimestamps(StandIn):
    def decode(self, packet):
        for frame in (frames := super().decode(packet)):
            frame.pts += 1
        return frames


class SkipsPixels(StandIn):
    interpolation = "POINT"


@pytest.mark.parametrize(
    ("decoder", "cause"),
    [
        (partial(Faulty, fault=fails, at=9), "decoding failed"),
        (partial(Faulty, fault=goes_green, at=9), "differ"),
        (partial(Faulty, fault=lambda _: [], at=9), "missing"),
        (WithLateTimestamps, "wrong timestamp"),
        (SkipsPixels, "differs"),
    ],
)
def test_the_check_refuses_a_decoder_that_differs(decoder, cause):
    assert cause in Hardware(decoder).fault("h264", "yuv420p", 2)


def test_a_decoder_that_scales_badly_is_still_used_at_full_size(tmp_path):
    sizes = []
    hardware = Hardware(lambda stream, *size: sizes.append(size) or SkipsPixels(stream, *size))
    assert decode(scene(tmp_path / "a.mp4"), hardware)[1] == 1
    assert sizes[-1] == SIZE


@pytest.mark.parametrize("fault", [fails, goes_green, lambda _: []], ids=["fails", "goes green", "stops"])
@pytest.mark.parametrize(("at_s", "kept"), [(26, 0), (66, 1)])
def test_a_span_that_goes_wrong_midway_is_finished_in_software(long_video, in_software, fault, at_s, kept):
    hardware = Hardware(partial(Faulty, fault=fault, at=2 * at_s, lasts=True, in_check=False))
    windows, in_hardware = decode(long_video, hardware)
    assert_alike(windows, in_software)
    assert in_hardware == kept
