"""Finding the black bars that fit a picture into a frame of another shape."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BLACK = 12  # Of 255: the brightest that compression makes a bar.
STRAY_SHARE = 0.2  # A channel's logo may light this much of a line in a bar.
EDGE_SHARE = 0.5  # Where the picture begins, at least this much of a line is lit.
BLUR_LINES = 2  # Scaling and compression smear that edge over this many lines.
THINNEST, THICKEST = 0.02, 0.4  # As shares of the frame. Upright video in a wide frame has bars of 0.34.


@dataclass(frozen=True)
class Bars:
    """The share of the frame that each bar of a pair takes."""

    height_share: float = 0.0  # Above and below.
    width_share: float = 0.0  # Left and right.


def find_bars(pixels: NDArray[np.uint8]) -> Bars:
    """Of (height, width, 3). Bars come in equal pairs and end in a straight edge, unlike the dark round a title."""
    lit = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2]) > BLACK
    (height, width), rows, columns = lit.shape, _dark_lines(lit), _dark_lines(lit.T)
    between_columns, between_rows = lit[:, columns : width - columns], lit[rows : height - rows]
    has_both = _ends_in_edge(between_columns, rows) and _ends_in_edge(between_rows.T, columns)
    has_rows, has_columns = has_both or _ends_in_edge(lit, rows), has_both or _ends_in_edge(lit.T, columns)
    return Bars((rows + 1) / height if has_rows else 0.0, (columns + 1) / width if has_columns else 0.0)


def _dark_lines(lit: NDArray[np.bool_]) -> int:
    """How many lines are dark at both ends."""
    is_picture = lit.mean(axis=1) > STRAY_SHARE
    return int(min(is_picture.argmax(), is_picture[::-1].argmax()))


def _ends_in_edge(lit: NDArray[np.bool_], lines: int) -> bool:
    if not THINNEST <= lines / len(lit) <= THICKEST:
        return False
    before, after = lit[max(lines - BLUR_LINES, 0)], lit[lines + BLUR_LINES]
    before_end, after_end = lit[-1 - max(lines - BLUR_LINES, 0)], lit[-1 - lines - BLUR_LINES]
    return bool(max(after.mean() - before.mean(), after_end.mean() - before_end.mean()) >= EDGE_SHARE)
