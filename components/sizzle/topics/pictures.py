"""Whether a clip shows a topic: it must be like a prompt, and not much more like some everyday description."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.text_side import TextSide, everyday_descriptions
from sizzle.search.terms import telling_terms, terms_of
from sizzle.search.vectors import Floats, unit
from sizzle.topics.topic import Topic

RIVAL_SHARE = 0.6  # Of the similarity to the nearest everyday description. It is taken off that to a prompt.


@dataclass(frozen=True)
class PictureMatcher:
    wanted: Floats  # (prompts, size)
    unwanted: Floats  # (not_prompts, size)
    everyday: Floats  # (descriptions, size)
    is_rival: NDArray[np.bool_]  # (prompts, descriptions). "A robot walks" is no rival of "a robot".
    present_at: float
    spread: float

    @classmethod
    def of(cls, topic: Topic, text_side: TextSide) -> Self:
        embeddings = text_side([*topic.prompts, *topic.not_prompts], remember=True)
        described = [set(terms_of(text)) for text in everyday_descriptions()]
        is_rival = np.array([[not telling_terms(prompt) <= terms for terms in described] for prompt in topic.prompts])
        is_rival |= ~is_rival.any(axis=1, keepdims=True)
        wanted, unwanted = np.split(embeddings, [len(topic.prompts)])
        return cls(wanted, unwanted, text_side.everyday(), is_rival, text_side.present_at, text_side.spread)

    def logits(self, embeddings: Floats) -> NDArray[np.float64]:
        """(clips,): the log odds that each clip shows the topic."""
        return self.logits_by_prompt(embeddings).max(axis=0)

    def logits_by_prompt(self, embeddings: Floats) -> NDArray[np.float64]:
        """(prompts, clips), from (clips, size). A clip's depend on no other clip."""
        clips = unit(embeddings).T
        wanted, everyday = self.wanted @ clips, self.everyday @ clips
        rivals = np.array([everyday[is_rival].max(axis=0) for is_rival in self.is_rival])
        margins = wanted - RIVAL_SHARE * rivals - self.present_at
        if len(self.unwanted):
            leads = wanted - (self.unwanted @ clips).max(axis=0)
            margins = np.where(leads < 0, np.minimum(margins, leads), margins)
        return margins.astype(np.float64) / self.spread
