"""What an encoder is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from sizzle.cache import digest
from sizzle.encoders.text_side import TextSide
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from torch import nn

    from sizzle.media.windows import Window

Prepared = dict[str, NDArray]  # What an encoder keeps of a window: plain arrays that can be sent to another process.
Columns = dict[str, NDArray]  # `embedding` and any others, each (clips, size).
Map = Callable[..., Iterable[list[NDArray]]]  # `map`, or that of a pool of threads.


class Network(Protocol):
    """A loaded network, whichever runtime and device it is on."""

    def __call__(self, *inputs: NDArray) -> list[NDArray]: ...


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """Three steps: `prepare` a window beside the decoder, `forward` any batch of items, and `pool` them into clips.

    An item is what the network embeds on its own: a picture, a clip, or a window's sound.
    """

    weights: Weights
    load: Callable[[Path], "nn.Module"]  # From the folder of its weights. Only this may import torch.
    example: Callable[[], tuple[NDArray, ...]]  # Inputs to trace it with. The first two axes of each may vary.
    prepare: Callable[["Window"], Prepared]
    items: Callable[[Prepared], Iterable[NDArray]] = itemgetter("items")  # At least one.
    forward: Callable[[Network, NDArray], list[NDArray]] = lambda network, batch: network(batch)
    pool: Callable[[list[NDArray], Prepared], Columns]  # Takes the network's outputs, each with a row for each item.
    cpu_batch: int = 1  # The most items in one call of the network. They are all of one window.
    gpu_batch: int = 32  # These may be of several videos. On a GPU, threads call `forward` with a few batches at once.
    tensor_prefixes: tuple[
        str, ...
    ] = ()  # If `load` reads only these of a safetensors file, a GPU's node gets no more.
    sampling: Callable[[float], Sampling] | None = None  # Of a visual encoder, by the length of a clip.
    load_int8: Callable[[Path], "nn.Module"] | None = None  # Only where it has been measured with the real weights.
    int8_calibration: Callable[[], NDArray] | None = None  # Inputs that set the ranges of eight-bit convolutions.
    check: Callable[[Network], None] | None = None  # Run once on the published weights. It raises WeightsError.
    embed_texts: TextSide | None = None  # Where texts can be compared with its pictures: for prompts and search.
    version: int = 1  # Raise it when a change of code changes the features.

    @property
    def name(self) -> str:
        return self.weights.name

    @property
    def kind(self) -> str:
        return "visual" if self.sampling else "audio"

    def space(self, clip_s: float) -> str:
        return f"{self.name}-{clip_s:g}s-{digest(self.weights.fingerprint(), self.version, length=8)}"

    def encode(
        self, network: Network, prepared: Sequence[Prepared], batch_size: int, map_batches: Map = map
    ) -> list[Columns]:
        """Forward the items of all windows in shared batches, and pool each window's own outputs."""
        items = [list(self.items(window)) for window in prepared]
        outputs = iter(self._outputs(network, [item for own in items for item in own], batch_size, map_batches))
        return [
            self.pool([np.stack(output) for output in zip(*islice(outputs, len(own)), strict=True)], window)
            for own, window in zip(items, prepared, strict=True)
        ]

    def _outputs(
        self, network: Network, items: list[NDArray], batch_size: int, map_batches: Map
    ) -> list[tuple[NDArray, ...]]:
        """Each item's outputs. Only items of one shape share a batch, since padding would change their features."""
        by_shape = defaultdict(list)
        for index, item in enumerate(items):
            by_shape[item.shape].append(index)
        batches = [same[at : at + batch_size] for same in by_shape.values() for at in range(0, len(same), batch_size)]
        results = map_batches(lambda batch: self.forward(network, np.stack([items[each] for each in batch])), batches)
        outputs: dict[int, tuple[NDArray, ...]] = {}
        for batch, found in zip(batches, results, strict=True):
            outputs.update(zip(batch, zip(*found, strict=True), strict=True))
        return [outputs[index] for index in range(len(items))]


def differ_from_previous(arrays: NDArray) -> NDArray[np.bool_]:
    """Which of `arrays` differ from the one before. The first does."""
    return np.array([True, *(not np.array_equal(before, after) for before, after in pairwise(arrays))])
