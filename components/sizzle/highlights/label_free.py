"""Scoring clips with no labels: a blend of the cues that a video has, held down where its picture is dull."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.settings import FeatureSettings
from sizzle.highlights import cues
from sizzle.highlights.cues import Curve
from sizzle.highlights.prompts import Prompts
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures
from sizzle.timeline import Grid

PICTURE_FIRST = {"sound": 0.2, "motion": 0.15, "picture": 0.65}
SOUND_FIRST = {"sound": 0.4, "motion": 0.3, "picture": 0.3}  # With X-CLIP, and where the picture cannot tell.
SPEECH_GAIN, EVENT_GAIN = 0.25, 0.5  # How much of the way to 1 each can lift a clip. Their absence costs nothing.
DULL_KEEPS, FROZEN_KEEPS = 0.15, 0.5
FIRES_AT = 0.4


class Prior(Protocol):
    """What scores clips before there are labels: the label-free scorer, or a topic's prompts."""

    def score(self, features: VideoFeatures) -> Curve: ...


@dataclass(frozen=True)
class Assessment:
    scores: Curve
    cues: dict[str, Curve]

    def reasons(self, clips: slice) -> list[str]:
        """The cues that fired in these clips, strongest first, or else the strongest."""
        strengths = {name: curve[clips].max() for name, curve in self.cues.items()}
        ranked = sorted((name for name in strengths if strengths[name] > 0), key=lambda name: -strengths[name])
        return [name for name in ranked if strengths[name] >= FIRES_AT] or ranked[:1]


@dataclass(frozen=True)
class LabelFreeScorer:
    prompts: Prompts | None  # None unless the visual features can be compared with texts.
    picture_leads: bool = False

    def score(self, features: VideoFeatures) -> Curve:
        return self.assess(features).scores

    def assess(self, features: VideoFeatures) -> Assessment:
        edges_s = Grid(features.clip_s).clip_edges_s(features.duration_s)
        found: dict[str, Curve] = {}
        kept, weights = np.ones(len(edges_s) - 1), SOUND_FIRST
        if features.perceptual is not None:
            found["sound"] = cues.sound(features.perceptual, edges_s)
        if features.visual is not None:
            frozen, dull = cues.frozen(features.visual), cues.blank(features.visual)
            found["motion"] = cues.motion(features.visual)
            if self.prompts and (embeddings := features.visual_embeddings) is not None:
                good, like_credits = self.prompts.shares(embeddings)
                if self.picture_leads:
                    good, like_credits = cues.eventful(good), cues.plainly_dull(like_credits)
                found["picture"] = good * (1 - frozen)
                dull = np.maximum(like_credits, dull / 2)  # A dark scene looks blank, but the encoder can tell.
            if frozen.min() < 1:  # Under a picture that never moves, as a podcast's, the sound decides alone.
                kept = (1 - (1 - DULL_KEEPS) * dull) * (1 - (1 - FROZEN_KEEPS) * frozen)
                weights = PICTURE_FIRST if self.picture_leads else SOUND_FIRST
        scores = sum(weights[name] * curve for name, curve in found.items()) + np.zeros_like(kept)
        scores /= 1 if self.prompts else 1 - weights["picture"]
        if len(features.words):
            found["speech"] = cues.speech(features.words, edges_s)
            scores += (1 - scores) * SPEECH_GAIN * found["speech"]
        if features.audio is not None and "tags" in features.audio.column_names:
            found |= (events := cues.sound_events(features.audio))
            scores += (1 - scores) * EVENT_GAIN * np.max(list(events.values()), axis=0)
        return Assessment((scores * kept).clip(0, 1), found)


def label_free_scorer(features: FeatureSettings, highlights: HighlightSettings) -> LabelFreeScorer:
    if not (embed_texts := encoder_named(features.visual_encoder).embed_texts):
        return LabelFreeScorer(None)
    return LabelFreeScorer(
        Prompts.of(embed_texts, highlights.prompts), picture_leads=features.visual_encoder != "xclip"
    )
