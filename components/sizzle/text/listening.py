"""The speech of one window of a video without subtitles, as words in each language that it may be in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from statistics import fmean

import numpy as np

from sizzle.media.sound import Sound
from sizzle.text.alignment import Aligner
from sizzle.text.languages import Odds, likeliest, turns, worth_transcribing
from sizzle.text.transcript_words import with_aligned_times
from sizzle.text.transcription import LONGEST_HEARING_S, Hearing, Transcriber
from sizzle.text.voice import Stretch, between, length_s, split_at_pause
from sizzle.text.word import Word

OVERHEAR_S = 3.0  # Whisper ends whatever it hears with a full stop, so it hears this much more than it is asked for,
LEAST_OVERHEAR_S = 1.5  # or this much, where that saves a second hearing.
ALIGNED_BEYOND_S = 1.0  # Words that start later still are the next hearing's, wherever alignment puts them.
UNHURRIED_S = 31.0  # A hearing no longer than this is fitted into 30 s by shortening its pauses.
FLUENCY_WEIGHT = 3.0  # Of a transcript's mean log probability, beside that of its language.


@dataclass(frozen=True)
class Version:
    """A turn, which is a stretch of speech in one language, transcribed as if it were in `language`."""

    words: list[Word]
    seams: list[bool]  # Which words are the first of a hearing.
    turn_s: float
    turn_length_s: float
    language: str
    evidence: float  # For each second of speech.


class Listener:
    """`pieces` are the speech in 16 kHz `sound`: the window's own from `start_s` to `end_s`, and what it overhears."""

    def __init__(
        self, transcriber: Transcriber, sound: Sound, pieces: Sequence[Stretch], start_s: float, end_s: float
    ) -> None:
        self._transcriber, self._sound, self._pieces, self._own_s = transcriber, sound, pieces, (start_s, end_s)
        self._hear = cache(partial(transcriber.hear, sound))

    def versions(self, language: str | None, aligner: Aligner) -> list[Version]:
        """Without `language`, it is detected."""
        versions = []
        for pieces, odds in [(self._pieces, {language: 0.0})] if language else self._turns():
            if own := between(pieces, *self._own_s):
                hearings = self._hearings(pieces)
                for each in [language] if language else worth_transcribing(odds, length_s(pieces)):
                    parts, fluency = self._transcribe(hearings, each, aligner)
                    words = [word for part in parts for word in part]
                    seams = [not index for part in parts for index in range(len(part))]
                    evidence = odds[each] + FLUENCY_WEIGHT * fluency
                    versions.append(Version(words, seams, own[0][0], length_s(own), each, evidence))
        return versions

    def _odds_of_pieces(self, lengths_s: Sequence[float]) -> list[Odds]:
        """Only a piece that seems to be in another language than the rest goes through the encoder again."""
        hearings, odds = [hearing for _, hearing in self._hearings(self._pieces)], []
        for piece in self._pieces:
            holder = max(hearings, key=lambda hearing: length_s(between(hearing.stretches, *piece)))
            odds.append(self._transcriber.odds_within(holder, piece))
        main = max(odds[0], key=lambda language: np.dot([each[language] for each in odds], lengths_s))
        return [
            each if likeliest(each) == main else self._transcriber.odds_alone(self._sound, piece)
            for each, piece in zip(odds, self._pieces, strict=True)
        ]

    def _turns(self) -> list[tuple[Sequence[Stretch], Odds]]:
        odds_of, lengths_s = partial(self._transcriber.odds_alone, self._sound), [b - a for a, b in self._pieces]
        runs = turns(self._odds_of_pieces(lengths_s), lengths_s)
        found = [(list(self._pieces[run.start : run.stop]), odds) for run, odds in runs]
        for (old, old_odds), (new, new_odds) in pairwise(found):
            # The change may lie inside one of the two pieces at which it was seen, so those are looked at in halves.
            halves = [half for piece in (old[-1], new[0]) for half in split_at_pause(self._sound, piece, 0.8)]
            before, after = likeliest(old_odds), likeliest(new_odds)
            leads = [(each[before] - each[after]) * (b - a) for (a, b) in halves[:-1] for each in [odds_of((a, b))]]
            change = int(np.cumsum(leads).argmax()) + 1
            old[-1:], new[:1] = halves[:change], halves[change:]
        return list(found)

    def _transcribe(
        self, hearings: Sequence[tuple[Stretch, Hearing]], language: str, aligner: Aligner
    ) -> tuple[list[list[Word]], float]:
        parts, fluencies = [], []
        for (start_s, end_s), hearing in hearings:
            heard, fluency = self._transcriber.transcribe(hearing, self._sound, language, (start_s, end_s))
            heard = [word for word in heard if word.start_s < end_s + ALIGNED_BEYOND_S]
            heard = with_aligned_times(heard, self._sound, aligner) if language == "en" else heard
            parts.append([word for word in heard if word.heard_at_s < end_s])
            fluencies.append(fluency)
        return parts, fmean(fluencies)

    def _hearings(self, pieces: Sequence[Stretch]) -> list[tuple[Stretch, Hearing]]:
        """The window's own time, cut in two where Whisper cannot hear it at once."""
        edges_s = list(self._own_s)
        if length_s(between(pieces, edges_s[0], edges_s[1] + LEAST_OVERHEAR_S)) > LONGEST_HEARING_S:
            own = between(pieces, *self._own_s)
            before_s = np.cumsum([last_s - first_s for first_s, last_s in own])
            pauses_s = np.array([*(later[0] for later in own[1:]), -math.inf]) - [piece[1] for piece in own]
            # Neither part is sped up, and the clearest pause near the middle parts them.
            split = int(np.argmax(np.minimum(pauses_s, 1) - np.abs(before_s - before_s[-1] / 2) / 20))
            edges_s.insert(1, own[split][1] + pauses_s[split] / 2)
        return [(own_s, self._hear(tuple(self._with_overheard(pieces, *own_s)))) for own_s in pairwise(edges_s)]

    @staticmethod
    def _with_overheard(pieces: Sequence[Stretch], start_s: float, end_s: float) -> list[Stretch]:
        heard = between(pieces, start_s, end_s + OVERHEAR_S)
        return heard if length_s(heard) <= UNHURRIED_S else between(pieces, start_s, end_s + LEAST_OVERHEAR_S)
