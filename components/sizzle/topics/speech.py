"""Whether a sentence is about a topic: by its meaning, by a prompt's words, and by those words in order."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sizzle.search.speech import EVEN_ODDS, PHRASE_WORTH, WORDS_WORTH, quoted_phrases, sentence_vectors
from sizzle.search.terms import telling_terms, terms_of
from sizzle.search.vectors import Floats
from sizzle.topics.topic import Topic

SPREAD = 0.25  # The step in value that multiplies the odds by e.


@dataclass(frozen=True)
class SpeechMatcher:
    """It values a sentence as a search does, but all words count alike, so that no other video changes the value."""

    texts: tuple[str, ...]  # The prompts, and then those of `--not`.
    vectors: Floats  # (texts, size)
    wanted: int  # How many of them are prompts.

    @classmethod
    def of(cls, topic: Topic) -> Self:
        texts = (*topic.prompts, *topic.not_prompts)
        return cls(texts, np.concatenate([sentence_vectors([text]) for text in texts]), len(topic.prompts))

    def logits_by_prompt(self, sentences: list[str]) -> NDArray[np.float64]:
        """(prompts, sentences): the log odds that each of a video's sentences is about each prompt."""
        vectors, terms = _read(tuple(sentences))
        values = (self.vectors @ vectors.T).clip(min=0) + np.array([_wording(text, terms) for text in self.texts])
        wanted, unwanted = np.split(values, [self.wanted])
        margins = wanted - EVEN_ODDS
        if len(unwanted):
            leads = wanted - unwanted.max(axis=0)
            margins = np.where(leads < 0, np.minimum(margins, leads), margins)
        return margins / SPREAD


@lru_cache(1)  # Each topic asks about the same video in turn.
def _read(sentences: tuple[str, ...]) -> tuple[Floats, list[list[int]]]:
    return sentence_vectors(sentences), list(map(terms_of, sentences))


def _wording(prompt: str, sentences: list[list[int]]) -> list[float]:
    """What each sentence gains by the prompt's words. It is ruled out unless it has what the prompt has in quotes."""
    phrase, telling, quoted = terms_of(prompt), telling_terms(prompt), quoted_phrases(prompt)
    return [
        WORDS_WORTH * len(telling.intersection(said)) / max(len(telling), 1) + PHRASE_WORTH * _says(said, phrase)
        if all(_says(said, each) for each in quoted)
        else -10.0
        for said in sentences
    ]


def _says(said: list[int], phrase: list[int]) -> bool:
    return any(said[first : first + len(phrase)] == phrase for first, term in enumerate(said) if [term] == phrase[:1])
