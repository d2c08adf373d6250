"""Whether one scorer is better than another, from their scores on the same held-out videos."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from sizzle.highlights.examples import Floats
from sizzle.highlights.metrics import area_under_roc, mid_ranks
from sizzle.highlights.sample import clip_weights
from sizzle.labels.targets import POSITIVE, clip_targets

FEWEST_VIDEOS = 5  # With fewer, even a win on every one could well be luck.
CONFIDENCE = 0.95
AGREEMENT = "agreement"  # One less the mean squared difference between score and label (the Brier score).
RANKING_SLACK = 0.05  # Of the area under the ROC curve. Few labels measure it no closer.
Verdict = Literal["better", "worse", "cannot tell"]
WithinVideo = Callable[[Floats, NDArray[np.float32]], float | None]  # From scores and ratings; None if all are alike.


@dataclass(frozen=True)
class Case:
    """One labelled video, and the scores of two scorers that never saw its labels."""

    group: str  # Videos of one group count as one.
    ratings: NDArray[np.float32]  # (annotators, clips); NaN where not reviewed.
    own: Floats  # (clips,)
    other: Floats


@dataclass(frozen=True)
class Comparison:
    rival: str
    metric: str  # Higher is better.
    own: float | None
    other: float | None
    gain_interval: tuple[float, float] | None  # Of `own - other`, paired over videos.
    videos: int
    verdict: Verdict
    summary: str


def compare(
    cases: Sequence[Case], rival: str, metric: str, within_video: WithinVideo, *, ranked_share: float
) -> Comparison:
    """By `metric`, which `within_video` measures, if `ranked_share` of the videos have clips to rank. Otherwise by
    agreement.

    Scattered judgements leave nothing to rank in a video, and a topic must also know where it is absent.
    """
    measured = ((case.group, *(within_video(each, case.ratings) for each in (case.own, case.other))) for case in cases)
    pairs = [pair for pair in measured if pair[1] is not None]
    doubt = None
    if len(pairs) < ranked_share * len(cases):
        metric, pairs = AGREEMENT, [(case.group, *_agreements(case)) for case in cases]
        doubt = _doubt_of_ranking(cases)
    if not pairs:
        summary = f"It cannot be compared with {rival}, as too few labelled videos can be held out. Label more."
        return Comparison(rival, metric, None, None, None, 0, "cannot tell", summary)
    by_group = defaultdict(list)
    for group, *values in pairs:
        by_group[group].append(values)
    own, other = np.array([np.mean(np.array(values, float), axis=0) for values in by_group.values()]).T
    count, verdict, interval = len(own), "cannot tell", None
    summary = f"Its held-out {metric} is {own.mean():.3f} beside the {other.mean():.3f} of {rival}, over {count} "
    summary += "video." if count == 1 else "videos."
    if count < FEWEST_VIDEOS:
        summary += f" That is too few to tell which is better: it takes {FEWEST_VIDEOS}."
    else:
        interval = low, high = mean_interval(own - other)
        gain = f"the gain lies between {low:+.3f} and {high:+.3f}"
        if high < 0:
            verdict, summary = "worse", f"{summary} It is worse: {gain}."
        elif low <= 0 or doubt:
            summary += f" The evidence cannot tell which is better: {doubt if low > 0 else gain}. More labels may."
        else:
            verdict, summary = "better", f"{summary} It is better: {gain}."
    return Comparison(rival, metric, float(own.mean()), float(other.mean()), interval, count, verdict, summary)  # type: ignore[arg-type]


def mean_interval(values: Floats) -> tuple[float, float]:
    """Student's."""
    margin = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def folds_of(groups: Sequence[str], shares: Sequence[float], count: int = 5) -> list[list[int]]:
    """The positions of each fold's videos. A group stays whole, and `shares` of highlights are spread evenly."""
    members = defaultdict(list)
    for position, group in enumerate(groups):
        members[group].append(position)
    dealt = sorted(members, key=lambda group: (np.mean([shares[each] for each in members[group]]), group))
    return [[each for group in dealt[fold::count] for each in members[group]] for fold in range(min(count, len(dealt)))]


def _reviewed(case: Case) -> NDArray[np.float64]:
    """(4, reviewed clips): the target, the weight, and both scores. A video's weights sum to 1."""
    targets, reviewed = clip_targets(case.ratings)
    weights = clip_weights(targets, reviewed)
    return np.array([targets, weights / weights.sum(), case.own, case.other])[:, reviewed]


def _agreements(case: Case) -> tuple[float, float]:
    targets, weights, own, other = _reviewed(case)
    return 1 - weights @ (own - targets) ** 2, 1 - weights @ (other - targets) ** 2


def _doubt_of_ranking(cases: Sequence[Case]) -> str | None:
    """Guessing the share of yeses agrees better than a scorer that is sure and wrong, yet finds nothing."""
    parts = list(map(_reviewed, cases))
    targets, weights, own, other = np.concatenate(parts, axis=1)
    is_yes = targets >= POSITIVE
    if is_yes.all() or not is_yes.any():
        return f"every label is a {'yes' if is_yes.any() else 'no'}"
    ranks = mid_ranks(own, weights)
    products = weights * (ranks - 0.5) * (is_yes - np.average(is_yes, weights=weights))
    groups = np.unique([case.group for case in cases], return_inverse=True)[1]
    by_group = np.bincount(groups.repeat([part.shape[1] for part in parts]), products)
    if len(by_group) < FEWEST_VIDEOS or mean_interval(by_group.astype(float))[0] <= 0:
        return "it does not clearly put the yeses above the noes"
    if area_under_roc(own, is_yes, weights) < area_under_roc(other, is_yes, weights) - RANKING_SLACK:
        return "its scores are nearer the labels, but in a worse order"
    return None
