"""How well a scorer did on some videos, by category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.metrics import average_precision, rank_correlation
from sizzle.labels.targets import clip_targets
from sizzle.labels.videos import LabelledVideo

Metrics = dict[str, float]
RANKING_METRICS = ("map", "top5_map", "rank_correlation")
RESAMPLES = 2000


@dataclass(frozen=True)
class Score:
    category: str | None  # None for all the videos.
    metric: str
    value: float
    videos: int
    interval: tuple[float, float] | None = None  # 95%, over videos.


def overall(scores: Sequence[Score]) -> Metrics:
    """Each metric over all the videos. It is empty where none of them could be judged."""
    return {score.metric: score.value for score in scores if score.category is None}


def by_category(videos: Sequence[LabelledVideo]) -> dict[str | None, list[int]]:
    """The positions of each category's videos, and under None those of them all."""
    categories = [*sorted({video.category for video in videos if video.category}), None]
    return {one: [index for index, video in enumerate(videos) if one in (None, video.category)] for one in categories}


def ranking_metrics(scores: NDArray[np.floating], ratings: NDArray[np.float32]) -> NDArray[np.float64] | None:
    """`RANKING_METRICS` for one video, on its reviewed clips. None where nobody rated one clip above another.

    Precision is averaged over annotators. A clip is positive above an annotator's lower median, as on TVSum; where
    that leaves none, as when most of a video is marked, it is positive above the lowest rating.
    """
    precisions = []
    for rating in ratings:
        reviewed = np.isfinite(rating)
        grades = rating[reviewed]
        if len(np.unique(grades)) > 1:
            median = np.quantile(grades, 0.5, method="lower")
            positive = grades > (median if median < grades.max() else grades.min())
            precisions.append([average_precision(scores[reviewed], positive, top) for top in (None, 5)])
    if not precisions:
        return None
    targets, reviewed = clip_targets(ratings)
    return np.append(np.mean(precisions, axis=0), rank_correlation(scores[reviewed], targets[reviewed]))


def ranking_scores(videos: Sequence[LabelledVideo], metrics: Sequence[NDArray[np.float64] | None]) -> list[Score]:
    """The means of each video's `ranking_metrics`, with an interval over the videos."""
    scores = []
    for category, positions in by_category(videos).items():
        rows = np.array([metrics[index] for index in positions if metrics[index] is not None])
        for metric, values in zip(RANKING_METRICS, rows.T, strict=False):
            interval = _interval(values, -1 if metric == "rank_correlation" else 0) if len(values) > 1 else None
            scores.append(Score(category, metric, float(values.mean()), len(values), interval))
    return scores


def _interval(values: NDArray[np.float64], lowest: float) -> tuple[float, float]:
    """A Bayesian bootstrap with half a video more at each end of the scale, so that a few alike prove little."""
    shares = np.random.default_rng(0).dirichlet(np.append(np.ones(len(values)), [0.5, 0.5]), RESAMPLES)
    low, high = np.quantile(shares @ np.append(values, [lowest, 1]), [0.025, 0.975]).tolist()
    return min(low, float(values.mean())), max(high, float(values.mean()))
