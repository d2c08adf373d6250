"""From one video's features to its clip scores, highlights and summaries."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.general_prior import GeneralPrior
from sizzle.highlights.label_free import LabelFreeScorer
from sizzle.highlights.selection import Editor, Highlight
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures
from sizzle.summary.settings import SummarySettings
from sizzle.summary.summarize import Summary, summarize
from sizzle.timeline import Grid

if TYPE_CHECKING:
    from sizzle.highlights.model import HighlightModel
    from sizzle.summary.classifier import SaliencyClassifier

LIFELESS = 0.01  # Under this label-free score throughout, a video is still and silent.


@dataclass(frozen=True)
class Moments:
    edges_s: NDArray[np.float64]  # (clips + 1,)
    scores: NDArray[np.float64]  # (clips,)
    sentinel_attention: NDArray[np.float64] | None
    highlights: list[Highlight]
    summaries: list[Summary]
    cue_spread: float  # How much its label-free scores differ, which tells whether a model's should.


@dataclass(frozen=True)
class Scorer:
    label_free: LabelFreeScorer
    highlight_settings: HighlightSettings
    summary_settings: SummarySettings
    model: "HighlightModel | None" = None
    classifier: "SaliencyClassifier | None" = None

    def with_models(self, highlights: Path | None, saliency: Path | None) -> "Scorer":
        """With the trained models in these folders. Their libraries are imported only where one is given."""
        scorer = self
        if highlights:
            from sizzle.highlights.model import HighlightModel

            scorer = replace(scorer, model=HighlightModel.load(highlights))
        if saliency:
            from sizzle.summary.classifier import SaliencyClassifier

            scorer = replace(scorer, classifier=SaliencyClassifier.load(saliency))
        return scorer

    def score(self, features: VideoFeatures) -> Moments:
        edges_s = Grid(features.clip_s).clip_edges_s(features.duration_s)
        assessment = self.label_free.assess(features)
        editor = Editor(features, self.highlight_settings)
        scores, reasons = GeneralPrior(self.label_free, self.highlight_settings).with_talk(assessment, editor)
        sentinel_attention = None
        is_alive = scores.max() >= LIFELESS
        if self.model:
            learned = self.model.assess(features, scores, reasons)
            scores, reasons, sentinel_attention = learned.scores, learned.reasons, learned.sentinel_attention
        highlights, summaries = [], []
        if is_alive and np.isfinite(scores).all():
            highlights = editor.highlights(scores, reasons)
        if features.perceptual is not None:
            summaries = summarize(
                features.perceptual, features.words, features.duration_s, self.summary_settings, self.classifier
            )
        return Moments(edges_s, scores, sentinel_attention, highlights, summaries, float(np.ptp(assessment.scores)))
