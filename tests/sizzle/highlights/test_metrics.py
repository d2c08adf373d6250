import numpy as np
import pytest
from scipy.stats import spearmanr

from sizzle.highlights.metrics import (
    area_under_roc,
    average_precision,
    mean_by_category,
    rank_correlation,
    top5_average_precision,
)


@pytest.mark.parametrize(
    ("ranked", "expected"),
    [([1, 0, 0, 0, 0], 1.0), ([0, 1, 0, 0, 0], 0.25), ([0, 1, 1, 0, 1], 0.46111), ([0, 0, 0, 0, 0], 0.0)],
)
def test_average_precision_is_the_trapezoidal_one_of_the_published_tables(ranked, expected):
    order = np.array([3, 0, 4, 1, 2])
    assert average_precision(-order, np.array(ranked)[order]) == pytest.approx(expected, abs=1e-5)


def test_top5_keeps_five_clips_and_takes_each_annotators_lower_median():
    first = [1, 4, 4, 2, 3, 5, 1, 1]  # Above 2: the ranking begins 0, 1, 1, 0, 1, and the sixth clip does not count.
    second = [2, 1, 1, 1, 1, 2, 2, 2]  # The upper median would leave no positive.
    ratings = np.column_stack([first, second, [3] * 8])
    assert top5_average_precision(-np.arange(8), ratings) == pytest.approx((0.46111 + 1 + 0) / 3, abs=1e-5)


def test_rank_correlation_is_spearmans_with_ties():
    scores, targets = np.random.default_rng(0).integers(0, 5, (2, 40))
    assert rank_correlation(scores, targets) == pytest.approx(spearmanr(scores, targets).statistic)
    assert rank_correlation(scores, np.ones(40)) == 0


def test_videos_are_averaged_within_their_category():
    assert mean_by_category([("ski", 1.0), ("dog", 0.2), ("ski", 0.0)]) == {"dog": 0.2, "ski": 0.5}


def test_the_area_under_the_roc_curve_is_scikit_learns_with_ties_and_weights():
    from sklearn.metrics import roc_auc_score

    scores, labels, weights = np.random.default_rng(0).integers(1, [[6], [3], [9]], (3, 40))
    assert area_under_roc(scores, labels > 1, weights) == pytest.approx(
        roc_auc_score(labels, scores, sample_weight=weights)
    )
