"""Sampling all of a picture but its black bars."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from tests.media import picture, write_scene

from sizzle.encoders import siglip2
from sizzle.media.bars import Bars, find_bars
from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.statistics import picture_statistics
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid

EVENT_S = (3.0, 6.0)


def sampled(path, rows=0, columns=0, **options):
    """A scene of 192 by 108 pixels that moves in its second clip, between bars of this many lines."""

    def draw(time_s, event_s, _, seed):
        return np.pad(picture(time_s, event_s, (192, 108), seed), ((rows, rows), (columns, columns), (0, 0)))

    write_scene(path, 6, EVENT_S, audio=None, size=(192 + 2 * columns, 108 + 2 * rows), rate=4, draw=draw, **options)
    with open_container(file := io.BytesIO(path.read_bytes())) as (container, _):
        media = probe(container)
    return next(decode_windows(file, media, Grid(3), Span(), sampling=siglip2.SAMPLING, with_sound=False)).pictures


@pytest.mark.parametrize(
    "framing", [{}, {"rows": 18}, {"columns": 200}, {"rows": 18, "columns": 32}, {"rows": 30, "rotation": 90}]
)
def test_the_whole_picture_is_seen_without_its_bars_and_its_motion_is_measured(tmp_path, framing):
    pictures = sampled(tmp_path / "a.mp4", **framing)
    first = pictures.distinct[0].astype(float)
    assert np.abs(first - picture(0, None, (224, 224))).mean() < 6
    edges = (first[3], first[-4], first[:, 3], first[:, -4])  # Colour that has bled into a bar counts as picture.
    assert min(edge.mean() for edge in edges) > 50
    still, moving = picture_statistics(pictures)["motion"]
    assert still < 0.003 and moving > 0.1


def test_the_dark_around_a_title_or_in_a_night_scene_is_no_bar():
    title = Image.new("RGB", (224, 224))
    ImageDraw.Draw(title).text((112, 112), "The End\nof it all", "white", ImageFont.load_default(36), "mm")
    y, x = np.mgrid[-1:1:224j, -1:1:224j]
    lamp = np.dstack([200 * np.exp(-8 * (x**2 + y**2))] * 3)
    horizon = np.dstack([200 * (y > 0.3)] * 3)
    for pixels in (title, lamp, horizon, np.zeros((224, 224, 3))):
        assert find_bars(np.array(pixels, np.uint8)) == Bars()


def test_a_logo_in_a_bar_does_not_hide_it():
    pixels = np.pad(picture(0, None, (224, 168)), ((28, 28), (0, 0), (0, 0)))
    pixels[5:20, 190:220] = 255
    assert find_bars(pixels) == Bars(pytest.approx(28 / 224, abs=0.01), 0)
