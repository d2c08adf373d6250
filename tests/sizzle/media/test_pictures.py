"""Pictures are as a player shows them, whatever their container crops, their tags say or their size does."""

import io
import struct

import av
import numpy as np
import pytest
from tests.media import picture, write_scene
from tests.sizzle.media.test_decoding import decode, shown

from sizzle.render.reel import write_video_reel

SCENE = picture(0, None, (160, 96))


def framed(*_):
    """The scene, off centre on green."""
    pixels = np.full((128, 192, 3), (0, 255, 0), np.uint8)
    pixels[8:104, 24:184] = SCENE
    return pixels


def with_clean_aperture(data):
    at = data.rindex(b"pasp") - 4
    parent, data = data.rindex(b"moov"), bytearray(data)
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        parent = data.index(name, parent)
        data[parent - 4 : parent] = (int.from_bytes(data[parent - 4 : parent]) + 40).to_bytes(4)
    return bytes(data[:at] + struct.pack(">I4s8i", 40, b"clap", 160, 1, 96, 1, 8, 1, -8, 1) + data[at:])


def as_matroska(data):
    """FFmpeg writes the crop as PixelCrop."""
    with av.open(io.BytesIO(data)) as source, av.open(file := io.BytesIO(), "w", "matroska") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            out.mux(packet)
    return file.getvalue()


def reel_frames(folder, data, cuts_s):
    write_video_reel(folder / "reel.mp4", io.BytesIO(data), cuts_s)
    with av.open(folder / "reel.mp4") as container:
        return [frame.to_ndarray(format="rgb24").astype(float) for frame in container.decode(video=0)]


@pytest.mark.parametrize("remux", [bytes, as_matroska])
def test_what_a_container_crops_is_not_seen(tmp_path, remux):
    path = write_scene(tmp_path / "a.mp4", 1, size=(192, 128), draw=framed, audio=None)
    data = remux(with_clean_aperture(path.read_bytes()))
    media, (window,) = decode(io.BytesIO(data))
    assert (media.width, media.height) == (160, 96)
    assert np.abs(shown(window)[0] - SCENE[:, 32:128]).mean() < 6
    assert np.abs(reel_frames(tmp_path, data, [(0, 0.5)])[0] - SCENE).mean() < 6


@pytest.mark.parametrize(
    "tags",
    [
        *({"colorspace": matrix} for matrix in (3, 8, 10, 12, 14)),
        {"color_primaries": 3, "color_trc": 3},
        {"color_primaries": 22, "color_trc": 9},
    ],
    ids=str,
)
def test_colour_tags_that_the_scaler_refuses_cost_no_picture(tmp_path, tags):
    data = bytearray(write_scene(tmp_path / "a.mov", 0.3, video="prores", pixel_format="yuv422p10le").read_bytes())
    for frame in (at for at in range(len(data)) if data.startswith(b"icpf", at)):
        data[frame + 18 : frame + 21] = (tags.get(key, 2) for key in ("color_primaries", "color_trc", "colorspace"))
    with av.open(io.BytesIO(data)) as container:
        first = next(container.decode(video=0))
    assert all(getattr(first, key) in (value, 2 if value == 3 else value) for key, value in tags.items())
    (window,) = decode(io.BytesIO(data))[1]
    assert not window.damage and np.abs(shown(window)[0] - SCENE[:, 32:128]).mean() < 8
    assert np.abs(reel_frames(tmp_path, data, [(0, 0.2)])[0] - SCENE).mean() < 8


def test_pictures_in_ycgco_keep_their_colours(tmp_path):
    red, green, blue = np.moveaxis(SCENE / 255, 2, 0)
    luma, to_green, to_orange = green / 2 + (red + blue) / 4, green / 2 - (red + blue) / 4, (red - blue) / 2
    planes = np.stack([16 + 219 * luma, 128 + 224 * to_green, 128 + 224 * to_orange]).round().astype(np.uint8)
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("libx264", 10, width=160, height=96, pix_fmt="yuv444p")
        stream.codec_context.colorspace = 8
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")), *stream.encode(None)])
    assert np.abs(shown(decode(tmp_path / "a.mkv")[1][0])[0] - SCENE[:, 32:128]).mean() < 4


@pytest.mark.parametrize("suffix", ["ts", "mp4"])
def test_a_reel_has_the_size_of_its_own_moments(tmp_path, suffix):
    forms = [{"size": (80, 48)}, {"size": (320, 192), "rotation": 90 * (suffix == "mp4")}, {"size": (160, 96)}]
    data = b"".join(write_scene(tmp_path / f"a.{suffix}", 2, None, audio=None, **each).read_bytes() for each in forms)
    for cuts_s, size in [([(0.2, 0.5)], (80, 48)), ([(4.3, 4.6)], (160, 96)), ([(1.7, 2.3), (4.3, 4.6)], (320, 192))]:
        assert all(np.abs(each - picture(0, None, size)).mean() < 8 for each in reel_frames(tmp_path, data, cuts_s))
