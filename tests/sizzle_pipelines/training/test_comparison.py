import numpy as np
import pytest
from scipy.stats import ttest_rel

from sizzle.highlights.metrics import average_precision
from sizzle_pipelines.training.comparison import Case, compare, folds_of


def precision(scores, ratings):
    return average_precision(scores, ratings[0] > 0) if np.ptp(ratings) else None


def compared(labels, own, other, groups=None):
    rows = zip(groups or map(str, range(len(labels))), labels, own, other, strict=True)
    cases = [
        Case(group, np.atleast_2d(np.float32(label)), *map(np.atleast_1d, scores)) for group, label, *scores in rows
    ]
    return compare(cases, "the rival", "mAP", precision, ranked_share=0.5)


def test_whole_videos_are_compared_by_a_paired_t_test():
    generator = np.random.default_rng(0)
    labels = np.tile([1, 0, 0, 1, 0, 0], (12, 1))
    own, other = labels + 1.3 * generator.random(labels.shape), generator.random(labels.shape)
    found = compared(labels, own, other)
    values = ([precision(row, labels[:1]) for row in scores] for scores in (own, other))
    assert found.gain_interval == pytest.approx(ttest_rel(*values).confidence_interval())
    assert (found.metric, found.verdict, compared(labels, other, own).verdict) == ("mAP", "better", "worse")


@pytest.mark.parametrize(("videos", "groups"), [(1, None), (4, None), (8, list("aabbccdd"))])
def test_a_few_videos_or_groups_cannot_tell_however_clear_they_look(videos, groups):
    labels = np.tile([1.0, 0, 0], (videos, 1))
    found = compared(labels, labels, 1 - labels, groups)
    assert (found.verdict, found.gain_interval, found.own) == ("cannot tell", None, 1)
    assert "too few" in found.summary


def test_a_scorer_that_only_guesses_the_share_of_yeses_does_not_beat_one_that_is_sure_and_wrong():
    verdicts = []
    for seed in range(100):
        generator = np.random.default_rng(seed)
        labels, sure = generator.permutation(30) < 12, generator.choice([0.02, 0.98], 30)
        verdicts.append(compared(labels, generator.uniform(0.35, 0.45, 30), sure).verdict)
        assert compared(labels, 0.15 + 0.7 * labels, sure).verdict == "better"
    assert verdicts.count("better") <= 5


def test_labels_that_are_all_alike_or_a_worse_order_promote_nothing():
    assert "every label is a no" in compared([0] * 9, [0.1] * 9, np.linspace(0.6, 0.9, 9)).summary
    labels = np.arange(60) % 2
    found = compared(labels, 0.2 + 0.6 * np.where(np.arange(60) < 8, 1 - labels, labels), 0.01 + 0.01 * labels)
    assert found.own > found.other and "worse order" in found.summary


def test_folds_keep_groups_whole_and_spread_the_yeses():
    groups, shares = [*"abcdefghij", "a"], [1, 0] * 5 + [1]
    folds = folds_of(groups, shares)
    assert sorted(each for fold in folds for each in fold) == list(range(11))
    assert any({0, 10} <= set(fold) for fold in folds)
    assert all({shares[each] for each in fold} == {0, 1} for fold in folds)
