"""Scoring a video's clips by a topic's prompts. From 0.5 up the topic is present, on one scale for every video."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.catalog import encoder_named
from sizzle.highlights.cues import Curve
from sizzle.lake.features import VideoFeatures
from sizzle.text.sentences import find_sentences
from sizzle.timeline import Grid
from sizzle.topics.pictures import PictureMatcher
from sizzle.topics.speech import SpeechMatcher
from sizzle.topics.store import check_encoder
from sizzle.topics.topic import PRESENT, Topic

KINDS_READ = ("visual", "words")
NO_SIGN = -8.0  # The log odds where there is nothing to match, and the lowest that any clip gets.


@dataclass(frozen=True)
class PromptMatches:
    prompts: tuple[str, ...]
    seen: NDArray[np.float64]  # (prompts, clips) from 0 to 1,
    said: NDArray[np.float64]  # and the same for speech.

    @property
    def scores(self) -> Curve:
        return np.maximum(self.seen, self.said).max(axis=0, initial=0)

    def reasons(self, clips: slice) -> list[str]:
        """The prompts that match in these clips, best first, or else the nearest; then `speech`, if one is said."""
        best = np.maximum(self.seen, self.said)[:, clips].max(axis=1)
        ranked = np.argsort(-best, kind="stable")
        matching = [each for each in ranked if best[each] >= PRESENT] or ranked[:1].tolist()
        said = self.said[:, clips].max(axis=1)
        is_said = any(said[each] >= PRESENT or said[each] > self.seen[each, clips].max() for each in matching)
        return [self.prompts[each] for each in matching] + ["speech"] * is_said


@dataclass(frozen=True)
class PromptScorer:
    prompts: tuple[str, ...]
    pictures: PictureMatcher | None
    speech: SpeechMatcher | None

    def score(self, features: VideoFeatures) -> Curve:
        return self.assess(features).scores

    def assess(self, features: VideoFeatures) -> PromptMatches:
        edges_s = Grid(features.clip_s).clip_edges_s(features.duration_s)
        seen, said = np.full((2, len(self.prompts), len(edges_s) - 1), NO_SIGN)
        if self.pictures and (embeddings := features.visual_embeddings) is not None:
            seen = np.maximum(seen, self.pictures.logits_by_prompt(embeddings))
        if self.speech and len(features.words):
            sentences = find_sentences(features.words)
            logits = self.speech.logits_by_prompt(sentences.texts)
            for index, clips in enumerate(_clips_of(sentences.starts_s, sentences.ends_s, edges_s)):
                said[:, clips] = np.maximum(said[:, clips], logits[:, [index]])
        return PromptMatches(self.prompts, 1 / (1 + np.exp(-seen)), 1 / (1 + np.exp(-said)))


def prompt_scorer(topic: Topic, visual_encoder: str) -> PromptScorer:
    """Embeds the prompts, so that the scorer needs no network for pictures."""
    check_encoder(topic, visual_encoder)
    text_side = encoder_named(visual_encoder).embed_texts if topic.is_in_pictures else None
    return PromptScorer(
        topic.prompts,
        PictureMatcher.of(topic, text_side) if text_side else None,
        SpeechMatcher.of(topic) if topic.is_in_speech else None,
    )


def _clips_of(starts_s: Curve, ends_s: Curve, edges_s: Curve) -> list[slice]:
    """For each sentence, the clips whose middles it holds or, if there are none, the clip that holds its middle."""
    middles_s = (edges_s[:-1] + edges_s[1:]) / 2
    firsts, stops = np.searchsorted(middles_s, starts_s), np.searchsorted(middles_s, ends_s, "right")
    holders = np.searchsorted(edges_s[1:-1], (starts_s + ends_s) / 2, "right")
    return [
        slice(first, stop) if first < stop else slice(holder, holder + 1)
        for first, stop, holder in zip(firsts, stops, holders, strict=True)
    ]
