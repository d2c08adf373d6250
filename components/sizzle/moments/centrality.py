"""How near each sentence is to what the whole talk is about, by the words that they share. It suits any language."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.stretches import numbers
from sizzle.text.sentences import Sentences

STEM_LETTERS = 6  # Enough to take "create" for "creates", with no stemmer for each language.
STOP_WORD_WEIGHT = 0.2


def centralities(words: pa.Table, sentences: Sentences) -> NDArray[np.float64]:
    """(sentences,): the cosine between each one's TF-IDF vector and the sum of all the others' (Radev et al., 2004)."""
    stems = [word.lower().removesuffix("s")[:STEM_LETTERS] for word in words["word"].to_pylist()]
    vocabulary, stem_of_word = np.unique(stems, return_inverse=True)
    sentence_of_word = np.repeat(np.arange(len(sentences)), sentences.stops - sentences.firsts)
    weights = numbers(words, "pos_weight")
    # Where parts of speech are unknown, longer words stand for the words that carry meaning.
    weights = np.where(np.isnan(weights), [len(stem) / STEM_LETTERS for stem in stems], weights - STOP_WORD_WEIGHT)
    pairs, first_use = np.unique(sentence_of_word * len(vocabulary) + stem_of_word, return_index=True)
    sentence, stem = np.divmod(pairs, len(vocabulary))
    values = weights[first_use] * np.log((1 + len(sentences)) / np.bincount(stem)[stem])
    whole = np.bincount(stem, values)
    shared, squares = np.bincount(sentence, values * (whole[stem] - values)), np.bincount(sentence, values**2)
    others_squares = np.maximum(whole @ whole - 2 * shared - squares, 0)
    return shared / np.maximum(np.sqrt(squares * others_squares), 1e-9)
