"""The paper's context vectors (eq. 3): which words stand within H words of each word in a corpus."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, diags_array

from sizzle.errors import UsageError
from sizzle.text.affect import affect_form
from sizzle.text.word import WORD
from sizzle.textfile import decode_text

MAX_FILE_BYTES = 256 * 2**20
MAX_VOCABULARY = 500_000  # The most frequent words are kept.
BLOCK_WORDS = 2_000_000

_SENTENCE_END = re.compile(r"[.!?…]\s|[\r\n]")


@dataclass(frozen=True)
class ContextVectors:
    rows: dict[str, int]
    vectors: csr_array  # (words, context words): binary, then scaled to unit length, so that eq. 3 is a dot product.


def read_corpus(path: Path) -> Iterator[list[str]]:
    """The sentences of a text file, or of the `.txt` files below a folder. A line's end also ends a sentence."""
    files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".txt") if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path} holds no .txt files.")
    for file in files:
        try:
            if file.stat().st_size > MAX_FILE_BYTES:
                raise UsageError(f"{file} is over {MAX_FILE_BYTES >> 20} MiB. Split it, and name the folder of parts.")
            text = decode_text(file.read_bytes(), file.name)
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
        yield from map(WORD.findall, _SENTENCE_END.split(affect_form(text)))


def context_vectors(sentences: Iterable[list[str]], half_window: int = 1) -> ContextVectors:
    """`half_window` is the paper's H. Memory grows with the distinct pairs of neighbours, not with the corpus."""
    numbers: dict[str, int] = {}
    pairs = csr_array((0, 0), dtype=np.float32)
    for block in _blocks(sentences, numbers, half_window):
        pairs.resize(len(numbers), len(numbers))
        for distance in range(1, half_window + 1):
            left, right = block[:-distance], block[distance:]
            both = (left >= 0) & (right >= 0)
            pairs += csr_array((np.ones(both.sum(), np.float32), (left[both], right[both])), shape=pairs.shape)
    pairs = csr_array(pairs + pairs.T)
    counts = pairs.sum(axis=1)
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_VOCABULARY, np.count_nonzero(counts))])
    binary = pairs[kept].sign()
    words = list(numbers)
    rows = {words[number]: row for row, number in enumerate(kept)}
    return ContextVectors(rows, csr_array(diags_array(binary.sum(axis=1) ** -0.5) @ binary))


def _blocks(sentences: Iterable[list[str]], numbers: dict[str, int], half_window: int) -> Iterator[np.ndarray]:
    """Runs of word numbers, with enough of -1 between sentences that no window spans two."""
    block: list[int] = []
    for sentence in sentences:
        block += [numbers.setdefault(word, len(numbers)) for word in sentence] + [-1] * half_window
        if len(block) >= BLOCK_WORDS:
            yield np.array(block)
            block = []
    yield np.array(block, dtype=int)
