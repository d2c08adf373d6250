"""Whisper, in CTranslate2, on the stretches of one window that hold speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.text.word import Word, bare, split_words, spread
from sizzle.timeline import MAX_WINDOW_S, SPEECH_RATE_HZ

MEL_FRAMES = 3000
LOOPING_COMPRESSION = 2.4  # Text that compresses better than this is the decoder repeating itself.
UNHEARD_S = 1.6  # Speech without a word for this long gets another pass.
MAX_PASSES = 2

Stretches = Sequence[tuple[float, float]]


class Transcriber:
    """Greedy decoding with no sampling, so the same sound always gives the same words."""

    def __init__(self, folder: Path, language: str | None, threads: int) -> None:
        self._whisper = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)
        self._language = language

    def transcribe(self, sound: Sound, stretches: Stretches) -> tuple[list[Word], str]:
        """The words in those stretches of 16 kHz sound, and their language."""
        words: list[Word] = []
        language = self._language
        for _ in range(MAX_PASSES):  # Whisper sometimes skips a sentence, or stops before the speech does.
            heard, language = self._hear(np.concatenate([sound.between(*span) for span in stretches]), language)
            words = sorted(words + _on_the_clock(heard, stretches), key=lambda word: word.start_s)
            if not heard or not (stretches := _unheard(stretches, words)):
                break
        assert language
        return words, language

    def _hear(self, samples: NDArray[np.float32], language: str | None) -> tuple[list[Word], str]:
        whisper = self._whisper
        duration_s = len(samples) / SPEECH_RATE_HZ
        # A handover can leave a little more than Whisper takes. Hearing it slightly faster saves a second pass.
        haste = max(duration_s / (MAX_WINDOW_S - 0.2), 1.0)
        padding = max(round(MAX_WINDOW_S * haste * SPEECH_RATE_HZ) - len(samples), 0) + 320
        mel = whisper.feature_extractor(samples, padding=padding)
        encoded = whisper.encode(mel[:, np.round(np.arange(MEL_FRAMES) * haste).astype(int)])
        language = language or whisper.model.detect_language(encoded)[0][0][0].strip("<|>")
        tokenizer = Tokenizer(whisper.hf_tokenizer, multilingual=True, task="transcribe", language=language)
        tokens = self._decode(encoded, tokenizer, duration_s)
        if not tokens:
            return [], language
        [pieces] = whisper.find_alignment(tokenizer, [tokens], encoded, max(int(duration_s / haste * 100), 20))
        return _words([Word(p["word"], float(p["start"]) * haste, float(p["end"]) * haste) for p in pieces]), language

    def _decode(self, encoded: Any, tokenizer: Tokenizer, duration_s: float) -> list[int]:
        for no_repeats in (0, 4):
            [result] = self._whisper.model.generate(
                encoded,
                [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
                beam_size=1,
                max_length=min(448, 64 + round(40 * duration_s)),
                no_repeat_ngram_size=no_repeats,
                suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
                return_scores=True,
                return_no_speech_prob=True,
            )
            tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
            if get_compression_ratio(tokenizer.decode(tokens)) <= LOOPING_COMPRESSION:
                break
        unsure = result.no_speech_prob > 0.6 and result.scores[0] < -1.0  # Whisper's own rule for silence.
        return [] if unsure else tokens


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
        # Whatever Whisper passed over, a pause or a sentence, it counts as the start of the next word.
        longest_s = sum(0.4 + (0.3 if word[0].isdigit() else 0.08) * len(bare(word)) for word in sharing)
        words += spread(sharing, max(start_s, end_s - longest_s), end_s)
    return words


def _unheard(stretches: Stretches, words: Sequence[Word]) -> Stretches:
    gaps = zip([0.0, *(word.end_s for word in words)], [*(word.start_s for word in words), np.inf], strict=True)
    parts = [(max(first, start), min(last, end)) for start, end in gaps for first, last in stretches]
    return [(first, last) for first, last in parts if last - first >= UNHEARD_S]


def _on_the_clock(words: Sequence[Word], stretches: Stretches) -> list[Word]:
    """From times in the joined stretches to the video's. A word stays within the stretch in which it ends."""
    ends_s = np.cumsum([last - first for first, last in stretches])
    placed = []
    for word in words:
        index = min(int(np.searchsorted(ends_s, max(word.middle_s, word.end_s - 0.2))), len(stretches) - 1)
        first_s, last_s = stretches[index]
        start_s, end_s = np.clip(np.array([word.start_s, word.end_s]) + last_s - ends_s[index], first_s, last_s)
        placed.append(replace(word, start_s=float(start_s), end_s=float(end_s)))
    return placed
