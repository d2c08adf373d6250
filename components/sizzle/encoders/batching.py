"""Putting prepared windows through the encoders' networks, in batches that suit the device."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.encoder import Columns, Encoder, Network, Prepared
from sizzle.encoders.runtime import Runtime

Kind = TypeVar("Kind", bound=str)
GPU_WINDOWS = 32  # How many are best given to a GPU at once.
BATCHES_IN_FLIGHT = 3  # While a GPU computes one, the next ones are gathered and uploaded.
MAX_RELATIVE_ERROR = 0.2  # Of a GPU's output against the CPU's: a cosine of 0.98.


class Encoders(Generic[Kind]):
    """One encoder for each kind of feature. Its network is loaded from `folders` when it is first needed."""

    def __init__(
        self, names_by_kind: Mapping[Kind, str], runtime: Runtime, folders: Mapping[Kind, Path], threads: int = 1
    ) -> None:
        self._encoders = {kind: encoder_named(name) for kind, name in names_by_kind.items()}
        self._runtime, self._folders, self._threads = runtime, folders, threads
        self._networks: dict[Kind, Network] = {}
        self._feeders = ThreadPoolExecutor(BATCHES_IN_FLIGHT)  # It starts no thread until it is used.

    def encode(self, kind: Kind, prepared: Sequence[Prepared]) -> list[Columns]:
        """The features of each window, in order. The windows may be of different videos.

        On a CPU each window goes through alone: eight-bit layers scale a batch by its largest value, so a window's
        features would otherwise depend on its neighbours.
        """
        encoder, folder, on_cpu = self._encoders[kind], self._folders[kind], self._runtime.device == "cpu"
        if not (network := self._networks.get(kind)):
            network = self._runtime.load(encoder, folder, self._threads)
            if not on_cpu:
                _require_agreement(encoder, network, self._runtime.load_on_cpu(encoder, folder), prepared[0])
            self._networks[kind] = network
        if on_cpu:
            return [encoder.encode(network, [window], encoder.cpu_batch)[0] for window in prepared]
        return encoder.encode(network, prepared, encoder.gpu_batch, self._feeders.map)


def _require_agreement(encoder: Encoder, on_gpu: Network, on_cpu: Network, window: Prepared) -> None:
    """The first item that a GPU gets goes through the CPU too. It is sent twice over, since a GPU takes batches."""
    item = next(iter(encoder.items(window)))
    found, expected = encoder.forward(on_gpu, np.stack([item, item])), encoder.forward(on_cpu, item[None])
    for ours, right in zip(found, expected, strict=True):
        allowed = MAX_RELATIVE_ERROR * np.linalg.norm(right) + 1e-3
        if np.isfinite(allowed) and not np.linalg.norm(ours[-1] - right[0]) <= allowed:
            raise ArithmeticError(f"{encoder.name} gives other features than on the CPU")
