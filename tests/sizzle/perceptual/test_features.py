import subprocess
import sys

import numpy as np
import pytest
from tests.sizzle.perceptual.references import (
    ISO_PINK_NOISE_SONE,
    ISO_TONES,
    SEMITONES,
    TIME_S,
    at_level,
    literal_teager,
    mosqito_loudness,
    pink_noise,
    steady,
    tone,
    window_of,
)
from tests.sounds import features_of
from tests.speech import read_sound

from sizzle.media.sound import Sound
from sizzle.perceptual.features import FEATURE_NAMES, LOUDNESS, ROUGHNESS, TEAGER, perceptual_features
from sizzle.perceptual.roughness import pair_roughness

RATE = 44_100


def features(samples):
    return features_of(Sound(np.asarray(samples, np.float32), RATE))


def changing_noise(seconds, seed=0):
    """Noise whose level jumps every 0.1 s, and whose spectrum falls by about 70 dB."""
    rng = np.random.default_rng(seed)
    spectrum = np.fft.rfft(rng.normal(size=seconds * RATE))
    noise = np.fft.irfft(spectrum / (1 + (np.linspace(0, RATE / 2, len(spectrum)) / 400) ** 2))
    levels = np.convolve(np.repeat(10 ** rng.uniform(-2, 0, seconds * 10), RATE // 10), np.hanning(101) / 50, "same")
    return (noise * levels).astype(np.float32)


@pytest.mark.parametrize("band", [0, 1, 12, 24])
def test_a_tone_has_the_teager_energy_of_the_formula(band):
    hz = (band + 0.5) * 882
    energies = steady(tone(hz, 0.5))[TEAGER]
    assert energies[band] == pytest.approx(0.25 * np.sin(2 * np.pi * hz / RATE) ** 2, rel=1e-3)
    assert energies.argmax() == band


def test_teager_energies_match_filtering_sample_by_sample_even_in_weak_bands():
    samples = changing_noise(1) + tone(100, 0.5)[:RATE].astype(np.float32)
    literal = literal_teager(samples, range(2, 62))
    error_db = np.abs(10 * np.log10(features(samples)[2:62, TEAGER] / literal))
    assert literal.max() / literal.min() > 1e8
    assert np.median(error_db) < 0.02
    assert np.percentile(error_db, 99) < 0.3


@pytest.mark.parametrize(("amplitude", "expected"), SEMITONES)
def test_roughness_of_a_semitone_has_the_reference_value(amplitude, expected):
    assert pair_roughness(440, 1.0, 466.16, amplitude) == pytest.approx(expected, abs=1e-6)
    assert pair_roughness(466.16, 1.0, 440, amplitude) == pytest.approx(expected, abs=1e-6)
    assert steady(tone(440) + tone(466.16, amplitude))[ROUGHNESS] == pytest.approx(expected, rel=0.02)


def test_one_tone_and_an_octave_are_not_rough():
    assert steady(tone(440))[ROUGHNESS] == 0
    assert steady(tone(440) + tone(880))[ROUGHNESS] < 1e-4


@pytest.mark.parametrize(("hz", "db_spl", "sone"), ISO_TONES)
def test_loudness_of_tones_has_the_iso_values(hz, db_spl, sone):
    assert steady(at_level(tone(hz), db_spl))[LOUDNESS] == pytest.approx(sone, rel=0.03)


def test_loudness_of_pink_noise_has_the_iso_value():
    assert steady(at_level(pink_noise(), 60))[LOUDNESS] == pytest.approx(ISO_PINK_NOISE_SONE, rel=0.05)


def assert_follows_mosqito(samples):
    ours, theirs = features(samples)[:, LOUDNESS], mosqito_loudness(samples)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.995
    assert np.abs(ours - theirs).mean() < 0.04 * theirs.mean()
    return ours, theirs


def test_loudness_decays_after_short_and_long_bursts_as_in_mosqito():
    bursts = (np.abs(TIME_S - 0.05) < 0.005) | (np.abs(TIME_S - 0.4) < 0.1)
    ours, theirs = assert_follows_mosqito((at_level(tone(1000), 75) * bursts)[: round(0.75 * RATE)])
    np.testing.assert_allclose(ours[[5, 7, 35, 37, 40]], theirs[[5, 7, 35, 37, 40]], rtol=0.08)


def test_loudness_follows_mosqito_on_real_sound(test_data):
    assert_follows_mosqito(read_sound(test_data / "videos" / "friday.mp4").between(1, 2))


def test_features_do_not_depend_on_where_a_window_starts():
    sound = Sound(changing_noise(45), RATE)
    whole = features_of(sound)
    for first_frame, count in [(0, 300), (667, 2000), (1400, 1), (2801, 199)]:
        part = perceptual_features(window_of(sound, first_frame * 0.015), first_frame, count)
        expected = whole[first_frame : first_frame + count]
        np.testing.assert_allclose(part, expected, atol=1e-4)
        np.testing.assert_allclose(part[:, TEAGER], expected[:, TEAGER], rtol=1e-2, atol=1e-16)


def test_a_click_peaks_in_the_frame_that_holds_it():
    samples = np.zeros(RATE)
    samples[round(40.5 * 661.5)] = 1
    found = features(samples)
    assert set(found[:, TEAGER].argmax(axis=0)) == {40}
    assert found[:, LOUDNESS].argmax() in (40, 41)
    assert found[:39, LOUDNESS].max() < 0.01


def test_silence_is_all_zeros():
    assert not features(np.zeros(RATE)).any()


@pytest.mark.parametrize(
    "samples",
    [np.sign(tone(60)), np.ones(RATE), [0.5], [], [np.nan, np.inf, -np.inf, 1e38, 0.1] * 500, tone(500, 1e-30)],
    ids=["clipped", "offset", "one sample", "empty", "damaged", "tiny"],
)
@pytest.mark.filterwarnings("error")
def test_awkward_sound_gives_finite_features(samples):
    found = perceptual_features(Sound(np.asarray(samples, np.float32), RATE), 0, 7)
    assert (found.shape, found.dtype) == ((7, len(FEATURE_NAMES)), np.float32)
    assert np.isfinite(found).all()
    assert found.min() >= 0


def test_workers_import_no_heavy_library():
    code = "import sys, sizzle.perceptual.features; print(*{'scipy', 'numba', 'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
