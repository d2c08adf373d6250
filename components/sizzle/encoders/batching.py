"""Putting prepared windows through the encoders' networks, in batches that suit the device."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.encoder import Columns, Network, Prepared
from sizzle.encoders.runtime import Runtime

Kind = TypeVar("Kind", bound=str)


class Encoders(Generic[Kind]):
    """One encoder for each kind of feature. Its network is loaded from `folders` when it is first needed."""

    def __init__(
        self, names_by_kind: Mapping[Kind, str], runtime: Runtime, folders: Mapping[Kind, Path], threads: int = 1
    ) -> None:
        self._encoders = {kind: encoder_named(name) for kind, name in names_by_kind.items()}
        self._runtime, self._folders, self._threads = runtime, folders, threads
        self._networks: dict[Kind, Network] = {}

    def encode(self, kind: Kind, prepared: Sequence[Prepared]) -> list[Columns]:
        """The features of each window, in order. The windows may be of different videos.

        On a CPU each window goes through alone: eight-bit layers scale a batch by its largest value, so a window's
        features would otherwise depend on its neighbours.
        """
        encoder = self._encoders[kind]
        if kind not in self._networks:
            self._networks[kind] = self._runtime.load(encoder, self._folders[kind], self._threads)
        network = self._networks[kind]
        if self._runtime.device == "cpu":
            return [encoder.encode(network, [window], encoder.cpu_batch)[0] for window in prepared]
        return encoder.encode(network, prepared, encoder.gpu_batch)
