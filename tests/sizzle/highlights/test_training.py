import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from sizzle.errors import SizzleError, UsageError
from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.metrics import average_precision
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.recipe import RECIPES, RecipeSettings
from sizzle.highlights.ridge import Ridge
from sizzle.highlights.sample import draw_sample
from sizzle.highlights.training import Trainer, fit, pseudo_labeller
from sizzle.highlights.workers import ALONE, Workers

WIDTHS = Widths(12, 6)


def video(seed, n_clips=None):
    """Three clips somewhere in it look like those of every other video, and are no stronger than the rest."""
    generator, n_clips = np.random.default_rng(seed), n_clips or 12 + seed % 7
    visual, audio = (generator.normal(size=(n_clips, width)).astype(np.float32) for width in WIDTHS)
    event = np.isin(np.arange(n_clips), np.arange(3) + generator.integers(n_clips - 2))
    visual[event] = np.resize([0.8, -0.8], WIDTHS.visual) + visual[event] / 5
    return Example(visual, audio, event.astype(np.float32))


TRAINING, UNSEEN = [video(seed) for seed in range(10)], [video(seed) for seed in range(100, 110)]


def quick(recipe="default", **changes):
    return RecipeSettings(**{"recipe": recipe, "network_width": 8, "epochs": 2} | changes)


def scores(model):
    return np.concatenate([model.score(one).scores for one in UNSEEN[:3]])


def precision(score):
    return np.mean([average_precision(score(one), one.targets > 0) for one in UNSEEN])


@pytest.mark.parametrize(
    "settings",
    [
        RecipeSettings(),
        quick(),
        quick(network_share=1, network_width=16, learning_rate=0.02, epochs=5, dropout=0),
        quick("paper", network_width=16, learning_rate=0.01, epochs=5, dropout=0),
        quick("paper", network_width=16, learning_rate=0.01, epochs=5, dropout=0, train_precision="bfloat16"),
    ],
    ids=["default", "with a network", "its network", "paper", "bfloat16"],
)
def test_a_planted_event_is_found_in_unseen_videos(settings):
    model = fit(settings, TRAINING)
    assert precision(lambda one: model.score(one).scores) > 0.85  # Chance is 0.3.


def test_the_ridge_baseline_finds_it_too():
    ridge = Ridge.fit(TRAINING)
    assert precision(lambda one: ridge.score(one.visual, one.audio)) > 0.85


@pytest.mark.parametrize(
    "change",
    [
        *({"penalty": 30}, {"sharpness": 3}, {"sound_weight": 2}, {"architecture": "audio"}),
        *({"w_p": 8}, {"c": 0.5}, {"alpha": (0.7, 0.1, 0.1, 0.1)}, {"network_share": 0.6}, {"sentinel": False}),
    ],
    ids=str,
)
def test_each_setting_changes_the_default_recipes_scores(change):
    before = scores(fit(RecipeSettings(), TRAINING[:5]))
    after = scores(fit(RecipeSettings(**change), TRAINING[:5]))
    assert np.abs(after - before).max() > 0.003
    assert (after.argsort() != before.argsort()).any()


def test_fixed_fusion_weights_stay_and_learned_ones_move():
    alpha = (0.5, 0.0, 0.2, 0.3)
    fixed, learned = (fit(quick("paper", alpha=alpha, learn_alpha=learn), TRAINING) for learn in (False, True))
    assert fixed.network.fusion.alpha.tolist() == pytest.approx(alpha)
    assert learned.network.fusion.alpha.tolist() != pytest.approx(alpha)
    assert learned.network.fusion.alpha.sum().item() == pytest.approx(1)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_model_is_the_same_after_resuming_and_after_saving(recipe, tmp_path):
    interrupted = Trainer(quick(recipe), TRAINING)
    interrupted.train_epoch(interrupted.shuffled(TRAINING))
    resumed = Trainer(quick(recipe), TRAINING)
    resumed.load_state(interrupted.state())
    resumed.train_epoch(resumed.shuffled(TRAINING))
    assert resumed.done
    replace(resumed.model(), spaces={"visual": "pictures"}).save(tmp_path)
    loaded = HighlightModel.load(tmp_path)
    np.testing.assert_array_equal(scores(loaded), scores(fit(quick(recipe), TRAINING)))
    assert loaded.spaces == {"visual": "pictures"}


def in_threads(count, work):
    """`work(workers)` for each of `count` workers, which take turns so that they do not share random numbers."""
    barrier, turn, offered = threading.Barrier(count, timeout=120), threading.Lock(), {}

    def run(rank):
        def exchange(value):
            offered[rank] = value
            turn.release()
            barrier.wait()
            everyones = [offered[one] for one in range(count)]
            barrier.wait()
            turn.acquire()
            return everyones

        def all_reduce(tensor):
            tensor.copy_(sum(exchange(tensor.clone())))

        def all_gather(gathered, value):
            gathered[:] = exchange(value)

        with turn:
            return work(Workers(rank, count, all_reduce, all_gather))

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("videos", [2, 7])
def test_three_workers_with_uneven_or_empty_shares_train_as_one_does(recipe, videos):
    def work(workers):
        share = TRAINING[:videos][workers.rank :: workers.count]
        trainer = Trainer(quick(recipe, dropout=0, batch_videos=3), share, workers)
        return trainer.train_epoch(share), scores(trainer.model())

    loss, alone = work(ALONE)
    for shared_loss, together in in_threads(3, work):
        assert shared_loss == pytest.approx(loss, rel=1e-5)
        np.testing.assert_allclose(together, alone, atol=1e-4)


