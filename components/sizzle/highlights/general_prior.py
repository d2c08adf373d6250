"""What highlights in general score where there is no model, which is also what a correction starts from."""

from dataclasses import dataclass
from typing import NamedTuple

from sizzle.highlights.cues import Curve
from sizzle.highlights.label_free import Assessment, LabelFreeScorer
from sizzle.highlights.selection import Editor, Reasons
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures


class Scored(NamedTuple):
    scores: Curve
    reasons: Reasons


@dataclass(frozen=True)
class GeneralPrior:
    label_free: LabelFreeScorer
    settings: HighlightSettings

    def score(self, features: VideoFeatures) -> Curve:
        return self.with_talk(self.label_free.assess(features), Editor(features, self.settings)).scores

    def with_talk(self, assessment: Assessment, editor: Editor) -> Scored:
        """Good talk counts, unless there are prompts: those say for themselves what is wanted."""
        plain = Scored(assessment.scores, assessment.reasons)
        return plain if self.settings.prompts else Scored(*editor.with_talk(*plain))
