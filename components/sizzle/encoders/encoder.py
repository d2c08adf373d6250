"""What an encoder is. Each one is a module of this package that defines `ENCODER`."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from numpy.typing import NDArray

from sizzle.cache import digest
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from torch import nn

    from sizzle.media.windows import Window

Columns = dict[str, NDArray]  # `embedding` and any others, each (clips, size).


class Network(Protocol):
    """A loaded network, whichever runtime and device it is on."""

    def __call__(self, *inputs: NDArray) -> list[NDArray]: ...


@dataclass(frozen=True)
class Encoder:
    weights: Weights
    load: Callable[[Path], "nn.Module"]  # From the folder of its weights. Only this may import torch.
    example: Callable[[], tuple[NDArray, ...]]  # Inputs to trace it with. The first two axes of each may vary.
    embed: Callable[[Network, "Window"], Columns]
    sampling: Callable[[float], Sampling] | None = None  # Of a visual encoder, by the length of a clip.
    load_int8: Callable[[Path], "nn.Module"] | None = None  # Only where it has been measured with the real weights.
    int8_trial: Callable[[], NDArray] | None = None  # Inputs that set the ranges of eight-bit convolutions.
    version: int = 1  # Raise it when the preprocessing changes.

    @property
    def name(self) -> str:
        return self.weights.name

    def space(self, clip_s: float) -> str:
        return f"{self.name}-{clip_s:g}s-{digest(self.weights.fingerprint(), self.version, length=8)}"


def encoder_named(name: str) -> Encoder:
    return importlib.import_module(f"{__package__}.{name}").ENCODER
