"""Putting prepared windows through the encoders' networks, in batches that suit the device."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Columns, Encoder, Network, Prepared, encoder_named
from sizzle.encoders.runtime import Runtime

Kind = TypeVar("Kind", bound=str)


class Encoders(Generic[Kind]):
    """One encoder for each kind of feature. Its network is loaded from `folders` when it is first needed."""

    def __init__(
        self, names_by_kind: Mapping[Kind, str], runtime: Runtime, folders: Mapping[Kind, Path], threads: int = 1
    ) -> None:
        self._names, self._runtime, self._folders, self._threads = names_by_kind, runtime, folders, threads
        self._networks: dict[Kind, Network] = {}

    def encode(self, kind: Kind, prepared: Sequence[Prepared]) -> list[Columns]:
        """The features of each window, in order. The windows may be of different videos.

        On a CPU each window goes through alone: eight-bit layers scale a batch by its largest value, so a window's
        features would otherwise depend on its neighbours.
        """
        encoder = encoder_named(self._names[kind])
        if kind not in self._networks:
            self._networks[kind] = self._runtime.load(encoder, self._folders[kind], self._threads)
        network = self._networks[kind]
        if self._runtime.device == "cpu":
            return [encode_together(encoder, network, [window], encoder.cpu_batch)[0] for window in prepared]
        return encode_together(encoder, network, prepared, encoder.gpu_batch)


def encode_together(encoder: Encoder, network: Network, prepared: Sequence[Prepared], batch_size: int) -> list[Columns]:
    """Forward the items of all windows in shared batches, and pool each window's own outputs."""
    items = [list(encoder.items(window)) for window in prepared]
    outputs = iter(_forward(encoder, network, [item for own in items for item in own], batch_size))
    return [
        encoder.pool([np.stack(output) for output in zip(*islice(outputs, len(own)), strict=True)], window)
        for own, window in zip(items, prepared, strict=True)
    ]


def _forward(encoder: Encoder, network: Network, items: list[NDArray], batch_size: int) -> list[tuple[NDArray, ...]]:
    """Each item's outputs. Only items of one shape share a batch, since padding would change their features."""
    by_shape = defaultdict(list)
    for index, item in enumerate(items):
        by_shape[item.shape].append(index)
    outputs: dict[int, tuple[NDArray, ...]] = {}
    for indices in by_shape.values():
        for first in range(0, len(indices), batch_size):
            batch = indices[first : first + batch_size]
            found = encoder.forward(network, np.stack([items[index] for index in batch]))
            outputs.update(zip(batch, zip(*found, strict=True), strict=True))
    return [outputs[index] for index in range(len(items))]
