"""Finding the people and animals in a picture."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from sizzle.encoders.weights import Weights
from sizzle.media.picture import Pixels

if TYPE_CHECKING:
    from sizzle.render.framing.detr import Detr

WEIGHTS = Weights(
    "detr",
    ("model.safetensors",),
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    repo="facebook/detr-resnet-50",
    revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    advice="They find the subject for --aspect; exports without it need none.",
)
LIVING = [1, *range(16, 26), 88]  # COCO's person, its animals, and its teddy bear, which stands for many a cartoon.
LEAST_PROBABILITY = 0.5
HEAD_SHARE = 0.25  # Of a box's height.


@dataclass(frozen=True)
class Figure:
    """Places and sizes are x and y, as shares of the picture's width and height."""

    centre: tuple[float, float]
    size: tuple[float, float]
    head: tuple[float, float]
    probability: float


@cache
def _network() -> "Detr":
    from sizzle.render.framing.detr import Detr

    return Detr(WEIGHTS.pull() / WEIGHTS.files[0])


def find_figures(pixels: Pixels) -> list[Figure]:
    import torch

    with torch.inference_mode():
        classes, boxes, attention = (each.numpy() for each in _network()(torch.tensor(pixels.copy())))
    probabilities, figures = classes[:, LIVING].sum(axis=1), []
    rows, columns = ((np.arange(count) + 0.5) / count for count in attention.shape[1:])
    for index in np.flatnonzero(probabilities >= LEAST_PROBABILITY):
        x, y, width, height = boxes[index].tolist()
        head_y = y - height / 2 + HEAD_SHARE * height / 2
        # To place the top of a box, the network looks at the head, wherever in the box that is.
        near_top = np.abs(rows - head_y) <= HEAD_SHARE * height / 2 + rows[0]
        looks = attention[index, near_top].sum(axis=0) * (np.abs(columns - x) <= width / 2)
        head_x = float(columns @ looks**2 / (looks @ looks)) if looks @ looks > 0 else x
        figures.append(Figure((x, y), (width, height), (head_x, head_y), float(probabilities[index])))
    return figures
