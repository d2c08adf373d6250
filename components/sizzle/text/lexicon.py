"""A user's table of words that people rated for valence, arousal and dominance."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.tablefile import Columns, Row, read_table_file
from sizzle.text.affect import DIMENSIONS, affect_form

MIN_WORDS = 20
MAX_WORDS = 100_000

# The headings of the published lexicons: ANEW, Warriner et al. and NRC VAD.
_COLUMNS = Columns(
    required=("word", *DIMENSIONS),
    optional=(),
    aliases={"term": "word", "words": "word", "description": "word"}
    | {alias: name for name in DIMENSIONS for alias in (f"{name}mean", f"{name[0]}meansum")},
)
_SENSE = re.compile(r"\s*\([^()]*\)$")


@dataclass(frozen=True)
class Lexicon:
    words: list[str]  # Sorted and distinct.
    ratings: NDArray[np.float64]  # (words, 3), from -1 to 1.


def read_lexicon(path: Path, scale: tuple[float, float]) -> Lexicon:
    """`scale` is the lowest and highest rating possible. Senses of a word, such as `bank (river)`, are averaged."""
    low, high = scale
    if not -math.inf < low < high < math.inf:
        raise UsageError(f"The scale {low:g} to {high:g} must run from a lower number to a higher one.")
    rated = defaultdict(list)
    for row in read_table_file(path, _COLUMNS).rows:
        if row.fault or not row.cells.get("word"):
            raise UsageError(f"{path.name}, {row.place}: {row.fault or 'it has no word'}.")
        word = affect_form(" ".join(_SENSE.sub("", str(row.cells["word"])).split()))
        rated[word].append([_rating(row, dimension, scale, path.name) for dimension in DIMENSIONS])
    if not MIN_WORDS <= len(rated) <= MAX_WORDS:
        raise UsageError(f"{path.name} has {len(rated):,} words, but a lexicon needs {MIN_WORDS} to {MAX_WORDS:,}.")
    words = sorted(rated)
    ratings = np.array([np.mean(rated[word], axis=0) for word in words])
    for dimension, values in zip(DIMENSIONS, ratings.T, strict=True):
        if np.ptp(values) == 0:
            raise UsageError(f"{path.name} gives every word the same {dimension}, so there is nothing to learn.")
    if not ratings.min() < (low + high) / 2 < ratings.max():
        raise UsageError(
            f"The ratings in {path.name} run from {ratings.min():g} to {ratings.max():g}, all in one half of the "
            f"scale {low:g} to {high:g}. Give their scale with --scale LOW HIGH."
        )
    return Lexicon(words, 2 * (ratings - low) / (high - low) - 1)


def _rating(row: Row, dimension: str, scale: tuple[float, float], name: str) -> float:
    cell = row.cells.get(dimension)
    try:
        rating = float(str(cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        fault = "is blank" if cell is None else f"{str(cell)[:40]!r} is not a number"
        raise UsageError(f"{name}, {row.place}: the {dimension} {fault}.") from None
    if not scale[0] <= rating <= scale[1]:
        raise UsageError(
            f"{name}, {row.place}: the {dimension} {cell} is outside the scale {scale[0]:g} to {scale[1]:g}. "
            "Correct it, or give the scale with --scale LOW HIGH."
        )
    return rating
