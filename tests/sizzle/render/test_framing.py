import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from tests.media import write_scene

from sizzle.render.footage import open_footage
from sizzle.render.framing import subject
from sizzle.render.framing.crops import Crop, find_crops
from sizzle.render.framing.detector import Figure, find_figures

SIZE, UPRIGHT = (320, 180), 9 / 16
TEXTURE = np.kron(np.random.default_rng(0).integers(60, 120, (45, 160, 3), np.uint8), np.ones((4, 4, 1), np.uint8))


def ball_at(x, y=90, *, pan=0):
    pixels = TEXTURE[:, pan : pan + 320].copy()
    pixels[round(y) - 12 : round(y) + 12, round(x) - 12 : round(x) + 12] = 255
    return pixels


def slide():
    draw = ImageDraw.Draw(image := Image.new("RGB", SIZE, "white"))
    for top in (20, 60, 100):
        draw.text((15, top), "Results for the third quarter", "black", ImageFont.load_default(18))
    return np.asarray(image)


def person(x, width=0.2, height=0.8):
    return Figure((x, 1 - height / 2), (width, height), (x, 1.1 - height), 0.99)


@pytest.fixture
def crop_of(tmp_path, monkeypatch):
    """The crop of a one-second shot, in which the detector is made to find `figures`."""

    def crop(draw, figures=(), aspect=UPRIGHT, size=SIZE):
        monkeypatch.setattr(subject, "find_figures", lambda _: list(figures))
        path = write_scene(tmp_path / "a.mp4", 1, size=size, audio=None, draw=lambda time_s, *_: draw(time_s))
        with path.open("rb") as file, open_footage(file) as footage:
            return find_crops(footage, [0, 1], aspect)[0]

    return crop


def span(crop):
    return pytest.approx((crop.left + crop.width / 2, crop.width), abs=0.03)


@pytest.mark.parametrize("speed", [0, 40])
def test_with_nobody_in_sight_the_crop_is_on_what_moves_even_in_a_pan(crop_of, speed):
    crop = crop_of(lambda time_s: ball_at(240, 30 + 120 * time_s, pan=round(speed * time_s)))

    assert span(crop) == (240 / 320, UPRIGHT**2) and (crop.top, crop.height) == (0, 1)


def test_what_no_crop_holds_is_shown_whole(crop_of):
    assert crop_of(lambda time_s: ball_at(20 + 300 * time_s)) == Crop()
    assert crop_of(lambda _: slide()) == crop_of(lambda _: slide(), [person(0.9, 0.15, 0.3)]) == Crop()
    assert crop_of(lambda _: TEXTURE[:, :320], [person(0.12), person(0.88)]) == Crop()


def test_the_crop_is_on_the_nearest_figure_and_widens_to_a_square_for_a_pair(crop_of):
    def still(_):
        return TEXTURE[:, :320]

    assert span(crop_of(still, [person(0.25), person(0.9, 0.05, 0.2)])) == (0.26, UPRIGHT**2)
    assert span(crop_of(still, [person(0.45), person(0.8)])) == (0.625, UPRIGHT)


def test_a_cinema_picture_is_no_thin_strip_unless_its_subject_needs_all_of_it(crop_of):
    wide = {"draw": lambda _: TEXTURE[:, :432], "size": (432, 180)}

    assert (
        span(crop_of(**wide)) == (0.5, 0.625) == span(crop_of(**wide, figures=[person(0.25, 0.1), person(0.75, 0.1)]))
    )
    assert crop_of(**wide, figures=[person(0.1, 0.1), person(0.9, 0.1)]) == Crop()


def test_a_square_of_an_upright_picture_keeps_the_head(crop_of):
    crop = crop_of(lambda _: TEXTURE[:, :320].swapaxes(0, 1), [person(0.5, 0.6, 0.6)], aspect=1, size=SIZE[::-1])

    assert crop.width == 1 and crop.height == pytest.approx(UPRIGHT, abs=0.01) and 0.25 < crop.top < 0.42


def test_upright_video_in_a_wide_frame_loses_its_bars(crop_of):
    assert span(crop_of(lambda _: np.pad(TEXTURE[:, :102], ((0, 0), (109, 109), (0, 0))))) == (0.5, UPRIGHT**2)


def test_the_detector_finds_a_real_person_and_his_head_wherever_he_is_put(test_data):
    with av.open(str(test_data / "videos/tears_of_steel_battle.webm")) as container:
        container.seek(20_000_000)
        picture = next(frame for frame in container.decode(video=0) if frame.time >= 19).to_image().resize((560, 232))

    for pixels, head_x in [(np.asarray(picture), 0.36), (np.asarray(picture)[:, ::-1], 0.64)]:
        nearest = max(find_figures(pixels), key=lambda each: each.size[0] * each.size[1])
        assert nearest.head[0] == pytest.approx(head_x, abs=0.06)
