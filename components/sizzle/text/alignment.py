"""Forced alignment of English words to sound, with PocketSphinx and its bundled model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pocketsphinx import Decoder

from sizzle.media.sound import Sound
from sizzle.text.pronunciation import dictionary_form, pronunciations
from sizzle.text.word import Word, bare

STEP_S = 0.01
ENGLISH_SHARE = 0.75  # Of the letters of a text, in words that the dictionary has.
MAX_WORD_CHARACTERS = 40
# The lowest mean log score per step that counts as a match. The right words score higher even over music.
WORST_FIT = -0.0034
LONGEST_PHONE_S = 0.2
_GUESSED = "?"  # Marks the entries that are added to the dictionary, which therefore never count as English.


class Aligner:
    def __init__(self) -> None:
        self._decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")

    def is_english(self, written: Sequence[str]) -> bool:
        parts = [part for word in written for part in dictionary_form(bare(word)).split("-") if part[:1].isalpha()]
        known = sum(len(part) for part in parts if self._decoder.lookup_word(part))
        return known >= ENGLISH_SHARE * sum(map(len, parts))

    def align(
        self, sound: Sound, start_s: float, end_s: float, written: Sequence[str], *, cut_short: bool = False
    ) -> list[Word]:
        """The words as they are said in that stretch of 16 kHz sound, or none if they are not what is said.

        With `cut_short` the speech may go on after the stretch, and only the words heard in it are given.
        """
        start_s = round(start_s / STEP_S) * STEP_S
        samples = sound.between(start_s, end_s)
        if not written or end_s - start_s < 10 * STEP_S or not samples.any():
            return []
        decoder = self._decoder
        decoder.set_align_text(" ".join(map(self._entry, written)))
        decoder.reinit_feat()  # Resets its noise estimate, so that earlier sound has no effect.
        decoder.start_utt()
        decoder.process_raw(_pcm(samples), full_utt=True)
        so_far = list(decoder.seg() or []) if cut_short else []
        decoder.end_utt()
        said = [piece for piece in so_far or decoder.seg() or [] if piece.word[0] not in "<[("]
        if not said or (len(said) < len(written) and not cut_short):
            return []
        steps = sum(piece.end_frame + 1 - piece.start_frame for piece in said)
        if sum(math.log(max(piece.ascore, 1e-300)) for piece in said) < WORST_FIT * steps:
            return []
        words = [
            Word(word, start_s + piece.start_frame * STEP_S, start_s + (piece.end_frame + 1) * STEP_S)
            for word, piece in zip(written, said, strict=False)
        ]
        # Music before the speech is more like a vowel than like silence, and would count as the first word.
        longest_s = LONGEST_PHONE_S * (len(decoder.lookup_word(said[0].word).split()) + 1)
        return [replace(words[0], start_s=max(words[0].start_s, words[0].end_s - longest_s)), *words[1:]]

    def _entry(self, written: str) -> str:
        word = dictionary_form(bare(written))[:MAX_WORD_CHARACTERS]
        if self._decoder.lookup_word(word):
            return word
        entry = _GUESSED + word.encode().hex()
        if not self._decoder.lookup_word(entry):
            for number, phones in enumerate(pronunciations(word, self._decoder.lookup_word), 1):
                self._decoder.add_word(entry if number == 1 else f"{entry}({number})", phones, update=False)
        return entry


def _pcm(samples: np.ndarray) -> bytes:
    """16-bit samples at a steady level, over a faint fixed noise: digital silence is unlike anything in the model."""
    noise = np.random.default_rng(0).standard_normal(len(samples))
    return (samples * (16_000 / np.abs(samples).max()) + 2 * noise).astype(np.int16).tobytes()
