import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly
from tests.media import write_scene
from tests.playback import play

from sizzle.render.reel import write_video_reel

RATE_HZ = 44_100
TIMES_S = np.arange(2 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).standard_normal(len(TIMES_S))
SOUNDS = {
    "quiet": 0.004 * np.sin(2 * np.pi * 300 * TIMES_S),
    "clipped": (3 * NOISE).clip(-1, 1),
    "peaky": 0.03 * np.sin(2 * np.pi * 200 * TIMES_S) + 0.3 * NOISE * np.exp(-(TIMES_S % 0.5) / 0.002),
    "between samples": np.sin(np.pi / 2 * np.arange(len(TIMES_S)) + np.pi / 4) * np.where(TIMES_S % 1 < 0.002, 1, 0.03),
}


def lufs(sound):
    """ITU-R BT.1770-4 with its own coefficients, which are for 48 kHz."""
    sound = resample_poly(sound, 160, 147, axis=1)
    sound = lfilter([1.53512486, -2.69169619, 1.19839281], [1, -1.69065929, 0.73248077], sound)
    sound = lfilter([1, -2, 1], [1, -1.99004745, 0.99007225], sound)
    powers = np.lib.stride_tricks.sliding_window_view((sound**2).sum(axis=0), 19_200)[::4800].mean(axis=1)
    return -0.691 + 10 * np.log10(powers[powers > powers.mean() / 10].mean())


def reel_of(tmp_path, samples, cuts_s):
    source = write_scene(tmp_path / "a.wav", video=None, audio="pcm_f32le", samples=samples)
    with source.open("rb") as file:
        write_video_reel(tmp_path / "reel.mp4", file, cuts_s)
    return play(tmp_path / "reel.mp4").sound


def test_every_cut_and_the_whole_are_at_the_target_with_true_peaks_under_the_limit(tmp_path):
    heard = reel_of(tmp_path, np.concatenate([*SOUNDS.values()]), [(2 * n, 2 * n + 2) for n in range(len(SOUNDS))])

    cuts = np.split(heard[:, : len(SOUNDS) * len(TIMES_S)], len(SOUNDS), axis=1)
    assert [lufs(each) for each in (heard, *cuts)] == pytest.approx([-16] * 5, abs=0.5)
    assert 20 * np.log10(np.abs(resample_poly(heard, 4, 1, axis=1)).max()) < -1


def test_hiss_and_silence_are_not_turned_up(tmp_path):
    heard = reel_of(tmp_path, np.append(0.0003 * NOISE, 0 * NOISE), [(0, 1), (2.5, 2.7)])

    assert heard[:, :RATE_HZ].std() == pytest.approx(0.0003, rel=0.3) and not heard[:, -4000:].any()


def test_a_join_between_opposite_peaks_of_a_tone_does_not_click(tmp_path):
    heard = reel_of(tmp_path, 0.9 * np.cos(2 * np.pi * 100 * TIMES_S), [(0, 0.5), (1.005, 1.505)])

    steepest_of_tone = np.abs(heard).max() * 2 * np.pi * 100 / RATE_HZ
    assert np.abs(np.diff(heard, prepend=0)).max() < 1.5 * steepest_of_tone
