"""From one video's labels to what each clip and each frame should be scored."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.labels.schema import JUDGE
from sizzle.timeline import FRAME_HOP_S

POSITIVE = 0.5  # A grade from here up says "yes".
_TOLERANCE_S = 1e-6


def clip_ratings(labels: pa.Table, edges_s: NDArray[np.float64], layer: str = "highlight") -> NDArray[np.float32]:
    """(annotators, clips), in order of name: a label's grade, 0 on other reviewed clips and NaN on the rest.

    `highlight` labels stand in for an annotator who has none of `layer`; one who only labelled other layers has no row.
    """
    kinds = np.array(labels["kind"].to_pylist())
    annotators = np.array(labels["annotator"].fill_null("").to_pylist())
    spans_s = np.column_stack([labels["start_s"].to_numpy(), labels["end_s"].to_numpy()])
    grades = labels["score"].fill_null(1.0).to_numpy()
    watched = kinds == "reviewed"
    names = set(annotators)
    if names - {"", JUDGE} and watched[annotators == ""].all():
        names.discard("")  # `reviewed` rows without a name speak for the named annotators; they are no one's verdict.

    ratings = []
    for name in sorted(names):
        own = annotators == name
        marks = _first_with_any(own & (kinds == layer), own & (kinds == "highlight"))
        if not marks.any() and not watched[own].all():
            continue
        stretches = _first_with_any(own & watched, (annotators == "") & watched)
        reviewed = _half_covered(spans_s[stretches], edges_s) if stretches.any() else np.full(len(edges_s) - 1, True)
        rating = np.where(reviewed, 0.0, np.nan)
        for start_s, end_s in spans_s[stretches & (annotators == JUDGE)]:  # A short no counts as a short yes does.
            rating[_marked_clips(start_s, end_s, edges_s)] = 0
        for (start_s, end_s), grade in zip(spans_s[marks], grades[marks], strict=True):
            marked = _marked_clips(start_s, end_s, edges_s)
            rating[marked] = np.fmax(rating[marked], grade)
        ratings.append(rating)
    return np.array(ratings, np.float32).reshape(len(ratings), len(edges_s) - 1)


def clip_targets(ratings: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each clip's mean rating among those who reviewed it, and whether anyone did."""
    reviewers = np.isfinite(ratings).sum(axis=0)
    return (np.nansum(ratings, axis=0) / np.maximum(reviewers, 1)).astype(np.float32), reviewers > 0


def frame_targets(labels: pa.Table, n_frames: int, layer: str) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which perceptual frames are salient, and which were reviewed.

    A frame is salient where two annotators agree, or where the only one who reviewed it says so.
    """
    ratings = clip_ratings(labels, np.arange(n_frames + 1, dtype=np.float64) * FRAME_HOP_S, layer)
    reviewers = np.isfinite(ratings).sum(axis=0)
    return (ratings >= POSITIVE).sum(axis=0) >= np.clip(reviewers, 1, 2), reviewers > 0


def _first_with_any(preferred: NDArray[np.bool_], otherwise: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return preferred if preferred.any() else otherwise


def _overlaps_s(start_s: float, end_s: float, edges_s: NDArray[np.float64]) -> tuple[int, NDArray[np.float64]]:
    """The first clip that a stretch touches, and how much of it and of each later one the stretch covers."""
    first = min(int(edges_s.searchsorted(start_s, "right")) - 1, len(edges_s) - 2)
    last = max(int(edges_s.searchsorted(end_s, "left")), first + 1)
    return first, np.diff(edges_s[first : last + 1].clip(start_s, end_s))


def _marked_clips(start_s: float, end_s: float, edges_s: NDArray[np.float64]) -> NDArray[np.intp]:
    """The clips that a label covers half of or, if there are none, the one that it overlaps most."""
    first, overlaps_s = _overlaps_s(start_s, end_s, edges_s)
    covered = np.flatnonzero(overlaps_s >= np.diff(edges_s[first : first + len(overlaps_s) + 1]) / 2 - _TOLERANCE_S)
    return first + (covered if len(covered) else overlaps_s.argmax(0, keepdims=True))


def _half_covered(spans_s: NDArray[np.float64], edges_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The clips that the stretches, taken together, cover half of."""
    covered_s = np.zeros(len(edges_s) - 1)
    reached_s = 0.0
    for start_s, end_s in sorted(spans_s.tolist()):
        if end_s > reached_s:
            first, overlaps_s = _overlaps_s(max(start_s, reached_s), end_s, edges_s)
            covered_s[first : first + len(overlaps_s)] += overlaps_s
            reached_s = end_s
    return covered_s >= np.diff(edges_s) / 2 - _TOLERANCE_S
