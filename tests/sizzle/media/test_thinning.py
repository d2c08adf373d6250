"""B-frames are left out only where no frame that is embedded could differ for it."""

import io
import itertools
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.media import write_scene

from sizzle.media.container import open_container
from sizzle.media.frames import FrameReader
from sizzle.media.h264 import Roles
from sizzle.media.picture import Viewer
from sizzle.media.probe import probe
from sizzle.media.sampling import Sampling
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid

FPS, DURATION_S, SIZE = 30, 17, 64
MIDDLE_ONLY = Sampling(8, SIZE, SIZE, embeds_middle_only=True)
GROUND = np.random.default_rng(0).integers(0, 255, (40, 400, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def x264(settings):
    return {"video_options": {"preset": "medium", "x264-params": f"scenecut=0:{settings}"}}


# How each is made, and whether its P-frames are known to refer to no B-frame.
FORMS = {
    "veryfast.mp4": (x264("ref=1:weightp=1:b-adapt=0:keyint=50"), True),
    "uneven-runs.mkv": (x264("ref=1:weightp=1:bframes=6:b-adapt=2:b-bias=30:keyint=70:direct=temporal"), True),
    "open-gop.ts": (x264("ref=1:weightp=0:b-adapt=0:open-gop=1:keyint=45:slices=2"), True),
    "medium.mp4": (x264("ref=3:b-adapt=0"), False),
    "hevc.mp4": (
        {"video": "libx265", "video_options": {"preset": "ultrafast", "x265-params": "log-level=0:keyint=50"}},
        False,
    ),
}


def pan(time_s, *_):
    """Now smooth and now jerky, so that runs of B-frames have every length."""
    frame = round(time_s * FPS)
    top = 9 * (frame % 7) if frame % 40 > 30 else 0
    return np.ascontiguousarray(GROUND[top : top + SIZE, 3 * frame : 3 * frame + SIZE])


@pytest.fixture(scope="module", params=FORMS)
def video(request, tmp_path_factory):
    path, (coding, is_plain) = tmp_path_factory.mktemp("runs") / request.param, FORMS[request.param]
    write_scene(path, DURATION_S, draw=pan, audio=None, size=(SIZE, SIZE), rate=FPS, **coding)
    return path, is_plain


def decode(path, sampling=MIDDLE_ONLY, span=Span(), clip_s=3, **options):  # noqa: B008
    with open_container(file := io.BytesIO(path.read_bytes())) as (container, _):
        media = probe(container)
    options = {"with_sound": False, "with_shots": True, "effort": "fast"} | options
    return list(decode_windows(file, media, Grid(clip_s), span, sampling=sampling, **options))


def frame_numbers(path, window):
    """Of each sample, (clips, samples). A picture that a full decode does not give raises KeyError."""
    with av.open(path) as container:
        viewer = Viewer(container.streams.video[0])
        numbers = {viewer.scaled(each, SIZE, SIZE).tobytes(): n for n, each in enumerate(container.decode(video=0))}
    return np.array([numbers[each.tobytes()] for each in window.pictures.distinct])[window.pictures.shown]


@pytest.mark.parametrize("clip_s", [3, 2.83, 3.21])
def test_the_middle_frame_is_exact_and_the_others_are_whole_and_at_most_a_run_early(video, clip_s):
    path, _ = video
    (fast,), (exact,) = decode(path, clip_s=clip_s), decode(path, clip_s=clip_s, effort="exact")
    early = frame_numbers(path, exact) - frame_numbers(path, fast)
    assert not fast.damage and not early[:, 4].any()
    assert early.min() == 0 and 0 < early.max() <= 4


def test_an_encoder_that_takes_every_sample_gets_them_all_exactly(video):
    for sampling in (replace(MIDDLE_ONLY, embeds_middle_only=False), Sampling(3, SIZE, SIZE)):
        (fast,), (exact,) = decode(video[0], sampling), decode(video[0], sampling, effort="exact")
        assert np.array_equal(fast.pictures.distinct, exact.pictures.distinct)


def test_only_packets_that_are_known_to_be_needless_are_kept_from_the_decoder(video, monkeypatch):
    packets, real = [], FrameReader._decode
    monkeypatch.setattr(FrameReader, "_decode", lambda self, timed: (packets.append(timed), real(self, timed)))
    decode(video[0])
    assert (sum(map(bool, packets)) < 0.7 * FPS * DURATION_S) == video[1]


def test_pictures_and_shots_depend_neither_on_spans_nor_on_each_other(video):
    path, options = video[0], {"clip_s": 15.1, "sampling": replace(MIDDLE_ONLY, frames_per_clip=32)}
    whole = decode(path, **options)
    apart = [each for span in (Span(0, 1), Span(1)) for each in decode(path, span=span, **options)]
    assert len(whole) == 2
    for others in (apart, decode(path, with_shots=False, **options)):
        assert all(np.array_equal(a.pictures.distinct, b.pictures.distinct) for a, b in zip(whole, others, strict=True))
    for others in (apart, decode(path, None, clip_s=15.1)):
        assert [each.changes for each in others] == [each.changes for each in whole]


@settings(max_examples=30)
@given(place=st.integers(0, 60), noise=st.binary(max_size=12), is_cut=st.booleans())
def test_a_damaged_header_raises_nothing(first_packets, place, noise, is_cut):
    def damaged(data):
        return data[:place] + noise + (b"" if is_cut else data[place + len(noise) :])

    extradata, packets = first_packets
    for roles in (Roles(extradata), Roles(damaged(extradata))):
        assert {roles.of(damaged(each)) for each in packets} <= {"anchor", "between", "other"}


@pytest.fixture(scope="module")
def first_packets(video):
    with av.open(video[0]) as container:
        packets = [bytes(each) for each in itertools.islice(container.demux(video=0), 6)]
        return container.streams.video[0].codec_context.extradata, packets
