from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from tests.planted_sounds import example_of, plant
from tests.speech import read_sound

from sizzle.errors import SizzleError, UsageError
from sizzle.media.sound import Sound
from sizzle.perceptual.features import LOUDNESS, ROUGHNESS
from sizzle.summary import audio_knn
from sizzle.summary.audio_knn import AudioKnn, audio_features
from sizzle.summary.classifier import SaliencyClassifier
from sizzle.summary.evaluation import evaluate, held_out_confidences
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.summary.fusion import Confidences, Fusion, label_free_confidences
from sizzle.summary.settings import SummarySettings
from sizzle.summary.summarize import summarize

FRAMES = 2000
EVERYTHING = np.ones(FRAMES, bool)
SETTINGS = SummarySettings(saliency_neighbours=16, summary_text_weight=0.3)


@pytest.fixture(scope="module")
def examples(words_of, perceptual_of):
    """Videos in which a raised eleventh band is salient to the ear, and arousing words are salient in meaning."""

    def make(seed):
        rng = np.random.default_rng(seed)
        perceptual = perceptual_of(np.repeat(rng.uniform(10, 20, FRAMES // 4), 4))
        perceptual[:, :25] *= rng.lognormal(0, 0.3, (FRAMES, 25))
        heard = np.repeat(rng.permutation(20) < 4, 100)
        perceptual[heard, 10] *= 100
        arousal = rng.uniform(-1, 1, 50)
        timed = [("word ", 0.6 * i, 0.6 * i + 0.3) for i in range(50)]
        words = words_of(timed, pos_weight=[0.5] * 50, valence=[0] * 50, arousal=arousal, dominance=[0] * 50)
        meant = np.repeat(np.column_stack([arousal > 0.4, [False] * 50]), 20)
        return SaliencyExample(perceptual, words, Layer(heard, EVERYTHING), Layer(meant, EVERYTHING))

    return [make(seed) for seed in range(4)]


@pytest.fixture(scope="module")
def classifier(examples):
    return SaliencyClassifier.fit(examples[:3], SETTINGS)


def all_features(example):
    return audio_features(example.perceptual, np.arange(FRAMES))


def test_the_81_features_hold_first_and_second_derivatives(perceptual_of):
    perceptual = perceptual_of([10] * 9)
    perceptual[:, ROUGHNESS] = 0.3 * np.arange(9) ** 2
    features = audio_features(perceptual, np.array([4]))
    assert features.shape == (1, 81)
    assert features[0, ROUGHNESS::27] == pytest.approx([16, 8, 2])
    assert np.count_nonzero(features[0, 27:]) == 2


def test_audio_confidences_follow_an_exact_search_even_for_random_labels(examples):
    rng = np.random.default_rng(0)
    noisy = [replace(each, audio=Layer(rng.random(FRAMES) < 0.3, EVERYTHING)) for each in examples[:3]]
    exact = KNeighborsClassifier(16).fit(
        np.concatenate([all_features(each) for each in noisy]), np.concatenate([each.audio.salient for each in noisy])
    )
    (ours,) = AudioKnn.fit(noisy).confidences(examples[3].perceptual, [16])
    assert np.corrcoef(ours, exact.predict_proba(all_features(examples[3]))[:, 1])[0, 1] > 0.98


def test_text_confidences_match_an_exact_search_over_words_and_are_zero_in_pauses(examples, classifier):
    arousals = [each.words["arousal"].to_numpy()[:, None] for each in examples]
    exact = KNeighborsClassifier(16).fit(np.concatenate(arousals[:3]), np.concatenate(arousals[:3]).ravel() > 0.4)
    text = classifier.confidences(examples[3].perceptual, examples[3].words).text.reshape(50, 40)
    assert text[:, 0] == pytest.approx(exact.predict_proba(arousals[3])[:, 1])
    assert not text[:, 20:].any()


def test_a_word_in_another_language_gets_the_base_rate(examples, classifier, words_of):
    base_rate = np.mean([each.semantic.salient[::40] for each in examples[:3]])
    text = classifier.confidences(examples[3].perceptual, words_of([("hola ", 0, 0.3)])).text
    assert text[:20] == pytest.approx(base_rate)


def test_silent_frames_have_no_confidence(examples, classifier):
    perceptual = examples[3].perceptual.copy()
    perceptual[:, LOUDNESS] = 0
    assert not classifier.confidences(perceptual, None).audio.any()


def test_unreviewed_frames_teach_nothing(examples):
    unseen = Layer(~EVERYTHING, ~EVERYTHING)
    fitted = SaliencyClassifier.fit([examples[0], replace(examples[3], audio=unseen, semantic=unseen)], SETTINGS)
    alone = SaliencyClassifier.fit(examples[:1], SETTINGS)
    ours, expected = (each.confidences(examples[3].perceptual, examples[3].words) for each in (fitted, alone))
    np.testing.assert_array_equal([ours.audio, ours.text], [expected.audio, expected.text])


def test_too_many_frames_are_thinned_evenly(examples, monkeypatch):
    monkeypatch.setattr(audio_knn, "MOST_FRAMES", 1000)
    fitted = AudioKnn.fit(examples)
    assert np.bincount(fitted.example).tolist() == [250] * 4
    assert fitted.salient.mean() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("k", [700, 1024])
def test_a_k_beyond_the_cells_searched_or_the_frames_held_still_finds_neighbours(examples, k):
    reviewed = np.arange(FRAMES) % 20 < 7
    fitted = AudioKnn.fit([replace(examples[0], audio=Layer(examples[0].audio.salient, reviewed))])
    assert fitted.confidences(examples[1].perceptual[:50], [k]) == pytest.approx(0.2)


@pytest.mark.parametrize("salient", [EVERYTHING, ~EVERYTHING])
def test_labels_of_one_class_are_refused(examples, salient):
    with pytest.raises(UsageError, match="both salient and other sound"):
        SaliencyClassifier.fit([replace(examples[0], audio=Layer(salient, EVERYTHING))], SETTINGS)


@pytest.mark.parametrize("with_words", [True, False])
def test_a_saved_classifier_gives_the_same_confidences(examples, tmp_path, with_words):
    fitted = SaliencyClassifier.fit([examples[0] if with_words else replace(examples[0], words=None)], SETTINGS)
    fitted.save(tmp_path)
    loaded = SaliencyClassifier.load(tmp_path)
    before, after = (each.confidences(examples[3].perceptual, examples[3].words) for each in (fitted, loaded))
    np.testing.assert_array_equal([before.audio, before.text], [after.audio, after.text])
    assert after.text.any() == with_words
    assert (loaded.neighbours, loaded.fusion.text_weight) == (16, 0.3)


@pytest.mark.parametrize("name", ["saliency.json", "saliency.safetensors"])
def test_a_damaged_model_says_what_to_do(classifier, tmp_path, name):
    classifier.save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:40])
    with pytest.raises(SizzleError, match="Train it again"):
        SaliencyClassifier.load(tmp_path)


def test_a_summary_follows_the_classifier(examples, classifier):
    (summary,) = summarize(examples[3].perceptual, None, 30, SummarySettings(), classifier)
    chosen = [examples[3].audio.salient[round(s.start_s / 0.015) : round(s.end_s / 0.015)] for s in summary.segments]
    assert np.concatenate(chosen).mean() > 0.95


def test_held_out_confidences_are_those_of_a_fit_without_the_video(examples):
    held_out = held_out_confidences(examples, [4, 16])
    for k in (4, 16):
        refit = replace(SaliencyClassifier.fit(examples[:3], SETTINGS), neighbours=k)
        expected = refit.confidences(examples[3].perceptual, examples[3].words)
        np.testing.assert_allclose(held_out[k][3].text, expected.text)
        assert np.abs(held_out[k][3].audio - expected.audio).mean() < 0.002


def test_a_videos_own_labels_and_its_groups_never_reach_it(examples):
    rng = np.random.default_rng(0)
    layers = [Layer(np.repeat(rng.random(50) < 0.5, 40), EVERYTHING) for _ in examples]
    twins = [replace(each, audio=layer, semantic=layer) for each, layer in zip(examples, layers, strict=True)] * 2
    grouped = [replace(each, group=f"match {index % 4}") for index, each in enumerate(twins)]
    leaky, sealed = (evaluate(each, held_out_confidences(each, [1])[1], Fusion(0.2, 0)) for each in (twins, grouped))
    assert min(leaky.audio.auc, leaky.text.auc) > 0.99
    assert max(sealed.audio.auc, sealed.text.auc) < 0.6


def test_one_video_cannot_be_left_out(examples):
    with pytest.raises(UsageError, match="at least two videos"):
        held_out_confidences(examples[:1], [16])


def test_each_curve_is_judged_on_its_own_layer(examples):
    audio, text = np.random.default_rng(0).random((2, FRAMES), np.float32)
    example = examples[0]
    heard, meant, speech = example.audio.salient, example.semantic.salient, np.arange(FRAMES) % 40 < 20
    result = evaluate([example], [Confidences(audio, text)], Fusion(0.3, 0))
    assert result.audio.auc == pytest.approx(roc_auc_score(heard, audio))
    assert result.text.auc == pytest.approx(roc_auc_score(meant[speech], text[speech]))
    assert result.both.auc == pytest.approx(roc_auc_score(heard | meant, audio + 0.3 * text), abs=1e-5)
    area = np.trapezoid(result.both.true_positive_rates, result.both.false_positive_rates)
    assert area == pytest.approx(result.both.auc, abs=0.005)
    assert evaluate([replace(example, words=None)], [Confidences(audio, text)], Fusion()).text is None


def test_the_classifier_beats_the_label_free_curve_on_planted_events(test_data):
    rng = np.random.default_rng(0)
    names = ["sintel_trailer.mp4", "tears_of_steel_battle.webm", "wannaworktogether.mp4"]
    tracks = [Sound(read_sound(test_data / "videos" / name).between(0, 50), 44_100) for name in names]
    planted = [example_of(*plant(track, rng)) for track in tracks]
    learned = evaluate(planted, held_out_confidences(planted, [64])[64], Fusion())
    label_free = evaluate(planted, [label_free_confidences(each.perceptual, None) for each in planted], Fusion())
    assert learned.audio.auc > label_free.audio.auc
