"""Matching clips' pictures with a description, or with an example."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.text_side import TextSide
from sizzle.lake.lake import Lake
from sizzle.search.hits import Matches, s_curve
from sizzle.search.index import Index
from sizzle.search.vectors import Floats, unit
from sizzle.timeline import Grid

# One frame tells little of what goes on, so a share of a clip's vector comes from the clips around it. They count not
# at all below the first cosine and fully from the second, so that a brief event is not drowned by other scenes.
CONTEXT_S, CONTEXT_SHARE = 12.0, 0.6
UNLIKE, ALIKE = 0.5, 0.8
# Some pictures are near almost any text. A clip's commonness is its mean similarity to its nearest few everyday
# descriptions, and a share of that is taken off its similarity to a query.
NEAREST_DESCRIPTIONS = 16
COMMONNESS_SHARE = 0.7
STANDS_OUT = 4  # Spreads above the mean of all clips.
EXAMPLE_MARGIN = 0.03


def text_side_of(lake: Lake) -> TextSide | None:
    """None where the lake's pictures cannot be compared with texts."""
    name = lake.record.settings.get("visual_encoder")
    return encoder_named(name).embed_texts if name and not lake.record.imported else None


def picture_vectors(embeddings: Floats, clip_s: float, everyday: Floats | None) -> tuple[Floats, Floats]:
    """What the index holds of a video's clips: their vectors, of unit length, and their commonness."""
    own = unit(embeddings)
    context = own.copy()
    for distance in range(1, round(CONTEXT_S / clip_s) + 1):
        earlier, later = own[:-distance], own[distance:]
        weights = ((np.vecdot(earlier, later) - UNLIKE) / (ALIKE - UNLIKE)).clip(0, 1)[:, None]
        context[:-distance] += weights * later
        context[distance:] += weights * earlier
    vectors = unit((1 - CONTEXT_SHARE) * own + CONTEXT_SHARE * unit(context))
    if everyday is None:
        return vectors, np.zeros(len(vectors), np.float32)
    return vectors, np.partition(vectors @ everyday.T, -NEAREST_DESCRIPTIONS)[:, -NEAREST_DESCRIPTIONS:].mean(axis=1)


def match_description(index: Index, text: str, text_side: TextSide, clip_s: float) -> Matches:
    values = index.pictures.similarities(text_side([text])[0]) - COMMONNESS_SHARE * index.commonness
    score = _description_score(values, text_side)
    return Matches(index.pictures, values, text_side.spread, score, partial(_clip_times_s, index, clip_s))


def _description_score(values: Floats, text_side: TextSide) -> Callable[[float], float]:
    """A text that describes nothing visible is fairly near every picture, so a match must stand out from the mean.

    The bar moves only within limits, since all of a lake may show what is asked for.
    """
    usual, spread = text_side.even_odds, text_side.spread
    return s_curve(min(max(float(values.mean()) + STANDS_OUT * spread, usual - spread), usual + 2 * spread), spread)


def match_example(index: Index, vector: Floats, clip_s: float) -> Matches:
    """A clip's score is its cosine with `vector`."""
    values = index.pictures.similarities(vector)
    times_s = partial(_clip_times_s, index, clip_s)
    return Matches(index.pictures, values, EXAMPLE_MARGIN, lambda value: min(max(value, 0), 1), times_s)


def _clip_times_s(index: Index, clip_s: float, entry: int) -> NDArray[np.float64]:
    edges_s = Grid(clip_s).clip_edges_s(index.outline(entry).duration_s)
    return np.lib.stride_tricks.sliding_window_view(edges_s, 2)
