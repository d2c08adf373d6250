"""One edit with every kind of change, and with things that are none, in many codecs."""

import io
from functools import cache

import numpy as np
import pytest
from PIL import Image
from tests.media import write_scene

from sizzle.media import skipped
from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.sampling import Sampling
from sizzle.media.shots.table import join_windows, window_table
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid

FPS = 25
CUTS = [37, 78, 83, 121, 362, 374]  # At 15 s, frame 375, the first window of 15 s ends.
DISSOLVE, FADE, FLASH, PAN = (150, 175), (210, 240), (270, 272), (300, 320)
FRAMES = 400
FORMS = {
    "b-frames.mp4": {"video_options": {"x264-params": "scenecut=0:keyint=90:b-adapt=0:b-pyramid=0"}},
    "thinned.mp4": {"video_options": {"x264-params": "scenecut=0:keyint=90:b-adapt=0"}},
    "open-gop.mkv": {"video_options": {"x264-params": "scenecut=0:keyint=40:open-gop=1:b-adapt=0"}},
    "keyframes-at-cuts.ts": {"video_options": {"g": "250"}},
    "all-keyframes.mov": {"video": "mjpeg", "pixel_format": "yuvj420p"},
    "no-times.avi": {"video": "mpeg4", "video_options": {"b": "1M"}},
}


@cache
def scenery(number):
    random = np.random.default_rng(number)
    blotches = (random.uniform(40, 215, 3) + 45 * random.standard_normal((8, 40, 1))).clip(0, 255)
    return np.array(Image.fromarray(blotches.astype(np.uint8)).resize((320, 64), Image.BICUBIC), np.float32)


def draw(time_s, *_):
    frame = round(time_s * FPS)
    left = frame // 5 + int(np.interp(frame, PAN, [0, 130]))
    shot = sum(frame >= first for first in [*CUTS, DISSOLVE[1], sum(FADE) // 2])
    pixels = scenery(shot)[:, left : left + 96]
    if DISSOLVE[0] <= frame < DISSOLVE[1]:
        share = np.interp(frame, DISSOLVE, [0, 1])
        pixels = (1 - share) * pixels + share * scenery(shot + 1)[:, left : left + 96]
    pixels = pixels * abs(np.interp(frame, FADE, [-1, 1])) + 150 * (FLASH[0] <= frame < FLASH[1])
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def edit(tmp_path_factory):
    @cache
    def written(name):
        path = tmp_path_factory.mktemp("edit") / name
        return write_scene(
            path, FRAMES / FPS, draw=draw, audio=None, size=(96, 64), rate=FPS, **FORMS[name]
        ).read_bytes()

    return written


def decode(data, span=Span(), grid=Grid(3), **options):  # noqa: B008
    with open_container(file := io.BytesIO(data)) as (container, _):
        media = probe(container)
    options = {"sampling": None, "with_sound": False, "with_shots": True, "effort": "fast"} | options
    return list(decode_windows(file, media, grid, span, **options))


def shots_of(windows):
    return join_windows([window_table(each.changes) for each in windows], windows[-1].end_s)


@pytest.mark.parametrize("name", FORMS)
def test_cuts_are_exact_dissolves_and_fades_are_found_and_a_flash_or_a_pan_is_none(edit, name):
    shots = shots_of(decode(edit(name))).to_pydict()
    starts, clear_from, clear_to = (np.array(shots[key]) * FPS for key in ("start_s", "clear_from_s", "clear_to_s"))
    assert np.delete(starts, [5, 6]) == pytest.approx([0, *CUTS], abs=0.01)
    assert starts[[5, 6]] == pytest.approx([np.mean(DISSOLVE), np.mean(FADE)], abs=6)
    assert [clear_to[4], clear_from[5], clear_to[5], clear_from[6]] == pytest.approx([*DISSOLVE, *FADE], abs=7)
    assert shots["end_s"] == pytest.approx([*shots["start_s"][1:], FRAMES / FPS])
    motion = np.concatenate(shots["motion"])
    assert motion[4 * PAN[1] // FPS - 1] > 3 * motion[[4 * cut // FPS for cut in CUTS]].max()


@pytest.mark.parametrize("name", ["b-frames.mp4", "open-gop.mkv"])
def test_shots_do_not_depend_on_spans_and_change_no_picture(edit, name):
    grid, sampling = Grid(15.1), Sampling(8, 32, 32)
    whole = decode(edit(name), grid=grid, sampling=sampling)
    apart = [each for span in (Span(0, 1), Span(1)) for each in decode(edit(name), span, grid, sampling=sampling)]
    assert len(whole) == 2 and [each.changes for each in apart] == [each.changes for each in whole]
    assert len(shots_of(apart)) == len(CUTS) + 3
    without = decode(edit(name), grid=grid, sampling=sampling, with_shots=False)
    assert all(np.array_equal(a.pictures.distinct, b.pictures.distinct) for a, b in zip(whole, without, strict=True))


@pytest.mark.parametrize("name", ["b-frames.mp4", "thinned.mp4"])
def test_cuts_stay_exact_where_there_is_too_much_to_keep_for_a_second_look(edit, monkeypatch, name):
    monkeypatch.setattr(skipped, "MAX_KEPT_BYTES", 3000)
    starts_s = shots_of(decode(edit(name)))["start_s"].to_pylist()
    assert {round(each * FPS) for each in starts_s} >= set(CUTS)


def test_keyframes_alone_give_no_shots(edit):
    assert not shots_of(decode(edit("b-frames.mp4"), effort="keyframes", sampling=Sampling(8, 32, 32)))


def test_a_video_of_one_frame_is_one_shot(tmp_path):
    shots = shots_of(decode(write_scene(tmp_path / "a.mp4", 0.1, audio=None).read_bytes()))
    assert shots.select(["start_s", "end_s"]).to_pylist() == [{"start_s": 0, "end_s": 0.1}]