@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_unreviewed_clips_and_unlabelled_videos_teach_nothing(recipe):
    partly = [replace(one, reviewed=np.arange(one.n_clips) < 8) for one in TRAINING]
    spoiled = [replace(one, targets=np.where(one.reviewed, one.targets, 1 - one.targets)) for one in partly]
    others = [replace(video(50), targets=None), replace(video(51, 9), reviewed=np.zeros(9, bool))]
    results = []
    for examples in (partly, others + spoiled):
        trainer = Trainer(quick(recipe), examples)
        trainer.train_epoch(examples)
        results.append(scores(trainer.model()))
    np.testing.assert_array_equal(*results)


def test_the_self_supervised_recipe_reads_no_labels():
    shuffled = [replace(one, targets=one.targets[::-1], reviewed=one.targets > 0) for one in TRAINING]
    expected = scores(fit(quick("self-supervised"), [Example(one.visual, one.audio) for one in TRAINING]))
    for examples in (TRAINING, shuffled):
        np.testing.assert_array_equal(scores(fit(quick("self-supervised"), examples)), expected)


def test_recurrence_finds_what_other_videos_share_and_ignores_the_video_itself():
    labeller = pseudo_labeller(TRAINING)
    assert precision(labeller.recurrence) > 0.85
    assert labeller.recurrence(TRAINING[0]).max() < 0.999
    assert not pseudo_labeller(TRAINING[:1]).recurrence(TRAINING[0]).any()


def test_the_self_supervised_recipe_follows_the_label_free_score():
    def precision_with(cue):
        model = fit(quick("self-supervised"), [Example(one.visual, one.audio, prior=cue(one)) for one in TRAINING])
        return precision(lambda one: model.score(replace(one, prior=cue(one))).scores)

    assert precision_with(lambda one: 0.1 + 0.7 * one.targets) > 0.85
    assert precision_with(lambda one: 0.8 - 0.7 * one.targets) < 0.3


def test_the_sample_is_bounded_keeps_rare_highlights_and_ignores_order():
    videos = [video(seed, 60) for seed in range(9)]
    drawn = draw_sample(videos, WIDTHS, ALONE, most=32)
    assert len(set(drawn.video)) == 8 and len(drawn.video) <= 32
    assert drawn.target.mean() > 2 * 3 / 60
    np.testing.assert_equal(draw_sample(videos[::-1], WIDTHS, ALONE, most=32), drawn)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(
    "examples",
    [
        [replace(one, audio=None) for one in TRAINING[:3]],
        [replace(one, visual=None) for one in TRAINING[:3]],
        [replace(TRAINING[0], audio=None), replace(TRAINING[1], visual=None)],
        [Example(np.ones((n, 12), np.float16), np.zeros((n, 6)), np.zeros(n)) for n in (1, 4, 4)],
        [Example(TRAINING[0].visual[:1], TRAINING[0].audio[:1], np.ones(1))],
    ],
    ids=["silent", "sound only", "one of each", "still and unmarked", "one clip"],
)
def test_odd_training_videos_give_a_model_that_scores_any_video(recipe, examples):
    model, one = fit(quick(recipe), examples), UNSEEN[0]
    for visual, audio in [(one.visual, one.audio), (None, one.audio), (one.visual[:1], None)]:
        scored = model.score(Example(visual, audio)).scores
        assert len(scored) == len(audio if visual is None else visual)
        assert ((scored > 0) & (scored < 1)).all()


def test_what_cannot_be_trained_or_scored_is_refused_with_the_cause():
    with pytest.raises(UsageError, match="No training video has labels"):
        fit(quick(), [replace(one, targets=None) for one in TRAINING])
    with pytest.raises(UsageError, match="No training video has audio"):
        fit(quick(architecture="audio"), [replace(one, audio=None) for one in TRAINING])
    with pytest.raises(SizzleError, match="no longer a number"):
        fit(quick(learning_rate=1e30), TRAINING)
    with pytest.raises(UsageError, match="takes 12 visual features for a clip, not 6"):
        fit(quick(), TRAINING[:2]).score(Example(UNSEEN[0].audio, None))
    with pytest.raises(ValidationError, match="four weights that sum to 1"):
        quick(alpha=(1, 1, 1, 1))
    with pytest.raises(ValidationError, match="takes no network_share"):
        quick("paper", network_share=0.5)
