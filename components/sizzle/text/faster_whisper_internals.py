"""The only module that imports faster-whisper, since it uses parts that the library does not document.

`WhisperModel.transcribe` cuts sound into its own 30 s pieces, and gives no voice probabilities. Sizzle needs one pass
over a window and those probabilities. pyproject.toml bounds the version, and test_words.py runs every call below.
"""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from ctranslate2 import DataType, StorageView
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens
from faster_whisper.vad import VadOptions, get_speech_timestamps, get_vad_model
from numpy.typing import NDArray

from sizzle.encoders.graphs import onnx_network
from sizzle.text.networks import FAST_ENCODER
from sizzle.text.word import Word
from sizzle.timeline import SPEECH_RATE_HZ

States: TypeAlias = NDArray[np.float32]  # What the encoder gives: (frames / 2, width).
BEAMS = 5  # As is usual for Whisper. They share each read of the weights, so they cost about a third more than one.
LOOPING_COMPRESSION = 2.4  # Text that compresses better than this is the decoder repeating itself.
_VAD_OPTIONS = VadOptions(min_speech_duration_ms=200, min_silence_duration_ms=700, speech_pad_ms=300)


def voice_probabilities(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Silero's probability of speech in each 512 samples at 16 kHz."""
    return get_vad_model()(samples).ravel()


def voiced_stretches_s(samples: NDArray[np.float32]) -> list[tuple[float, float]]:
    found = get_speech_timestamps(samples, _VAD_OPTIONS)
    return [(each["start"] / SPEECH_RATE_HZ, each["end"] / SPEECH_RATE_HZ) for each in found]


class Whisper:
    """Beam search with no sampling, so the same sound always gives the same words."""

    def __init__(self, folder: Path, threads: int, device: str = "cpu") -> None:
        precision = "int8" if device == "cpu" else "auto"  # Not every GPU has eight bits.
        self._whisper = WhisperModel(str(folder), device=device, compute_type=precision, cpu_threads=threads)
        has_graph = device == "cpu" and (folder / FAST_ENCODER).exists()
        self._graph = onnx_network(folder / FAST_ENCODER, threads) if has_graph else None

    @property
    def is_multilingual(self) -> bool:
        return self._whisper.model.is_multilingual

    def spectrogram(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """(bands, frames) of sound at 16 kHz. The last frame is one of silence."""
        return self._whisper.feature_extractor(samples, padding=640)

    def encode(self, spectrogram: NDArray[np.float32]) -> States:
        """Of up to 3,000 frames."""
        if self._graph:
            return self._graph(spectrogram[None])[0][0]
        given = np.ascontiguousarray(spectrogram[None])
        return np.array(self._whisper.model.encode(StorageView.from_array(given), to_cpu=True).to(DataType.float32))[0]

    def language_probabilities(self, states: States) -> dict[str, float]:
        [found] = self._whisper.model.detect_language(self._view(states))
        return {token.strip("<|>"): probability for token, probability in found}

    def read(self, states: States, language: str, duration_s: float) -> tuple[list[Word], float]:
        """Timed pieces of text, as Whisper cuts it, and their mean log probability."""
        tokenizer = Tokenizer(self._whisper.hf_tokenizer, self.is_multilingual, "transcribe", language)
        encoded = self._view(states)
        tokens, fluency = self._decode(encoded, tokenizer, duration_s)
        if not tokens:
            return [], fluency
        [pieces] = self._whisper.find_alignment(tokenizer, [tokens], encoded, max(int(duration_s * 100), 20))
        return [Word(piece["word"], float(piece["start"]), float(piece["end"])) for piece in pieces], fluency

    def _view(self, states: States) -> StorageView:
        """CTranslate2 would take as many states as there are bands for a spectrogram."""
        states = states[:-1] if len(states) == self._whisper.model.n_mels else states
        return StorageView.from_array(np.ascontiguousarray(states[None]))

    def _decode(self, encoded: StorageView, tokenizer: Tokenizer, duration_s: float) -> tuple[list[int], float]:
        for no_repeats in (0, 4):
            [result] = self._whisper.model.generate(
                encoded,
                [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
                beam_size=BEAMS,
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
        return [] if unsure else tokens, result.scores[0]
