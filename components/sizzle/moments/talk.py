"""Passages of talk: runs of whole sentences, scored by what is said, how it is said, and whether they stand alone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.moments.centrality import centralities
from sizzle.moments.openings import as_closing, as_opening, dangles, is_housekeeping
from sizzle.moments.outline import Outline
from sizzle.stretches import Stretches
from sizzle.summary.saliency import word_feeling, word_saliency
from sizzle.text.sentences import Sentences, ends_sentence

Values = NDArray[np.float64]
LONGEST_PAUSE_S = 4.0
LEAST_SPOKEN = 0.5  # The share of a passage that its words fill. Under it, they are remarks on something else.
WEIGHTS = {"central": 0.35, "wording": 0.15, "feeling": 0.25, "delivery": 0.25}
BEST_SENTENCE_WEIGHT = 0.4  # Beside the mean of all, so that a good line keeps the lesser ones that lead up to it.
HOUSEKEEPING_KEEPS = 0.3
BEST_SCORE = 0.95  # Of a passage with no fault, on the scale of the label-free scores.


@dataclass(frozen=True)
class Passages:
    """Every run of sentences that could be a highlight. They overlap, and are in order of their starts."""

    starts_s: Values
    ends_s: Values
    merits: Values  # From 0 to 1: what is said, and how.
    wholeness: Values  # From 0 to 1: how well it stands alone.
    dangling: NDArray[np.bool_]

    @property
    def scores(self) -> Values:
        return BEST_SCORE * self.merits * self.wholeness

    def holding(self, time_s: float) -> NDArray[np.intp]:
        started = np.searchsorted(self.starts_s, time_s, "right")
        return np.flatnonzero(self.ends_s[:started] >= time_s)

    def clip_scores(self, middles_s: Values) -> Values:
        """(clips,): the best passage gives its score to its clips, then the best that overlaps no better one."""
        clips, scores = np.zeros(len(middles_s)), self.scores
        firsts, stops = np.searchsorted(middles_s, self.starts_s), np.searchsorted(middles_s, self.ends_s, "right")
        for index in np.argsort(-scores, kind="stable").tolist():
            if not self.dangling[index] and not (held := clips[firsts[index] : stops[index]]).any():
                held[:] = scores[index]
        return clips


def find_passages(
    words: pa.Table, sentences: Sentences, outline: Outline, shortest_s: float, longest_s: float
) -> Passages:
    starts_s, ends_s, spoken = sentences.starts_s, sentences.ends_s, Stretches.of_words(words)
    if not sentences:
        return Passages(starts_s, ends_s, np.empty(0), np.empty(0), np.empty(0, bool))
    pauses_s = np.concatenate([[np.inf], starts_s[1:] - ends_s[:-1], [np.inf]])
    spoken_s = np.add.reduceat(spoken.ends_s - spoken.starts_s, sentences.firsts)
    least, stops = (
        np.searchsorted(ends_s, starts_s + shortest_s),
        np.searchsorted(ends_s, starts_s + longest_s, "right"),
    )
    pairs = [(first, last) for first in range(len(sentences)) for last in range(least[first], stops[first])]
    firsts, lasts = np.array(pairs, np.intp).reshape(-1, 2).T

    def totals(values: NDArray) -> Values:
        sums = np.append(0, np.cumsum(values))
        return sums[lasts + 1] - sums[firsts]

    is_broken = pauses_s[:-1] > LONGEST_PAUSE_S
    is_talk = totals(is_broken) == is_broken[firsts]
    is_talk &= totals(spoken_s) >= LEAST_SPOKEN * (ends_s[lasts] - starts_s[firsts])
    firsts, lasts = firsts[is_talk], lasts[is_talk]

    texts = sentences.texts
    of_sentences = _merits(words, sentences, texts, outline)
    merits = totals(spoken_s * of_sentences) / np.maximum(totals(spoken_s), 1e-9)
    best = np.array([of_sentences[first : last + 1].max() for first, last in zip(firsts, lasts, strict=True)])
    merits += BEST_SENTENCE_WEIGHT * (best - merits)
    # A sentence that was split for its length has no mark, and a speaker pauses longer between thoughts.
    is_marked = np.array([True, *(ends_sentence(sentences.written[stop - 1]) for stop in sentences.stops)])
    breaks = np.where(is_marked | ~is_marked[1:].any(), 1, 0.6) * np.interp(pauses_s, [0.1, 1.0], [0.92, 1])
    openings = breaks[:-1] * [as_opening(text) for text in texts]
    closings = breaks[1:] * [as_closing(*pair) for pair in zip(texts, [*texts[1:], ""], strict=True)]
    lengths = np.interp(ends_s[lasts] - starts_s[firsts], [shortest_s, 1.4 * shortest_s, longest_s], [0.94, 1, 0.94])
    dangling = np.array([dangles(text) for text in texts])[firsts]
    return Passages(starts_s[firsts], ends_s[lasts], merits, openings[firsts] * closings[lasts] * lengths, dangling)


def _merits(words: pa.Table, sentences: Sentences, texts: list[str], outline: Outline) -> Values:
    """(sentences,) from 0 to 1."""
    central = centralities(words, sentences)
    wording = np.add.reduceat(word_saliency(words), sentences.firsts) / (sentences.stops - sentences.firsts)
    spans = zip(outline.steps(sentences.starts_s), outline.steps(sentences.ends_s), strict=True)
    loudness = np.array([np.sort(outline.activity[a : b + 1, 1])[(b - a) // 2 :].mean() for a, b in spans])
    parts = {
        # Against the talk's own most central sentences, unless it has no theme at all.
        "central": (central / max(np.quantile(central, 0.9), 0.2)).clip(0, 1),
        "wording": np.interp(wording, [0.25, 0.45], [0, 1]),
        "feeling": np.interp(np.maximum.reduceat(word_feeling(words), sentences.firsts), [0.35, 0.65], [0, 1]),
        "delivery": np.interp(loudness - np.median(loudness), [-25, 25], [0, 1]),
    }
    kept = np.where([is_housekeeping(text) for text in texts], HOUSEKEEPING_KEEPS, 1)
    return kept * sum(WEIGHTS[name] * values for name, values in parts.items())
