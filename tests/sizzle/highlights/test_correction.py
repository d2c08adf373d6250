"""Learning from a few judgements, on clips that fall into a dozen kinds."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from sizzle.highlights.examples import Example
from sizzle.highlights.metrics import area_under_roc
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.regression import VIDEO_VARIANCE, Regression
from sizzle.highlights.training import fit

KINDS = np.random.default_rng(0).normal(size=(12, 32))
WHOLE = np.arange(120) % 12


def video(kinds, seed, **fields):
    """The prior is vague: it likes kinds 0 and 1 alike."""
    generator, kinds = np.random.default_rng(seed), np.asarray(kinds)
    prior = np.where(kinds < 2, 0.5, 0.05) * generator.uniform(0.7, 1.3, len(kinds))
    visual = KINDS[kinds] + 0.4 * generator.normal(size=(len(kinds), 32))
    return replace(Example(visual, generator.normal(size=(len(kinds), 8)), prior=prior), **fields)


def judged(kinds, answers, **fields):
    pairs = enumerate(zip(kinds, answers, strict=True))
    return [video([kind], seed, targets=np.array([float(answer)]), **fields) for seed, (kind, answer) in pairs]


def learn(examples, **values):
    return fit(RecipeSettings(**values), examples)


@pytest.mark.parametrize("has_prompts", [True, False])
def test_one_yes_and_one_no_tell_apart_what_the_prior_does_not(has_prompts):
    judgements, unseen = judged([0, 1], [True, False]), video(WHOLE, 99)
    if not has_prompts:
        *judgements, unseen = (replace(one, prior=0 * one.prior) for one in [*judgements, unseen])
    scores = learn(judgements).score(unseen).scores
    assert np.mean(scores[WHOLE == 0] > 0.5) >= 0.8 and (scores[WHOLE != 0] < 0.5).all()


@pytest.mark.parametrize("count", [2, 5, 12])
def test_a_few_judgements_at_random_do_not_spoil_a_good_prior(count):
    for seed in range(10):
        kinds = np.random.default_rng(seed).integers(12, size=count)
        scores = learn(judged(kinds, kinds < 2)).score(video(WHOLE, 99)).scores
        assert area_under_roc(scores, WHOLE < 2) > 0.99


@pytest.mark.parametrize("cue", ["sound", "speech", "motion", "cheering"])
def test_a_cue_is_learned_where_the_embeddings_say_nothing_and_is_given_as_the_reason(cue):
    def cued(seed):
        values = np.random.default_rng(seed + 1000).random(12)
        return video([5] * 12, seed, targets=(values > 0.7).astype(float), cues={cue: values})

    scored, unseen = learn(list(map(cued, range(12)))).score(cued(99), lambda _: ["a prompt"]), cued(99)
    assert area_under_roc(scored.scores, unseen.targets > 0) == pytest.approx(1)
    assert scored.reasons(slice(None))[0] == cue


def test_the_reasons_say_whether_the_picture_the_sound_or_the_prior_drove_a_score():
    def reasons(model, example, clip):
        return model.score(example, lambda _: ["basketball"]).reasons(slice(clip, clip + 1))

    kinds, unseen = np.arange(24) % 6 + 2, video(range(12), 99)
    examples = judged(kinds, kinds == 3)
    assert reasons(learn(examples), unseen, 3) == ["learned picture"]
    assert reasons(learn(examples), unseen, 0)[0] == "basketball"
    *heard, unheard = (replace(one, visual=one.audio, audio=one.visual) for one in [*examples, unseen])
    assert reasons(learn(heard), unheard, 3) == ["learned sound"]

    whole = [video(range(12), seed, targets=np.eye(12)[3]) for seed in range(6)]
    network = learn(whole, recipe="paper", network_width=16, learning_rate=0.01, epochs=5, dropout=0)
    assert reasons(network, unseen, 3)[0] == "learned picture"


def test_the_regression_is_ridge_with_a_column_for_each_video():
    generator = np.random.default_rng(0)
    features, targets, weights = generator.normal(size=(30, 4)), generator.normal(size=30), generator.random(30)
    videos, freedoms = np.arange(30) // 4, np.array([0.5, 1, 2, 3])
    columns = np.hstack([features, np.eye(8)[videos]])
    penalties = np.diag([*freedoms**-2.0, *[1 / VIDEO_VARIANCE] * 8])
    expected = np.linalg.solve(columns.T * weights @ columns + penalties, columns.T * weights @ targets)
    np.testing.assert_allclose(Regression(features, targets, weights, videos).solve(freedoms), expected[:4])


def test_neither_suggestions_nor_the_default_recipe_import_torch(tmp_path):
    learn(judged([0, 1], [True, False])).save(tmp_path)
    program = f"""
import sys, sizzle.suggestions.suggester, sizzle.highlights.training as training
training.HighlightModel.load({str(tmp_path)!r})
sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
