"""From clip scores to highlights: the best moments of a video, with clean edges, no overlap and no repeats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures
from sizzle.moments.edges import EPSILON_S, cut_moment, holds_a_scrap
from sizzle.moments.outlining import outline_of
from sizzle.moments.repeats import looks_the_same, says_the_same
from sizzle.moments.talk import find_passages
from sizzle.text.sentences import find_sentences
from sizzle.timeline import Grid

Scores = NDArray[np.float64]
Reasons = Callable[[slice], list[str]]
JOINS_AT = 0.7  # A clip extends a highlight if it has this share of the highlight's best score.
STANDS_OUT = 1.5  # Times the video's median score. Such a clip is worth having even if the talk over it dangles.
STILL_MOTION = 16  # Of 255. Under this at most times, the picture is a slide or a speaker, and the talk is the point.
UNDER_TALK_KEEPS = 0.5
TRIES_PER_HIGHLIGHT = 40  # Or a video that loops for hours would have every one of its clips tried.
NEARLY_AS_GOOD = 0.95  # A passage is not cut down to what is left of the share if that spoils it.


@dataclass(frozen=True)
class Highlight:
    rank: int
    start_s: float
    end_s: float
    score: float  # That of its best clip.
    reasons: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class _Pick:
    start_s: float
    end_s: float
    clips: slice  # Those whose middles it holds.
    text: str
    is_passage: bool


def find_highlights(
    scores: Scores, features: VideoFeatures, reasons: Reasons, settings: HighlightSettings
) -> list[Highlight]:
    """Best first. To pick by several curves of scores, keep one `Editor`."""
    return Editor(features, settings).highlights(scores, reasons)


class Editor:
    """Cuts the highlights of one video."""

    def __init__(self, features: VideoFeatures, settings: HighlightSettings) -> None:
        self._features, self._settings = features, settings
        self._edges_s = Grid(features.clip_s).clip_edges_s(features.duration_s)
        self._middles_s = (self._edges_s[:-1] + self._edges_s[1:]) / 2
        self._shortest_s = min(settings.min_highlight_s, features.duration_s)
        self._sentences = find_sentences(features.words)
        self._outline = outline_of(features, self._sentences)
        self._passages = find_passages(features.words, self._sentences, self._outline, *settings.passage_lengths_s)
        self._is_still = np.quantile(self._outline.activity[:, 0], 0.75) < STILL_MOTION

    def with_talk(self, scores: Scores, reasons: Reasons) -> tuple[Scores, Reasons]:
        """Label-free scores and reasons in which the clips of a good passage have that passage's score."""
        talk = self._passages.clip_scores(self._middles_s)
        if self._is_still:  # Its sound would otherwise rank the loudest sentence above the best.
            scores = np.where(talk > 0, UNDER_TALK_KEEPS * scores, scores)

        def with_talk_first(clips: slice) -> list[str]:
            return ["talk"] * bool(talk[clips].max() > scores[clips].max()) + reasons(clips)

        return np.maximum(scores, talk), with_talk_first

    def highlights(self, scores: Scores, reasons: Reasons) -> list[Highlight]:
        """Best first. Clips are taken best first, and the first highlight may exceed the share."""
        settings, picks = self._settings, list[_Pick]()
        left_s = settings.highlight_share * self._features.duration_s
        joining, usual = np.quantile(scores, [1 - settings.highlight_share, 0.5], method="lower")
        spent, tries = np.zeros(len(scores), bool), 0
        for clip in np.argsort(-scores, kind="stable").tolist():
            if scores[clip] < settings.min_highlight_score or scores[clip] <= 0:
                break
            if len(picks) == settings.max_highlights or (picks and left_s < self._shortest_s):
                break
            if spent[clip]:
                continue
            if (tries := tries + 1) > TRIES_PER_HIGHLIGHT * settings.max_highlights:
                break
            peak_s = float(self._middles_s[clip])
            free_s = (
                max((pick.end_s for pick in picks if pick.end_s <= peak_s), default=0.0),
                min((pick.start_s for pick in picks if pick.start_s >= peak_s), default=self._features.duration_s),
            )
            most_s = left_s if picks else np.inf
            if len(self._passages.holding(peak_s)):
                may_dangle = not self._is_still and scores[clip] >= STANDS_OUT * usual
                pick = self._passage(scores, peak_s, free_s, most_s, may_dangle=may_dangle or not picks)
            else:
                pick = self._action(scores, clip, max(joining, JOINS_AT * scores[clip]), free_s, left_s, most_s)
            if not pick or (picks and not self._fits(pick, left_s)):
                continue
            spent[pick.clips] = True
            for beside in (pick.clips.start - 1, pick.clips.stop):  # The slopes of a peak are no moments of their own.
                if 0 <= beside < len(scores) and not pick.is_passage:
                    spent[beside] |= scores[beside] < JOINS_AT * scores[clip]
            if not self._is_repeat(pick, picks):
                left_s -= pick.end_s - pick.start_s
                picks = self._with(picks, pick)
        ranked = sorted(picks, key=lambda pick: -scores[pick.clips].max())
        return [
            Highlight(
                rank, each.start_s, each.end_s, float(scores[each.clips].max()), tuple(reasons(each.clips)), each.text
            )
            for rank, each in enumerate(ranked, 1)
        ]

    def _action(
        self, scores: Scores, clip: int, joining: float, free_s: tuple[float, float], left_s: float, most_s: float
    ) -> _Pick:
        """The moment around a clip and its neighbours that score at least `joining`."""
        first, stop, edges_s = clip, clip + 1, self._edges_s
        longest_s = min(self._settings.max_highlight_s, most_s)
        while beside := [
            each
            for each in (stop, first - 1)
            if 0 <= each < len(scores)
            and scores[each] >= joining
            and free_s[0] < self._middles_s[each] < free_s[1]
            and edges_s[max(stop, each + 1)] - edges_s[min(first, each)] <= min(longest_s, left_s) + EPSILON_S
        ]:
            best = max(beside, key=scores.__getitem__)
            first, stop = min(first, best), max(stop, best + 1)
        return self._cut(edges_s[first], edges_s[stop], self._middles_s[clip], free_s, longest_s, is_passage=False)

    def _passage(
        self, scores: Scores, peak_s: float, free_s: tuple[float, float], most_s: float, *, may_dangle: bool
    ) -> _Pick | None:
        """Of the passages that hold a time, the one that best stands alone and whose clips score most."""
        passages, sentences = self._passages, self._sentences
        held = passages.holding(peak_s)
        starts_s, ends_s = passages.starts_s[held], passages.ends_s[held]
        means = np.array([scores[self._clips(*edges_s)].mean() for edges_s in zip(starts_s, ends_s, strict=True)])
        worth = means * passages.wholeness[held] * (1 + passages.merits[held])
        worth *= (starts_s >= free_s[0]) & (ends_s <= free_s[1]) & (may_dangle | ~passages.dangling[held])
        affordable = worth * (ends_s - starts_s <= most_s)
        if affordable.max() <= NEARLY_AS_GOOD * worth.max():
            return None
        best = held[affordable.argmax()]
        start_s, end_s = passages.starts_s[best], passages.ends_s[best]
        own = sentences.between(start_s, end_s)
        within = (
            max([free_s[0], *sentences.ends_s[: own.start][-1:]]),
            min([free_s[1], *sentences.starts_s[own.stop :][:1]]),
        )
        longest_s = min(self._settings.passage_lengths_s[1], most_s)
        return self._cut(start_s, end_s, (start_s + end_s) / 2, within, longest_s, is_passage=True)

    def _cut(
        self,
        start_s: float,
        end_s: float,
        peak_s: float,
        within: tuple[float, float],
        longest_s: float,
        *,
        is_passage: bool,
    ) -> _Pick:
        start_s, end_s = cut_moment(
            self._outline,
            start_s,
            end_s,
            shortest_s=self._shortest_s,
            longest_s=longest_s,
            within=within,
            peak_s=peak_s,
        )
        return _Pick(start_s, end_s, self._clips(start_s, end_s), self._sentences.said(start_s, end_s), is_passage)

    def _clips(self, start_s: float, end_s: float) -> slice:
        return slice(np.searchsorted(self._middles_s, start_s), np.searchsorted(self._middles_s, end_s, "right"))

    def _with(self, picks: list[_Pick], new: _Pick) -> list[_Pick]:
        """A moment that goes on where another ends is part of it, if the two are not too long for one."""
        others = []
        for each in picks:
            start_s, end_s = min(each.start_s, new.start_s), max(each.end_s, new.end_s)
            may_join = end_s - start_s <= self._settings.max_highlight_s and not (each.is_passage or new.is_passage)
            if may_join and (each.end_s == new.start_s or new.end_s == each.start_s):
                new = _Pick(start_s, end_s, self._clips(start_s, end_s), self._sentences.said(start_s, end_s), False)
            else:
                others.append(each)
        return [*others, new]

    def _fits(self, pick: _Pick, left_s: float) -> bool:
        """What is left between other highlights, or of the share, may allow no clean moment."""
        is_clean = bool(pick.text) or not holds_a_scrap(self._outline, pick.start_s, pick.end_s)
        return is_clean and self._shortest_s - EPSILON_S <= pick.end_s - pick.start_s <= left_s + EPSILON_S

    def _is_repeat(self, pick: _Pick, earlier: list[_Pick]) -> bool:
        if says_the_same(pick.text, [each.text for each in earlier]):
            return True
        if not earlier or self._embeddings is None or (pick.is_passage and self._is_talk_the_point(pick)):
            return False
        return looks_the_same(self._embeddings, pick.clips, [each.clips for each in earlier])

    def _is_talk_the_point(self, pick: _Pick) -> bool:
        """A speaker or a slide may well be seen twice."""
        first, last = self._outline.steps(np.array([pick.start_s, pick.end_s]))
        return bool(np.median(self._outline.activity[first : last + 1, 0]) < 3 * STILL_MOTION)

    @cached_property
    def _embeddings(self) -> NDArray[np.float32] | None:
        if (embeddings := self._features.visual_embeddings) is None:
            return None
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(min=1e-9)
