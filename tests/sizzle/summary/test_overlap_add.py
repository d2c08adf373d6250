import numpy as np
import pytest

from sizzle.summary.overlap_add import overlap_add
from sizzle.summary.summarize import Segment

RATE = 8000
BOUNDS = [(0, 0.5), (1.0031, 1.2), (2.507, 70.1), (79, 80)]


def render(source, bounds=BOUNDS):
    reads = []

    def read(start_s, end_s):
        reads.append((start_s, end_s))
        return source[round(start_s * RATE) : round(end_s * RATE)]

    return np.concatenate(list(overlap_add([Segment(*each, 0.5, "") for each in bounds], read, RATE))), reads


@pytest.mark.parametrize("channels", [(), (2,)])
def test_the_result_is_the_segments_end_to_end_apart_from_the_fades(channels):
    source = np.random.default_rng(0).normal(size=(80 * RATE, *channels)).astype(np.float32)
    source.flags.writeable = False
    pieces = [source[round(start_s * RATE) : round(end_s * RATE)] for start_s, end_s in BOUNDS]
    rendered, _ = render(source)
    assert rendered.shape == np.concatenate(pieces).shape
    for piece, heard in zip(pieces, np.split(rendered, np.cumsum([len(each) for each in pieces[:-1]])), strict=True):
        np.testing.assert_array_equal(heard[160:-160], piece[160:-160])


def test_joins_and_ends_do_not_click():
    source = np.cos(2 * np.pi * 97.3 * np.arange(80 * RATE) / RATE)
    rendered, _ = render(source)
    assert np.abs(np.diff(rendered, prepend=0, append=0)).max() < 1.1 * np.abs(np.diff(source)).max()


def test_a_steady_level_neither_dips_nor_swells_at_joins():
    np.testing.assert_allclose(render(np.ones(80 * RATE))[0][160:-160], 1, atol=1e-6)


def test_reads_are_short_move_forwards_and_stay_inside_the_video():
    times_s = np.ravel(render(np.ones(80 * RATE))[1])
    assert (times_s[0], times_s[-1]) == (0, 80)
    assert 0 <= np.diff(times_s).min() <= np.diff(times_s).max() <= 30


def test_a_sound_track_that_ends_early_is_continued_with_silence():
    rendered, _ = render(np.ones(RATE), [(0.5, 2), (3, 4)])
    assert len(rendered) == 2.5 * RATE
    assert not rendered[RATE // 2 :].any()
