"""Where the subject of one picture lies: its people and animals, its writing, or else what moves in it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import uniform_filter

from sizzle.media.picture import Pixels
from sizzle.render.framing.detector import Figure, find_figures

Kind = Literal["graphic", "figures", "motion", "nothing"]
Map = NDArray[np.float64]  # (CELLS, CELLS) over the picture, whatever its shape.
CELLS = 240
# Changes from one cell to the next, of 255.
FLAT_UNDER, EDGE_OVER, MOVED_OVER = 2.5, 30, 12
FLAT_SHARE = 0.6  # A slide, a title or a diagram has at least this much bare ground.
PAPER_OVER, PAPER_SHARE = 235, 0.15  # Or this much bare white, as a page or a screen full of text has.
WRITING_SHARE = 0.01  # More edges than this beside a figure are more than a logo.
LEAST_SHARE = 0.001  # Of the cells. Fewer are specks.
HEAD_WEIGHT = 0.6  # A crop may lose an arm sooner than a head.
_PLACES = (np.arange(CELLS) + 0.5) / CELLS


@dataclass(frozen=True)
class Subject:
    kind: Kind
    weights: Map  # How much each cell matters. They sum to 1.


def find_subject(pixels: Pixels, soon_after: Pixels) -> Subject:
    grey = _grey(pixels)
    change = np.hypot(*np.gradient(grey)) * 2
    bare = grey[change < FLAT_UNDER]
    is_flat = len(bare) >= FLAT_SHARE * grey.size or (bare >= PAPER_OVER).sum() >= PAPER_SHARE * grey.size
    edges, moving, figures = change > EDGE_OVER, _moving(grey, _grey(soon_after)), find_figures(pixels)
    edges[[0, 1, -2, -1]] = edges[:, [0, 1, -2, -1]] = False  # What is left of black bars or a border.
    beside_figures = edges & ~np.any([_box(each, 1.1) for each in figures], axis=0)
    if is_flat and beside_figures.mean() >= (WRITING_SHARE if figures else LEAST_SHARE):
        return _subject("graphic", edges)
    if figures:
        return _subject("figures", sum(_importance(each, moving) * _shape(each) for each in figures))
    if moving.mean() >= LEAST_SHARE:
        return _subject("motion", moving * _bell((0.5, 0.5), (0.25, 0.25)))  # A camera is aimed at its subject.
    return _subject("nothing", np.ones((CELLS, CELLS)))


def _subject(kind: Kind, weights: NDArray | float) -> Subject:
    return Subject(kind, np.asarray(weights / np.sum(weights)))


def _grey(pixels: Pixels) -> Map:
    return np.asarray(Image.fromarray(pixels).convert("L").resize((CELLS, CELLS), Image.Resampling.BILINEAR), float)


def _moving(before: Map, after: Map) -> NDArray[np.bool_]:
    """What has changed and is not explained by a pan, which phase correlation finds."""
    cross = np.fft.rfft2(before) * np.fft.rfft2(after).conj()
    shift = np.array(np.unravel_index(np.fft.irfft2(cross / (np.abs(cross) + 1e-6)).argmax(), before.shape))
    rows, columns = (shift + CELLS // 2) % CELLS - CELLS // 2
    moved = np.abs(before - np.roll(after, (rows, columns), (0, 1)))
    moved[slice(rows) if rows >= 0 else slice(rows, None)] = 0  # The pan brought these into view.
    moved[:, slice(columns) if columns >= 0 else slice(columns, None)] = 0
    changes = min(np.abs(before - after), moved, key=np.median)
    return uniform_filter(changes, 5) > MOVED_OVER


def _importance(figure: Figure, moving: NDArray[np.bool_]) -> float:
    """Near, certain and active figures matter more than bystanders."""
    box = _box(figure, 1)
    return figure.probability**2 * figure.size[0] * figure.size[1] * (0.2 + moving[box].sum() / max(box.sum(), 1))


def _shape(figure: Figure) -> Map:
    width, height = figure.size
    head = _bell(figure.head, (width / 8, height / 12))
    return HEAD_WEIGHT * head + (1 - HEAD_WEIGHT) * _bell(figure.centre, (width / 4, height / 4))


def _box(figure: Figure, scale: float) -> NDArray[np.bool_]:
    x, y = (np.abs(_PLACES - at) <= scale * size / 2 for at, size in zip(figure.centre, figure.size, strict=True))
    return np.outer(y, x)


def _bell(centre: tuple[float, float], spread: tuple[float, float]) -> Map:
    x, y = (np.exp(-0.5 * ((_PLACES - at) / (by + 1 / CELLS)) ** 2) for at, by in zip(centre, spread, strict=True))
    return np.outer(y / y.sum(), x / x.sum())
