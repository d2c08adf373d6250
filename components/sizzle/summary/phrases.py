"""Phrases: runs of words that make sense when heard alone."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.summary.stretches import Stretches, numbers

LONGEST_S = 8.0
MARGIN_S = 0.15  # Of the pause on each side: room to breathe, and for a word that was timed a little short.

# The strength of a break between two words is the pause in seconds, plus these.
_SENTENCE, _CLAUSE, _BALANCE, _GRAMMAR = 1.0, 0.4, 0.4, 0.2
_SENTENCE_END = re.compile(r"[.!?…。！？؟।]\W*$")
_CLAUSE_END = re.compile(r"[,;:–—，、；：،]\W*$")
_ABBREVIATION = re.compile(r"\W*(Mrs?|Ms|Dr|Prof|St|vs|[A-HJ-Z]|(\w\.)+\w)\.\s*")


def find_phrases(words: pa.Table, longest_s: float) -> Stretches:
    """Sentences, ended by punctuation or a long pause. One longer than `longest_s` is split at its clearest breaks."""
    spoken = Stretches.of_words(words)
    if not spoken:
        return spoken
    breaks = _break_strengths(words, spoken)
    ends = np.append(np.flatnonzero(breaks >= _SENTENCE), len(spoken) - 1)
    pending = list(zip(np.append(0, ends[:-1] + 1), ends, strict=True))
    # A function word after a content word tends to open a phrase.
    breaks -= _GRAMMAR * np.nan_to_num(np.diff(numbers(words, "pos_weight")))
    phrases = []
    while pending:
        first, last = pending.pop()
        length_s = spoken.ends_s[last] - spoken.starts_s[first]
        if first == last or length_s <= longest_s:
            phrases.append((first, last))
            continue
        share = (spoken.ends_s[first:last] - spoken.starts_s[first]) / length_s
        split = first + np.argmax(breaks[first:last] + _BALANCE * 4 * share * (1 - share))
        pending += [(first, split), (split + 1, last)]
    firsts, lasts = np.array(sorted(phrases)).T
    return Stretches(spoken.starts_s[firsts], spoken.ends_s[lasts]).widened(MARGIN_S)


def _break_strengths(words: pa.Table, spoken: Stretches) -> NDArray[np.float64]:
    """(words - 1,): how clearly speech breaks after each word."""
    marks = [_punctuation_strength(written) for written in words["written"].to_pylist()[:-1]]
    return np.maximum(spoken.starts_s[1:] - spoken.ends_s[:-1], 0) + marks


def _punctuation_strength(written: str) -> float:
    if _SENTENCE_END.search(written) and not _ABBREVIATION.fullmatch(written):
        return _SENTENCE
    return _CLAUSE if _CLAUSE_END.search(written) else 0.0
