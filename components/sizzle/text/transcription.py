"""Whisper on stretches of sound that hold speech, with its words placed in the video's time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from sizzle.media.sound import Sound
from sizzle.text.faster_whisper_internals import Encoded, Whisper
from sizzle.text.voice import Stretch, between, joined, length_s
from sizzle.text.word import Word, bare, split_words, spread
from sizzle.timeline import MAX_WINDOW_S

LONGEST_HEARING_S = MAX_WINDOW_S - 0.7
UNHEARD_S = 1.6  # Speech without a word for this long gets another pass.
FURTHER_PASSES = 2
GAVE_UP = -1.5  # Under this mean log probability, Whisper has stopped after a word or two.
_RUN_UP = (-1.5, -1.0)  # Silence, since it lies before the video.
LEAST_PROBABILITY = 0.005  # Of a language, so that one sure piece cannot outweigh many.

Stretches = Sequence[Stretch]


@dataclass(frozen=True)
class Hearing:
    """Stretches of sound, joined and put through Whisper's encoder. Any language can be decoded from it."""

    stretches: Stretches
    encoded: Encoded


class Transcriber:
    def __init__(self, folder: Path, threads: int, device: str = "cpu") -> None:
        self._whisper = Whisper(folder, threads, device)
        self.only_language = None if self._whisper.is_multilingual else "en"

    def hear(self, sound: Sound, stretches: Stretches) -> Hearing:
        """`sound` is at 16 kHz, and the stretches last at most `LONGEST_HEARING_S` in all."""
        whole = joined(stretches)
        return Hearing(whole, self._whisper.encode(np.concatenate([sound.between(*each) for each in whole])))

    def language_odds(self, sound: Sound, piece: Stretch) -> dict[str, float]:
        """The log probability of each language."""
        found = self._whisper.language_probabilities(sound.between(*piece))
        return {language: math.log(probability + LEAST_PROBABILITY) for language, probability in found.items()}

    def transcribe(self, hearing: Hearing, sound: Sound, language: str, wanted: Stretch) -> tuple[list[Word], float]:
        """Its words and their mean log probability. What Whisper skips of the `wanted` part gets further passes."""
        words, fluency = self._read(hearing, language)
        if fluency < GAVE_UP or not words:  # It does when sound starts abruptly, and is then given a run-up.
            words, fluency = self._read(self.hear(sound, [_RUN_UP, *hearing.stretches]), language)
            words = [word for word in words if word.end_s > 0]
        for _ in range(FURTHER_PASSES):
            if not words or not (skipped := _unheard(between(hearing.stretches, *wanted), words)):
                break
            if not (more := self._read(self.hear(sound, skipped), language)[0]):
                break
            words = sorted(words + more, key=lambda word: word.start_s)
        return words, fluency

    def _read(self, hearing: Hearing, language: str) -> tuple[list[Word], float]:
        pieces, fluency = self._whisper.read(hearing.encoded, language, length_s(hearing.stretches))
        return _in_video_time(_words(pieces), hearing.stretches), fluency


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
        index = min(int(np.searchsorted(ends_s, word.heard_at_s)), len(stretches) - 1)
        first_s, last_s = stretches[index]
        start_s, end_s = np.clip(np.array([word.start_s, word.end_s]) + last_s - ends_s[index], first_s, last_s)
        placed.append(replace(word, start_s=float(start_s), end_s=float(end_s)))
    return placed
