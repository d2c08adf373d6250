"""Whisper on stretches of sound that hold speech, with its words placed in the video's time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.text.faster_whisper_internals import States, Whisper
from sizzle.text.fitting import FRAME_S, FRAMES_PER_STATE, fitted
from sizzle.text.languages import Odds
from sizzle.text.voice import Stretch, between, joined, length_s
from sizzle.text.word import Word, bare, split_words, spread

LONGEST_HEARING_S = 33.5  # It is fitted into 30 s.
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
    states: States
    frames_s: NDArray[np.float64]  # The time in the joined stretches of each frame that the encoder was given.

    def states_of(self, piece: Stretch) -> States:
        joined_s = [length_s(between(self.stretches, -math.inf, edge_s)) for edge_s in piece]
        first, stop = np.searchsorted(self.frames_s, joined_s) // FRAMES_PER_STATE
        return self.states[first : stop + 1]


class Transcriber:
    def __init__(self, folder: Path, threads: int, device: str = "cpu") -> None:
        self._whisper = Whisper(folder, threads, device)
        self.only_language = None if self._whisper.is_multilingual else "en"

    def hear(self, sound: Sound, stretches: Stretches) -> Hearing:
        """`sound` is at 16 kHz, and the stretches last at most `LONGEST_HEARING_S` in all."""
        whole = joined(stretches)
        given, frames_s = fitted(self._whisper.spectrogram(np.concatenate([sound.between(*each) for each in whole])))
        return Hearing(whole, self._whisper.encode(given), frames_s)

    def odds_within(self, hearing: Hearing, piece: Stretch) -> Odds:
        """The log probability of each language, from states that are at hand. It is vaguer late in a hearing."""
        return self._odds(hearing.states_of(piece))

    def odds_alone(self, sound: Sound, piece: Stretch) -> Odds:
        """The same, from encoding these few seconds by themselves."""
        return self._odds(self._whisper.encode(self._whisper.spectrogram(sound.between(*piece))))

    def _odds(self, states: States) -> Odds:
        found = self._whisper.language_probabilities(states)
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
        own_s = np.arange(len(hearing.frames_s)) * FRAME_S
        pieces, fluency = self._whisper.read(hearing.states, language, float(own_s[-1]))
        edges_s = np.interp([(piece.start_s, piece.end_s) for piece in pieces], own_s, hearing.frames_s).tolist()
        pieces = [Word(piece.written, *its_s) for piece, its_s in zip(pieces, edges_s, strict=True)]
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
