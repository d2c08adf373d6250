import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sizzle.timeline import FRAME_HOP_S, MAX_WINDOW_S, SLIVER_S, Grid, frames_before


@given(st.floats(1, 30), st.floats(0.001, 48 * 3600))
def test_clips_tile_the_video_and_windows_hold_them_all(clip_s, duration_s):
    grid = Grid(clip_s)
    edges_s = grid.clip_edges_s(duration_s)
    lengths_s = np.diff(edges_s)
    assert (edges_s[0], edges_s[-1]) == (0, duration_s)
    assert np.allclose(lengths_s[:-1], clip_s) and 0 < lengths_s[-1] <= clip_s + SLIVER_S + 1e-6
    assert grid.window_s <= MAX_WINDOW_S + 1e-6
    assert 0 <= grid.window_count(duration_s) * grid.clips_per_window - len(lengths_s) < grid.clips_per_window


@given(st.integers(0, 10**7))
def test_a_frame_that_starts_at_a_time_is_not_before_it(frame):
    assert frames_before(frame * FRAME_HOP_S) == frame
    assert frames_before((frame + 0.5) * FRAME_HOP_S) == frame + 1
