"""From one video's features to the best moments of each topic in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from sizzle.highlights.cues import Curve
from sizzle.highlights.selection import Editor, Highlight, Reasons
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures
from sizzle.topics.prompt_scorer import PromptScorer
from sizzle.topics.topic import Topic

if TYPE_CHECKING:
    from sizzle.highlights.model import HighlightModel


@dataclass(frozen=True)
class TopicScorer:
    """A topic's prompts and, once it has one, its champion."""

    topic: Topic
    prompts: PromptScorer
    model_name: str
    version: str  # A hash of all that decides its rows.
    model: "HighlightModel | None" = None

    def with_model(self, folder: Path | None) -> Self:
        if not folder:
            return self
        from sizzle.highlights.model import HighlightModel

        return replace(self, model=HighlightModel.load(folder))

    def assess(self, features: VideoFeatures) -> tuple[Curve, Reasons]:
        matches = self.prompts.assess(features)
        if not self.model:
            return matches.scores, matches.reasons
        learned = self.model.assess(features, matches.scores, matches.reasons)
        return learned.scores, learned.reasons


@dataclass(frozen=True)
class TopicMoments:
    topic: str
    model: str
    topic_version: str
    score: float  # That of the video's best clip, even where the topic is absent.
    highlights: list[Highlight]  # Best first.


def find_topics(
    scorers: Sequence[TopicScorer],
    features: VideoFeatures,
    settings: HighlightSettings,
    on_progress: Callable[[], None] = lambda: None,
    all_features: Callable[[], VideoFeatures] | None = None,
) -> list[TopicMoments]:
    """Where `features` has only what the scorers read, `all_features` reads what cutting needs. Few videos need it."""

    @cache
    def editor(min_score: float) -> Editor:
        # A topic's score says what is wanted, so there is no share of the video to keep to.
        own = settings.model_copy(update={"min_highlight_score": min_score, "highlight_share": 1.0})
        return Editor(all_features() if all_features else features, own)

    found = []
    for scorer in scorers:
        scores, reasons = scorer.assess(features)
        best, least = float(np.max(scores)), scorer.topic.min_score
        highlights = editor(least).highlights(scores, reasons) if best >= least else []
        found.append(TopicMoments(scorer.topic.name, scorer.model_name, scorer.version, best, highlights))
        on_progress()
    return found
