"""How much a clip's embedding is like descriptions of good, ordinary and dull footage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.text_side import TextSide

GOOD = (
    "an exciting action scene",
    "a dramatic moment",
    "a funny moment",
    "people cheering and celebrating",
    "an athlete making a spectacular move",
    "a chase, a fight or a crash",
)
ORDINARY = ("an uneventful scene", "an empty landscape", "an empty room", "people standing around and waiting")
DULL = (
    "end credits with a list of names",
    "a title card with text",
    "a logo on a plain background",
    "a black screen",
    "a test pattern",
)
SHARPNESS = 50.0  # About half of the encoders' own, as the shares are blended and not only ranked.


@dataclass(frozen=True)
class Prompts:
    groups: tuple[NDArray[np.float32], ...]  # Each (prompts, size).

    @classmethod
    def of(cls, embed_texts: TextSide, good: Sequence[str] = ()) -> "Prompts":
        good = good or GOOD
        embeddings = embed_texts([*good, *ORDINARY, *DULL], remember=True)
        return cls(tuple(np.split(embeddings, [len(good), -len(DULL)])))

    def shares(self, embeddings: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The chance that each clip is good, and that it is dull."""
        unit = embeddings / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)
        odds = np.array([np.exp(SHARPNESS * (unit @ group.T).astype(np.float64)).mean(axis=1) for group in self.groups])
        good, _, dull = odds / odds.sum(axis=0)
        return good, dull
