"""Whisper, in CTranslate2, on the stretches of one window that hold speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from sizzle.media.sound import Sound
from sizzle.text.faster_whisper_internals import Whisper
from sizzle.text.word import Word, bare, split_words, spread

UNHEARD_S = 1.6  # Speech without a word for this long gets another pass.
MAX_PASSES = 2

Stretches = Sequence[tuple[float, float]]


class Transcriber:
    def __init__(self, folder: Path, language: str | None, threads: int) -> None:
        self._whisper = Whisper(folder, threads)
        self._language = language

    def transcribe(self, sound: Sound, stretches: Stretches) -> tuple[list[Word], str]:
        """The words in those stretches of 16 kHz sound, and their language."""
        words: list[Word] = []
        language = self._language
        for _ in range(MAX_PASSES):  # Whisper sometimes skips a sentence, or stops before the speech does.
            pieces, language = self._whisper.hear(
                np.concatenate([sound.between(*span) for span in stretches]), language
            )
            heard = _words(pieces)
            words = sorted(words + _in_video_time(heard, stretches), key=lambda word: word.start_s)
            if not heard or not (stretches := _unheard(stretches, words)):
                break
        assert language
        return words, language


def _words(pieces: Sequence[Word]) -> list[Word]:
    """Whisper's timed pieces, cut into words by the same rule as subtitles."""
    text = "".join(piece.written for piece in pieces)
    piece_at = [piece for piece in pieces for _ in piece.written]
    spans, position = [], len(text) - len(text.lstrip())
    for written in split_words(text.strip() + " "):
        first = position + written.index(bare(written))
        spans.append(Word(written, piece_at[first].start_s, piece_at[first + len(bare(written)) - 1].end_s))
        position += len(written)
    words = []
    for (start_s, end_s), group in groupby(spans, key=lambda word: (word.start_s, word.end_s)):
        sharing = [word.written for word in group]
        # Whisper counts a pause or a skipped sentence as part of the next word, so a word's length is capped.
        longest_s = sum(0.4 + (0.3 if word[0].isdigit() else 0.08) * len(bare(word)) for word in sharing)
        words += spread(sharing, max(start_s, end_s - longest_s), end_s)
    return words


def _unheard(stretches: Stretches, words: Sequence[Word]) -> Stretches:
    gaps = zip([0.0, *(word.end_s for word in words)], [*(word.start_s for word in words), np.inf], strict=True)
    parts = [(max(first, start), min(last, end)) for start, end in gaps for first, last in stretches]
    return [(first, last) for first, last in parts if last - first >= UNHEARD_S]


def _in_video_time(words: Sequence[Word], stretches: Stretches) -> list[Word]:
    """From times in the joined stretches to the video's. A word stays within the stretch in which it ends."""
    ends_s = np.cumsum([last - first for first, last in stretches])
    placed = []
    for word in words:
        index = min(int(np.searchsorted(ends_s, max(word.middle_s, word.end_s - 0.2))), len(stretches) - 1)
        first_s, last_s = stretches[index]
        start_s, end_s = np.clip(np.array([word.start_s, word.end_s]) + last_s - ends_s[index], first_s, last_s)
        placed.append(replace(word, start_s=float(start_s), end_s=float(end_s)))
    return placed
