"""Which pieces of a sound track make its audio summary (Zlatintsi et al., section 4.3)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.stretches import Stretches
from sizzle.summary.fusion import Fusion, label_free_confidences
from sizzle.summary.saliency import audible
from sizzle.summary.selection import break_ties, select
from sizzle.summary.settings import SummarySettings
from sizzle.text.sentences import LONGEST_SENTENCE_S, find_sentences
from sizzle.timeline import frames_before

if TYPE_CHECKING:
    from sizzle.summary.classifier import SaliencyClassifier

LONGEST_PHRASE_S = 8.0
MARGIN_S = 0.15  # Of the pause on each side: room to breathe, and for a word that was timed a little short.


@dataclass(frozen=True)
class Segment:
    start_s: float
    end_s: float
    score: float
    text: str


@dataclass(frozen=True)
class Summary:
    rate: float
    segments: tuple[Segment, ...]


def summarize(
    perceptual: NDArray[np.float32],
    words: pa.Table | None,
    duration_s: float,
    settings: SummarySettings,
    classifier: "SaliencyClassifier | None" = None,
) -> list[Summary]:
    """One summary for each rate, from (frames, 27) features and `TIMED_WORDS`. Silence has none."""
    perceptual = perceptual[: frames_before(duration_s)]
    sounding = audible(perceptual)
    if not settings.summary_rates or not sounding.any():
        return []
    fusion = (classifier.fusion if classifier else Fusion()).overridden_by(settings)
    curve = fusion.fuse((classifier.confidences if classifier else label_free_confidences)(perceptual, words))
    # Where a classifier finds nothing salient, sound still comes before silence.
    np.maximum(curve, 1e-6, out=curve, where=sounding)
    spoken = Stretches.of_words(words)
    summaries = []
    for rate in dict.fromkeys(settings.summary_rates):
        target_s = duration_s / rate
        priority = break_ties(curve)
        units = [Stretches.of_words(None) if settings.summary_boundaries == "off" else spoken]
        if spoken and settings.summary_boundaries == "phrases":
            lengths_s = dict.fromkeys(min(each_s, target_s) for each_s in (LONGEST_SENTENCE_S, LONGEST_PHRASE_S))
            units[:0] = [find_sentences(words, longest_s).widened(MARGIN_S) for longest_s in lengths_s]
            _level(priority, units[0])
        if pieces := select(priority, units, target_s, duration_s):
            summaries.append(Summary(rate, _segments(pieces, curve, words, spoken)))
    return summaries


def _level(priority: NDArray[np.float64], sentences: Stretches) -> None:
    """Rank each sentence as one, halfway between its mean and its peak, so that no loud syllable decides."""
    for first, stop in zip(*sentences.frame_bounds(len(priority)), strict=True):
        if stop > first:
            priority[first:stop] = (priority[first:stop].mean() + priority[first:stop].max()) / 2


def _segments(
    pieces: Stretches, curve: NDArray[np.float32], words: pa.Table | None, spoken: Stretches
) -> tuple[Segment, ...]:
    written = [] if words is None else words["written"].to_pylist()
    firsts, stops = np.searchsorted((spoken.starts_s + spoken.ends_s) / 2, [pieces.starts_s, pieces.ends_s])
    texts = ["".join(written[first:stop]).strip() for first, stop in zip(firsts, stops, strict=True)]
    scores = pieces.means(curve).clip(0, 1)
    return tuple(map(Segment, pieces.starts_s.tolist(), pieces.ends_s.tolist(), scores.tolist(), texts))
