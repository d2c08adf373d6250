"""Finding the people and animals in a picture."""

import logging
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sizzle.cache import cached_folder, digest
from sizzle.encoders.encoder import Network
from sizzle.encoders.graphs import export_graph, onnx_network
from sizzle.encoders.runtime import GRAPH, GRAPH_VERSION
from sizzle.encoders.weights import Weights
from sizzle.media.picture import Pixels

log = logging.getLogger(__name__)
WEIGHTS = Weights(
    "detr",
    ("model.safetensors",),
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    repo="facebook/detr-resnet-50",
    revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    advice="They find the subject for --aspect; exports without it need none.",
)
MOST_THREADS = 4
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


def _convert(folder: Path) -> None:
    from sizzle.render.framing.detr import Detr

    network = Detr(WEIGHTS.pull() / WEIGHTS.files[0])
    log.info("Preparing the %s network. This is done once.", WEIGHTS.name)
    export_graph(network, (np.zeros((96, 128, 3), np.uint8),), folder / GRAPH)


@cache
def _network() -> Network:
    folder = cached_folder(f"{WEIGHTS.name}-{digest(WEIGHTS.fingerprint(), GRAPH_VERSION)}", _convert)
    return onnx_network(folder / GRAPH, min(os.cpu_count() or 1, MOST_THREADS))


def find_figures(pixels: Pixels) -> list[Figure]:
    classes, boxes, attention = _network()(pixels)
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
