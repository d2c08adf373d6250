"""Whether one moment of a video shows or says what another does, as a replay or a teaser does."""

from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from sizzle.text.word import bare, split_words

# A clip repeats another if it is this much nearer to it than to the look-alikes that the rest of the video holds.
# So under a fixed camera, where every clip is like every other, two events are still two.
NEARER = 0.6
LOOK_ALIKES = 6  # The nearest ones may be further replays, so it is the sixth that is compared.
FARTHEST = 0.12  # As a cosine distance.
IDENTICAL = 0.05  # Of the distance between two usual clips. It catches a loop, whose look-alikes are all repeats.
SAME_WORDS = 0.7
FEWEST_CHARACTERS = 40  # "What a goal!" is said of many goals.


def looks_the_same(embeddings: NDArray[np.float32], clips: slice, earlier: list[slice]) -> bool:
    """Whether at least half of `clips` repeat one of the `earlier` moments. `embeddings` are of unit length."""
    distances = 1 - embeddings[clips] @ embeddings.T
    usual = np.median(distances, axis=1)
    for other in earlier:
        if clips.start <= other.stop and other.start <= clips.stop:  # One goes on where the other ends.
            continue
        nearest = distances[:, other].min(axis=1)
        if nearest.min() > FARTHEST:
            continue
        elsewhere = np.delete(distances, np.r_[clips, other], axis=1)
        if not elsewhere.size:
            continue
        rank = min(LOOK_ALIKES, elsewhere.shape[1]) - 1
        limits = np.maximum(NEARER * np.partition(elsewhere, rank, axis=1)[:, rank], IDENTICAL * usual)
        if (nearest < np.minimum(limits, FARTHEST) - 1e-4).mean() >= 0.5:
            return True
    return False


def says_the_same(text: str, earlier: list[str]) -> bool:
    """Whether most of the shorter of two texts is in the other, in the same order."""
    words = _words(text)
    for other in earlier:
        if min(len(text), len(other)) >= FEWEST_CHARACTERS:
            matcher = SequenceMatcher(None, words, others := _words(other), autojunk=False)
            shared = sum(block.size for block in matcher.get_matching_blocks() if block.size > 1)
            if shared >= SAME_WORDS * min(len(words), len(others)):
                return True
    return False


def _words(text: str) -> list[str]:
    return [bare(word).lower() for word in split_words(text)]
