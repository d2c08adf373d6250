"""Word vectors of unit length, so that the dot product of two is the cosine similarity S of eq. 3 and 4."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH = 384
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
        lengths, vectors = np.array(list(map(len, pieces))), np.empty((len(words), WIDTH), np.float32)
        for length in np.unique(lengths):  # Words of one length share a batch, so that none is padded.
            rows = np.flatnonzero(lengths == length)
            for batch in np.split(rows, range(BATCH_WORDS, len(rows), BATCH_WORDS)):
                states = self._encoder.forward_batch([pieces[row] for row in batch]).last_hidden_state
                vectors[batch] = np.array(states).mean(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
