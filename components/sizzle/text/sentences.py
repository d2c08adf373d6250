"""Sentences: the runs of words that are kept whole. One that is too long is split into phrases."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.stretches import Stretches, numbers

LONGEST_SENTENCE_S = 30.0
LONG_PAUSE_S = 5.0  # It ends a sentence whatever the punctuation says. Speakers do stop for a few seconds in one.
PAUSE_S = 1.0  # It ends one in text that has no punctuation, such as automatic captions.
UNPUNCTUATED_WORDS = 80

# Within a sentence, the strength of a break between two words is the pause in seconds, plus these.
_CLAUSE, _BALANCE, _GRAMMAR = 0.4, 0.4, 0.2
_SENTENCE_END = re.compile(r"[.!?…。！？؟।]\W*$")
_TRAILS_OFF = re.compile(r"(\.\.|…)\W*$")
_CLAUSE_END = re.compile(r"[,;:–—，、；：،]\W*$")
_ABBREVIATION = re.compile(r"\W*(Mrs?|Ms|Dr|Prof|St|vs|[A-HJ-Z]|(\w\.)+\w)\.\s*")


@dataclass(frozen=True)
class Sentences(Stretches):
    firsts: NDArray[np.intp]  # Each one's first row of the words,
    stops: NDArray[np.intp]  # and the row after its last.
    written: list[str]  # Of every word.

    @property
    def texts(self) -> list[str]:
        return ["".join(self.written[first:stop]).strip() for first, stop in zip(self.firsts, self.stops, strict=True)]

    def between(self, start_s: float, end_s: float) -> range:
        """Those of which some is said between two times."""
        return range(np.searchsorted(self.ends_s, start_s, "right"), np.searchsorted(self.starts_s, end_s))

    def said(self, start_s: float, end_s: float) -> str:
        held = self.between(start_s, end_s)
        return "".join(self.written[self.firsts[held[0]] : self.stops[held[-1]]]).strip() if held else ""


def ends_sentence(written: str) -> bool:
    """Whether a word's punctuation ends its sentence."""
    return bool(_SENTENCE_END.search(written)) and not _ABBREVIATION.fullmatch(written)


def find_sentences(words: pa.Table, longest_s: float = LONGEST_SENTENCE_S) -> Sentences:
    """Punctuation or a long pause ends a sentence. One longer than `longest_s` is split at its clearest breaks."""
    spoken, written = Stretches.of_words(words), words["written"].to_pylist()
    if not spoken:
        return Sentences(spoken.starts_s, spoken.ends_s, np.empty(0, np.intp), np.empty(0, np.intp), written)
    pauses_s = np.maximum(spoken.starts_s[1:] - spoken.ends_s[:-1], 0)
    lasts = _last_words(written, pauses_s)
    pending = list(zip(np.append(0, lasts[:-1] + 1), lasts, strict=True))
    breaks = pauses_s + [_CLAUSE * bool(_CLAUSE_END.search(word)) for word in written[:-1]]
    # A function word after a content word tends to open a phrase.
    breaks -= _GRAMMAR * np.nan_to_num(np.diff(numbers(words, "pos_weight")))
    found = []
    while pending:
        first, last = pending.pop()
        length_s = spoken.ends_s[last] - spoken.starts_s[first]
        if first == last or length_s <= longest_s:
            found.append((first, last))
            continue
        share = (spoken.ends_s[first:last] - spoken.starts_s[first]) / length_s
        split = first + np.argmax(breaks[first:last] + _BALANCE * 4 * share * (1 - share))
        pending += [(first, split), (split + 1, last)]
    firsts, lasts = np.array(sorted(found)).T
    return Sentences(spoken.starts_s[firsts], spoken.ends_s[lasts], firsts, lasts + 1, written)


def _last_words(written: list[str], pauses_s: NDArray[np.float64]) -> NDArray[np.intp]:
    marked = np.array([ends_sentence(word) for word in written])
    for index in np.flatnonzero(marked[:-1]):
        marked[index] = not (_TRAILS_OFF.search(written[index]) and written[index + 1].lstrip(".…")[:1].islower())
    run = np.cumsum(marked) - marked  # Words between the same two marks share a number.
    is_unpunctuated = (np.bincount(run)[run] > UNPUNCTUATED_WORDS) | ~marked.any()
    return np.flatnonzero(marked | (np.append(pauses_s, np.inf) >= np.where(is_unpunctuated, PAUSE_S, LONG_PAUSE_S)))
