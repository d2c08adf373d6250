"""How well one video's clips are ranked, as the published tables measure it."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray


def average_precision(scores: ArrayLike, positive: ArrayLike, top: int | None = None) -> float:
    """Trapezoidal average precision, starting from precision 1; 0 where there is no positive.

    With `top`, only that many best clips are kept, and recall is over the positives among them. Ties go by time.
    """
    hits = np.asarray(positive, bool)[np.argsort(-np.asarray(scores, float), kind="stable")][:top]
    if not hits.any():
        return 0.0
    precision = np.append(1.0, hits.cumsum() / np.arange(1, len(hits) + 1))
    return float(((precision[:-1] + precision[1:]) / 2)[hits].mean())


def top5_average_precision(scores: ArrayLike, ratings: ArrayLike) -> float:
    """TVSum's measure. `ratings` is (clips, annotators) or (clips,); positive is above an annotator's lower median."""
    by_annotator = np.atleast_2d(np.asarray(ratings, float).T)
    positive = by_annotator > np.quantile(by_annotator, 0.5, axis=1, keepdims=True, method="lower")
    return float(np.mean([average_precision(scores, row, top=5) for row in positive]))


def mid_ranks(values: ArrayLike, weights: ArrayLike | None = None) -> NDArray[np.float64]:
    """The share of the values that lie below each, with half of those that equal it."""
    _, index = np.unique(np.asarray(values, float), return_inverse=True)
    counts = np.bincount(index, None if weights is None else np.asarray(weights, float))
    return (counts.cumsum() - counts / 2)[index] / counts.sum()


def area_under_roc(scores: ArrayLike, positive: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The chance that a positive outscores a negative. There must be both."""
    positive, ranks = np.asarray(positive, bool), mid_ranks(scores, weights)
    each = np.ones(len(ranks)) if weights is None else np.asarray(weights, float)
    high, low = (np.average(ranks[side], weights=each[side]) for side in (positive, ~positive))
    return float(0.5 + high - low)


def rank_correlation(scores: ArrayLike, targets: ArrayLike) -> float:
    """Spearman's ρ, with tied values sharing their mean rank; 0 where either side is constant."""
    centred = [mid_ranks(values) - 0.5 for values in (scores, targets)]
    spread = np.linalg.norm(centred[0]) * np.linalg.norm(centred[1])
    return float(centred[0] @ centred[1] / spread) if spread else 0.0


def mean_by_category(values: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The mean over each category's videos. The published figure is the mean of these."""
    grouped = defaultdict(list)
    for category, value in values:
        grouped[category].append(value)
    return {category: float(np.mean(grouped[category])) for category in sorted(grouped)}
