"""Word vectors of unit length, so that the dot product of two is the cosine similarity S of eq. 3 and 4."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BATCH_WORDS = 256


class PretrainedVectors:
    """all-MiniLM-L6-v2 on a word by itself. Its word pieces give a vector to any word."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._encoder = ctranslate2.Encoder(str(folder), compute_type="float32", intra_threads=threads)

    def __call__(self, words: Sequence[str]) -> NDArray[np.float32]:
        """(words, 384)"""
        pieces = [self._tokenizer.encode(word).ids for word in words]
        by_length = sorted(range(len(words)), key=lambda row: len(pieces[row]))
        means: dict[int, NDArray[np.float32]] = {}
        for _, group in groupby(by_length, key=lambda row: len(pieces[row])):  # So that no batch is padded.
            rows = list(group)
            for first in range(0, len(rows), BATCH_WORDS):
                batch = rows[first : first + BATCH_WORDS]
                states = self._encoder.forward_batch([pieces[row] for row in batch]).last_hidden_state
                means |= dict(zip(batch, np.array(states).mean(axis=1), strict=True))
        vectors = np.stack([means[row] for row in range(len(words))])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
