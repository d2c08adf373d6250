"""Transcribing on a GPU, for as long as it does so rightly."""

import ctypes
import logging
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from importlib import metadata
from typing import TYPE_CHECKING

import pyarrow as pa

from sizzle.text.cues import Cue
from sizzle.timeline import SPEECH_RATE_HZ

if TYPE_CHECKING:
    from sizzle.media.sound import Sound
    from sizzle.text.words import WordFinder

log = logging.getLogger(__name__)
CUBLAS, CUBLAS_PACKAGE = "libcublas.so.12", "nvidia-cublas-cu12"
MIN_AGREEMENT = 0.8


def load_cublas() -> bool:
    """CTranslate2 opens this version by name alone. torch may bring another, and pip's copy is on no search path."""
    path = CUBLAS
    with suppress(metadata.PackageNotFoundError):
        path = next((str(file.locate()) for file in metadata.files(CUBLAS_PACKAGE) or () if file.name == CUBLAS), path)
    with suppress(OSError):
        return bool(ctypes.CDLL(path))
    return False


class CheckedWordFinder:
    """The GPU is used once it has heard a known line as the CPU does. From its first error on, the CPU is."""

    def __init__(self, on_gpu: "WordFinder", on_cpu: "WordFinder") -> None:
        self._on_gpu: WordFinder | None = on_gpu
        self._on_cpu, self._is_checked = on_cpu, False

    def find(self, sound: "Sound | None", start_s: float, end_s: float, cues: Sequence[Cue] | None) -> pa.Table:
        if self._on_gpu and sound is not None and not cues:
            try:
                self._is_checked = self._is_checked or self._check(self._on_gpu)
                return self._on_gpu.find(sound, start_s, end_s, cues)
            except (RuntimeError, ValueError) as error:  # As CTranslate2 reports a missing library or full memory.
                log.warning("Speech is transcribed on the CPU from now on: %s", error)
                self._on_gpu = None
        return self._on_cpu.find(sound, start_s, end_s, cues)

    def _check(self, on_gpu: "WordFinder") -> bool:
        from sizzle.media.sound import Sound
        from sizzle.media.spoken import spoken

        load_cublas()
        line = Sound(spoken("winner", SPEECH_RATE_HZ), SPEECH_RATE_HZ)
        heard, expected = (
            " ".join(finder.find(line, 0, line.end_s, None)["word"].to_pylist()) for finder in (on_gpu, self._on_cpu)
        )
        if SequenceMatcher(None, heard, expected).ratio() < MIN_AGREEMENT:
            raise ValueError(f"the GPU hears {heard!r} for {expected!r}")
        return True
