"""A video's words as the lines of its transcript."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sizzle.lake.schemas import Row
from sizzle.text.sentences import find_sentences

LONGEST_PHRASE_S = 12.0
OVERHANG_S = 0.1  # A word's times are no more exact than this.


@dataclass(frozen=True)
class Phrase:
    start_s: float
    end_s: float
    parts: list[tuple[str, bool]]  # Text, and whether it is said in a highlight.

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.parts).strip()

    def is_cut_by(self, highlights: Sequence[Row]) -> bool:
        """Whether some of it is said in a highlight, and none holds it whole."""
        start_s, end_s = self.start_s + OVERHANG_S, self.end_s - OVERHANG_S
        touched = [each for each in highlights if each["start_s"] < end_s and start_s < each["end_s"]]
        return bool(touched) and not any(each["start_s"] <= start_s and end_s <= each["end_s"] for each in touched)


def phrases_of(words: pa.Table, highlights: Sequence[Row] = ()) -> list[Phrase]:
    """`highlights` are in order of time."""
    sentences = find_sentences(words, LONGEST_PHRASE_S)
    edges_s = [each[edge] for each in highlights for edge in ("start_s", "end_s")]
    is_highlight = (np.searchsorted(edges_s, words["start_s"].to_numpy() + 1e-6) % 2 == 1).tolist()
    phrases = []
    for index, (first, stop) in enumerate(zip(sentences.firsts, sentences.stops, strict=True)):
        runs = itertools.groupby(range(first, stop), is_highlight.__getitem__)
        parts = [("".join(sentences.written[word] for word in run), is_marked) for is_marked, run in runs]
        phrases.append(Phrase(float(sentences.starts_s[index]), float(sentences.ends_s[index]), parts))
    return phrases
