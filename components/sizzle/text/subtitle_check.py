"""Checking subtitles against the sound, before any word is taken from them.

Those that are right are known by a few excerpts. Only for the others is the whole sound searched for a voice, and are
excerpts transcribed.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from sizzle.media.windows import Span, Window
from sizzle.text.cues import Cue
from sizzle.text.subtitle_timing import Shift, VoiceMatch, estimated_words, shift_by_words, spelling
from sizzle.text.subtitle_words import in_english, share_in_place, starting_in
from sizzle.text.word import Word
from sizzle.text.words import WordFinder, join_windows
from sizzle.timeline import SPEECH_RATE_HZ

if TYPE_CHECKING:
    from sizzle.text.voice import Stretch

EXCERPTS = 3  # Early, in the middle and late, so that a drift shows.
LEAST_WORDS = 12  # That are heard, to say that subtitles are of other speech.
SHARED_VOCABULARY = 0.6  # With this share of the words heard somewhere in the subtitles, they are in one language.


class SubtitleCheck:
    """`windows` gives the video's sound, in windows of `window_s`."""

    def __init__(
        self, cues: Sequence[Cue], windows: Callable[[Span], Iterator[Window]], window_s: float, finder: WordFinder
    ) -> None:
        self._cues, self._windows, self._window_s, self._finder = cues, windows, window_s, finder
        self._excerpt, self._transcript = cache(self._read_excerpt), cache(self._transcribe)
        self._is_english = in_english(cues, range(len(cues) // 2, len(cues) // 2 + 1), finder.aligner)

    def shift(self, duration_s: float) -> Shift | None:
        """What puts the cues on the speech. None if they are of other speech. Where nobody is heard, they stay."""
        inside = [(cue.start_s, cue.end_s) for cue in self._cues if cue.start_s < duration_s]
        if self._are_in_place(self._fullest_windows(inside)):
            return Shift()
        voiced: list[Stretch] = []
        for window in self._windows(Span()):
            voiced += _voiced(window)
            duration_s = window.end_s
        if not voiced:
            return Shift()
        transcripts = [self._transcript(index) for index in self._fullest_windows(voiced)]
        written, excerpts = estimated_words(self._cues), [words for words, _ in transcripts]
        if shift := shift_by_words(written, excerpts):
            return shift
        heard, vocabulary = list(chain(*excerpts)), set(map(spelling, written))
        if len(heard) >= LEAST_WORDS:
            english = sum(count for _, count in transcripts) / len(heard)
            known = np.mean([spelling(word) in vocabulary for word in heard])
            if english > 0.9 if self._is_english else known >= SHARED_VOCABULARY:
                return None
        return VoiceMatch(self._cues, voiced, [(0.0, duration_s)]).shift()

    def _are_in_place(self, indices: Sequence[int]) -> bool:
        if not (windows := list(filter(None, map(self._excerpt, indices)))):
            return False
        if self._is_english and all(self._share_in_place(window) > 0.6 for window in windows):
            return True
        voiced = [stretch for window in windows for stretch in _voiced(window)]
        if not VoiceMatch(self._cues, voiced, [(window.start_s, window.end_s) for window in windows]).is_in_place():
            return False
        # English cues that cannot be aligned are either a translation, or not what is said.
        return not self._is_english or not self._transcript(windows[len(windows) // 2].index)[1]

    def _share_in_place(self, window: Window) -> float:
        assert window.sound
        own = starting_in(self._cues, window.start_s, window.end_s)
        return share_in_place(self._cues, own, window.sound.resampled(SPEECH_RATE_HZ), self._finder.aligner)

    def _fullest_windows(self, stretches: Sequence["Stretch"]) -> list[int]:
        """In each part of the video, the window that they fill most. Short ones count for more than their length."""
        if not stretches:
            return []
        starts_s, ends_s = np.transpose(stretches)
        filled = np.bincount((starts_s // self._window_s).astype(int), np.sqrt(ends_s - starts_s + 1e-3))
        parts = np.array_split(np.flatnonzero(filled), EXCERPTS)
        return [int(part[filled[part].argmax()]) for part in parts if len(part)]

    def _read_excerpt(self, index: int) -> Window | None:
        return next(iter(list(self._windows(Span(index, index + 1)))), None)

    def _transcribe(self, index: int) -> tuple[list[Word], int]:
        """The words of a window, and how many of them are English. There are none where transcription is off."""
        if not (window := self._excerpt(index)):
            return [], 0
        found = self._finder.find(window.sound, window.start_s, window.end_s, None)
        rows = join_windows([found], window.end_s + self._window_s).to_pylist()
        words = [Word(row["written"], row["start_s"], row["end_s"]) for row in rows]
        return words, sum(row["pos_weight"] is not None for row in rows)


def _voiced(window: Window) -> list["Stretch"]:
    from sizzle.text.voice import voiced_stretches

    assert window.sound
    if not window.sound.samples.any():
        return []
    return voiced_stretches(window.sound.resampled(SPEECH_RATE_HZ), window.start_s, window.end_s)
