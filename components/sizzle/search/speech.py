"""Matching sentences with a query: by its meaning, by its words, and by those words in order."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sizzle.search.hits import Matches, s_curve
from sizzle.search.index import Index
from sizzle.search.terms import FILLER_TERMS, telling_terms, terms_of
from sizzle.search.vectors import Floats, unit
from sizzle.text.networks import converted_word_vectors
from sizzle.text.vectors import PretrainedVectors

NEIGHBOUR_SHARE = 0.15  # A sentence's vector takes in this much of each neighbour's, which tells what "it" is.
# A sentence's value is the cosine of its meaning, plus these for all of the query's words and for the whole phrase.
WORDS_WORTH, PHRASE_WORTH = 0.35, 0.25
LEAST_VALUE = 0.2  # Unrelated sentences have less.
EVEN_ODDS, SPREAD = 0.36, 0.06  # The value that scores 0.5, and the step from there to about 0.7.
MARGIN = 0.08
_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')


@cache
def _network() -> PretrainedVectors:
    return PretrainedVectors(converted_word_vectors(), threads=1)


def sentence_vectors(texts: Sequence[str]) -> Floats:
    """Of a video's sentences in order, each of unit length."""
    own = np.pad(_network()(texts), ((1, 1), (0, 0)))
    return unit(own[1:-1] + NEIGHBOUR_SHARE * (own[:-2] + own[2:]))


def quoted_phrases(text: str) -> list[list[int]]:
    """The terms of each part that is in double quotes."""
    return list(filter(None, map(terms_of, _QUOTED.findall(text))))


def match_speech(index: Index, text: str) -> Matches:
    """What `text` has in double quotes must be said, in that order."""
    values = index.sentences.similarities(_network()([text])[0]).clip(min=0)
    is_match = values >= LEAST_VALUE
    terms = terms_of(text)
    if telling := telling_terms(text):
        saying = [_sentences_saying(index, [term]) for term in telling]
        # Rare words count for more, as in BM25.
        rarities = np.log((len(values) + 1) / (np.array(list(map(len, saying))) + 0.5))
        for sentences, rarity in zip(saying, rarities, strict=True):
            values[sentences] += WORDS_WORTH * rarity / rarities.sum()
            is_match[sentences] = True
        if all(map(len, saying)):
            values[_sentences_saying(index, terms) if len(terms) > 1 else saying[0]] += PHRASE_WORTH
    for phrase in quoted_phrases(text):
        says_phrase = np.zeros_like(is_match)
        says_phrase[_sentences_saying(index, phrase)] = True
        is_match &= says_phrase
    values[~is_match] = -np.inf
    score = s_curve(EVEN_ODDS, SPREAD)
    return Matches(index.sentences, values, MARGIN, score, lambda entry: index.outline(entry).sentences_s)


def _sentences_saying(index: Index, phrase: list[int]) -> NDArray[np.intp]:
    """The sentences in which these terms begin to be said in order. They may run on into the video's next."""
    anchor = next((place for place, term in enumerate(phrase) if term not in FILLER_TERMS), 0)
    found, first_sentence = [np.empty(0, np.intp)], 0
    for segment in index.segments:
        videos = segment["sentence_terms"]
        terms, first_terms = videos.values.values.to_numpy(), videos.values.offsets.to_numpy()
        starts = np.flatnonzero(terms == np.uint32(phrase[anchor])) - anchor
        if len(phrase) > 1:
            video_ends = first_terms[videos.offsets.to_numpy()]
            starts = starts[starts >= 0]
            starts = starts[starts + len(phrase) <= video_ends[np.searchsorted(video_ends, starts, "right")]]
            for place, term in enumerate(phrase):
                starts = starts[terms[starts + place] == term]
        found.append(first_sentence + np.unique(np.searchsorted(first_terms, starts.astype(np.int32), "right") - 1))
        first_sentence += len(videos.values)
    return np.concatenate(found)
