import numpy as np
import pytest

from sizzle.summary.fusion import Confidences, Fusion
from sizzle.summary.saliency import perceptual_saliency, text_saliency
from sizzle.summary.settings import SummarySettings


def test_silence_has_no_saliency_and_the_loudest_sound_stays_below_one(perceptual_of):
    saliency = perceptual_saliency(perceptual_of([0] * 3000 + [2000] * 10 + [0] * 3000))
    assert np.flatnonzero(saliency).tolist() == list(range(3000, 3010))
    assert 0.8 < saliency.max() <= 1
    assert perceptual_saliency(perceptual_of([])).shape == (0,)


def test_saliency_compares_across_videos(perceptual_of):
    murmur, drone, event = ([3] * 4000, [40] * 4000, [3] * 2000 + [40] * 60 + [3] * 1940)
    peaks = [perceptual_saliency(perceptual_of(sone)).max() for sone in (murmur, drone, event)]
    assert peaks[0] + 0.1 < peaks[1] < peaks[2] - 0.1


def test_a_long_video_scores_as_its_excerpt_does(perceptual_of):
    perceptual = perceptual_of(np.random.default_rng(0).gamma(2, 8, 140_000))
    whole, excerpt = perceptual_saliency(perceptual), perceptual_saliency(perceptual[64_000:68_000])
    np.testing.assert_allclose(whole[65_000:67_000], excerpt[1000:3000], atol=1e-5)


def test_names_and_stirring_words_outrank_stop_words_and_pauses_are_zero(words_of):
    words = words_of(
        [("the ", 0.15, 0.3), ("table ", 0.3, 0.6), ("murder ", 0.9, 1.2), ("hola ", 1.35, 9.0)],
        pos_weight=[0.2, 0.7, 0.7, None],
        valence=[0, 0, -0.9, None],
        arousal=[-0.4, -0.4, 0.6, None],
    )
    curve = text_saliency(words, 100)
    assert np.flatnonzero(curve).tolist() == [*range(10, 40), *range(60, 80), *range(90, 100)]
    assert curve[10] < curve[95] < curve[30] < curve[70] <= 1


def test_no_words_have_no_saliency(words_of):
    assert text_saliency(None, 5).tolist() == text_saliency(words_of([]), 5).tolist() == [0] * 5


def test_fusion_is_the_median_of_the_audio_plus_weighted_text():
    audio, text = np.random.default_rng(0).random((2, 50), np.float32)
    expected = [np.median(audio[i - 2 : i + 3]) + 0.3 * text[i] for i in range(2, 48)]
    confidences = Confidences(audio.copy(), text)
    assert Fusion(0.3, 0.06).fuse(confidences)[2:48] * 1.3 == pytest.approx(expected, rel=1e-5)
    Fusion(0.3, 0).fuse(confidences)
    assert confidences.audio.tolist() == audio.tolist()


def test_a_given_setting_overrides_the_models_own_even_if_it_is_zero():
    assert Fusion(0.3, 2.0).overridden_by(SummarySettings(summary_text_weight=0)) == Fusion(0, 2.0)
