"""From clip scores to highlights: runs of good clips that do not overlap and cut no word."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.highlights.settings import HighlightSettings
from sizzle.summary.phrases import LONGEST_S, find_phrases
from sizzle.summary.stretches import Stretches

JOINS_AT = 0.7  # A clip extends a highlight if it has this share of the highlight's best score.
PHRASE_REACH_S = 1.5
_EPSILON_S = 1e-6


@dataclass(frozen=True)
class Highlight:
    rank: int
    start_s: float
    end_s: float
    score: float  # That of its best clip.
    reasons: tuple[str, ...]
    text: str


def select_runs(scores: NDArray[np.float64], edges_s: NDArray[np.float64], settings: HighlightSettings) -> list[slice]:
    """Runs of clips, in order of time. Clips are taken best first, and the first run may exceed the share."""
    runs: list[slice] = []
    taken = np.zeros(len(scores), bool)

    def length_s(run: slice) -> float:
        return float(edges_s[run.stop] - edges_s[run.start])

    def widened(run: slice) -> slice | None:
        while length_s(run) < min(settings.min_highlight_s, edges_s[-1]) - _EPSILON_S:
            free = [clip for clip in (run.stop, run.start - 1) if 0 <= clip < len(scores) and not taken[clip]]
            if not free:
                return None
            clip = max(free, key=scores.__getitem__)
            run = slice(min(run.start, clip), max(run.stop, clip + 1))
        return run

    left_s = settings.highlight_share * float(edges_s[-1])
    for clip in np.argsort(-scores, kind="stable").tolist():
        if scores[clip] < settings.min_highlight_score or scores[clip] <= 0 or (runs and left_s <= 0):
            break
        if taken[clip]:
            continue
        beside = [run for run in runs if clip in (run.start - 1, run.stop)]
        alike = [run for run in beside if scores[clip] >= JOINS_AT * scores[run].max()]
        if beside and not alike:
            continue
        for joined in (alike, alike[:1], alike[1:], []):
            bounds = [clip, clip + 1, *(bound for run in joined for bound in (run.start, run.stop))]
            if not joined or length_s(slice(min(bounds), max(bounds))) <= settings.max_highlight_s + _EPSILON_S:
                break
        if not (grown := widened(slice(min(bounds), max(bounds)))):
            continue
        added_s = length_s(grown) - sum(map(length_s, joined))
        if not runs or (added_s <= left_s + _EPSILON_S and len(runs) - len(joined) < settings.max_highlights):
            runs = [*(run for run in runs if run not in joined), grown]
            taken[grown] = True
            left_s -= added_s
    return sorted(runs, key=lambda run: run.start)


def find_highlights(
    scores: NDArray[np.float64],
    edges_s: NDArray[np.float64],
    words: pa.Table,
    reasons: Callable[[slice], list[str]],
    settings: HighlightSettings,
) -> list[Highlight]:
    """Best first. Ends move out to whole words, or to whole phrases where those end nearby."""
    spoken, written = Stretches.of_words(words), words["written"].to_pylist()
    phrases = find_phrases(words, LONGEST_S) if spoken else spoken
    found, previous_end_s = [], 0.0
    for run in select_runs(scores, edges_s, settings):
        start_s, end_s = max(float(edges_s[run.start]), previous_end_s), float(edges_s[run.stop])
        if start_s >= end_s:
            continue
        if (phrase := _around(phrases, start_s)) and start_s - phrase[0] <= PHRASE_REACH_S:
            start_s = max(phrase[0], previous_end_s)
        if (phrase := _around(phrases, end_s)) and phrase[1] - end_s <= PHRASE_REACH_S:
            end_s = min(phrase[1], float(edges_s[-1]))  # A phrase has a margin.
        first, stop = np.searchsorted(spoken.ends_s, start_s, "right"), np.searchsorted(spoken.starts_s, end_s)
        if first < stop:
            start_s, end_s = min(start_s, float(spoken.starts_s[first])), max(end_s, float(spoken.ends_s[stop - 1]))
        text = "".join(written[first:stop]).strip()
        found.append((start_s, end_s, float(scores[run].max()), tuple(reasons(run)), text))
        previous_end_s = end_s
    return [Highlight(rank, *each) for rank, each in enumerate(sorted(found, key=lambda each: -each[2]), 1)]


def _around(stretches: Stretches, time_s: float) -> tuple[float, float] | None:
    index = np.searchsorted(stretches.ends_s, time_s, "right")
    if index < len(stretches) and stretches.starts_s[index] < time_s:
        return float(stretches.starts_s[index]), float(stretches.ends_s[index])
    return None
