"""Labelled videos, as the saliency classifier learns from them and is judged on them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Layer(NamedTuple):
    """One kind of annotation, each (frames,). Frames that were not reviewed are left out of everything."""

    salient: NDArray[np.bool_]
    reviewed: NDArray[np.bool_]


@dataclass(frozen=True)
class SaliencyExample:
    """One video. Those with the same `group` are held out together."""

    perceptual: NDArray[np.float32]
    words: pa.Table | None
    audio: Layer
    semantic: Layer
    group: str | None = None

    @property
    def audio_semantic(self) -> Layer:
        """The paper's AS layer: what is salient in either."""
        salient = (self.audio.salient & self.audio.reviewed) | (self.semantic.salient & self.semantic.reviewed)
        return Layer(salient, salient | (self.audio.reviewed & self.semantic.reviewed))
