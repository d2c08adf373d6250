"""A video's score curve. Only its marks are drawn here: the page adds the text, which must not stretch with it."""

import io
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

MOST_STEPS = 600
SPARK_STEPS = 40
MOST_TICKS = 7
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800)
_SCORE, _SENTINEL = "#f4581c", "#3d8bfd"


def _steps(clips: pa.Table, column: str, most: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Values and their edges, from 0 to 1. Where clips must share a step it has their highest, so no peak is lost."""
    firsts = np.unique(np.arange(most) * len(clips) // most)
    edges_s = np.append(clips["start_s"].to_numpy()[firsts], clips["end_s"][-1].as_py())
    return np.fmax.reduceat(clips[column].to_numpy(), firsts), edges_s / max(edges_s[-1], 1e-6)


def top_of(clips: pa.Table) -> float:
    """Of the scale: a half, where that shows a low curve better."""
    highest = [pc.max(clips[column]).as_py() or 0 for column in ("score", "sentinel_attention")]
    return 0.5 if max(highest) <= 0.5 else 1.0


def curve_svg(clips: pa.Table) -> Markup:
    """Fills whatever box it is given: time from left to right, and from 0 up to `top_of(clips)`."""
    figure = Figure((14, 2), frameon=False)
    to_figure = Affine2D().scale(1, 0.99 / top_of(clips)).translate(0, 0.005) + figure.transFigure
    scores = _steps(clips, "score", MOST_STEPS)
    line: dict[str, Any] = {"baseline": None, "fill": False, "linewidth": 1.5}
    marks = [
        StepPatch(*scores, facecolor=_SCORE, alpha=0.3, linewidth=0),
        StepPatch(*scores, color=_SCORE, gid="score", **line),
    ]
    if clips["sentinel_attention"].null_count < len(clips):
        attention = _steps(clips, "sentinel_attention", MOST_STEPS)
        marks.append(StepPatch(*attention, color=_SENTINEL, gid="sentinel", **line))
    for mark in marks:
        mark.set_transform(to_figure)
        figure.add_artist(mark)
    figure.savefig(text := io.StringIO(), format="svg")
    drawing = text.getvalue().partition("</defs>")[2]  # Less the header, whose style would apply to the whole page.
    width, height = figure.get_size_inches() * 72
    return Markup(f'<svg viewBox="0 0 {width:g} {height:g}" preserveAspectRatio="none" aria-hidden="true">{drawing}')


def spark(clips: pa.Table) -> str:
    """The curve in a few letters for the index, from `a` for 0 to `z` for 1."""
    scores = _steps(clips, "score", SPARK_STEPS)[0] if len(clips) else np.zeros(0)
    return "".join(chr(ord("a") + round(25 * score)) for score in scores)


def ticks_s(duration_s: float) -> list[int]:
    step_s = next((step for step in _TICK_STEPS_S if duration_s <= MOST_TICKS * step), _TICK_STEPS_S[-1])
    return list(range(0, math.ceil(0.96 * duration_s), step_s))  # A label at the very end would stick out.
